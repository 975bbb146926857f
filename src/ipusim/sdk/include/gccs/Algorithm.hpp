// Arithmetic on counts. Operands must not be negative, and a result overflows only if it does not fit.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

namespace gccs {

template <class T, class U> constexpr auto floordiv(T dividend, U divisor) -> decltype(dividend / divisor) {
  return dividend / divisor;
}

template <class T, class U> constexpr auto ceildiv(T dividend, U divisor) -> decltype(dividend / divisor) {
  return dividend / divisor + (dividend % divisor != 0);
}

/// As `ceildiv`, except that 0 / 0 is 0.
template <class T, class U> constexpr auto ceildiv0(T dividend, U divisor) -> decltype(dividend / divisor) {
  return dividend == 0 ? 0 : ceildiv(dividend, divisor);
}

/// The least multiple of `step` that is not below `value`.
template <class T, class U> constexpr auto alignNext(T value, U step) -> decltype(value / step) {
  return ceildiv(value, step) * step;
}

/// The greatest multiple of `step` that is not above `value`.
template <class T, class U> constexpr auto alignPrev(T value, U step) -> decltype(value / step) {
  return value / step * step;
}

/// The least n for which 2 to the power n is not below `value`.
constexpr unsigned ceilLog2(std::uint64_t value) {
  return value <= 1 ? 0 : 64 - static_cast<unsigned>(__builtin_clzll(value - 1));
}

template <class T> constexpr bool isPowerOf2(T value) { return value != 0 && (value & (value - 1)) == 0; }

/// 1 + 2 + ... + n.
template <class T> constexpr T nthTriangular(T n) { return n % 2 == 0 ? n / 2 * (n + 1) : (n / 2 + 1) * n; }

/// Shares `total` among `parts`: how many get `ceildiv(total, parts)`, and how many get one fewer.
template <class T> constexpr std::pair<T, T> balancedPartition(T total, T parts) {
  return total % parts == 0 ? std::pair<T, T>(parts, 0)
                            : std::pair<T, T>(total % parts, parts - total % parts);
}

} // namespace gccs
