// `float` and `half` for the supervisor, by the rules of a worker's instructions: denormal floats count as
// zero, and there is one NaN. The supervisor passes these types as integers, and so they are declared.
#include "soft_float.hpp"

constexpr u32 SIGN = Single::SIGN, HIDDEN = Single::HIDDEN, INFINITE = Single::INFINITE;
constexpr u32 NOT_A_NUMBER = INFINITE | Single::QUIET, HALF_NAN = Half::INFINITE | Half::QUIET;
constexpr int SPARE = 7;  // Bits below a mantissa that has bit 30 as its highest.

INLINE u32 flushed(u32 x) { return x & INFINITE ? x : x & SIGN; }
INLINE u32 size_of(u32 x) { return flushed(x) & ~SIGN; }
INLINE int field_of(u32 size) { return size >> Single::FRACTION; }
INLINE u32 mantissa_of(u32 size) { return (size & (HIDDEN - 1)) | HIDDEN; }

INLINE u32 sticky_shift(u32 x, int count) {
  if (count > 31) return x != 0;
  return x >> count | (x >> count << count != x);
}

INLINE u32 round_to_even(u32 x, int dropped) { return (x + (1 << (dropped - 1)) - 1 + (x >> dropped & 1)) >> dropped; }

// The float nearest to mantissa * 2^(field - 127 - 30), of a mantissa that is not zero.
static u32 finish(u32 sign, u32 mantissa, int field) {
  const int shift = __builtin_clz(mantissa) - 1;
  const u32 rounded = round_to_even(shift < 0 ? sticky_shift(mantissa, 1) : mantissa << shift, SPARE);
  field += int(rounded >> 24) - shift;
  if (field <= 0) return sign;
  return sign | (field >= Single::TOP_EXPONENT ? INFINITE : field << Single::FRACTION | (rounded & (HIDDEN - 1)));
}

// -0 is less than +0, and a quiet NaN loses to a number.
template <typename F, bool GREATER> INLINE u32 extreme(u32 x, u32 y) {
  const u32 left = x & (F::SIGN - 1), right = y & (F::SIGN - 1);
  if (left > F::INFINITE || right > F::INFINITE) {
    const bool loses = (left > right ? left : right) & F::QUIET && (left < right ? left : right) <= F::INFINITE;
    return loses ? (left > right ? y : x) : F::INFINITE | F::QUIET;
  }
  const int a = x & F::SIGN ? ~left : left, b = y & F::SIGN ? ~right : right;
  return (a < b) == GREATER ? y : x;
}

// Whether workers start with NANOO set: bit 20 of $FP_ICTL.
INLINE bool overflow_gives_nan() { return __builtin_ipu_get(32) >> 20 & 1; }

