// The SDK's copy routine for assembly, which PopLibs calls: $m8 bytes from $m0 to $m1, at any alignment.
// It uses no stack or scratch memory, and changes $m0 to $m6, $m8 and $a0:1.
#define from m0
#define to m1
#define bytes m8
#define count m2
#define word m3
#define byte m4
#define shift m5
#define address m6

.section .text._Longmemcpy_entry, "ax"
.globl _Longmemcpy_entry
.type _Longmemcpy_entry, @function
.stack_usage _Longmemcpy_entry, 0, total
.align 8
.worker
_Longmemcpy_entry:
  or $address, $from, $to
  and $word, $address, 7
  brnz $word, .Lwords
  shr $count, $bytes, 3
  and $bytes, $bytes, 7
  bri 2f
1:
  ld64step $a0:1, $mzero, $from+=, 1
  st64step $a0:1, $mzero, $to+=, 1
2:
  brnzdec $count, 1b

.Lwords:
  and $word, $address, 3
  brnz $word, .Lbytes
  shr $count, $bytes, 2
  and $bytes, $bytes, 3
  bri 2f
1:
  ld32step $word, $mzero, $from+=, 1
  st32step $word, $mzero, $to+=, 1
2:
  brnzdec $count, 1b
  bri .Lbytes

.Lmerge_byte:
  ldz8step $byte, $mzero, $from+=, 1
  andc $address, $to, 3
  and $shift, $to, 3
  shl $shift, $shift, 3
  ld32 $word, $address, $mzero, 0
  setzi $count, 0xFF
  shl $count, $count, $shift
  andc $word, $word, $count
  shl $byte, $byte, $shift
  or $word, $word, $byte
  st32 $word, $address, $mzero, 0
  add $to, $to, 1
.Lbytes:
  brnzdec $bytes, .Lmerge_byte
  br $lr
.size _Longmemcpy_entry, . - _Longmemcpy_entry
