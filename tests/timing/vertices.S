.globl __runCodelet_EmptyOnAll, __runCodelet_Copy
.worker
__runCodelet_EmptyOnAll:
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
