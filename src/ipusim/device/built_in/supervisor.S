// The vertices of supervisor.cpp. In assembly they need no stack, and add few cycles to what they measure.
#include <poplar/StackSizeDefs.hpp>

#define state m0

.macro VERTEX name
  .section .text.__runCodelet_poplar___rt__\name, "ax"
  .supervisor
  .globl __runCodelet_poplar___rt__\name
  .type __runCodelet_poplar___rt__\name, @function
  DEF_STACK_USAGE 0 __runCodelet_poplar___rt__\name
  .align 4
__runCodelet_poplar___rt__\name:
.endm

// The counter's two words cannot be read at once. If the high one changes meanwhile, both are read again.
#define low m1
#define high m2
#define again m3
.macro READ_COUNTER
1:
  get $high, $SCOUNT_U
  get $low, $SCOUNT_L
  get $again, $SCOUNT_U
  cmpne $again, $again, $high
  brnz $again, 1b
.endm

#define result m4
VERTEX CycleStamp
  ld32 $result, $state, $mzero, 0
  READ_COUNTER
  st32 $low, $result, $mzero, 0
  st32 $high, $result, $mzero, 1
  br $lr

#define start m5
#define startLow m6
#define startHigh m5
#define borrow m3
VERTEX CyclesSince
  ld32 $start, $state, $mzero, 0
  ld32 $result, $state, $mzero, 1
  READ_COUNTER
  ld32 $startLow, $start, $mzero, 0
  ld32 $startHigh, $start, $mzero, 1
  cmpult $borrow, $low, $startLow
  sub $low, $low, $startLow
  sub $high, $high, $startHigh
  sub $high, $high, $borrow
  st32 $low, $result, $mzero, 0
  st32 $high, $result, $mzero, 1
  br $lr

#define cleared m1
#define added m2
#define old m3
#define new m5
.macro MODIFY
  ld32 $cleared, $state, $mzero, 0
  ld32 $added, $state, $mzero, 1
  get $old, $FP_ICTL
  andc $new, $old, $cleared
  or $new, $new, $added
  put $FP_ICTL, $new
.endm

VERTEX ModifyFloatingPoint
  MODIFY
  br $lr

VERTEX SwapFloatingPoint
  ld32 $result, $state, $mzero, 2
  MODIFY
  st32 $old, $result, $mzero, 0
  br $lr

VERTEX RestoreFloatingPoint
  ld32 $new, $state, $mzero, 0
  ld32 $new, $new, $mzero, 0
  put $FP_ICTL, $new
  br $lr
