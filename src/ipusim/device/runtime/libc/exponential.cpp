// Exponentials, logarithms and powers.
//
// The kernels carry extra digits, so that what has an exact answer, like pow(10, 3) or log10(1000), gets it.
#include "real.hpp"

namespace {

template <typename T> constexpr Wide<T> WIDE_LN_2 = wide_constant<T>(LN_2, 2.3190468138462996e-17);
template <typename T> constexpr Wide<T> LN_10 = wide_constant<T>(2.302585092994046, -2.1707562233822494e-16);
template <typename T> constexpr Wide<T> LOG2_E = wide_constant<T>(1.4426950408889634, 2.0355273740931033e-17);
template <typename T> constexpr Wide<T> LOG10_E = wide_constant<T>(0.4342944819032518, 1.098319650216765e-17);

// ln 2 with a short first part, whose product with any exponent is exact.
template <typename T> constexpr T LN_2_HEAD = upper_half(T(LN_2));
template <typename T> constexpr T LN_2_TAIL = WIDE_LN_2<T>.high - LN_2_HEAD<T> + WIDE_LN_2<T>.low;

// Past this size an exponential overflows or vanishes.
template <typename T> constexpr double EXP_LIMIT = by_precision<T>(110, 760);

// e^x - 1 - x for |x| < 0.36.
template <typename T> INLINE T exp_tail(T x) {
  static constexpr Series<T, by_precision<T>(7, 13)> series([](int n) { return 1 / factorial(n + 2); });
  return x * x * series.sum(x);
}

template <typename T> T wide_exp(T high, T low) {
  if (!below(high, EXP_LIMIT<T>)) return is_nan(high) ? high : is_negative(high) ? T(0) : INFINITE<T>;
  T twos = real::rint(high * LOG2_E<T>.high);
  T head = high - twos * LN_2_HEAD<T>, tail = low - twos * LN_2_TAIL<T>, rest = head + tail;
  Wide<T> start = wide_sum(T(1), head);
  // The tail can be as large as 2^-8 for float, which is still small beside the series.
  T result = start.high + (start.low + tail + exp_tail(rest));
  int n = int(twos);
  return n > 1 - BIAS<T> && n <= BIAS<T> ? result * power_of_two<T>(n) : real::ldexp(result, n);
}

// e^(x * factor)
template <typename T> T scaled_exp(T x, Wide<T> factor) {
  if (!below(x, 2 * EXP_LIMIT<T>)) return wide_exp(x, T(0));
  Wide<T> power = wide_product(Wide<T>{x, 0}, factor);
  return wide_exp(power.high, power.low);
}

template <typename T> T exp_minus_one(T x) {
  if (below(x, 0x1p-60)) return x;
  return below(x, 0.36) ? x + exp_tail(x) : real::exp(x) - 1;
}

// ln |x| for a finite x other than zero, from 2 atanh(s) with s = (m - 1) / (m + 1).
template <typename T> Wide<T> wide_log(T x) {
  static constexpr Series<T, by_precision<T>(5, 11)> series([](int n) { return 2.0 / (2 * n + 3); });
  Parts<T> parts(x);
  bool upper = parts.mantissa > Bits<T>(1.4142135623730951 * HIDDEN_BIT<T>);
  T twos = parts.binade() + upper, offset = parts.in_binade(-upper) - 1;

  Wide<T> divisor = wide_sum(T(2), offset);
  T s = offset / divisor.high, square = s * s;
  Wide<T> back = wide_product(s, divisor.high);
  T s_low = (offset - back.high - back.low - s * divisor.low) / divisor.high;

  Wide<T> head = wide_sum(twos * LN_2_HEAD<T>, 2 * s);
  T tail = s * square * series.sum(square) + 2 * s_low * (1 + square);
  Wide<T> body = wide_sum(head.high, tail);
  return wide_sum(body.high, body.low + head.low + twos * LN_2_TAIL<T>);
}

// ln(x) * factor
template <typename T> T scaled_log(T x, Wide<T> factor) {
  if (is_zero(x)) return -INFINITE<T>;
  if (is_negative(x)) return NOT_A_NUMBER<T>;
  if (!is_finite(x)) return x;
  Wide<T> result = wide_product(wide_log(x), factor);
  return result.high + result.low;
}

template <typename T> T log_one_plus(T x) {
  T sum = 1 + x;
  if (sum == 1 || bits_of(x) == INFINITE_BITS<T>) return x;
  // The quotient makes up for the rounding of the sum.
  return real::log(sum) * (x / (sum - 1));
}

enum class Parity { fractional, even, odd };

template <typename T> Parity parity(T x) {
  if (!below(x, 2.0 * HIDDEN_BIT<T>)) return Parity::even;
  Parts<T> parts(x);
  if (parts.binade() < 0) return Parity::fractional;
  Bits<T> unit = HIDDEN_BIT<T> >> parts.binade();
  return parts.mantissa & (unit - 1) ? Parity::fractional : parts.mantissa & unit ? Parity::odd : Parity::even;
}

template <typename T> T power(T x, T y) {
  if (is_zero(y) || bits_of(x) == bits_of(T(1))) return 1;
  if (is_nan(x) || is_nan(y)) return NOT_A_NUMBER<T>;
  if (bits_of(y) == bits_of(T(2))) return x * x;
  bool ordinary = is_finite(x) && !is_zero(x);
  T sign = 1;
  if (is_negative(x)) {
    Parity kind = parity(y);
    if (kind == Parity::fractional && ordinary) return NOT_A_NUMBER<T>;
    if (kind == Parity::odd) sign = -1;
    if (bits_of(x) == bits_of(T(-1))) return sign;
  }
  // So large a power takes even the neighbours of 1 out of range.
  if (!ordinary || !below(y, 0x1p64)) return with_sign(below(x, 1) == is_negative(y) ? INFINITE<T> : T(0), sign);
  Wide<T> exponent = wide_product(wide_log(x), Wide<T>{y, 0});
  return with_sign(wide_exp(exponent.high, exponent.low), sign);
}

template <typename T> T whole_power(T x, int n) {
  T result = 1;
  for (u32 rest = n < 0 ? -u32(n) : n; rest;) {
    if (rest & 1) result *= x;
    if (rest >>= 1) x *= x;
  }
  return n < 0 ? 1 / result : result;
}

}  // namespace

EXPORT_EITHER(exp, (T x), real::exp(x), wide_exp(x, 0.0))
EXPORT_EITHER(exp2, (T x), __builtin_ipu_exp2(x), scaled_exp(x, WIDE_LN_2<T>))
EXPORT(T, exp10, (T x), scaled_exp(x, LN_10<T>))
EXPORT(T, expm1, (T x), exp_minus_one(x))
EXPORT_EITHER(log, (T x), real::log(x), scaled_log(x, Wide<T>{1, 0}))
EXPORT_EITHER(log2, (T x), __builtin_ipu_log2(x), scaled_log(x, LOG2_E<T>))
EXPORT(T, log10, (T x), scaled_log(x, LOG10_E<T>))
EXPORT(T, log1p, (T x), log_one_plus(x))
EXPORT(T, pow, (T x, T y), power(x, y))
EXPORT_AS(float, __powisf2, T, (T x, int n), whole_power(x, n))
EXPORT_AS(double, __powidf2, T, (T x, int n), whole_power(x, n))
