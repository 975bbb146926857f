// The code of AxpyAssembly, which axpy.cpp declares. Each worker takes every sixth pair of floats.
#include <poplar/StackSizeDefs.hpp>
#include <poplar/TileConstants.hpp>

#define ENTRY __runCodelet_AxpyAssembly

// The vertex state, in words. `ipusim info` shows the offsets in bytes.
#define STATE_X 0
#define STATE_Y 1
#define STATE_COUNT 2
#define STATE_A 3

#define x m0
#define y m1
#define count m2
#define id m3
#define passes m4
#define scratch m5
#define factor a4

DEF_STACK_USAGE 0 ENTRY
.section .text.ENTRY, "ax"
.globl ENTRY
.type ENTRY, @function
.align 8
.worker
ENTRY:
  ld32 $x, $mvertex_base, $mzero, STATE_X
  ld32 $y, $mvertex_base, $mzero, STATE_Y
  ld32 $count, $mvertex_base, $mzero, STATE_COUNT
  ld32 $factor, $mvertex_base, $mzero, STATE_A
  get $id, $WSR
  and $id, $id, CSR_W_WSR__CTXTID_M1__MASK

  // passes = (pairs + 5 - id) / 6. The tile cannot divide, so multiply by 2^18 / 6 and shift.
  shr $passes, $count, 1
  add $passes, $passes, CTXT_WORKERS - 1
  sub $passes, $passes, $id
  setzi $scratch, 0xaaab
  mul $passes, $passes, $scratch
  shr $passes, $passes, 18

  // Worker 0 takes the last element, if that has no partner.
  and $scratch, $count, 1
  brz $scratch, .Lpairs
  brnz $id, .Lpairs
  add $count, $count, -1
  ld32 $a0, $mzero, $x, $count
  ld32 $a1, $mzero, $y, $count
  f32mul $a0, $factor, $a0
  f32add $a1, $a1, $a0
  st32 $a1, $mzero, $y, $count

.Lpairs:
  shl $scratch, $id, 3
  .align 8
  add $x, $x, $scratch
  // A bundle issues a memory instruction and a floating-point one together, and `rpt` loops at no cost.
  rpt $passes, (2f - 1f) / 8 - 1
1:
  { ld64step $a0:1, $mzero, $x+=, CTXT_WORKERS   ; fnop }
  { ld64 $a2:3, $scratch, $y, 0                  ; f32v2mul $a0:1, $factor:B, $a0:1 }
  { nop                                          ; f32v2add $a2:3, $a2:3, $a0:1 }
  { st64step $a2:3, $scratch, $y+=, CTXT_WORKERS ; fnop }
2:
  exitz $mzero
.size ENTRY, . - ENTRY
