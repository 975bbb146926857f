// Numbers on the host, to and from their bytes on the device. Floats round to the nearest, and ties to even.
#include <ipusim/poplar/conversions.hpp>

#include <cmath>

#include "Text.hpp"
#include "Types.hpp"

namespace poplar {
namespace {

// A code is a biased exponent above the mantissa, so codes ascend with their values.
struct SmallFloat {
  int mantissaBits;
  int bias;

  // Beyond the format's range, it is beyond all its codes.
  std::uint32_t codeOf(double magnitude) const {
    magnitude = std::min(magnitude, 0x1p100);
    const int exponent = magnitude == 0 ? 1 - bias : std::max(std::ilogb(magnitude), 1 - bias);
    const double units = std::nearbyint(std::ldexp(magnitude, mantissaBits - exponent));
    return ((exponent + bias - 1) << mantissaBits) + static_cast<std::uint32_t>(units);
  }

  double valueOf(std::uint32_t code) const {
    const int exponent = std::max<int>(code >> mantissaBits, 1);
    return std::ldexp(code - ((exponent - 1) << mantissaBits), exponent - bias - mantissaBits);
  }
};

constexpr SmallFloat halfFormat{10, 15};
constexpr std::uint32_t halfSign = 0x8000, halfInfinity = 0x7c00, halfNaN = 0x7e00;
constexpr std::uint32_t quarterSign = 0x80, quarterNaN = 0x80, largestQuarter = 0x7f;

IeeeHalf nearestHalf(double value) {
  const std::uint32_t code =
      std::isnan(value) ? halfNaN : std::min(halfFormat.codeOf(std::abs(value)), halfInfinity);
  return IeeeHalf::fromBits(code | (std::signbit(value) ? halfSign : 0));
}

SmallFloat formatOf(QuarterMetadata metadata) {
  const int scale = metadata.getScale(); // NOLINT(bugprone-signed-char-misuse): it is a number.
  return metadata.getFormat() == QuarterMetadata::Format::F143 ? SmallFloat{3, 8 - scale}
                                                               : SmallFloat{2, 16 - scale};
}

std::uint8_t nearestQuarter(double value, SmallFloat format, bool nanOnOverflow) {
  if (!std::isfinite(value))
    return quarterNaN;
  const std::uint32_t code = format.codeOf(std::abs(value));
  if (code > largestQuarter && nanOnOverflow)
    return quarterNaN;
  return std::min(code, largestQuarter) | (value < 0 && code ? quarterSign : 0);
}

double valueOfQuarter(std::uint8_t bits, SmallFloat format) {
  return bits == quarterNaN ? NAN : format.valueOf(bits & largestQuarter) * (bits & quarterSign ? -1 : 1);
}

// As a cast, except that a float too large for an integer wraps or saturates, where C++ leaves it undefined.
template <class To, class From> To converted(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<To, IeeeHalf>) {
    return nearestHalf(value);
  } else if constexpr (std::is_integral_v<To> && !std::is_same_v<To, bool> && !std::is_integral_v<From>) {
    const double wide = value;
    if (std::abs(wide) < 0x1p63)
      return static_cast<To>(static_cast<std::int64_t>(wide));
    if (wide > 0)
      return wide < 0x1p64 ? static_cast<To>(static_cast<std::uint64_t>(wide))
                           : std::numeric_limits<To>::max();
    return wide < 0 ? std::numeric_limits<To>::lowest() : 0;
  } else {
    return static_cast<To>(value);
  }
}

template <class To, class From, class Convert>
void convertEach(const void *source, void *destination, std::size_t count, const Convert &convert) {
  for (std::size_t index = 0; index < count; ++index) {
    From value;
    std::memcpy(static_cast<void *>(&value), static_cast<const char *>(source) + index * sizeof value,
                sizeof value);
    const To result = convert(value);
    std::memcpy(static_cast<char *>(destination) + index * sizeof result, &result, sizeof result);
  }
}

// Calls `use` with a zero of the type that the traits describe.
template <class Use> void withNumber(const TypeTraits &traits, const Use &use) {
  if (!traits.isFloat && !traits.isIntegral)
    core::fail<type_error>("a value of ", traits.size, " bytes that is no number cannot be converted");
  switch (traits.size) { // NOLINTBEGIN(bugprone-branch-clone): the zeros differ in type.
  case 1:
    return traits.isSigned ? use(std::int8_t()) : use(std::uint8_t());
  case 2:
    return traits.isFloat ? use(IeeeHalf()) : traits.isSigned ? use(std::int16_t()) : use(std::uint16_t());
  case 4:
    return traits.isFloat ? use(0.F) : traits.isSigned ? use(std::int32_t()) : use(std::uint32_t());
  case 8:
    return traits.isFloat ? use(0.) : traits.isSigned ? use(std::int64_t()) : use(std::uint64_t());
  default:
    return traits.isFloat ? use(0.L) : core::unsupported("integers of more than 64 bits");
  } // NOLINTEND(bugprone-branch-clone)
}

TypeTraits traitsOf(const Type &type) {
  const core::TypeFacts &facts = core::factsOf(type);
  return {facts.size, facts.size, !type.isFloatingPoint(), type.isFloatingPoint(), facts.lowest < 0};
}

void convertNumbers(const void *source, const TypeTraits &from, void *destination, const TypeTraits &to,
                    std::size_t count) {
  withNumber(from, [&](auto given) {
    withNumber(to, [&](auto wanted) {
      using From = decltype(given);
      using To = decltype(wanted);
      convertEach<To, From>(source, destination, count, [](From value) { return converted<To>(value); });
    });
  });
}

} // namespace

