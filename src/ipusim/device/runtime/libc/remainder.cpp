// Remainders of division, by long division of the mantissas. All results are exact.
#include "real.hpp"

namespace {

// With `nearest` the quotient is rounded to nearest even, and otherwise toward zero.
template <typename T> T divide(T x, T y, bool nearest, int *low_quotient = nullptr) {
  if (low_quotient) *low_quotient = 0;
  if (!is_finite(x) || is_nan(y) || is_zero(y)) return NOT_A_NUMBER<T>;
  if (is_zero(x) || is_infinite(y)) return x;
  Parts<T> dividend(x), divisor(y);
  int steps = dividend.exponent - divisor.exponent;
  if (steps < -1) return x;

  // `rest` and `unit` count in halves of the divisor's last place, so that a smaller dividend fits too.
  Bits<T> rest = dividend.mantissa, unit = 2 * divisor.mantissa, sign = sign_bit(x);
  u32 quotient = 0;
  for (; steps >= 0; --steps) {
    rest *= 2;
    quotient *= 2;
    if (rest >= unit) rest -= unit, ++quotient;
  }
  if (nearest && 2 * rest + (quotient & 1) > unit) {
    rest = unit - rest;
    sign ^= SIGN_BIT<T>;
    ++quotient;
  }
  if (low_quotient) *low_quotient = int(quotient & __INT_MAX__) * (sign_bit(x) == sign_bit(y) ? 1 : -1);
  return rest ? compose<T>(sign, rest, divisor.exponent - 1) : from_bits<T>(sign);
}

}  // namespace

EXPORT(T, fmod, (T x, T y), divide(x, y, false))
EXPORT(T, remainder, (T x, T y), divide(x, y, true))
EXPORT(T, remquo, (T x, T y, int *quotient), divide(x, y, true, quotient))
