// Numbers on the host, to and from their bytes on the device.
#pragma once

#include <cstddef>

#include "target.hpp"
#include "types.hpp"

namespace poplar {

namespace core {
// Both convert as C++ does. Only quarters use the metadata. One that overflows saturates, or is NaN.
void toDevice(Type type, QuarterMetadata metadata, const void *host, const TypeTraits &traits,
              std::size_t count, void *device, bool nanOnOverflow = false);
void fromDevice(Type type, QuarterMetadata metadata, const void *device, const TypeTraits &traits,
                std::size_t count, void *host);
} // namespace core

void copyFloatToDeviceHalf(const Target &target, const float *source, void *destination, std::size_t count);
void copyDoubleToDeviceHalf(const Target &target, const double *source, void *destination, std::size_t count);
void copyDeviceHalfToFloat(const Target &target, const void *source, float *destination, std::size_t count);
void copyDeviceHalfToDouble(const Target &target, const void *source, double *destination, std::size_t count);

// `Numbers` is anything with data() and size().
template <class Numbers>
void convertToDeviceType(Type type, const QuarterMetadata &metadata, const Numbers &source, void *destination,
                         bool nanOnOverflow = false) {
  using Number = typename std::decay<decltype(*source.data())>::type;
  core::toDevice(type, metadata, source.data(), TypeTraits::make<Number>(), source.size(), destination,
                 nanOnOverflow);
}

template <class Numbers> void convertToDeviceType(Type type, const Numbers &source, void *destination) {
  convertToDeviceType(type, QuarterMetadata(), source, destination);
}

template <class Numbers>
void convertFromDeviceType(Type type, const QuarterMetadata &metadata, const void *source,
                           Numbers &&destination) {
  using Number = typename std::decay<decltype(*destination.data())>::type;
  core::fromDevice(type, metadata, source, TypeTraits::make<Number>(), destination.size(),
                   destination.data());
}

template <class Numbers> void convertFromDeviceType(Type type, const void *source, Numbers &&destination) {
  convertFromDeviceType(type, QuarterMetadata(), source, destination);
}

} // namespace poplar
