// The maths functions that exist for `half` and for vectors, as a list that calls each(name, arity).
#pragma once

#define __IPU_CMATH(each) \
  each(acos, 1) each(acosh, 1) each(asin, 1) each(asinh, 1) each(atan, 1) each(atan2, 2) each(atanh, 1) \
  each(cbrt, 1) each(ceil, 1) each(copysign, 2) each(cos, 1) each(cosh, 1) each(erf, 1) each(erfc, 1) \
  each(exp, 1) each(exp2, 1) each(expm1, 1) each(fabs, 1) each(fdim, 2) each(floor, 1) each(fma, 3) \
  each(fmax, 2) each(fmin, 2) each(fmod, 2) each(hypot, 2) each(lgamma, 1) each(log, 1) each(log10, 1) \
  each(log1p, 1) each(log2, 1) each(logb, 1) each(nearbyint, 1) each(nextafter, 2) each(pow, 2) \
  each(remainder, 2) each(rint, 1) each(round, 1) each(sin, 1) each(sinh, 1) each(sqrt, 1) each(tan, 1) \
  each(tanh, 1) each(tgamma, 1) each(trunc, 1)
#define __IPU_MATH(each) __IPU_CMATH(each) each(rsqrt, 1) each(sigmoid, 1)

#define __IPU_PARAMETERS1(type) type __x
#define __IPU_PARAMETERS2(type) type __x, type __y
#define __IPU_PARAMETERS3(type) type __x, type __y, type __z
#define __IPU_ARGUMENTS1 __x
#define __IPU_ARGUMENTS2 __x, __y
#define __IPU_ARGUMENTS3 __x, __y, __z

// Gives `function` one of the SDK's C names in C++. It is a template so that it yields to a program's own
// definition or `extern "C"` declaration of that name.
#define __IPU_C_NAME(name, type, function, arity)                                                            \
  template <typename = void> __IPU_INLINE type name(__IPU_PARAMETERS##arity(type)) {                         \
    return function(__IPU_ARGUMENTS##arity);                                                                 \
  }
