#pragma once

#include <cassert>
#include <cstdint>
#include <functional>
#include <istream>
#include <limits>
#include <ostream>
#include <type_traits>

namespace gccs {
namespace popsolver {

/// The value of a variable: an unsigned 64-bit number that never converts implicitly.
class DataType {
public:
  using UnderlyingType = std::uint64_t;

  constexpr DataType() = default;
  /// `number` must not be negative. A fraction is dropped.
  template <class T, class = typename std::enable_if<std::is_arithmetic<T>::value>::type>
  constexpr explicit DataType(T number) : value(static_cast<UnderlyingType>(number)) {}

  static constexpr DataType min() { return DataType(); }
  static constexpr DataType max() { return DataType(std::numeric_limits<UnderlyingType>::max()); }

  constexpr UnderlyingType operator*() const { return value; }
  constexpr explicit operator UnderlyingType() const { return value; }

  template <class T> T getAs() const {
    assert(static_cast<UnderlyingType>(static_cast<T>(value)) == value && "the value does not fit");
    return static_cast<T>(value);
  }

  DataType &operator+=(DataType other) { return *this = *this + other; }
  DataType &operator-=(DataType other) { return *this = *this - other; }
  DataType &operator*=(DataType other) { return *this = *this * other; }
  DataType &operator/=(DataType other) { return *this = *this / other; }
  DataType &operator++() { return *this += DataType(1); }
  DataType &operator--() { return *this -= DataType(1); }
  DataType operator++(int) { return DataType(value++); }
  DataType operator--(int) { return DataType(value--); }

  friend constexpr DataType operator+(DataType a, DataType b) { return DataType(a.value + b.value); }
  friend constexpr DataType operator-(DataType a, DataType b) { return DataType(a.value - b.value); }
  friend constexpr DataType operator*(DataType a, DataType b) { return DataType(a.value * b.value); }
  friend constexpr DataType operator/(DataType a, DataType b) { return DataType(a.value / b.value); }
  friend constexpr DataType operator%(DataType a, DataType b) { return DataType(a.value % b.value); }
  friend constexpr bool operator==(DataType a, DataType b) { return a.value == b.value; }
  friend constexpr bool operator!=(DataType a, DataType b) { return a.value != b.value; }
  friend constexpr bool operator<(DataType a, DataType b) { return a.value < b.value; }
  friend constexpr bool operator<=(DataType a, DataType b) { return a.value <= b.value; }
  friend constexpr bool operator>(DataType a, DataType b) { return a.value > b.value; }
  friend constexpr bool operator>=(DataType a, DataType b) { return a.value >= b.value; }
  friend std::ostream &operator<<(std::ostream &out, DataType number) { return out << number.value; }
  friend std::istream &operator>>(std::istream &in, DataType &number) { return in >> number.value; }

private:
  UnderlyingType value = 0;
};

} // namespace popsolver
} // namespace gccs

namespace std {
template <> struct hash<gccs::popsolver::DataType> {
  size_t operator()(gccs::popsolver::DataType number) const { return hash<uint64_t>()(*number); }
};
} // namespace std
