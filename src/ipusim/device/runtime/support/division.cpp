// Division and multiplication of 64-bit integers.

using u64 = unsigned long long;
using i64 = long long;

#define INLINE static inline __attribute__((always_inline))

struct Result {
  u64 quotient, remainder;
};

// One step for each bit of the quotient. As with the inline division, a zero divisor gives no fault.
INLINE Result divide(u64 x, u64 y) {
  if (y == 0 || x < y) return {y ? 0 : ~0ull, x};
  const int steps = __builtin_clzll(y) - __builtin_clzll(x);
  u64 quotient = 0;
  y <<= steps;
  for (int i = steps + 1; i != 0; --i, y >>= 1) {
    quotient <<= 1;
    if (x >= y) x -= y, quotient |= 1;
  }
  return {quotient, x};
}

INLINE u64 negated_if(bool negative, u64 x) { return negative ? -x : x; }
INLINE Result divide_sizes(i64 x, i64 y) { return divide(negated_if(x < 0, x), negated_if(y < 0, y)); }

extern "C" {

u64 __udivdi3(u64 x, u64 y) { return divide(x, y).quotient; }
u64 __umoddi3(u64 x, u64 y) { return divide(x, y).remainder; }
i64 __divdi3(i64 x, i64 y) { return negated_if((x ^ y) < 0, divide_sizes(x, y).quotient); }
i64 __moddi3(i64 x, i64 y) { return negated_if(x < 0, divide_sizes(x, y).remainder); }
u64 __muldi3(u64 x, u64 y) { return x * y; }

}
