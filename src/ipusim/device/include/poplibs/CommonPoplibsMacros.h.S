// The macros that assembly codelets taken from PopLibs expect.
#pragma once

#include <poplar/StackSizeDefs.hpp>
#include <poplar/TileConstants.hpp>

#define ZAACC_BITMASK (1 << CSR_W_FP_CLR__ZAACC__SHIFT)

// The parts of a constant that `or` and `setzi` can load. PopLibs calls the top 12 bits "lower".
#define MASK_LOWER(value) ((value) & ~0xfffff)
#define MASK_UPPER(value) ((value) & 0xfffff)

#define SHORT_SPAN_PTR_SIZE 20
#define SHORT_SPAN_PTR_MASK 0xfffff
#define SHORT_SPAN_LENGTH_SIZE (32 - SHORT_SPAN_PTR_SIZE)

#define SCALED_PTR16_SHIFTS 1
#define SCALED_PTR32_SHIFTS 2
#define SCALED_PTR64_SHIFTS 3
#define SCALED_PTR128_SHIFTS 4

// Opens the section of `name`. `filler`, such as `nop`, moves what follows off the alignment.
// A `stack` of NONE declares nothing.
.macro __ipusim_open mode, name, stack_owner, alignment, filler, stack
  .section .text.\name, "ax"
  .\mode
  .balign \alignment
  .ifnc "\stack", "NONE"
    .stack_usage \stack_owner, \stack, total
  .endif
\name\()_START:
  \filler
.endm

.macro FN_EXPORT name
  .type \name, @function
  .global \name
\name:
.endm

.macro FN_SECTION name, ALIGNMENT=4, OPTIONAL_NOP="", STACK=0
  __ipusim_open worker, \name, .text.\name, \ALIGNMENT, "\OPTIONAL_NOP", "\STACK"
.endm

.macro FN_SUPERVISOR_SECTION name, ALIGNMENT=4, OPTIONAL_NOP="", STACK=0
  __ipusim_open supervisor, \name, .text.\name, \ALIGNMENT, "\OPTIONAL_NOP", "\STACK"
.endm

.macro FN_WORKER_ENTRY_POINT name, ALIGNMENT=4, OPTIONAL_NOP="", STACK=0
  __ipusim_open worker, \name, \name, \ALIGNMENT, "\OPTIONAL_NOP", "\STACK"
  FN_EXPORT \name
.endm

.macro FN_SUPERVISOR_ENTRY_POINT name, ALIGNMENT=4, OPTIONAL_NOP="", STACK=0
  __ipusim_open supervisor, \name, \name, \ALIGNMENT, "\OPTIONAL_NOP", "\STACK"
  FN_EXPORT \name
.endm

.macro FN_SIZE name
  .size \name, . - \name\()_START
.endm

// Repeats the bundles from `1:` to `2:`. They must start 8-aligned, as the label `aligned` is.
.macro RPT_ALIGNED_TO aligned, count
  .if ((. - \aligned) & 4) == 0
    { rpt \count, (2f - 1f) / 8 - 1; fnop }
  .else
    rpt \count, (2f - 1f) / 8 - 1
  .endif
.endm
