// What the maths routines share. Each is written once, for float and double.
#pragma once

#define INLINE inline __attribute__((always_inline))

using u32 = unsigned;
using u64 = unsigned long long;

template <typename T> struct Format;
template <> struct Format<float> {
  using Bits = u32;
  static constexpr int fraction = 23, bias = 127;
};
template <> struct Format<double> {
  using Bits = u64;
  static constexpr int fraction = 52, bias = 1023;
};

template <typename T> using Bits = typename Format<T>::Bits;
template <typename T> constexpr int FRACTION = Format<T>::fraction;
template <typename T> constexpr int BIAS = Format<T>::bias;
template <typename T> constexpr Bits<T> HIDDEN_BIT = Bits<T>(1) << FRACTION<T>;
template <typename T> constexpr Bits<T> SIGN_BIT = Bits<T>(1) << (8 * sizeof(T) - 1);
template <typename T> constexpr Bits<T> INFINITE_BITS = SIGN_BIT<T> - HIDDEN_BIT<T>;
template <typename T> constexpr T INFINITE = __builtin_inf();
template <typename T> constexpr T NOT_A_NUMBER = __builtin_nan("");

template <typename T, typename V> constexpr V by_precision(V for_float, V for_double) {
  return sizeof(T) == 4 ? for_float : for_double;
}

constexpr double PI = 3.14159265358979323846, LN_2 = 0.693147180559945309417;

template <typename T> INLINE constexpr Bits<T> bits_of(T x) { return __builtin_bit_cast(Bits<T>, x); }
template <typename T> INLINE constexpr T from_bits(Bits<T> bits) { return __builtin_bit_cast(T, bits); }

// Tests on bits raise no exception, see subnormal floats, and cost far less than a software comparison.
template <typename T> INLINE Bits<T> size_bits(T x) { return bits_of(x) & ~SIGN_BIT<T>; }
template <typename T> INLINE Bits<T> sign_bit(T x) { return bits_of(x) & SIGN_BIT<T>; }
template <typename T> INLINE bool is_negative(T x) { return sign_bit(x) != 0; }
template <typename T> INLINE bool is_zero(T x) { return size_bits(x) == 0; }
template <typename T> INLINE bool is_nan(T x) { return size_bits(x) > INFINITE_BITS<T>; }
template <typename T> INLINE bool is_infinite(T x) { return size_bits(x) == INFINITE_BITS<T>; }
template <typename T> INLINE bool is_finite(T x) { return size_bits(x) < INFINITE_BITS<T>; }
// Zero as far as arithmetic can tell: the chip flushes subnormal floats.
template <typename T> INLINE bool vanishes(T x) { return size_bits(x) < by_precision<T, Bits<T>>(1 << 23, 1); }
// Whether |x| < limit; false for NaN.
template <typename T> INLINE bool below(T x, double limit) { return size_bits(x) < bits_of(T(limit)); }

template <typename T> INLINE T magnitude(T x) { return __builtin_elementwise_abs(x); }
template <typename T> INLINE T with_sign(T x, T sign) { return __builtin_elementwise_copysign(x, sign); }
// For the exponents of normal numbers.
template <typename T> INLINE constexpr T power_of_two(int n) {
  return from_bits<T>(Bits<T>(n + BIAS<T>) << FRACTION<T>);
}

INLINE int top_bit(u32 x) { return 31 - __builtin_clz(x); }
INLINE int top_bit(u64 x) { return 63 - __builtin_clzll(x); }

// A magnitude as mantissa * 2^exponent, the mantissa's top bit being the hidden bit.
template <typename T> struct Parts {
  Bits<T> mantissa;
  int exponent;

  // `x` is finite and not zero.
  INLINE explicit Parts(T x) {
    int field = size_bits(x) >> FRACTION<T>;
    mantissa = bits_of(x) & (HIDDEN_BIT<T> - 1);
    if (field) {
      mantissa |= HIDDEN_BIT<T>;
    } else {
      field = top_bit(mantissa) - FRACTION<T> + 1;
      mantissa <<= 1 - field;
    }
    exponent = field - BIAS<T> - FRACTION<T>;
  }

  INLINE int binade() const { return exponent + FRACTION<T>; }
  // The mantissa as a number in [1, 2) * 2^binade.
  INLINE T in_binade(int binade) const {
    return from_bits<T>((Bits<T>(binade + BIAS<T> - 1) << FRACTION<T>) + mantissa);
  }
};

// mantissa * 2^exponent, rounded to nearest even. The mantissa is not zero, and its top bit is clear.
template <typename T> T compose(Bits<T> sign, Bits<T> mantissa, int exponent) {
  int field = top_bit(mantissa) + exponent + BIAS<T>;
  if (field > 2 * BIAS<T>) return from_bits<T>(sign | INFINITE_BITS<T>);
  if (field < 1) field = 1;
  int surplus = field - BIAS<T> - FRACTION<T> - exponent;
  if (surplus <= 0) {
    mantissa <<= -surplus;
  } else if (surplus >= int(8 * sizeof(T))) {
    mantissa = 0;
  } else {
    mantissa = (mantissa + (Bits<T>(1) << (surplus - 1)) - 1 + (mantissa >> surplus & 1)) >> surplus;
  }
  return from_bits<T>(sign | ((Bits<T>(field - 1) << FRACTION<T>) + mantissa));
}

