// x * y + z with a single rounding, in integers: the chip has no fused instruction.
#include "real.hpp"

namespace {

// An unsigned integer of two words.
template <typename Word> struct Long {
  static constexpr int WIDTH = 8 * sizeof(Word);
  Word high, low;

  static Long product(Word x, Word y) {
    constexpr int half = WIDTH / 2;
    constexpr Word mask = Word(-1) >> half;
    // Mantissas leave their top bits clear, so the middle terms cannot overflow.
    Word middle = (x >> half) * (y & mask) + (x & mask) * (y >> half);
    return Long{(x >> half) * (y >> half), (x & mask) * (y & mask)} + Long{middle >> half, middle << half};
  }

  Long operator+(Long other) const { return {high + other.high + (low + other.low < low), low + other.low}; }
  Long operator-(Long other) const { return {high - other.high - (low < other.low), low - other.low}; }
  bool operator<(Long other) const { return high != other.high ? high < other.high : low < other.low; }

  // Whatever is shifted out is remembered in the lowest bit.
  Long shifted_right(int count) const {
    if (count == 0) return *this;
    if (count >= 2 * WIDTH) return {0, (high | low) != 0};
    if (count >= WIDTH) return Long{0, high | (low != 0)}.shifted_within(count - WIDTH);
    return shifted_within(count);
  }

  Long shifted_within(int count) const {
    if (count == 0) return *this;
    return {high >> count, high << (WIDTH - count) | low >> count | (low << (WIDTH - count) != 0)};
  }
};

template <typename T> T fused(T x, T y, T z) {
  if (!is_finite(x) || !is_finite(y)) return x * y + z;
  if (!is_finite(z)) return z;
  if (is_zero(x) || is_zero(y)) return is_zero(z) ? x * y + z : z;

  using Word = Bits<T>;
  // Both terms are moved up to just below the top, which leaves spare zeros under them.
  constexpr int width = Long<Word>::WIDTH, lift = width - 3 - FRACTION<T>;
  Parts<T> a(x), b(y);
  Long<Word> sum = Long<Word>::product(a.mantissa << lift, b.mantissa << lift);
  int exponent = a.exponent + b.exponent - 2 * lift;
  Word sign = sign_bit(x) ^ sign_bit(y);

  if (!is_zero(z)) {
    Parts<T> c(z);
    Long<Word> addend{c.mantissa << (lift - 2), 0};
    int gap = c.exponent - (lift - 2) - width - exponent;
    if (gap > 0) {
      sum = sum.shifted_right(gap);
      exponent += gap;
    } else {
      addend = addend.shifted_right(-gap);
    }
    if (sign == sign_bit(z)) {
      sum = sum + addend;
    } else if (sum < addend) {
      sum = addend - sum;
      sign = sign_bit(z);
    } else {
      sum = sum - addend;
    }
    if (!(sum.high | sum.low)) return 0;
  }
  int surplus = sum.high ? top_bit(sum.high) + 2 : 1;
  if (!sum.high && !(sum.low >> (width - 1))) surplus = 0;
  return compose<T>(sign, sum.shifted_right(surplus).low, exponent + surplus);
}

}  // namespace

EXPORT(T, fma, (T x, T y, T z), fused(x, y, z))
