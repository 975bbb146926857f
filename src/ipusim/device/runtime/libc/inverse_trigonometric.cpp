// Inverse sine, cosine and tangent, all as the angle of a point.
#include "real.hpp"

namespace {

constexpr double TAN_PI_BY_8 = 0.41421356237309503;

// The angle of (x, y), for 0 <= y <= x with x finite and not zero.
template <typename T> INLINE T first_octant(T y, T x) {
  static constexpr Series<T, by_precision<T>(8, 19)> series([](int n) { return -alternating(n) / (2 * n + 3); });
  T slope = y / x, start = 0;
  if (!below(slope, TAN_PI_BY_8)) {
    slope = (slope - 1) / (slope + 1);
    start = PI / 4;
  }
  return start + (slope + slope * (slope * slope) * series.sum(slope * slope));
}

template <typename T> T angle(T y, T x) {
  if (is_nan(x) || is_nan(y)) return NOT_A_NUMBER<T>;
  bool steep = size_bits(y) > size_bits(x);
  T shorter = magnitude(steep ? x : y), longer = magnitude(steep ? y : x);
  T result = is_infinite(shorter) ? T(PI / 4) : vanishes(shorter) ? T(0) : first_octant(shorter, longer);
  if (steep) {
    result = T(PI / 2) + (is_negative(x) ? result : -result);
  } else if (is_negative(x)) {
    result = T(PI) - result;
  }
  return with_sign(result, y);
}

template <typename T> INLINE T other_side(T x) { return real::sqrt((1 - x) * (1 + x)); }

}  // namespace

EXPORT(T, atan2, (T y, T x), angle(y, x))
EXPORT(T, atan, (T x), angle(x, T(1)))
EXPORT(T, asin, (T x), angle(x, other_side(x)))
EXPORT(T, acos, (T x), angle(other_side(x), x))
