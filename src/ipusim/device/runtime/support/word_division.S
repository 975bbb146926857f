// Division of $m0 by $m1, for the supervisor, popc's output and assembly. Our workers divide in line.
// Only $m0:5 change. As in the SDK, a zero divisor gives the quotient 0 and leaves the dividend as remainder.
#include "routines.inc"

#define remainder m0
#define divisor m1
#define quotient m2
#define steps m3
#define scratch m4
#define sign m5

// One step for each bit of the quotient.
.macro DIVIDE
  clz $steps, $divisor
  clz $scratch, $remainder
  zero $quotient
  brz $divisor, 3f
  sub $steps, $steps, $scratch
  brneg $steps, 3f
  shl $divisor, $divisor, $steps
1:
  cmpult $scratch, $remainder, $divisor
  shl $quotient, $quotient, 1
  brnz $scratch, 2f
  sub $remainder, $remainder, $divisor
  or $quotient, $quotient, 1
2:
  shr $divisor, $divisor, 1
  brnzdec $steps, 1b
3:
.endm

// Negates `x` into `result` if `mask` is all ones, and copies it if `mask` is zero.
.macro NEGATE_IF mask result x
  xor \result, \x, \mask
  sub \result, \result, \mask
.endm

.macro UNSIGNED result
  DIVIDE
  mov $m0, \result
  br $lr
.endm

// The result is negative if just one of the dividend and `other` is.
.macro SIGNED result other
  xor $sign, $remainder, \other
  shrs $steps, $remainder, 31
  shrs $scratch, $divisor, 31
  shrs $sign, $sign, 31
  NEGATE_IF $steps, $remainder, $remainder
  NEGATE_IF $scratch, $divisor, $divisor
  DIVIDE
  NEGATE_IF $sign, $m0, \result
  br $lr
.endm

.irp prefix, __, __supervisor_
  LEAF \prefix\()udivsi3
    UNSIGNED $quotient
  END \prefix\()udivsi3
  LEAF \prefix\()umodsi3
    UNSIGNED $remainder
  END \prefix\()umodsi3
  LEAF \prefix\()divsi3
    SIGNED $quotient, $divisor
  END \prefix\()divsi3
  LEAF \prefix\()modsi3
    SIGNED $remainder, $mzero
  END \prefix\()modsi3
.endr
