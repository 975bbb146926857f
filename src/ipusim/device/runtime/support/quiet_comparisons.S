// The SDK's comparisons of $a0 with $a1 that raise nothing for a quiet NaN. They give all ones or zero in $m0,
// and change only $m0:2 and $a2. As in the SDK, a signalling NaN goes to the instruction like a number.
#include <poplar/TileConstants.hpp>
#include "routines.inc"

#define NO 0
#define YES -1

// Returns `answer` if either operand is a quiet NaN.
.macro ON_QUIET_NAN answer
  f32v2class $a2, $a0:1
  atom $m2, $a2
  and $m1, $m2, 0xFF
  shr $m2, $m2, 8
  cmpeq $m1, $m1, TFPU_CLASS_QNAN
  cmpeq $m2, $m2, TFPU_CLASS_QNAN
  or $m1, $m1, $m2
  brz $m1, 1f
  add $m0, $mzero, \answer
  br $lr
1:
.endm

.macro COMPARISON instruction on_nan
  ON_QUIET_NAN \on_nan
  \instruction $a2, $a0, $a1
  atom $m0, $a2
  br $lr
.endm

.irp relation, eq, ne, lt, le, gt, ge
  LEAF __strict_f32cmp_o\relation
    COMPARISON f32cmp\relation, NO
  END __strict_f32cmp_o\relation
  LEAF __strict_f32cmp_u\relation
    COMPARISON f32cmp\relation, YES
  END __strict_f32cmp_u\relation
.endr

.macro ORDERING on_nan otherwise
  ON_QUIET_NAN \on_nan
  f32cmpeq $a2, $a0, $a1  // Only for the flag that a signalling NaN raises.
  add $m0, $mzero, \otherwise
  br $lr
.endm

LEAF __strict_f32cmp_ord
  ORDERING NO, YES
END __strict_f32cmp_ord
LEAF __strict_f32cmp_uno
  ORDERING YES, NO
END __strict_f32cmp_uno
