.globl __runCodelet_EmptyOnAll, __runCodelet_InLockStep, __runCodelet_Copy
.worker
__runCodelet_EmptyOnAll:
  exitz $mzero

// Each worker clears every sixth word. Some way on, and with no barrier, it marks the start of its own block.
.align 8
__runCodelet_InLockStep:
  ld32 $m0, $mvertex_base, 0
  ld32 $m1, $mvertex_base, 1
  get $m2, $WSR
  and $m2, $m2, 7
  shl $m3, $m2, 2
  rpt $m1, 0
  { st32step $mzero, $m0, $m3+=, 6 ; fnop }
  setzi $m4, 20
1:
  brnzdec $m4, 1b
  mul $m3, $m2, $m1
  stm32 $m1, $m0, $m3
  exitz $mzero

__runCodelet_Copy:
  ld32 $m0, $mvertex_base, 0
  ld32 $m1, $mvertex_base, 1
  ld32 $m2, $mvertex_base, 2
  ld32 $m3, $mvertex_base, 3
  ld32 $m8, $mvertex_base, 4
  add $m0, $m0, $m2
  add $m1, $m1, $m3
  call $lr, _Longmemcpy_entry
  exitz $mzero
