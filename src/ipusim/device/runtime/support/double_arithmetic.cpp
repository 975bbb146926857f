// Arithmetic on `double`, for which the chip has no hardware.
#include "soft_float.hpp"

constexpr u64 SIGN = Double::SIGN, INFINITE = Double::INFINITE, NOT_A_NUMBER = INFINITE | Double::QUIET;

// Zero, infinity or NaN.
INLINE bool is_special(u64 size) { return size - 1 >= INFINITE - 1; }

INLINE double either_nan(u64 x, u64 y) { return as_double(((x & ~SIGN) > INFINITE ? x : y) | Double::QUIET); }

extern "C" {

__attribute__((noinline)) double __adddf3(double left, double right) {
  u64 x = bits_of(left), y = bits_of(right);
  if ((x & ~SIGN) < (y & ~SIGN)) x ^= y, y ^= x, x ^= y;
  const u64 larger = x & ~SIGN, smaller = y & ~SIGN;
  if (larger >= INFINITE) {
    if (larger > INFINITE) return either_nan(bits_of(left), bits_of(right));
    return as_double((x ^ y) == SIGN ? NOT_A_NUMBER : x);
  }
  if (smaller == 0) return as_double(larger ? x : x & y);
  const Number a = unpack<Double>(larger), b = unpack<Double>(smaller);
  const u64 aligned = shift_down(b.mantissa, a.exponent - b.exponent);
  const u64 sum = (x ^ y) & SIGN ? a.mantissa - aligned : a.mantissa + aligned;
  return as_double(sum ? (x & SIGN) | pack<Double>(normalise(sum, a.exponent)) : 0);
}

double __subdf3(double left, double right) { return __adddf3(left, as_double(bits_of(right) ^ SIGN)); }

double __muldf3(double left, double right) {
  const u64 sign = (bits_of(left) ^ bits_of(right)) & SIGN;
  const u64 x = bits_of(left) & ~SIGN, y = bits_of(right) & ~SIGN;
  if (is_special(x) || is_special(y)) {
    if (x > INFINITE || y > INFINITE) return either_nan(bits_of(left), bits_of(right));
    if (x != INFINITE && y != INFINITE) return as_double(sign);
    return as_double(x && y ? sign | INFINITE : NOT_A_NUMBER);
  }
  const Number a = unpack<Double>(x), b = unpack<Double>(y);
  const u64 a0 = u32(a.mantissa), a1 = a.mantissa >> 32, b0 = u32(b.mantissa), b1 = b.mantissa >> 32;
  const u64 low = a0 * b0, middle = a0 * b1 + a1 * b0 + (low >> 32);
  const u64 high = (a1 * b1 + (middle >> 32)) << 2 | ((u32(low) | u32(middle)) != 0);
  return as_double(sign | pack<Double>(normalise(high, a.exponent + b.exponent)));
}

double __divdf3(double left, double right) {
  const u64 sign = (bits_of(left) ^ bits_of(right)) & SIGN;
  const u64 x = bits_of(left) & ~SIGN, y = bits_of(right) & ~SIGN;
  if (is_special(x) || is_special(y)) {
    if (x > INFINITE || y > INFINITE) return either_nan(bits_of(left), bits_of(right));
    if (x == y) return as_double(NOT_A_NUMBER);
    return as_double(x == INFINITE || y == 0 ? sign | INFINITE : sign);
  }
  const Number a = unpack<Double>(x), b = unpack<Double>(y);
  // Long division, 11 bits at a time. A digit comes from a reciprocal that errs low, so it may be one short.
  const u64 divisor = b.mantissa >> 10;
  const u32 leading = u32(divisor >> 36) + 1;
  u32 reciprocal = 0;
  for (u32 i = 0, rest = 1 << 16; i != 17; ++i, rest <<= 1) {
    reciprocal <<= 1;
    if (rest >= leading) rest -= leading, reciprocal |= 1;
  }
  u64 remainder = a.mantissa >> 10, quotient = 0;
  for (int i = 0; i != 5; ++i) {
    constexpr int BITS = 11;
    u32 digit = u32(remainder >> 38) * reciprocal >> (30 - BITS);
    remainder = (remainder << BITS) - digit * divisor;
    if (remainder >= divisor) remainder -= divisor, ++digit;
    quotient = (quotient << BITS) + digit;
  }
  return as_double(sign | pack<Double>(normalise(quotient << 7 | (remainder != 0), a.exponent - b.exponent)));
}

// 0 for less, 1 for equal, 2 for greater, 3 for unordered.
__attribute__((noinline)) int __ipusim_compare_doubles(double left, double right) {
  const i64 x = bits_of(left) & ~SIGN, y = bits_of(right) & ~SIGN;
  if (x > i64(INFINITE) || y > i64(INFINITE)) return 3;
  const i64 a = bits_of(left) & SIGN ? -x : x, b = bits_of(right) & SIGN ? -y : y;
  return (a >= b) + (a > b);
}

// As objects from popc call them.
int __ledf2(double x, double y) { return __ipusim_compare_doubles(x, y) - 1; }
int __ltdf2(double x, double y) { return __ledf2(x, y); }
int __eqdf2(double x, double y) { return __ledf2(x, y); }
int __nedf2(double x, double y) { return __ledf2(x, y); }
int __gedf2(double x, double y) { return -__ledf2(y, x); }
int __gtdf2(double x, double y) { return __gedf2(x, y); }
int __unorddf2(double x, double y) { return __ipusim_compare_doubles(x, y) == 3; }

}
