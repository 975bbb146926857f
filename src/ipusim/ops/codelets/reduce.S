// SumRows, declared in reduce.cpp. Workers take four columns at a time, in turn.
#include <poplar/StackSizeDefs.hpp>
#include <poplar/TileConstants.hpp>

// Words of the vertex state.
#define STATE_IN 0
#define STATE_OUT 1
#define STATE_COLUMNS 2
#define STATE_LENGTH 3

#define in m0
#define out m1
#define quads m2
#define quad m3
#define moreRows m4
#define from m5
#define pitch m6
#define pending m7

.macro START name
  .section .text.\name, "ax"
  .supervisor
  .globl \name
  .type \name, @function
  DEF_STACK_USAGE 0 \name
  .align 8
\name:
  setzi $m1, \name\().worker
  runall $m1, $m0, 0
  sync TEXCH_SYNCZONE_LOCAL
  br $lr

  .worker
\name\().worker:
  ld32 $in, $mvertex_base, STATE_IN
  ld32 $out, $mvertex_base, STATE_OUT
  ld32 $quads, $mvertex_base, STATE_COLUMNS
  shr $quads, $quads, 2
  ld32 $moreRows, $mvertex_base, STATE_LENGTH
  add $moreRows, $moreRows, -1
  get $quad, $WSR
  and $quad, $quad, CSR_W_WSR__CTXTID_M1__MASK
.endm

START __runCodelet_ipusim__ops__SumRows___half_half
  { bri 2f; setzi $a7, 1 << CSR_W_FP_CLR__ZAACC__SHIFT }
1:
  { ld64step $a0:1, $in, $from+=, $quads; uput $FP_CLR, $a7 }
  { rpt $moreRows, 0; fnop }
    { ld64step $a0:1, $in, $from+=, $quads; f16v4acc $a0:1 }
  { mov $from, $quad; f16v4acc $a0:1 }
  { add $quad, $quad, CTXT_WORKERS; f16v4gacc $a0:1 }
  st64 $a0:1, $out, $from
2:
  shl $from, $quad, 3
  cmpult $pending, $quad, $quads
  brnz $pending, 1b
  exitz $mzero

.macro SUM_FLOATS to
START __runCodelet_ipusim__ops__SumRows___float_\to
  // From the second pair of one row to the first of the next, in 64-bit words.
  shl $pitch, $quads, 1
  add $pitch, $pitch, -1
  { bri 2f; fnop }
1:
  { ld64step $a0:1, $in, $from+=, 1; zero $a6:7 }
  { ld64step $a2:3, $in, $from+=, $pitch; mov $a4:5, $a0:1 }
  // The second pair of each row is added a pass later, while the first pair of the next row loads.
  { rpt $moreRows, 1; fnop }
    { ld64step $a0:1, $in, $from+=, 1; f32v2add $a6:7, $a6:7, $a2:3 }
    { ld64step $a2:3, $in, $from+=, $pitch; f32v2add $a4:5, $a4:5, $a0:1 }
.ifc \to, half
  { mov $from, $quad; f32v2add $a6:7, $a6:7, $a2:3 }
  { add $quad, $quad, CTXT_WORKERS; f32v4tof16 $a0:1, $a4:7 }
  st64 $a0:1, $out, $from
.else
  { shl $from, $quad, 4; f32v2add $a6:7, $a6:7, $a2:3 }
  st64 $a4:5, $out, $from, 0
  st64 $a6:7, $out, $from, 1
  add $quad, $quad, CTXT_WORKERS
.endif
2:
  shl $from, $quad, 4
  cmpult $pending, $quad, $quads
  brnz $pending, 1b
  exitz $mzero
.endm

SUM_FLOATS half
SUM_FLOATS float