// The sum of coefficient(n) * x^n for n below `terms`. Declare it constexpr: the compiler makes the table.
template <typename T, int terms> struct Series {
  T coefficients[terms] = {};

  template <typename Function> constexpr explicit Series(Function coefficient) {
    for (int n = 0; n < terms; ++n) coefficients[n] = T(coefficient(n));
  }

  template <int first = 0> INLINE T sum(T x) const {
    if constexpr (first == terms - 1) {
      return coefficients[first];
    } else if constexpr (sizeof(T) == 4) {
      return coefficients[first] + x * sum<first + 1>(x);
    } else {
      T total = coefficients[terms - 1];
      for (int n = terms - 2; n >= 0; --n) total = coefficients[n] + x * total;
      return total;
    }
  }
};

constexpr double factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
constexpr double alternating(int n) { return n % 2 ? -1 : 1; }

// An unevaluated sum, with about twice the precision of T.
template <typename T> struct Wide {
  T high, low;
};

// A constant given as two doubles, as a Wide<T>.
template <typename T> constexpr Wide<T> wide_constant(double high, double low) {
  return {T(high), T(high - double(T(high)) + low)};
}

// Exact when |large| >= |small| or `large` is zero.
template <typename T> INLINE Wide<T> wide_sum(T large, T small) {
  T high = large + small;
  return {high, small - (high - large)};
}

// The upper half of the digits, so that the product of two is exact.
template <typename T> INLINE constexpr T upper_half(T x) {
  return from_bits<T>(bits_of(x) & -(Bits<T>(1) << (FRACTION<T> / 2 + 1)));
}

template <typename T> INLINE Wide<T> wide_product(T x, T y) {
  T x1 = upper_half(x), x0 = x - x1, y1 = upper_half(y), y0 = y - y1, high = x * y;
  return {high, x1 * y1 - high + x1 * y0 + x0 * y1 + x0 * y0};
}

template <typename T> INLINE Wide<T> wide_product(Wide<T> x, Wide<T> y) {
  Wide<T> product = wide_product(x.high, y.high);
  return {product.high, product.low + (x.high * y.low + x.low * y.high)};
}

// Other routines of the library, by overload.
#define IMPORT(name)                                                                                         \
  extern "C" float name##f(float);                                                                           \
  extern "C" double name(double);                                                                            \
  namespace real {                                                                                           \
  INLINE float name(float x) { return name##f(x); }                                                          \
  INLINE double name(double x) { return ::name(x); }                                                         \
  }
IMPORT(expm1)
IMPORT(log1p)
IMPORT(sin)
IMPORT(cos)

extern "C" float ldexpf(float, int);
extern "C" double ldexp(double, int), exp(double), log(double), sqrt(double), rint(double);

namespace real {
INLINE float ldexp(float x, int n) { return ldexpf(x, n); }
INLINE double ldexp(double x, int n) { return ::ldexp(x, n); }
INLINE float exp(float x) { return __builtin_ipu_exp(x); }
INLINE double exp(double x) { return ::exp(x); }
INLINE float log(float x) { return __builtin_ipu_ln(x); }
INLINE double log(double x) { return ::log(x); }
INLINE float sqrt(float x) { return __builtin_elementwise_sqrt(x); }
INLINE double sqrt(double x) { return ::sqrt(x); }
INLINE float rint(float x) { return __builtin_elementwise_roundeven(x); }
INLINE double rint(double x) { return ::rint(x); }
}  // namespace real

// Defines the C functions namef, name and namel, whose body is the last argument; T is their type.
// `long double` is the same as `double`.
#define EXPORT_AS(type, symbol, result, parameters, ...)                                                     \
  namespace exported_##symbol {                                                                              \
    using T = type;                                                                                          \
    extern "C" result symbol parameters { return __VA_ARGS__; }                                              \
  }
#define EXPORT(result, name, parameters, ...)                                                                \
  EXPORT_AS(float, name##f, result, parameters, __VA_ARGS__)                                                 \
  EXPORT_AS(double, name, result, parameters, __VA_ARGS__)                                                   \
  EXPORT_AS(double, name##l, result, parameters, __VA_ARGS__)

// The same where float has a shorter way, usually one instruction.
#define EXPORT_EITHER(name, parameters, for_float, for_double)                                               \
  EXPORT_AS(float, name##f, T, parameters, for_float)                                                        \
  EXPORT_AS(double, name, T, parameters, for_double)                                                         \
  EXPORT_AS(double, name##l, T, parameters, for_double)
