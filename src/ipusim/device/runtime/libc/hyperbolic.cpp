// Hyperbolic functions and their inverses.
#include "real.hpp"

namespace {

// Past this size e^-x is lost beside e^x.
constexpr double ONE_SIDED = 20;
// Past this size 1 is lost beside x^2.
constexpr double LARGE = 0x1p28;

// e^x / 2, which stays finite a little longer than e^x.
template <typename T> T half_exp(T x) {
  T root = real::exp(x / 2);
  return root / 2 * root;
}

template <typename T> T sine(T x) {
  if (!below(x, ONE_SIDED)) return with_sign(half_exp(magnitude(x)), x);
  T growth = real::expm1(magnitude(x));
  return with_sign((growth + growth / (growth + 1)) / 2, x);
}

template <typename T> T cosine(T x) {
  if (!below(x, ONE_SIDED)) return half_exp(magnitude(x));
  T rising = real::exp(x);
  return (rising + 1 / rising) / 2;
}

double tangent(double x) {
  if (!below(x, ONE_SIDED)) return is_nan(x) ? x : with_sign(1.0, x);
  double growth = real::expm1(2 * magnitude(x));
  return with_sign(growth / (growth + 2), x);
}

template <typename T> T inverse_sine(T x) {
  T size = magnitude(x);
  if (!below(x, LARGE)) return with_sign(real::log(size) + T(LN_2), x);
  return with_sign(real::log1p(size + x * x / (1 + real::sqrt(1 + x * x))), x);
}

template <typename T> T inverse_cosine(T x) {
  if (is_negative(x) || below(x, 1)) return NOT_A_NUMBER<T>;
  if (!below(x, LARGE)) return real::log(x) + T(LN_2);
  T excess = x - 1;
  return real::log1p(excess + real::sqrt(excess * (excess + 2)));
}

template <typename T> T inverse_tangent(T x) {
  T size = magnitude(x);
  return with_sign(real::log1p(2 * size / (1 - size)) / 2, x);
}

}  // namespace

EXPORT(T, sinh, (T x), sine(x))
EXPORT(T, cosh, (T x), cosine(x))
EXPORT_EITHER(tanh, (T x), __builtin_ipu_tanh(x), tangent(x))
EXPORT(T, asinh, (T x), inverse_sine(x))
EXPORT(T, acosh, (T x), inverse_cosine(x))
EXPORT(T, atanh, (T x), inverse_tangent(x))
