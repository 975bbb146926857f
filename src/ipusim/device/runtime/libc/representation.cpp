// Functions of a number's sign, exponent and neighbours. All results are exact.
#include "real.hpp"

namespace {

template <typename T> T scale(T x, int n) {
  if (is_zero(x) || !is_finite(x)) return x;
  Parts<T> parts(x);
  constexpr int ample = 4 * BIAS<T>;
  return compose<T>(sign_bit(x), parts.mantissa, parts.exponent + (n > ample ? ample : n < -ample ? -ample : n));
}

template <typename T> T split_exponent(T x, int *exponent) {
  *exponent = 0;
  if (is_zero(x) || !is_finite(x)) return x;
  Parts<T> parts(x);
  *exponent = parts.binade() + 1;
  return with_sign(parts.in_binade(-1), x);
}

template <typename T> int whole_exponent(T x) {
  if (is_zero(x) || is_nan(x)) return -__INT_MAX__ - 1;
  return is_infinite(x) ? __INT_MAX__ : Parts<T>(x).binade();
}

template <typename T> T real_exponent(T x) {
  if (is_zero(x)) return -INFINITE<T>;
  return is_finite(x) ? T(Parts<T>(x).binade()) : magnitude(x);
}

// `y` has at least the precision of `x`.
template <typename T, typename Target> T neighbour(T x, Target y) {
  if (is_nan(x)) return x;
  Target from = x;
  if (is_nan(y) || bits_of(from) == bits_of(y) || (is_zero(x) && is_zero(y))) return T(y);
  if (is_zero(x)) return from_bits<T>(is_negative(y) ? SIGN_BIT<T> | 1 : 1);
  bool outward = is_negative(x) == is_negative(y) && size_bits(y) > size_bits(from);
  return from_bits<T>(outward ? bits_of(x) + 1 : bits_of(x) - 1);
}

// In the order of FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL and FP_NORMAL.
template <typename T> int classify(T x) {
  if (!is_finite(x)) return is_infinite(x);
  return is_zero(x) ? 2 : size_bits(x) < HIDDEN_BIT<T> ? 3 : 4;
}

template <typename T> T excess(T x, T y) {
#pragma clang fp exceptions(maytrap)  // A difference that is not wanted may overflow.
  return x <= y ? T(0) : x - y;
}

double larger(double x, double y) { return is_nan(x) || x < y || (is_zero(y) && is_negative(x)) ? y : x; }

}  // namespace

EXPORT(T, ldexp, (T x, int n), scale(x, n))
EXPORT(T, scalbn, (T x, int n), scale(x, n))
EXPORT(T, scalbln, (T x, long n), scale(x, n))
EXPORT(T, frexp, (T x, int *exponent), split_exponent(x, exponent))
EXPORT(int, ilogb, (T x), whole_exponent(x))
EXPORT(T, logb, (T x), real_exponent(x))
EXPORT(T, nextafter, (T x, T y), neighbour(x, y))
EXPORT(T, nexttoward, (T x, double y), neighbour(x, y))
EXPORT(T, fabs, (T x), magnitude(x))
EXPORT(T, copysign, (T x, T y), with_sign(x, y))
EXPORT(T, nan, (const char *), NOT_A_NUMBER<T>)
EXPORT(T, fdim, (T x, T y), excess(x, y))
EXPORT_EITHER(fmax, (T x, T y), __builtin_elementwise_maxnum(x, y), larger(x, y))
EXPORT_EITHER(fmin, (T x, T y), __builtin_elementwise_minnum(x, y), -larger(-x, -y))
EXPORT(int, __fpclassify, (T x), classify(x))
EXPORT(int, __signbit, (T x), is_negative(x))
