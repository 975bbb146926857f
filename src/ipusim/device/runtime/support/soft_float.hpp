// IEEE 754 numbers as integers. Nothing here uses the floating-point unit, so the supervisor can run it.
#pragma once

#define INLINE static inline __attribute__((always_inline))

using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;

template <typename BitsType, int Width, int Fraction> struct Format {
  using Bits = BitsType;
  static constexpr int FRACTION = Fraction, TOP_EXPONENT = (1 << (Width - 1 - Fraction)) - 1;
  static constexpr int BIAS = TOP_EXPONENT / 2;
  static constexpr Bits SIGN = Bits(1) << (Width - 1), HIDDEN = Bits(1) << Fraction;
  static constexpr Bits INFINITE = SIGN - HIDDEN, QUIET = HIDDEN / 2;
};
using Half = Format<u32, 16, 10>;
using Single = Format<u32, 32, 23>;
using Double = Format<u64, 64, 52>;

INLINE u64 bits_of(double x) { return __builtin_bit_cast(u64, x); }
INLINE u32 bits_of(float x) { return __builtin_bit_cast(u32, x); }
INLINE double as_double(u64 bits) { return __builtin_bit_cast(double, bits); }
INLINE float as_float(u32 bits) { return __builtin_bit_cast(float, bits); }

// A magnitude of mantissa * 2^(exponent - 62), whose mantissa has bit 62 as its highest.
struct Number {
  u64 mantissa;
  int exponent;
};

// Bits that fall off leave a mark in the lowest, so that rounding knows the value was inexact.
INLINE u64 shift_down(u64 x, int count) {
  if (count > 63) return x != 0;
  const u64 kept = x >> count;
  return kept | (kept << count != x);
}

// Of a mantissa that is not zero.
INLINE Number normalise(u64 mantissa, int exponent) {
  if (mantissa >> 63) return {mantissa >> 1 | (mantissa & 1), exponent + 1};
  if (mantissa >> 62) return {mantissa, exponent};
  const int shift = __builtin_clzll(mantissa) - 1;
  return {mantissa << shift, exponent - shift};
}

// Of a finite magnitude that is not zero.
template <typename F> INLINE Number unpack(typename F::Bits size) {
  const int field = size >> F::FRACTION;
  const u64 fraction = u64(size & (F::HIDDEN - 1)) << (62 - F::FRACTION);
  if (field == 0) return normalise(fraction, 1 - F::BIAS);
  return {fraction | 1ull << 62, field - F::BIAS};
}

// Rounds to nearest, ties to even.
template <typename F> INLINE typename F::Bits pack(Number x) {
  constexpr int DROPPED = 62 - F::FRACTION;
  int field = x.exponent + F::BIAS - 1;  // The hidden bit adds the one, and a carry another.
  if (u32(field) >= F::TOP_EXPONENT - 1) {
    if (field > 0) return F::INFINITE;
    x.mantissa = shift_down(x.mantissa, -field), field = 0;
  }
  const u64 rounded = x.mantissa + ((1ull << (DROPPED - 1)) - 1 + (x.mantissa >> DROPPED & 1));
  return (typename F::Bits(field) << F::FRACTION) + typename F::Bits(rounded >> DROPPED);
}
