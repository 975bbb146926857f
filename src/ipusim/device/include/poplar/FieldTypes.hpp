// Every type that a vertex's field may have.
#pragma once

#include <poplar/HalfFloat.hpp>
#include <poplar/InOutTypes.hpp>

using poplar::MetadataType;
