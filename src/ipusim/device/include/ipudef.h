// The IPU's types, for C and C++. Every file has `half` and the vectors already; this adds what takes time
// to compile, or a name that a program could use.
#pragma once
#ifndef __ASSEMBLER__

#include <ipusim/types.h>

#if __IPU_ARCH_VERSION__ >= 21
#include <ipusim/quarter.h>
#endif

#ifdef __cplusplus
extern "C++" {
#include <ap_int.h>
#include <limits>
}
#endif

#endif
