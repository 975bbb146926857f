// The __builtin_ipu_* functions, as inline assembly.
//
// Every C and C++ file starts with this header, so it includes nothing and takes no name that a program
// could use. Including it again, by hand, brings <ipudef.h> as well.
#ifdef __IPUSIM_BUILTINS_H
#include <ipudef.h>
#else
#define __IPUSIM_BUILTINS_H
#pragma clang system_header

typedef __fp16 __ipu_half2 __attribute__((__vector_size__(4)));
typedef __fp16 __ipu_half4 __attribute__((__vector_size__(8)));
typedef __fp16 __ipu_half8 __attribute__((__vector_size__(16), __aligned__(8)));
typedef float __ipu_float4 __attribute__((__vector_size__(16), __aligned__(8)));
typedef float __ipu_float2 __attribute__((__vector_size__(8)));
typedef short __ipu_short2 __attribute__((__vector_size__(4)));
typedef short __ipu_short4 __attribute__((__vector_size__(8)));
typedef int __ipu_int2 __attribute__((__vector_size__(8)));
typedef unsigned __ipu_uint2 __attribute__((__vector_size__(8)));

// Without debug information of its own, a builtin's instruction belongs to the caller's line.
#define __IPU_INLINE static __inline__ __attribute__((__always_inline__, __nodebug__, __unused__))
#define __IPU_OVERLOAD __IPU_INLINE __attribute__((__overloadable__))

// `order` is __volatile__ for an instruction that reads or changes hidden state, and otherwise empty.
#define __IPU_VALUE(order, type, text, ...)                                                                  \
  __extension__({                                                                                            \
    type __ipu_result;                                                                                       \
    __asm__ order(text : "=r"(__ipu_result) : __VA_ARGS__);                                                  \
    __ipu_result;                                                                                            \
  })
#define __IPU_EFFECT(text, ...) __extension__({ __asm__ __volatile__(text : : __VA_ARGS__); })

#define __IPU_UNARY(name, text, result, type)                                                                \
  __IPU_INLINE result __builtin_ipu_##name(type __x) { return __IPU_VALUE(, result, text " %0, %1", "r"(__x)); }
#define __IPU_BINARY(order, name, text, left, right)                                                         \
  __IPU_INLINE left __builtin_ipu_##name(left __x, right __y) {                                              \
    return __IPU_VALUE(order, left, text " %0, %1, %2", "r"(__x), "r"(__y));                                 \
  }
#define __IPU_GENERIC1(generic, name, result, type)                                                          \
  __IPU_OVERLOAD result __builtin_ipu_##generic(type __x) { return __builtin_ipu_##name(__x); }
#define __IPU_GENERIC2(generic, name, result, left, right)                                                   \
  __IPU_OVERLOAD result __builtin_ipu_##generic(left __x, right __y) { return __builtin_ipu_##name(__x, __y); }

// ---- Control and status registers. An immediate operand needs a macro to stay a constant at -O0.

__IPU_OVERLOAD float __ipu_in_aux(float __x) { return __x; }
__IPU_OVERLOAD float __ipu_in_aux(unsigned __x) { return __builtin_bit_cast(float, __x); }
__IPU_OVERLOAD float __ipu_in_aux(int __x) { return __builtin_bit_cast(float, __x); }
__IPU_INLINE unsigned __ipu_in_main(float __x) { return __builtin_bit_cast(unsigned, __x); }