IeeeHalf::IeeeHalf(float value) : word(nearestHalf(value).word) {}

IeeeHalf::operator float() const {
  const std::uint32_t code = word & ~halfSign;
  const double magnitude = code > halfInfinity    ? NAN
                           : code == halfInfinity ? INFINITY
                                                  : halfFormat.valueOf(code);
  return static_cast<float>(word & halfSign ? -magnitude : magnitude);
}

void core::toDevice(Type type, QuarterMetadata metadata, const void *host, const TypeTraits &traits,
                    std::size_t count, void *device, bool nanOnOverflow) {
  if (type != BOOL && type != QUARTER)
    return convertNumbers(host, traits, device, traitsOf(type), count);
  withNumber(traits, [&, format = formatOf(metadata)](auto given) {
    convertEach<std::uint8_t, decltype(given)>(host, device, count, [&](double value) {
      return type == BOOL ? value != 0 : nearestQuarter(value, format, nanOnOverflow);
    });
  });
}

void core::fromDevice(Type type, QuarterMetadata metadata, const void *device, const TypeTraits &traits,
                      std::size_t count, void *host) {
  if (type != QUARTER)
    return convertNumbers(device, traitsOf(type), host, traits, count);
  withNumber(traits, [&, format = formatOf(metadata)](auto wanted) {
    using To = decltype(wanted);
    convertEach<To, std::uint8_t>(
        device, host, count, [&](std::uint8_t bits) { return converted<To>(valueOfQuarter(bits, format)); });
  });
}

void copyFloatToDeviceHalf(const Target & /*target*/, const float *source, void *destination,
                           std::size_t count) {
  convertToDeviceType(HALF, ArrayRef<float>(source, count), destination);
}

void copyDoubleToDeviceHalf(const Target & /*target*/, const double *source, void *destination,
                            std::size_t count) {
  convertToDeviceType(HALF, ArrayRef<double>(source, count), destination);
}

void copyDeviceHalfToFloat(const Target & /*target*/, const void *source, float *destination,
                           std::size_t count) {
  core::fromDevice(HALF, {}, source, TypeTraits::make<float>(), count, destination);
}

void copyDeviceHalfToDouble(const Target & /*target*/, const void *source, double *destination,
                            std::size_t count) {
  core::fromDevice(HALF, {}, source, TypeTraits::make<double>(), count, destination);
}

} // namespace poplar