extern "C" {

__attribute__((noinline)) u32 __addsf3(u32 x, u32 y) {
  if ((x & ~SIGN) < (y & ~SIGN)) x ^= y, y ^= x, x ^= y;
  const u32 larger = size_of(x), smaller = size_of(y);
  if (larger >= INFINITE) return larger > INFINITE || (x ^ y) == SIGN ? NOT_A_NUMBER : x;
  if (smaller == 0) return larger ? x : x & y & SIGN;
  const u32 first = mantissa_of(larger) << SPARE;
  const u32 second = sticky_shift(mantissa_of(smaller) << SPARE, field_of(larger) - field_of(smaller));
  const u32 sum = (x ^ y) & SIGN ? first - second : first + second;
  return sum ? finish(x & SIGN, sum, field_of(larger)) : 0;
}

u32 __subsf3(u32 x, u32 y) { return __addsf3(x, y ^ SIGN); }

u32 __mulsf3(u32 left, u32 right) {
  const u32 sign = (left ^ right) & SIGN, x = size_of(left), y = size_of(right);
  if (x >= INFINITE || y >= INFINITE) return x > INFINITE || y > INFINITE || !x || !y ? NOT_A_NUMBER : sign | INFINITE;
  if (!x || !y) return sign;
  const u64 product = u64(mantissa_of(x)) * mantissa_of(y);
  return finish(sign, u32(product >> 16) | ((product & 0xffff) != 0), field_of(x) + field_of(y) - Single::BIAS);
}

u32 __divsf3(u32 left, u32 right) {
  const u32 sign = (left ^ right) & SIGN, x = size_of(left), y = size_of(right);
  if (x > INFINITE || y > INFINITE || (x == y && (x == INFINITE || !x))) return NOT_A_NUMBER;
  if (x == INFINITE || !y) return sign | INFINITE;
  if (y == INFINITE || !x) return sign;
  u32 remainder = mantissa_of(x), quotient = 0;
#pragma nounroll
  for (int digit = 0; digit != 26; ++digit, remainder <<= 1) {
    quotient <<= 1;
    if (remainder >= mantissa_of(y)) remainder -= mantissa_of(y), quotient |= 1;
  }
  return finish(sign, quotient << 5 | (remainder != 0), field_of(x) - field_of(y) + Single::BIAS);
}

// 0 for less, 1 for equal, 2 for greater, 3 for unordered.
__attribute__((noinline)) int __ipusim_compare_floats(u32 left, u32 right) {
  const int x = size_of(left), y = size_of(right);
  if (x > int(INFINITE) || y > int(INFINITE)) return 3;
  const int a = left & SIGN ? -x : x, b = right & SIGN ? -y : y;
  return (a >= b) + (a > b);
}

u32 __ipusim_min_float(u32 x, u32 y) { return flushed(extreme<Single, false>(x, y)); }
u32 __ipusim_max_float(u32 x, u32 y) { return flushed(extreme<Single, true>(x, y)); }
u32 __ipusim_min_half(u32 x, u32 y) { return extreme<Half, false>(x, y); }
u32 __ipusim_max_half(u32 x, u32 y) { return extreme<Half, true>(x, y); }

u32 __floatunsisf(u32 x) { return x ? finish(0, x, Single::BIAS + 30) : 0; }
u32 __floatsisf(int x) { return x < 0 ? SIGN | __floatunsisf(-u32(x)) : __floatunsisf(x); }

// What does not fit gives the nearest integer that does, and NaN the least.
u32 __fixunssfsi(u32 x) {
  const int exponent = field_of(x) - Single::BIAS;
  if (x > INFINITE || exponent < 0) return 0;
  return exponent > 31 ? ~0u : mantissa_of(x) << 8 >> (31 - exponent);
}

u32 __fixsfsi(u32 x) {
  const u32 whole = __fixunssfsi(x & ~SIGN);
  if (whole >= SIGN || (x & ~SIGN) > INFINITE) return x > INFINITE ? SIGN : SIGN - 1;
  return x & SIGN ? -whole : whole;
}

u32 __extendhfsf2(u32 x) {
  const u32 sign = (x & Half::SIGN) << 16, size = x & (Half::SIGN - 1);
  if (size >= Half::INFINITE) return size > Half::INFINITE ? NOT_A_NUMBER : sign | INFINITE;
  if (size < Half::HIDDEN) return size ? finish(sign, size, Single::BIAS + 30 - 24) : sign;
  return sign | ((size << 13) + ((Single::BIAS - Half::BIAS) << Single::FRACTION));
}

// No result is infinite.
u32 __truncsfhf2(u32 x) {
  const u32 size = size_of(x);
  if (size >= INFINITE) return HALF_NAN;
  const int below = field_of(size) - Single::BIAS + Half::BIAS - 1;  // The hidden bit adds the one.
  const u32 unrounded = below < 0 ? sticky_shift(mantissa_of(size), -below)
                                  : mantissa_of(size) + (below << Single::FRACTION);
  const u32 result = round_to_even(unrounded, 13), sign = x >> 16 & Half::SIGN;
  if (result < Half::INFINITE) return sign | result;
  return overflow_gives_nan() ? HALF_NAN : sign | (Half::INFINITE - 1);
}

// As objects from popc call them.
int __lesf2(u32 x, u32 y) { return __ipusim_compare_floats(x, y) - 1; }
int __ltsf2(u32 x, u32 y) { return __lesf2(x, y); }
int __eqsf2(u32 x, u32 y) { return __lesf2(x, y); }
int __nesf2(u32 x, u32 y) { return __lesf2(x, y); }
int __gesf2(u32 x, u32 y) { return -__lesf2(y, x); }
int __gtsf2(u32 x, u32 y) { return __gesf2(x, y); }
int __unordsf2(u32 x, u32 y) { return __ipusim_compare_floats(x, y) == 3; }

}
