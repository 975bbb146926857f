// Integer division: of 64 bits, and of 32 bits for the supervisor and for objects from popc.

using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;

#define INLINE static inline __attribute__((always_inline))

template <typename T> struct Result {
  T quotient, remainder;
};

INLINE int leading_zeros(u32 x) { return __builtin_clz(x); }
INLINE int leading_zeros(u64 x) { return __builtin_clzll(x); }

// One step for each bit of the quotient. As with the inline division, a zero divisor gives no fault.
template <typename T> INLINE Result<T> divide(T x, T y) {
  if (y == 0 || x < y) return {y ? T(0) : ~T(0), x};
  const int steps = leading_zeros(y) - leading_zeros(x);
  T quotient = 0;
  y <<= steps;
  for (int i = steps + 1; i != 0; --i, y >>= 1) {
    quotient <<= 1;
    if (x >= y) x -= y, quotient |= 1;
  }
  return {quotient, x};
}

template <typename T> INLINE T negated_if(bool negative, T x) { return negative ? -x : x; }

#define DIVISIONS(prefix, mode, Unsigned, Signed)                                                            \
  Unsigned prefix##udiv##mode(Unsigned x, Unsigned y) { return divide(x, y).quotient; }                      \
  Unsigned prefix##umod##mode(Unsigned x, Unsigned y) { return divide(x, y).remainder; }                     \
  Signed prefix##div##mode(Signed x, Signed y) {                                                             \
    const Unsigned size = divide(negated_if<Unsigned>(x < 0, x), negated_if<Unsigned>(y < 0, y)).quotient;   \
    return negated_if((x ^ y) < 0, size);                                                                    \
  }                                                                                                          \
  Signed prefix##mod##mode(Signed x, Signed y) {                                                             \
    const Unsigned size = divide(negated_if<Unsigned>(x < 0, x), negated_if<Unsigned>(y < 0, y)).remainder;  \
    return negated_if(x < 0, size);                                                                          \
  }

extern "C" {

// __udivdi3, __umoddi3, __divdi3, __moddi3
DIVISIONS(__, di3, u64, i64)
// __supervisor_udivsi3, __supervisor_umodsi3, __supervisor_divsi3, __supervisor_modsi3
DIVISIONS(__supervisor_, si3, u32, int)

u32 __udivsi3(u32 x, u32 y) { return x / y; }
u32 __umodsi3(u32 x, u32 y) { return x % y; }
int __divsi3(int x, int y) { return x / y; }
int __modsi3(int x, int y) { return x % y; }
u64 __muldi3(u64 x, u64 y) { return x * y; }

}
