// As planted.cpp, in assembly.
#include <poplar/StackSizeDefs.hpp>

#define in m0
#define out m1
#define both m2
#define id m3

.macro VERTEX name stack=0
  DEF_STACK_USAGE \stack __runCodelet_\name
  .section .text.\name, "ax"
  .globl __runCodelet_\name
  .align 8
  .allow_optimizations
__runCodelet_\name:
.endm

.macro WORKER name stack=0
  VERTEX \name \stack
  .worker
  ld32 $in, $mvertex_base, 0
  ld32 $out, $mvertex_base, 2
  ld32 $both, $mvertex_base, 3
  get $id, $WSR
  and $id, $id, 7
.endm

WORKER OnePassTooMany
  { rpt 6 + BUG, 0 ; fnop }
  { st64step $azeros, $mzero, $out+=, 1 ; fnop }  // finds out-of-bounds: index 12 of field 'out'
  exitz $mzero

// The twin reads past the end too, and drops the value.
WORKER UsedReadAhead
  ld64step $a0:1, $mzero, $in+=, 1
  { rpt 6, 0 ; fnop }
  { ld64step $a0:1, $mzero, $in+=, 1 ; f32v2add $a2:3, $a0:1, $a0:1 }  // finds out-of-bounds: of field 'in'
#if BUG
  f32v2add $a2:3, $a2:3, $a0:1
#endif
  st64 $a2:3, $out, 0
  exitz $mzero

WORKER PacedStore
  tapack $m4:5, $in, $mzero, $out
  zero $a0:1
  { rpt 6 + BUG, 0 ; fnop }
  { ldst64pace $a0:1, $a0:1, $m4:5+=, $mzero, 0 ; fnop }  // finds out-of-bounds: writes index 12 of field 'out'
  exitz $mzero

WORKER PacedLoad
  add $in, $in, 40
  tapack $m4:5, $in, $mzero, $out
  zero $a0:1
  { rpt 2 + BUG, 0 ; fnop }
  { ldst64pace $a0:1, $a0:1, $m4:5+=, $mzero, 0 ; fnop }  // finds out-of-bounds: of field 'in'
  exitz $mzero

WORKER StoreToInput
  ld32 $m4, $mvertex_base, 3 - 2 * BUG
  st32 $mzero, $m4, 1  // finds out-of-bounds: field 'other', which has 12 elements and is an Input
  exitz $mzero

WORKER UnsetRegister
#if !BUG
  zero $a2
#endif
  ld32 $a0, $in, 0
  f32add $a2, $a2, $a0
  st32 $a2, $out, 0  // finds uninitialised: register $a2
  exitz $mzero

WORKER UnsetCount
#if !BUG
  setzi $m5, 2
#endif
  and $m5, $m5, 3
1:
  brnzdec $m5, 1b  // finds uninitialised: register $m5
  exitz $mzero

WORKER UnsetScratch
  st32 $id, $mworker_base, 0
  ld32 $a0, $mworker_base, BUG
  st32 $a0, $out, 0  // finds uninitialised: the worker's stack
  exitz $mzero

WORKER UnmaskedLane
  ldz16 $m4, $in, 0
  sort4x16lo $m4, $m4, $m7
#if !BUG
  sort4x16lo $m4, $m4, $mzero
#endif
  st32 $m4, $out, 0  // finds uninitialised: register $m7
  exitz $mzero

WORKER SmallStack 8
  add $sp, $mworker_base, -8 - 8 * BUG
  st32 $id, $sp, 0  // finds stack-overflow: 16 bytes down the worker's stack, but only 8 are declared
  exitz $mzero

WORKER ForgottenWorkerId
  mul $id, $id, 1 - BUG
  st32 $azero, $out, $mzero, $id  // finds race: index 0 of field 'out'
  exitz $mzero

// Each worker doubles two elements in place. The twin reads one of its neighbour's, and drops it.
WORKER OverlappingShares
  shl $id, $id, 3
  add $both, $both, $id
  mov $m4, $both
  ld32step $a0, $mzero, $both+=, 1
  { rpt 2 + BUG, 1 ; fnop }
  { ld32step $a0, $mzero, $both+=, 1 ; f32add $a1, $a0, $a0 }
  { st32step $a1, $mzero, $m4+=, 1 ; fnop }  // finds race: field 'both'
  exitz $mzero

VERTEX MissingSync
  .supervisor
  ldconst $m1, 0x4c000
  sub $m0, $m0, $m1
  setzi $m1, .Lwrite
  run $m1, $m0, 0
#if !BUG
  sync 2
#endif
  run $m1, $m0, 0
  sync 2
  br $lr
  .worker
.Lwrite:
  ld32 $out, $mvertex_base, 2
  st32 $mzero, $out, 0  // finds race: worker 1
  exitz $mzero
