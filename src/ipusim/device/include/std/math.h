// Adds the overloads for `half`, which <cmath> takes into namespace std, and the SDK's names for scalars.
#pragma once

// There are no Bessel functions here, and programs like these names for their own variables.
#define j0 __bessel_j0
#define j1 __bessel_j1
#define y0 __bessel_y0
#define y1 __bessel_y1
#include_next <math.h>
#undef j0
#undef j1
#undef y0
#undef y1

#ifdef __cplusplus
#include <ipusim/math_names.h>

extern "C++" {

#define __IPU_HALF inline __attribute__((__always_inline__, __nodebug__))

// The chip has these for half; the compiler picks the instruction.
#define __IPU_HALF_NATIVE(name, builtin)                                                                     \
  __IPU_HALF __fp16 name(__fp16 __x) noexcept { return __builtin_elementwise_##builtin(__x); }
__IPU_HALF_NATIVE(abs, abs)
__IPU_HALF_NATIVE(fabs, abs)
__IPU_HALF __fp16 copysign(__fp16 __x, __fp16 __y) noexcept { return __builtin_elementwise_copysign(__x, __y); }
__IPU_HALF __fp16 fmax(__fp16 __x, __fp16 __y) noexcept { return __builtin_elementwise_maxnum(__x, __y); }
__IPU_HALF __fp16 fmin(__fp16 __x, __fp16 __y) noexcept { return __builtin_elementwise_minnum(__x, __y); }

#define __IPU_HALF_INSTRUCTION(name, op)                                                                     \
  __IPU_HALF __fp16 name(__fp16 __x) noexcept { return __builtin_ipu_f16v2##op(__ipu_half2{__x, __x})[0]; }
__IPU_HALF_INSTRUCTION(exp, exp)
__IPU_HALF_INSTRUCTION(exp2, exp2)
__IPU_HALF_INSTRUCTION(log, ln)
__IPU_HALF_INSTRUCTION(log2, log2)
__IPU_HALF_INSTRUCTION(tanh, tanh)

// The rest are computed as float and rounded once more.
#define __IPU_HALF_UNARY(result, name)                                                                       \
  __IPU_HALF result name(__fp16 __x) noexcept { return static_cast<result>(name(static_cast<float>(__x))); }
#define __IPU_HALF_BINARY(name)                                                                              \
  __IPU_HALF __fp16 name(__fp16 __x, __fp16 __y) noexcept {                                                  \
    return static_cast<__fp16>(name(static_cast<float>(__x), static_cast<float>(__y)));                      \
  }
#define __IPU_HALF_WITH(name, type)                                                                          \
  __IPU_HALF __fp16 name(__fp16 __x, type __y) noexcept {                                                    \
    return static_cast<__fp16>(name(static_cast<float>(__x), __y));                                          \
  }
__IPU_HALF_UNARY(__fp16, acos)
__IPU_HALF_UNARY(__fp16, acosh)
__IPU_HALF_UNARY(__fp16, asin)
__IPU_HALF_UNARY(__fp16, asinh)
__IPU_HALF_UNARY(__fp16, atan)
__IPU_HALF_UNARY(__fp16, atanh)
__IPU_HALF_UNARY(__fp16, cbrt)
__IPU_HALF_UNARY(__fp16, ceil)
__IPU_HALF_UNARY(__fp16, cos)
__IPU_HALF_UNARY(__fp16, cosh)
__IPU_HALF_UNARY(__fp16, erf)
__IPU_HALF_UNARY(__fp16, erfc)
__IPU_HALF_UNARY(__fp16, expm1)
__IPU_HALF_UNARY(__fp16, floor)
__IPU_HALF_UNARY(__fp16, lgamma)
__IPU_HALF_UNARY(__fp16, log10)
__IPU_HALF_UNARY(__fp16, log1p)
__IPU_HALF_UNARY(__fp16, logb)
__IPU_HALF_UNARY(__fp16, nearbyint)
__IPU_HALF_UNARY(__fp16, rint)
__IPU_HALF_UNARY(__fp16, round)
__IPU_HALF_UNARY(__fp16, sin)
__IPU_HALF_UNARY(__fp16, sinh)
__IPU_HALF_UNARY(__fp16, sqrt)
__IPU_HALF_UNARY(__fp16, tan)
__IPU_HALF_UNARY(__fp16, tgamma)
__IPU_HALF_UNARY(__fp16, trunc)
__IPU_HALF_UNARY(int, ilogb)
__IPU_HALF_UNARY(long, lrint)
__IPU_HALF_UNARY(long, lround)
__IPU_HALF_UNARY(long long, llrint)
__IPU_HALF_UNARY(long long, llround)
__IPU_HALF_BINARY(atan2)
__IPU_HALF_BINARY(fdim)
__IPU_HALF_BINARY(fmod)
__IPU_HALF_BINARY(hypot)
__IPU_HALF_BINARY(pow)
__IPU_HALF_BINARY(remainder)
__IPU_HALF_WITH(frexp, int *)
__IPU_HALF_WITH(ldexp, int)
__IPU_HALF_WITH(scalbln, long)
__IPU_HALF_WITH(scalbn, int)

__IPU_HALF __fp16 remquo(__fp16 __x, __fp16 __y, int *__quotient) noexcept {
  return static_cast<__fp16>(remquof(__x, __y, __quotient));
}
__IPU_HALF __fp16 modf(__fp16 __x, __fp16 *__whole) noexcept {
  float __wide_whole;
  float __fraction = modff(__x, &__wide_whole);
  *__whole = static_cast<__fp16>(__wide_whole);
  return static_cast<__fp16>(__fraction);
}
// Through float, the sum would be rounded twice.
__IPU_HALF __fp16 fma(__fp16 __x, __fp16 __y, __fp16 __z) noexcept {
  return static_cast<__fp16>(static_cast<double>(static_cast<float>(__x) * __y) + static_cast<double>(__z));
}

// These look at the bits, because conversion to float hides what is subnormal.
__IPU_HALF unsigned __ipu_half_bits(__fp16 __x) noexcept {
  return __ipu_hidden(__builtin_bit_cast(unsigned short, __x));
}
__IPU_HALF bool signbit(__fp16 __x) noexcept { return __ipu_half_bits(__x) >> 15; }
__IPU_HALF int fpclassify(__fp16 __x) noexcept {
  unsigned __size = __ipu_half_bits(__x) & 0x7fff;
  if (__size >= 0x7c00) return __size == 0x7c00 ? FP_INFINITE : FP_NAN;
  return __size >= 0x400 ? FP_NORMAL : __size ? FP_SUBNORMAL : FP_ZERO;
}
__IPU_HALF bool isfinite(__fp16 __x) noexcept { return (__ipu_half_bits(__x) & 0x7fff) < 0x7c00; }
__IPU_HALF bool isinf(__fp16 __x) noexcept { return (__ipu_half_bits(__x) & 0x7fff) == 0x7c00; }
__IPU_HALF bool isnan(__fp16 __x) noexcept { return (__ipu_half_bits(__x) & 0x7fff) > 0x7c00; }
__IPU_HALF bool isnormal(__fp16 __x) noexcept { return fpclassify(__x) == FP_NORMAL; }

__IPU_HALF __fp16 nextafter(__fp16 __x, __fp16 __y) noexcept {
  if (isnan(__x)) return __x;
  if (isnan(__y) || __x == __y) return __y;
  unsigned __bits = __ipu_half_bits(__x);
  if (__bits & 0x7fff)
    __bits += (__x < __y) != signbit(__x) ? 1 : -1;
  else
    __bits = (__ipu_half_bits(__y) & 0x8000) | 1;
  return __builtin_bit_cast(__fp16, static_cast<unsigned short>(__bits));
}

#define __IPU_HALF_C_NAME(name, arity) __IPU_C_NAME(half_##name, __fp16, ::name, arity)
__IPU_CMATH(__IPU_HALF_C_NAME)
__IPU_C_NAME(half_rsqrt, __fp16, __builtin_ipu_rsqrt_f16, 1)
__IPU_C_NAME(half_sigmoid, __fp16, __builtin_ipu_sigmoid_f16, 1)
__IPU_C_NAME(rsqrtf, float, __builtin_ipu_f32oorx, 1)
__IPU_C_NAME(sigmoidf, float, __builtin_ipu_f32sigm, 1)

}
#endif
