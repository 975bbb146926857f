// Rounding to whole numbers. All results are exact.
#include "real.hpp"

namespace {

enum class Toward { zero, up, down, nearest_even, nearest_away };

template <Toward direction, typename T> T to_whole(T x) {
  int binade = int(size_bits(x) >> FRACTION<T>) - BIAS<T>;
  if (binade >= FRACTION<T> || is_zero(x)) return x;
  bool outward = direction == (is_negative(x) ? Toward::down : Toward::up);
  if (binade < 0) {
    if (direction == Toward::nearest_even) outward = size_bits(x) > bits_of(T(0.5));
    if (direction == Toward::nearest_away) outward = binade == -1;
    return from_bits<T>(sign_bit(x) | (outward ? bits_of(T(1)) : 0));
  }
  Bits<T> unit = HIDDEN_BIT<T> >> binade, bits = bits_of(x);
  if (outward) bits += unit - 1;
  if (direction == Toward::nearest_even) bits += unit / 2 - !(bits & unit);
  if (direction == Toward::nearest_away) bits += unit / 2;
  return from_bits<T>(bits & -unit);
}

template <typename T> T split_whole(T x, T *whole) {
  *whole = to_whole<Toward::zero>(x);
  if (is_nan(x) || is_zero(*whole)) return x;
  return with_sign(is_infinite(x) ? T(0) : x - *whole, x);
}

}  // namespace

EXPORT_EITHER(trunc, (T x), __builtin_elementwise_trunc(x), to_whole<Toward::zero>(x))
EXPORT_EITHER(ceil, (T x), __builtin_elementwise_ceil(x), to_whole<Toward::up>(x))
EXPORT_EITHER(floor, (T x), __builtin_elementwise_floor(x), to_whole<Toward::down>(x))
EXPORT_EITHER(round, (T x), __builtin_elementwise_round(x), to_whole<Toward::nearest_away>(x))
EXPORT_EITHER(rint, (T x), real::rint(x), to_whole<Toward::nearest_even>(x))
EXPORT(T, nearbyint, (T x), real::rint(x))
EXPORT(T, roundeven, (T x), real::rint(x))
EXPORT(long, lrint, (T x), long(real::rint(x)))
EXPORT(long long, llrint, (T x), static_cast<long long>(real::rint(x)))
EXPORT(long, lround, (T x), long(__builtin_elementwise_round(x)))
EXPORT(long long, llround, (T x), static_cast<long long>(__builtin_elementwise_round(x)))
EXPORT(T, modf, (T x, T *whole), split_whole(x, whole))
