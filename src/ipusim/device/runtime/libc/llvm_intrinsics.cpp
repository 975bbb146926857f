// What IR written for Graphcore's LLVM calls: `llvm.colossus.a.b` is lowered to a call of `__colossus_a_b`.
#include <ipudef.h>

#define NULLARY(name) auto __colossus_##name() { return __builtin_ipu_##name(); }
#define UNARY(name, builtin, type) auto __colossus_##name(type x) { return __builtin_ipu_##builtin(x); }
#define BINARY(name, type) auto __colossus_##name(type x, type y) { return __builtin_ipu_##name(x, y); }
#define LANEWISE(op)                                                                                         \
  BINARY(f32##op, float) BINARY(f32v2##op, float2) BINARY(f16v2##op, half2) BINARY(f16v4##op, half4)

#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"  // It objects to `auto`.
extern "C" {

NULLARY(get_scount_l) NULLARY(get_scount_u) NULLARY(get_tile_id) NULLARY(get_vertex_base)
NULLARY(urand32) NULLARY(urand64) NULLARY(urand_f16) NULLARY(urand_f32) NULLARY(f16v2grand) NULLARY(f32v2grand)

UNARY(tanh_f32, tanh, float) UNARY(tanh_v2f16, tanh, half2)
UNARY(sigmoid_f32, sigm, float) UNARY(sigmoid_v2f16, sigm, half2) UNARY(rsqrt_f32, f32oorx, float)
UNARY(f32class, class, float) UNARY(f32v2class, class, float2)
UNARY(f16v2class, class, half2) UNARY(f16v4class, class, half4)

LANEWISE(cmpeq) LANEWISE(cmpne) LANEWISE(cmplt) LANEWISE(cmple) LANEWISE(cmpgt) LANEWISE(cmpge)
LANEWISE(absadd) LANEWISE(absmax) LANEWISE(max) LANEWISE(min)

}