#define __IPU_BYTE(...) "i"((unsigned)(__VA_ARGS__) & 0xff)
#define __builtin_ipu_get(...) __IPU_VALUE(__volatile__, unsigned, "get %0, %1", __IPU_BYTE(__VA_ARGS__))
#define __builtin_ipu_put(value, ...) __IPU_EFFECT("put %1, %0", "r"((unsigned)(value)), __IPU_BYTE(__VA_ARGS__))
#define __builtin_ipu_ugetf(...) __IPU_VALUE(__volatile__, float, "uget %0, %1", __IPU_BYTE(__VA_ARGS__))
#define __builtin_ipu_uget(...) __ipu_in_main(__builtin_ipu_ugetf(__VA_ARGS__))
#define __builtin_ipu_uputf(value, ...) __IPU_EFFECT("uput %1, %0", "r"((float)(value)), __IPU_BYTE(__VA_ARGS__))
#define __builtin_ipu_uput(value, ...) __builtin_ipu_uputf(__ipu_in_aux(value), __VA_ARGS__)
#define __builtin_ipu_ld64putcs(...) __IPU_EFFECT("ld64putcs %0", __IPU_BYTE(__VA_ARGS__) : "memory")
#define __builtin_ipu_ld128putcs(...) __IPU_EFFECT("ld128putcs %0", __IPU_BYTE(__VA_ARGS__) : "memory")

// The clobber keeps the loads and stores of timed code between the two readings.
__IPU_INLINE unsigned __builtin_ipu_get_scount_l(void) {
  return __IPU_VALUE(__volatile__, unsigned, "get %0, 96", : "memory");
}
__IPU_INLINE unsigned __builtin_ipu_get_scount_u(void) {
  return __IPU_VALUE(__volatile__, unsigned, "get %0, 97", : "memory");
}
__IPU_INLINE void *__builtin_ipu_get_vertex_base(void) {
  return __IPU_VALUE(, void *, "mov %0, $mvertex_base", );
}
__IPU_INLINE unsigned __builtin_ipu_get_worker_id(void) { return __IPU_VALUE(, unsigned, "get %0, 1", ) & 7; }

// $mworker_base reads as zero in the supervisor.
__IPU_INLINE
#ifdef __cplusplus
bool
#else
_Bool
#endif
__builtin_ipu_is_worker_mode(void) {
  return __IPU_VALUE(, unsigned, "mov %0, $m12", ) != 0;
}

// Only the supervisor has $TILE_ID; the simulator shows it to workers as register 0x7f.
__IPU_INLINE unsigned __builtin_ipu_get_tile_id(void) {
  return __builtin_ipu_is_worker_mode() ? __builtin_ipu_get(0x7f) : __builtin_ipu_get(3);
}

__IPU_INLINE __ipu_uint2 __builtin_ipu_tapack(const void *__p, const void *__q, const void *__r) {
  return __IPU_VALUE(, __ipu_uint2, "tapack %0, %1, %2, %3", "r"(__p), "r"(__q), "r"(__r));
}

// ---- Bits

