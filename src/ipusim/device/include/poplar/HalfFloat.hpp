// `half` and the vector types.
#pragma once

#include <ipudef.h>
