// Symbols for ipu_half4_load_postinc and its kin, for assembly and a program's own declarations.
#define __IPU_STEPPING
#include <__memory_intrinsics.h>
