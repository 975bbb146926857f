// The types of elements on the device, and the host's types that stand for them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <type_traits>

#include "references.hpp"

namespace poplar {

namespace core {
enum class TypeId : std::uint8_t {
  None,
  Bool,
  Char,
  SignedChar,
  UnsignedChar,
  Short,
  UnsignedShort,
  Int,
  UnsignedInt,
  Long,
  UnsignedLong,
  LongLong,
  UnsignedLongLong,
  Half,
  Float,
  Quarter,
  QuarterMetadata,
};
} // namespace core

class Type {
public:
  constexpr Type() = default;
  constexpr explicit Type(core::TypeId id) : identity(id) {}

  constexpr core::TypeId id() const { return identity; }
  StringRef toString() const; // As C++ spells it.
  bool requiresMetadata() const { return identity == core::TypeId::Quarter; }
  bool isFloatingPoint() const;

  bool operator==(const Type &other) const { return identity == other.identity; }
  bool operator!=(const Type &other) const { return identity != other.identity; }
  bool operator<(const Type &other) const { return identity < other.identity; }

private:
  core::TypeId identity = core::TypeId::None;
};

std::ostream &operator<<(std::ostream &out, const Type &type);

// Initialised before any code runs, so other globals may copy them. Programs declare them too, as not const.
extern Type BOOL, CHAR, SIGNED_CHAR, UNSIGNED_CHAR, SHORT, UNSIGNED_SHORT, INT, UNSIGNED_INT, LONG,
    UNSIGNED_LONG, LONGLONG, UNSIGNED_LONGLONG, HALF, FLOAT, QUARTER, QUARTER_METADATA;

// A half on the host. Arithmetic goes through float, and rounds to nearest.
class IeeeHalf {
public:
  IeeeHalf() = default;
  IeeeHalf(float value);
  static IeeeHalf fromBits(std::uint16_t bits) {
    IeeeHalf half;
    half.word = bits;
    return half;
  }
  std::uint16_t bit16() const { return word; }
  operator float() const;
  IeeeHalf &operator+=(float other) { return *this = *this + other; }
  IeeeHalf &operator-=(float other) { return *this = *this - other; }
  IeeeHalf &operator*=(float other) { return *this = *this * other; }
  IeeeHalf &operator/=(float other) { return *this = *this / other; }

private:
  std::uint16_t word = 0;
};

class QuarterMetadata {
public:
  enum class Format { F152, F143 };

  QuarterMetadata() = default;
  QuarterMetadata(Format format, int scale);
  explicit QuarterMetadata(std::uint8_t binary) : byte(binary) {}

  Format getFormat() const;
  std::int8_t getScale() const;
  std::uint8_t getBinary() const { return byte; }
  std::string toString() const;
  void setFormat(Format format) { *this = QuarterMetadata(format, getScale()); }
  void setScale(int scale) { *this = QuarterMetadata(getFormat(), scale); }
  bool operator==(const QuarterMetadata &other) const { return byte == other.byte; }
  bool operator!=(const QuarterMetadata &other) const { return byte != other.byte; }

private:
  std::uint8_t byte = 0;
};

// A template, so that it gives way to the operator that PopLibs' tests define.
template <class Format,
          class = typename std::enable_if<std::is_same<Format, QuarterMetadata::Format>::value>::type>
std::ostream &operator<<(std::ostream &out, Format format) {
  return out << (format == Format::F143 ? "F143" : "F152");
}
std::ostream &operator<<(std::ostream &out, const QuarterMetadata &metadata);

namespace core {
template <class T, bool = std::is_enum<T>::value> struct Underlying {
  using type = T;
};
template <class T> struct Underlying<T, true> {
  using type = typename std::underlying_type<T>::type;
};
} // namespace core

// Describes a type of the host, so that its values can be converted.
struct TypeTraits {
  std::size_t size;
  std::size_t align;
  bool isIntegral;
  bool isFloat;
  bool isSigned;

  template <class T> static constexpr bool isSimpleType() {
    return std::is_arithmetic<T>::value || std::is_enum<T>::value ||
           std::is_same<const T, const IeeeHalf>::value;
  }
  template <class T> static TypeTraits make() {
    using Number = typename core::Underlying<T>::type;
    const bool isHalf = std::is_same<const T, const IeeeHalf>::value;
    return {sizeof(T), alignof(T), std::is_integral<Number>::value,
            std::is_floating_point<Number>::value || isHalf, std::is_signed<Number>::value || isHalf};
  }
};

template <class T> struct equivalent_device_type;

#define IPUSIM_EQUIVALENT(Host, Device)                                                                      \
  template <> struct equivalent_device_type<Host> {                                                          \
    const Type &value = Device;                                                                              \
  }

IPUSIM_EQUIVALENT(bool, BOOL);
IPUSIM_EQUIVALENT(char, CHAR);
IPUSIM_EQUIVALENT(signed char, SIGNED_CHAR);
IPUSIM_EQUIVALENT(unsigned char, UNSIGNED_CHAR);
IPUSIM_EQUIVALENT(short, SHORT);
IPUSIM_EQUIVALENT(unsigned short, UNSIGNED_SHORT);
IPUSIM_EQUIVALENT(int, INT);
IPUSIM_EQUIVALENT(unsigned, UNSIGNED_INT);
IPUSIM_EQUIVALENT(long, LONG);
IPUSIM_EQUIVALENT(unsigned long, UNSIGNED_LONG);
IPUSIM_EQUIVALENT(long long, LONGLONG);
IPUSIM_EQUIVALENT(unsigned long long, UNSIGNED_LONGLONG);
IPUSIM_EQUIVALENT(IeeeHalf, HALF);
IPUSIM_EQUIVALENT(float, FLOAT);

#undef IPUSIM_EQUIVALENT

} // namespace poplar

namespace std {
template <> struct hash<poplar::Type> {
  size_t operator()(const poplar::Type &type) const { return static_cast<size_t>(type.id()); }
};
} // namespace std
