// What the vertices that ops/generation.py writes are made of.
#pragma once

#include <ipu_vector_math>

#include "common.hpp"

namespace ipusim::ops {

#define INLINE inline __attribute__((always_inline))

template <typename T> using Vector = typename Packed<T, 8>::Type;

// Ways to walk an input from the result's element `index` on.

template <typename T> struct Each {
  const T *at;

  Each(const T *data, unsigned index) : at(data + index) {}
  T scalar(unsigned lane) const { return at[lane]; }
  auto vector(unsigned part) const { return reinterpret_cast<const Vector<T> *>(at)[part]; }
  template <unsigned Lanes> void advance() { at += Lanes; }
};

template <typename T, typename Element> INLINE auto gathered(unsigned part, Element element) {
  if constexpr (sizeof(T) == 2)
    return Vector<T>{element(0), element(1), element(2), element(3)};
  else
    return Vector<T>{element(2 * part), element(2 * part + 1)};
}

template <typename T> struct Single {
  const T value;

  Single(const T *data, unsigned) : value(*data) {}
  T scalar(unsigned) const { return value; }
  auto vector(unsigned) const {
    return gathered<T>(0, [&](unsigned) { return value; });
  }
  template <unsigned Lanes> void advance() {}
};

// With the stretch {repeat, phase}, result i uses element (i + phase) / repeat.
template <typename T, bool ChangesWithinPass = true> struct Stretched {
  const T *at;
  unsigned repeat, left;

  Stretched(const T *data, unsigned index, const unsigned (&stretch)[2]) : repeat(stretch[0]) {
    const unsigned position = index + stretch[1], element = position / repeat;
    at = data + element;
    left = (element + 1) * repeat - position;
  }
  // A repeat is at least two, so a pass has at most three elements.
  T scalar(unsigned lane) const {
    return ChangesWithinPass ? at[(lane >= left) + (lane >= left + repeat)] : *at;
  }
  auto vector(unsigned part) const {
    return gathered<T>(part, [&](unsigned lane) { return scalar(lane); });
  }
  template <unsigned Lanes> void advance() {
    constexpr unsigned step = ChangesWithinPass ? 1 : Lanes;
#pragma unroll
    for (unsigned lane = 0; lane < Lanes; lane += step) {
      left -= step;
      at += left == 0;
      left = left ? left : repeat;
    }
  }
};

template <typename T> using StretchedByPasses = Stretched<T, false>;

// Narrow elements go a word at a time, since the chip stores nothing smaller.
template <typename T, typename... Values> INLINE void store(T *to, Values... values) {
  typedef unsigned Word __attribute__((may_alias));
  using Value = std::common_type_t<Values...>;
  const Value all[] = {values...};
  constexpr unsigned count = sizeof...(Values), each = perWord<Value>, bits = 32 / each;
#pragma unroll
  for (unsigned first = 0; first < count; first += each) {
    if constexpr (each == 1 || count == 1) {
      reinterpret_cast<Value *>(to)[first] = all[first];
    } else {
      unsigned word = 0;
#pragma unroll
      for (unsigned lane = 0; lane < each; ++lane)
        word |= (unsigned(all[first + lane]) & ((1u << bits) - 1)) << lane * bits;
      reinterpret_cast<Word *>(to)[first / each] = word;
    }
  }
}

// NumPy's functions. Those in ops/tracing.py's VECTOR_UFUNCS also take vectors of floats.
namespace ufunc {

template <typename T> constexpr bool isInteger = std::is_integral<T>::value;
template <typename T> constexpr bool isSigned = isInteger<T> && std::is_signed<T>::value;
template <typename T> constexpr bool isBool = std::is_same<T, bool>::value;
// Integers wrap, which only unsigned ones may do in C++.
template <typename T>
using Wrapping =
    std::conditional_t<isInteger<T>, std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>, T>;

#define UNARY(name, ...)                                                                                     \
  template <typename T> INLINE T name(T a) { return T(__VA_ARGS__); }
#define BINARY(name, ...)                                                                                    \
  template <typename T> INLINE T name(T a, T b) { return T(__VA_ARGS__); }
#define TEST(name, ...)                                                                                      \
  template <typename T> INLINE bool name(T a, T b = {}) { return __VA_ARGS__; }
#define COMPARISON(name, sign)                                                                               \
  template <typename T> INLINE auto name(T a, T b) { return a sign b; }
// One expression for integers, and one for floats.
#define EITHER(name, forIntegers, forFloats)                                                                 \
  template <typename T> INLINE T name(T a, T b = {}) {                                                       \
    if constexpr (isInteger<T>)                                                                              \
      return T(forIntegers);                                                                                 \
    else                                                                                                     \
      return T(forFloats);                                                                                   \
  }

COMPARISON(equal, ==)
COMPARISON(not_equal, !=)
COMPARISON(less, <)
COMPARISON(less_equal, <=)
COMPARISON(greater, >)
COMPARISON(greater_equal, >=)
TEST(isnan, a != a)
TEST(isinf, !isInteger<T> && __builtin_isinf(float(a)))
TEST(isfinite, isInteger<T> || __builtin_isfinite(float(a)))
TEST(signbit, __builtin_signbit(float(a)))
TEST(logical_and, bool(a) & bool(b))
TEST(logical_or, bool(a) | bool(b))
TEST(logical_xor, bool(a) ^ bool(b))
TEST(logical_not, !bool(a))

BINARY(add, Wrapping<T>(a) + Wrapping<T>(b))
BINARY(subtract, Wrapping<T>(a) - Wrapping<T>(b))
BINARY(multiply, Wrapping<T>(a) * Wrapping<T>(b))
BINARY(divide, a / b)
BINARY(maximum, Maximum::apply(a, b))
BINARY(minimum, Minimum::apply(a, b))
UNARY(negative, -Wrapping<T>(a))
UNARY(positive, a)
UNARY(square, multiply(a, a))
UNARY(sign, a > 0 ? T(1) : a < 0 ? T(-1) : a == 0 ? T(0) : a)
BINARY(heaviside, a > 0 ? T(1) : a < 0 ? T(0) : a == 0 ? b : a)
EITHER(reciprocal, a == 1 || (isSigned<T> && a == T(-1)) ? a : 0, 1 / a)
EITHER(absolute, a < 0 ? negative(a) : a, ipu::fabs(a))
EITHER(fmax, maximum(a, b), ipu::fmax(a, b))
EITHER(fmin, minimum(a, b), ipu::fmin(a, b))
EITHER(floor, a, ipu::floor(float(a)))
EITHER(ceil, a, ipu::ceil(float(a)))
EITHER(trunc, a, ipu::trunc(float(a)))

BINARY(bitwise_and, a &b)
BINARY(bitwise_or, a | b)
BINARY(bitwise_xor, a ^ b)
UNARY(invert, isBool<T> ? !a : ~Wrapping<T>(a))
BINARY(left_shift, Wrapping<T>(b) < 8 * sizeof(T) ? Wrapping<T>(a) << b : 0)
BINARY(right_shift, Wrapping<T>(b) < 8 * sizeof(T) ? a >> b : a < 0 ? -1 : 0)

// Division by zero gives zero for integers, and the least one over -1 wraps.
template <typename T> INLINE bool isPlainDivisor(T b) { return b != 0 && !(isSigned<T> && b == T(-1)); }
template <typename T> INLINE bool hasOtherSign(T rest, T b) { return rest != 0 && (rest < 0) != (b < 0); }
INLINE float quotientRoundedDown(float a, float b) {
  const float rest = ipu::fmod(a, b);
  return b == 0 ? a / b : ipu::rint((a - rest) / b) - hasOtherSign(rest, b);
}
EITHER(fmod, isPlainDivisor(b) ? a % b : 0, ipu::fmod(float(a), float(b)))
BINARY(remainder, add(fmod(a, b), hasOtherSign(fmod(a, b), b) ? b : T(0)))
EITHER(floor_divide,
       isPlainDivisor(b) ? a / b - hasOtherSign(T(a % b), b)
       : b               ? negative(a)
                         : 0,
       quotientRoundedDown(a, b))

// NumPy refuses negative powers of integers. Here they round toward zero.
template <typename T> INLINE T integerPower(T a, T b) {
  Wrapping<T> result = 1, base = b < 0 ? reciprocal(a) : a;
  for (Wrapping<T> left = b < 0 ? 2 + (b & 1) : b; left; left >>= 1, base *= base)
    result *= left & 1 ? base : 1;
  return T(result);
}
EITHER(power, integerPower(a, b), ipu::pow(float(a), float(b)))

#define OWN_TYPE(name) UNARY(name, ipu::name(a))
#define AS_FLOAT(name, function) UNARY(name, ipu::function(float(a)))
OWN_TYPE(fabs)
OWN_TYPE(exp)
OWN_TYPE(exp2)
OWN_TYPE(log)
OWN_TYPE(log2)
OWN_TYPE(tanh)
OWN_TYPE(sqrt)
AS_FLOAT(rint, rint)
AS_FLOAT(expm1, expm1)
AS_FLOAT(log1p, log1p)
AS_FLOAT(log10, log10)
AS_FLOAT(cbrt, cbrt)
AS_FLOAT(sin, sin)
AS_FLOAT(cos, cos)
AS_FLOAT(tan, tan)
AS_FLOAT(arcsin, asin)
AS_FLOAT(arccos, acos)
AS_FLOAT(arctan, atan)
AS_FLOAT(sinh, sinh)
AS_FLOAT(cosh, cosh)
AS_FLOAT(arcsinh, asinh)
AS_FLOAT(arccosh, acosh)
AS_FLOAT(arctanh, atanh)
AS_FLOAT(erf, erf)
AS_FLOAT(erfc, erfc)
BINARY(copysign, ipu::copysign(a, b))
BINARY(hypot, ipu::hypot(float(a), float(b)))
BINARY(arctan2, ipu::atan2(float(a), float(b)))
BINARY(logaddexp, maximum(a, b) + ipu::log1p(a == b ? 1.f : ipu::exp(-ipu::fabs(float(a) - float(b)))))
UNARY(radians, a * 0.017453292f)
UNARY(degrees, a * 57.29578f)
UNARY(deg2rad, radians(a))
UNARY(rad2deg, degrees(a))

template <typename T> INLINE T where(bool condition, T a, T b) { return condition ? a : b; }

// Through int, a float that is out of a narrow integer's range wraps, where C++ leaves it undefined.
template <typename To, typename From> INLINE To cast(From a) {
  if constexpr (isInteger<To> && sizeof(To) < 4 && !isBool<To>)
    return To(int(a));
  else
    return To(a);
}

INLINE float uniform() { return float(__builtin_ipu_urand32() >> 8) * 0x1p-24f; }
INLINE float normal() { return __builtin_ipu_f32v2grand()[0]; }

} // namespace ufunc
} // namespace ipusim::ops
