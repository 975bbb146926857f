// Sine, cosine and tangent, accurate for arguments of any size.
#include "real.hpp"

namespace {

// 2 / pi, most significant word first, after three words of leading zeros.
const u32 TWO_OVER_PI[] = {
    0x00000000, 0x00000000, 0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599,
    0x3c439041, 0xfe5163ab, 0xdebbc561, 0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c, 0xfe1deb1c,
    0xb129a73e, 0xe88235f5, 0x2ebb4484, 0xe99c7026, 0xb45f7e41, 0x3991d639, 0x835339f4, 0x9c845f8b,
    0xbdf9283b, 0x1ff897ff, 0xde05980f, 0xef2f118b, 0x5a0a6d1f, 0x6d367ecf, 0x27cb09b7, 0x4f463f66,
    0x9e5fea2d, 0x7527bac7, 0xebe5f17b, 0x3d0739f7, 0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046,
};

// An argument as quadrant * pi / 2 + angle, with |angle| <= pi / 4.
template <typename T> struct Reduced {
  u32 quadrant;
  T angle;
};

// Multiplies by just those digits of 2 / pi that bear on the quadrant and the angle (Payne and Hanek's idea).
template <typename T> __attribute__((noinline)) Reduced<T> reduce_exactly(T size) {
  constexpr int words = by_precision<T>(4, 6);
  Parts<T> parts(size);
  // The window starts at the digit that, times the mantissa's last place, is worth 2.
  u32 start = parts.exponent + 94, shift = start % 32;
  const u32 *digits = TWO_OVER_PI + start / 32;

  u32 product[words] = {};
  for (int limb = 0; limb < int(sizeof(T) / 4); ++limb) {
    u32 factor = u64(parts.mantissa) >> (32 * limb);
    u64 carry = 0;
    for (int word = words - 1; word >= limb; --word) {
      u32 window = digits[word] << shift | digits[word + 1] >> 1 >> (31 - shift);
      carry += u64(window) * factor + product[word - limb];
      product[word - limb] = u32(carry);
      carry >>= 32;
    }
  }

  // The top two bits are the quadrant. From half way on, measure back from the next one.
  u32 flip = product[0] >> 29 & 1 ? ~0u : 0, quadrant = (product[0] >> 30) - flip;
  T fraction = 0;
  for (int word = words - 2; word > 0; --word) fraction = (fraction + T(product[word] ^ flip)) * T(0x1p-32);
  fraction += T((product[0] ^ flip) << 2 >> 2);
  return {quadrant, fraction * T(flip ? -0x1p-31 * PI : 0x1p-31 * PI)};
}

template <typename T> INLINE Reduced<T> reduce(T x) {
  if (below(x, PI / 4)) return {0, x};
  if constexpr (sizeof(T) == 4) {
    if (below(x, 256)) {
      // pi / 2 in three pieces, the first two short enough for exact products.
      float turns = real::rint(x * float(2 / PI));
      return {u32(int(turns)), x - turns * 0x1.921ep0f - turns * 0x1.b544p-16f - turns * 0x1.0b4612p-34f};
    }
  }
  if (!is_finite(x)) return {0, NOT_A_NUMBER<T>};
  Reduced<T> reduced = reduce_exactly(magnitude(x));
  return is_negative(x) ? Reduced<T>{-reduced.quadrant, -reduced.angle} : reduced;
}

template <typename T> INLINE T near_sine(T x) {
  static constexpr Series<T, by_precision<T>(4, 8)> series(
      [](int n) { return -alternating(n) / factorial(2 * n + 3); });
  // The sign is copied so that -0 stays -0.
  return with_sign(x + x * (x * x) * series.sum(x * x), x);
}

template <typename T> INLINE T near_cosine(T x) {
  static constexpr Series<T, by_precision<T>(6, 10)> series(
      [](int n) { return alternating(n) / factorial(2 * n); });
  return series.sum(x * x);
}

// sin(x + ahead * pi / 2)
template <typename T> INLINE T wave(T x, u32 ahead) {
  Reduced<T> reduced = reduce(x);
  u32 quadrant = reduced.quadrant + ahead;
  T value = quadrant & 1 ? near_cosine(reduced.angle) : near_sine(reduced.angle);
  return quadrant & 2 ? -value : value;
}

template <typename T> T tangent(T x) {
  Reduced<T> reduced = reduce(x);
  T sine = near_sine(reduced.angle), cosine = near_cosine(reduced.angle);
  bool turned = reduced.quadrant & 1;
  return (turned ? -cosine : sine) / (turned ? sine : cosine);
}

}  // namespace

EXPORT(T, sin, (T x), wave(x, 0))
EXPORT(T, cos, (T x), wave(x, 1))
EXPORT(T, tan, (T x), tangent(x))
EXPORT(void, sincos, (T x, T *sine, T *cosine), void((*sine = real::sin(x), *cosine = real::cos(x))))
