#pragma once

#include <poplar/VectorTypes.hpp>
