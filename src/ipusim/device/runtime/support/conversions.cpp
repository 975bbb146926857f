// The conversions that have no instruction: those of `double` and of 64-bit integers.
#include "soft_float.hpp"

template <typename From, typename To> INLINE typename To::Bits convert(typename From::Bits x) {
  using Bits = typename To::Bits;
  const Bits sign = x & From::SIGN ? To::SIGN : 0;
  const auto size = x & (From::SIGN - 1);
  if (size == 0) return sign;
  if (size < From::INFINITE) return sign | pack<To>(unpack<From>(size));
  const Bits payload = u64(size - From::INFINITE) << (62 - From::FRACTION) >> (62 - To::FRACTION);
  return sign | To::INFINITE | (size > From::INFINITE ? To::QUIET | payload : 0);
}

template <typename To> INLINE typename To::Bits from_unsigned(u64 x) {
  return x ? pack<To>(normalise(x, 62)) : 0;
}

template <typename To> INLINE typename To::Bits from_signed(i64 x) {
  return (x < 0 ? To::SIGN : 0) | from_unsigned<To>(x < 0 ? -u64(x) : x);
}

// What does not fit gives the nearest integer that does, and NaN the least, as the chip's instructions do.
template <typename From, typename Integer> INLINE Integer to_integer(typename From::Bits x) {
  constexpr bool IS_SIGNED = Integer(-1) < 0;
  constexpr int DIGITS = 8 * sizeof(Integer) - IS_SIGNED;
  constexpr Integer GREATEST = ~0ull >> (64 - DIGITS);
  const auto size = x & ~From::SIGN;
  const int exponent = int(size >> From::FRACTION) - From::BIAS;
  if (exponent < 0) return 0;
  if (exponent >= DIGITS) return x & From::SIGN || size > From::INFINITE ? ~GREATEST : GREATEST;
  const u64 whole = (u64(size) << (63 - From::FRACTION) | 1ull << 63) >> (63 - exponent);
  return x & From::SIGN ? -whole : whole;
}

extern "C" {

double __extendsfdf2(float x) { return as_double(convert<Single, Double>(bits_of(x))); }
double __extendhfdf2(__fp16 x) { return as_double(convert<Half, Double>(__builtin_bit_cast(unsigned short, x))); }
float __truncdfsf2(double x) { return as_float(convert<Double, Single>(bits_of(x))); }

// Through a float that is rounded to odd, so that the chip's own rule for overflow applies, and only once.
__fp16 __truncdfhf2(double x) {
  constexpr u64 LOST = (1ull << 29) - 1;
  const u64 bits = bits_of(x);
  return __fp16(__truncdfsf2(as_double((bits & ~LOST) | (bits & LOST ? LOST + 1 : 0))));
}

double __floatsidf(int x) { return as_double(from_signed<Double>(x)); }
double __floatunsidf(u32 x) { return as_double(from_unsigned<Double>(x)); }
double __floatdidf(i64 x) { return as_double(from_signed<Double>(x)); }
double __floatundidf(u64 x) { return as_double(from_unsigned<Double>(x)); }
float __floatdisf(i64 x) { return as_float(from_signed<Single>(x)); }
float __floatundisf(u64 x) { return as_float(from_unsigned<Single>(x)); }

int __fixdfsi(double x) { return to_integer<Double, int>(bits_of(x)); }
u32 __fixunsdfsi(double x) { return to_integer<Double, u32>(bits_of(x)); }
i64 __fixdfdi(double x) { return to_integer<Double, i64>(bits_of(x)); }
u64 __fixunsdfdi(double x) { return to_integer<Double, u64>(bits_of(x)); }
i64 __fixsfdi(float x) { return to_integer<Single, i64>(bits_of(x)); }
u64 __fixunssfdi(float x) { return to_integer<Single, u64>(bits_of(x)); }

}
