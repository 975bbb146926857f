// The SDK's C names of the maths functions: half_exp, half2_exp, half4_exp, float2_exp and so on.
#pragma once

#ifdef __cplusplus
#include <ipu_vector_math>
#else
#include <ipudef.h>
#include <ipusim/math_names.h>

#define __IPU_DECLARE_FOR(type, name, arity) type type##_##name(__IPU_PARAMETERS##arity(type));
#define __IPU_DECLARE(name, arity)                                                                           \
  __IPU_DECLARE_FOR(half, name, arity) __IPU_DECLARE_FOR(half2, name, arity)                                 \
  __IPU_DECLARE_FOR(half4, name, arity) __IPU_DECLARE_FOR(float2, name, arity)
__IPU_MATH(__IPU_DECLARE)
float rsqrtf(float);
float sigmoidf(float);
#endif
