// The C names of the loads and stores that step their pointer, such as ipu_half4_load_postinc.
#pragma once
#include <ipudef.h>

// Calls are inlined. The runtime defines this macro as nothing, to make the symbols.
#ifndef __IPU_STEPPING
#define __IPU_STEPPING extern __inline__ __attribute__((__gnu_inline__, __always_inline__, __nodebug__))
#endif

// Callers view arrays of scalars as vectors, so these accesses may alias anything.
#define __IPU_POSTINC(name, type)                                                                            \
  typedef type __attribute__((__may_alias__)) __ipu_aliasing_##name;                                         \
  __IPU_STEPPING type ipu_##name##_load_postinc(const type **__pointer, int __stride) {                      \
    const __ipu_aliasing_##name *__address = *__pointer;                                                     \
    *__pointer += __stride;                                                                                  \
    return *__address;                                                                                       \
  }                                                                                                          \
  __IPU_STEPPING void ipu_##name##_store_postinc(type **__pointer, type __value, int __stride) {             \
    __ipu_aliasing_##name *__address = *__pointer;                                                           \
    *__address = __value;                                                                                    \
    *__pointer = __address + __stride;                                                                       \
  }

#ifdef __cplusplus
extern "C" {
#endif
__IPU_POSTINC(half, half)
__IPU_POSTINC(half2, half2)
__IPU_POSTINC(half4, half4)
__IPU_POSTINC(float, float)
__IPU_POSTINC(float2, float2)
__IPU_POSTINC(char, char)
__IPU_POSTINC(uchar, unsigned char)
__IPU_POSTINC(short, short)
__IPU_POSTINC(short2, short2)
__IPU_POSTINC(short4, short4)
__IPU_POSTINC(ushort, unsigned short)
__IPU_POSTINC(ushort2, ushort2)
__IPU_POSTINC(ushort4, ushort4)
__IPU_POSTINC(int, int)
__IPU_POSTINC(int2, int2)
__IPU_POSTINC(uint, unsigned)
__IPU_POSTINC(uint2, uint2)
#ifdef __cplusplus
}
#endif
