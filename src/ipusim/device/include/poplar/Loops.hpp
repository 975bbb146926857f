// `rptsize_t`, the count of a hardware loop.
#pragma once

#include <ipudef.h>