#define __IPU_LOGIC(op, expression)                                                                          \
  __IPU_INLINE int __builtin_ipu_##op##_i32(int __x, int __y) { return expression; }                         \
  __IPU_BINARY(, op##_f32, #op, float, float)                                                                \
  __IPU_BINARY(, op##_v2f32, #op "64", __ipu_float2, __ipu_float2)                                           \
  __IPU_GENERIC2(op, op##_i32, int, int, int)                                                                \
  __IPU_GENERIC2(op, op##_i32, int, unsigned, int)                                                           \
  __IPU_GENERIC2(op, op##_f32, float, float, float)                                                          \
  __IPU_GENERIC2(op, op##_v2f32, __ipu_float2, __ipu_float2, __ipu_float2)
__IPU_LOGIC(and, __x & __y)
__IPU_LOGIC(andc, __x & ~__y)
__IPU_LOGIC(or, __x | __y)
__IPU_UNARY(not_f32, "not", float, float)
__IPU_UNARY(not_v2f32, "not64", __ipu_float2, __ipu_float2)
__IPU_GENERIC1(not, not_f32, float, float)
__IPU_GENERIC1(not, not_v2f32, __ipu_float2, __ipu_float2)

__IPU_UNARY(bitrev8, "bitrev8", unsigned, unsigned)
__IPU_UNARY(cms, "cms", unsigned, int)
__IPU_INLINE unsigned __builtin_ipu_popc(int __x) { return (unsigned)__builtin_popcount((unsigned)__x); }
__IPU_UNARY(sort8, "sort8", unsigned, unsigned)
__IPU_UNARY(swap8, "swap8", unsigned, unsigned)

#define __IPU_SHUFFLE(op, type) __IPU_BINARY(, op, #op, type, type)
__IPU_SHUFFLE(roll8l, unsigned)
__IPU_SHUFFLE(roll8r, unsigned)
__IPU_SHUFFLE(shuf8x8hi, unsigned)
__IPU_SHUFFLE(shuf8x8lo, unsigned)
__IPU_SHUFFLE(sort8x8hi, unsigned)
__IPU_SHUFFLE(sort8x8lo, unsigned)
__IPU_SHUFFLE(roll16, unsigned)
__IPU_SHUFFLE(sort4x16hi, unsigned)
__IPU_SHUFFLE(sort4x16lo, unsigned)
__IPU_SHUFFLE(roll32, __ipu_float2)
__IPU_SHUFFLE(sort4x32hi, __ipu_float2)
__IPU_SHUFFLE(sort4x32lo, __ipu_float2)

// ---- Floating point

#define __IPU_FORM1(shape, op, result, type)                                                                 \
  __IPU_UNARY(shape##op, #shape #op, result, type) __IPU_GENERIC1(op, shape##op, result, type)
#define __IPU_FORM2(order, shape, op, left, right)                                                           \
  __IPU_BINARY(order, shape##op, #shape #op, left, right) __IPU_GENERIC2(op, shape##op, left, left, right)

#define __IPU_LANEWISE(op)                                                                                   \
  __IPU_FORM2(, f16v2, op, __ipu_half2, __ipu_half2)                                                         \
  __IPU_FORM2(, f16v4, op, __ipu_half4, __ipu_half4)                                                         \
  __IPU_FORM2(, f32v2, op, __ipu_float2, __ipu_float2)                                                       \
  __IPU_FORM2(, f32, op, float, float)
__IPU_LANEWISE(absadd)
__IPU_LANEWISE(absmax)
__IPU_LANEWISE(max)
__IPU_LANEWISE(min)
__IPU_LANEWISE(cmpeq)
__IPU_LANEWISE(cmpge)
__IPU_LANEWISE(cmpgt)
__IPU_LANEWISE(cmple)
__IPU_LANEWISE(cmplt)
__IPU_LANEWISE(cmpne)

__IPU_FORM2(, f16v2, clamp, __ipu_half2, __ipu_half2)
__IPU_FORM2(, f16v4, clamp, __ipu_half4, __ipu_half2)
__IPU_FORM2(, f32v2, clamp, __ipu_float2, __ipu_float2)
__IPU_FORM2(, f32, clamp, float, __ipu_float2)

__IPU_FORM1(f16v2, maxc, __fp16, __ipu_half2)
__IPU_FORM1(f16v4, maxc, __ipu_half2, __ipu_half4)
__IPU_FORM1(f16v2, sum, float, __ipu_half2)
__IPU_FORM1(f16v4, sum, __ipu_float2, __ipu_half4)

#define __IPU_TRANSCENDENTAL(op) __IPU_FORM1(f16v2, op, __ipu_half2, __ipu_half2) __IPU_FORM1(f32, op, float, float)
__IPU_TRANSCENDENTAL(exp)
__IPU_TRANSCENDENTAL(exp2)
__IPU_TRANSCENDENTAL(ln)
__IPU_TRANSCENDENTAL(log2)
__IPU_TRANSCENDENTAL(sigm)
__IPU_TRANSCENDENTAL(tanh)

__IPU_UNARY(f32oox, "f32oox", float, float)
__IPU_UNARY(f32oorx, "f32oorx", float, float)

// LLVM's intrinsics rsqrt, sigmoid and tanh take five types. IR from other compilers finds them by these names.
__IPU_INLINE __ipu_half2 __ipu_rsqrt_of_pair(__ipu_half2 __x) {
  __ipu_half2 __roots = {(__fp16)__builtin_ipu_f32oorx(__x[0]), (__fp16)__builtin_ipu_f32oorx(__x[1])};
  return __roots;
}
#define __IPU_EVERY_TYPE(name, of_float, of_pair)                                                            \
  __IPU_INLINE float __builtin_ipu_##name##_f32(float __x) { return of_float(__x); }                         \
  __IPU_INLINE __ipu_half2 __builtin_ipu_##name##_v2f16(__ipu_half2 __x) { return of_pair(__x); }            \
  __IPU_INLINE __fp16 __builtin_ipu_##name##_f16(__fp16 __x) {                                               \
    __ipu_half2 __pair = {__x, __x};                                                                         \
    return of_pair(__pair)[0];                                                                               \
  }                                                                                                          \
  __IPU_INLINE __ipu_float2 __builtin_ipu_##name##_v2f32(__ipu_float2 __x) {                                 \
    __ipu_float2 __lanes = {of_float(__x[0]), of_float(__x[1])};                                             \
    return __lanes;                                                                                          \
  }                                                                                                          \
  __IPU_INLINE __ipu_half4 __builtin_ipu_##name##_v4f16(__ipu_half4 __x) {                                   \
    return __builtin_shufflevector(of_pair(__builtin_shufflevector(__x, __x, 0, 1)),                         \
                                   of_pair(__builtin_shufflevector(__x, __x, 2, 3)), 0, 1, 2, 3);            \
  }
__IPU_EVERY_TYPE(rsqrt, __builtin_ipu_f32oorx, __ipu_rsqrt_of_pair)
__IPU_EVERY_TYPE(sigmoid, __builtin_ipu_f32sigm, __builtin_ipu_f16v2sigm)
__IPU_EVERY_TYPE(tanh, __builtin_ipu_f32tanh, __builtin_ipu_f16v2tanh)

// ---- Conversions

// No operand may be 128 bits wide, so such a value is moved to $a0:3, which clang knows as r16 to r19.
typedef union {
  __ipu_half8 __half8;
  __ipu_float4 __float4;
  __ipu_float2 __pairs[2];
} __ipu_quad;
#define __IPU_TO_QUAD "mov $a0:1, %[low]\nmov $a2:3, %[high]\n"
#define __IPU_QUAD(quad) [low] "r"(quad.__pairs[0]), [high] "r"(quad.__pairs[1]) : "r16", "r17", "r18", "r19"

__IPU_INLINE float __builtin_ipu_f16tof32(__fp16 __x) { return (float)__x; }
__IPU_INLINE __fp16 __builtin_ipu_f32tof16(float __x) { return (__fp16)__x; }
__IPU_UNARY(f16v2tof32, "f16v2tof32", __ipu_float2, __ipu_half2)
__IPU_UNARY(f32v2tof16, "f32v2tof16", __ipu_half2, __ipu_float2)
__IPU_INLINE __ipu_half4 __builtin_ipu_f32v4tof16(__ipu_float4 __x) {
  __ipu_quad __quad;
  __quad.__float4 = __x;
  return __IPU_VALUE(, __ipu_half4, __IPU_TO_QUAD "f32v4tof16 %0, $a0:3", __IPU_QUAD(__quad));
}

// ---- Classification. The instructions give a byte a lane, which the builtins widen.

#define __IPU_CLASS_BYTES(shape, value) __ipu_in_main(__IPU_VALUE(, float, #shape "class %0, %1", "r"(value)))
__IPU_INLINE __ipu_short2 __ipu_bytes_as_short2(unsigned __bytes) {
  return (__ipu_short2)__builtin_ipu_shuf8x8lo(__bytes, 0);
}
__IPU_INLINE __ipu_short4 __ipu_bytes_as_short4(unsigned __bytes) {
  __ipu_uint2 __lanes = {__builtin_ipu_shuf8x8lo(__bytes, 0), __builtin_ipu_shuf8x8hi(__bytes, 0)};
  return (__ipu_short4)__lanes;
}
__IPU_INLINE __ipu_int2 __ipu_bytes_as_int2(unsigned __bytes) {
  __ipu_int2 __lanes = {(int)(__bytes & 0xff), (int)(__bytes >> 8 & 0xff)};
  return __lanes;
}

__IPU_INLINE int __builtin_ipu_f32class(float __x) { return (int)__IPU_CLASS_BYTES(f32, __x); }
__IPU_INLINE __ipu_short2 __builtin_ipu_f16v2class(__ipu_half2 __x) {
  return __ipu_bytes_as_short2(__IPU_CLASS_BYTES(f16v2, __x));
}
__IPU_INLINE __ipu_short2 __builtin_ipu_f32v2class(__ipu_float2 __x) {
  return __ipu_bytes_as_short2(__IPU_CLASS_BYTES(f32v2, __x));
}
__IPU_INLINE __ipu_short4 __builtin_ipu_f16v4class(__ipu_half4 __x) {
  return __ipu_bytes_as_short4(__IPU_CLASS_BYTES(f16v4, __x));
}
__IPU_GENERIC1(class, f32class, int, float)
__IPU_GENERIC1(class, f16v2class, __ipu_short2, __ipu_half2)
__IPU_GENERIC1(class, f32v2class, __ipu_short2, __ipu_float2)
__IPU_GENERIC1(class, f16v4class, __ipu_short4, __ipu_half4)

// The tests give 1 or 0 in each lane, and raise nothing. The optimiser would turn a test of a float's bits
// into a comparison, which signals, so it must not see where the bits come from.
__IPU_INLINE unsigned __ipu_hidden(unsigned __bits) {
  __asm__("" : "+r"(__bits));
  return __bits;
}
// No class is above 10, so the sum carries into bit 3 of the bytes that are `__least` or more, and no further.
__IPU_INLINE unsigned __ipu_from_class(unsigned __classes, unsigned __least) {
  return (__classes + (8 - __least) * 0x01010101u) >> 3 & 0x01010101u;
}
__IPU_INLINE unsigned __ipu_isfinite_bytes(unsigned __classes) { return __ipu_from_class(__classes, 5); }
__IPU_INLINE unsigned __ipu_isnan_bytes(unsigned __classes) { return __ipu_from_class(__classes, 3) ^ 0x01010101u; }
__IPU_INLINE unsigned __ipu_isinf_bytes(unsigned __classes) {
  return __ipu_from_class(__classes, 3) ^ __ipu_from_class(__classes, 5);
}

#define __IPU_VECTOR_TEST(test, name, shape, result, type)                                                   \
  __IPU_INLINE __ipu_##result __builtin_ipu_##test##_##name(type __x) {                                      \
    return __ipu_bytes_as_##result(__ipu_##test##_bytes(__IPU_CLASS_BYTES(shape, __x)));                     \
  }                                                                                                          \
  __IPU_GENERIC1(test, test##_##name, __ipu_##result, type)
#define __IPU_TEST(test, relation)                                                                           \
  __IPU_INLINE int __builtin_ipu_##test##_f32(float __x) {                                                   \
    return __ipu_hidden(__ipu_in_main(__x)) << 1 relation 0xff000000u;                                       \
  }                                                                                                          \
  __IPU_GENERIC1(test, test##_f32, int, float)                                                               \
  __IPU_VECTOR_TEST(test, v2f32, f32v2, int2, __ipu_float2)                                                  \
  __IPU_VECTOR_TEST(test, v2f16, f16v2, short2, __ipu_half2)                                                 \
  __IPU_VECTOR_TEST(test, v4f16, f16v4, short4, __ipu_half4)
__IPU_TEST(isfinite, <)
__IPU_TEST(isinf, ==)
__IPU_TEST(isnan, >)

// ---- Accumulators

#define __IPU_MAC(shape, op, type)                                                                           \
  __IPU_INLINE void __builtin_ipu_##shape##op(type __x, type __y) {                                          \
    __IPU_EFFECT(#shape #op " %0, %1", "r"(__x), "r"(__y));                                                  \
  }                                                                                                          \
  __IPU_OVERLOAD void __builtin_ipu_##op(type __x, type __y) { __builtin_ipu_##shape##op(__x, __y); }
__IPU_MAC(f16v2, cmac, __ipu_half2)
__IPU_MAC(f16v4, cmac, __ipu_half4)
__IPU_MAC(f32, mac, float)
__IPU_MAC(f32v2, mac, __ipu_float2)

#define __IPU_ACCUMULATE_QUAD(name, type)                                                                    \
  __IPU_INLINE void __builtin_ipu_##name(__ipu_##type __x) {                                                 \
    __ipu_quad __quad;                                                                                       \
    __quad.__##type = __x;                                                                                   \
    __IPU_EFFECT(__IPU_TO_QUAD #name " $a0:3", __IPU_QUAD(__quad));                                          \
  }
__IPU_ACCUMULATE_QUAD(f16v8acc, half8)
__IPU_ACCUMULATE_QUAD(f16v8absacc, half8)
__IPU_ACCUMULATE_QUAD(f16v8sqacc, half8)
__IPU_ACCUMULATE_QUAD(f32v4acc, float4)
__IPU_ACCUMULATE_QUAD(f32v4absacc, float4)
__IPU_ACCUMULATE_QUAD(f32v4sqacc, float4)
__IPU_INLINE void __builtin_ipu_f16v4acc(__ipu_half4 __x) { __IPU_EFFECT("f16v4acc %0", "r"(__x)); }
__IPU_INLINE void __builtin_ipu_f16v4absacc(__ipu_half4 __x) { __IPU_EFFECT("f16v4absacc %0", "r"(__x)); }
__IPU_INLINE __ipu_half4 __builtin_ipu_f16v4gacc(void) {
  return __IPU_VALUE(__volatile__, __ipu_half4, "f16v4gacc %0", );
}
__IPU_BINARY(__volatile__, f16v4mix, "f16v4mix", __ipu_half4, __ipu_half4)
// Graphcore's compiler swaps the operands, so the builtin scales its second by $TAS.
__IPU_INLINE __ipu_float2 __builtin_ipu_f32v2axpy(__ipu_float2 __addend, __ipu_float2 __scaled) {
  return __IPU_VALUE(__volatile__, __ipu_float2, "f32v2axpy %0, %1, %2", "r"(__scaled), "r"(__addend));
}

// These take the immediate last and vectors before it, often as `{a, b}`, whose comma would split a macro's
// argument. So all arguments go to a function that gathers them, and the last alone is the immediate.
#define __IPU_SEVENTH(a, b, c, d, e, f, g, ...) g
#define __IPU_LAST2(a, b) b
#define __IPU_LAST3(a, ...) __IPU_LAST2(__VA_ARGS__)
#define __IPU_LAST4(a, ...) __IPU_LAST3(__VA_ARGS__)
#define __IPU_LAST5(a, ...) __IPU_LAST4(__VA_ARGS__)
#define __IPU_LAST6(a, ...) __IPU_LAST5(__VA_ARGS__)
#define __IPU_LAST(...)                                                                                      \
  __IPU_SEVENTH(__VA_ARGS__, __IPU_LAST6, __IPU_LAST5, __IPU_LAST4, __IPU_LAST3, __IPU_LAST2, )(__VA_ARGS__)

typedef struct { __ipu_float2 __x, __y; } __ipu_outer;
__IPU_INLINE __ipu_outer __ipu_gather_outer(__ipu_float2 __x, __ipu_float2 __y, unsigned __flags) {
  __ipu_outer __operands = {__x, __y};
  return __operands;
}
#define __builtin_ipu_f32v2aop(...)                                                                          \
  __extension__({                                                                                            \
    __ipu_outer __ipu_operands = __ipu_gather_outer(__VA_ARGS__);                                            \
    __IPU_EFFECT("f32v2aop %0, %1, %2", "r"(__ipu_operands.__x), "r"(__ipu_operands.__y),                    \
                 __IPU_BYTE(__IPU_LAST(__VA_ARGS__)));                                                       \
  })

__IPU_INLINE __ipu_half2 __ipu_gather_f16v2(__ipu_half2 __x, unsigned __flags) { return __x; }
__IPU_INLINE __ipu_float2 __ipu_gather_f32v2(__ipu_float2 __x, unsigned __flags) { return __x; }
#define __IPU_GINA(shape, type, ...)                                                                         \
  __IPU_VALUE(__volatile__, type, #shape "gina %0, %1, %2", "r"(__ipu_gather_##shape(__VA_ARGS__)),          \
              "i"(__IPU_LAST(__VA_ARGS__)))
#define __builtin_ipu_f16v2gina(...) __IPU_GINA(f16v2, __ipu_half2, __VA_ARGS__)
#define __builtin_ipu_f32v2gina(...) __IPU_GINA(f32v2, __ipu_float2, __VA_ARGS__)

#ifdef __cplusplus
template <unsigned __flags> __IPU_INLINE __ipu_half2 __ipu_gina(__ipu_half2 __x, unsigned) {
  return __builtin_ipu_f16v2gina(__x, __flags);
}
template <unsigned __flags> __IPU_INLINE __ipu_float2 __ipu_gina(__ipu_float2 __x, unsigned) {
  return __builtin_ipu_f32v2gina(__x, __flags);
}
#define __builtin_ipu_gina(...) __ipu_gina<(__IPU_LAST(__VA_ARGS__))>(__VA_ARGS__)
#else
#define __IPU_GINA_AS(shape, x, flags)                                                                       \
  __IPU_VALUE(__volatile__, __typeof__(+(x)), #shape "gina %0, %1, %2", "r"(x), "i"(flags))
#define __builtin_ipu_gina(x, flags)                                                                         \
  __builtin_choose_expr(sizeof(x) == 4, __IPU_GINA_AS(f16v2, x, flags), __IPU_GINA_AS(f32v2, x, flags))
#endif

// ---- Random numbers

#define __IPU_DRAW(type, text) __IPU_VALUE(__volatile__, type, text " %0", )
__IPU_INLINE unsigned __builtin_ipu_urand32(void) { return __ipu_in_main(__IPU_DRAW(float, "urand32")); }
__IPU_INLINE unsigned long long __builtin_ipu_urand64(void) {
  __ipu_float2 __bits = __IPU_DRAW(__ipu_float2, "urand64");
  return (unsigned long long)__ipu_in_main(__bits[1]) << 32 | __ipu_in_main(__bits[0]);
}
__IPU_INLINE float __builtin_ipu_urand_f32(void) {
  float __bits = __IPU_DRAW(float, "urand32");
  return __IPU_VALUE(, float, "f32sufromui %0, %1", "r"(__bits));
}
__IPU_INLINE __fp16 __builtin_ipu_urand_f16(void) {
  float __bits = __IPU_DRAW(float, "urand32");
  return __IPU_VALUE(, __ipu_half2, "f16v2sufromui %0, %1", "r"(__bits))[0];
}
__IPU_INLINE __ipu_half2 __builtin_ipu_f16v2grand(void) { return __IPU_DRAW(__ipu_half2, "f16v2grand"); }
__IPU_INLINE __ipu_float2 __builtin_ipu_f32v2grand(void) { return __IPU_DRAW(__ipu_float2, "f32v2grand"); }
__IPU_FORM2(__volatile__, f16v4, rmask, __ipu_half4, float)
__IPU_FORM2(__volatile__, f32v2, rmask, __ipu_float2, float)

#endif
