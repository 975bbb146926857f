// Symbols for the SDK's C names of the maths functions, for assembly, C and a program's own declarations.
#include <ipu_vector_math>

#define DEFINE_FOR(type, name, arity)                                                                        \
  type type##_##name(__IPU_PARAMETERS##arity(type)) { return ipu::name(__IPU_ARGUMENTS##arity); }
#define DEFINE(name, arity)                                                                                  \
  DEFINE_FOR(half, name, arity) DEFINE_FOR(half2, name, arity)                                               \
  DEFINE_FOR(half4, name, arity) DEFINE_FOR(float2, name, arity)

extern "C" {

__IPU_MATH(DEFINE)
float rsqrtf(float x) { return ipu::rsqrt(x); }
float sigmoidf(float x) { return ipu::sigmoid(x); }

}
