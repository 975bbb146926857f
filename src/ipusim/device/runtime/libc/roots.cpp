// Square and cube roots.
#include "real.hpp"

namespace {

// Digit by digit, so correctly rounded.
double square_root(double x) {
  if (is_zero(x) || is_nan(x)) return x;
  if (is_negative(x)) return NOT_A_NUMBER<double>;
  if (is_infinite(x)) return x;
  Parts<double> parts(x);
  int odd = parts.binade() & 1;
  u64 rest = parts.mantissa << (odd + 1), root = 0;
  for (u64 digit = 2 * HIDDEN_BIT<double>; digit; digit >>= 1) {
    u64 trial = 2 * root + digit;
    if (rest >= trial) rest -= trial, root += digit;
    rest *= 2;
  }
  return compose<double>(0, 2 * root + (rest != 0), (parts.binade() >> 1) - FRACTION<double> - 2);
}

template <typename T> T cube_root(T x) {
  if (is_zero(x) || !is_finite(x)) return x;
  Parts<T> parts(x);
  int third = (parts.binade() + 1200) / 3 - 400;
  T cube = parts.in_binade(parts.binade() - 3 * third);
  T root = __builtin_ipu_exp2(__builtin_ipu_log2(float(cube)) * (1.0f / 3));
  for (int step = 0; step < by_precision<T>(1, 2); ++step) {
    // Newton's method. The wide residual makes the roots of perfect cubes exact.
    Wide<T> square = wide_product(root, root), guess = wide_product(square, Wide<T>{root, 0});
    root -= (guess.high - cube + guess.low) / (3 * square.high);
  }
  return with_sign(root * power_of_two<T>(third), x);
}

template <typename T> T hypotenuse(T x, T y) {
  if (is_infinite(x) || is_infinite(y)) return INFINITE<T>;
  T longer = size_bits(x) > size_bits(y) ? x : y;
  if (is_nan(longer)) return longer;
  constexpr int shift = by_precision<T>(80, 700);
  constexpr T large = power_of_two<T>(shift / 2);
  int scale = below(longer, 1 / large) ? shift : below(longer, large) ? 0 : -shift;
  x *= power_of_two<T>(scale);
  y *= power_of_two<T>(scale);
  return real::sqrt(x * x + y * y) * power_of_two<T>(-scale);
}

}  // namespace

EXPORT_EITHER(sqrt, (T x), real::sqrt(x), square_root(x))
EXPORT(T, cbrt, (T x), cube_root(x))
EXPORT(T, hypot, (T x, T y), hypotenuse(x, y))
