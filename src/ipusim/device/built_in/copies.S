// Copies within a tile. Every worker follows the list of jobs. arch/copy_vertex.py numbers the routines.
//
// A job is six words: four times its routine, a source, a destination, a count of units, and a step for each
// end. Steps count items, but for the destination of a mend, which counts bytes.
// SHARED has four more: the bytes between two workers' sources and between their destinations, the last
// worker's count, and the routine. OWN is followed at once by the offset of each worker's list.
// The last word of a list may be END alone, since the rest of a job is then read and not used.
#define jobs m0
#define workerId m1
#define source m2
#define destination m3
#define count m4
#define sourceStep m5
#define destinationStep m6
#define routine m7
#define value m8
#define other m9
#define word m10
#define shift m11
#define mask m7
#define JOB_BYTES 24

#define NEXT(register) ld32step register, $mzero, $jobs+=, 1
#define ALONE(...) { __VA_ARGS__; fnop }

// A loop's body starts at a multiple of 8 bytes.
.macro LOOP name, bundles
  .align 8
  nop
\name:
  rpt $count, \bundles - 1
.endm

.macro MEND name, load, ones
LOOP \name, 12
  ALONE(\load $value, $mzero, $source+=, $sourceStep)
  ALONE(andc $word, $destination, 3)
  ALONE(ld32 $other, $word, $mzero, 0)
  ALONE(and $shift, $destination, 3)
  ALONE(shl $shift, $shift, 3)
  ALONE(shl $value, $value, $shift)
  ALONE(setzi $mask, \ones)
  ALONE(shl $mask, $mask, $shift)
  ALONE(andc $other, $other, $mask)
  ALONE(or $other, $other, $value)
  ALONE(st32 $other, $word, $mzero, 0)
  ALONE(add $destination, $destination, $destinationStep)
  bri .Lnext
.endm

.worker
.section .text.__runCodelet_poplar___rt__CopyPieces, "ax"
.globl __runCodelet_poplar___rt__CopyPieces
.type __runCodelet_poplar___rt__CopyPieces, @function
.stack_usage __runCodelet_poplar___rt__CopyPieces, 0, total
.align 8
__runCodelet_poplar___rt__CopyPieces:
  ld32 $jobs, $mvertex_base, $mzero, 0
  get $workerId, $WSR
  and $workerId, $workerId, 7
.Lnext:
  NEXT($routine)
  NEXT($source)
  NEXT($destination)
  NEXT($count)
  NEXT($sourceStep)
  NEXT($destinationStep)
.Ldispatch:
  setzi $value, .Lroutines
  add $routine, $routine, $value
  br $routine
.Lroutines:
  bri .Lpairs
  bri .Lwords
  bri .Lgather_halves
  bri .Lgather_bytes
  bri .Lmend_halves
  bri .Lmend_bytes
  bri .Lshared
  bri .Lown
  exitz $mzero

.Lshared:
  NEXT($value)
  mul $value, $value, $workerId
  add $source, $source, $value
  NEXT($value)
  mul $value, $value, $workerId
  add $destination, $destination, $value
  NEXT($value)
  cmpeq $other, $workerId, 5
  movnz $count, $other, $value
  NEXT($routine)
  bri .Ldispatch

.Lown:
  add $jobs, $jobs, 4 - JOB_BYTES
  ld32 $value, $jobs, $mzero, $workerId
  add $jobs, $jobs, $value
  bri .Lnext

LOOP .Lpairs, 2
  ALONE(ld64step $a0:1, $mzero, $source+=, $sourceStep)
  ALONE(st64step $a0:1, $mzero, $destination+=, $destinationStep)
  bri .Lnext

LOOP .Lwords, 2
  ALONE(ld32step $a0, $mzero, $source+=, $sourceStep)
  ALONE(st32step $a0, $mzero, $destination+=, $destinationStep)
  bri .Lnext

LOOP .Lgather_halves, 4
  ALONE(ldz16step $value, $mzero, $source+=, $sourceStep)
  ALONE(ldz16step $other, $mzero, $source+=, $sourceStep)
  ALONE(sort4x16lo $value, $value, $other)
  ALONE(st32step $value, $mzero, $destination+=, 1)
  bri .Lnext

LOOP .Lgather_bytes, 8
  ALONE(ldz8step $value, $mzero, $source+=, $sourceStep)
  ALONE(ldz8step $other, $mzero, $source+=, $sourceStep)
  ALONE(shuf8x8lo $value, $value, $other)
  ALONE(ldz8step $word, $mzero, $source+=, $sourceStep)
  ALONE(ldz8step $other, $mzero, $source+=, $sourceStep)
  ALONE(shuf8x8lo $word, $word, $other)
  ALONE(sort4x16lo $value, $value, $word)
  ALONE(st32step $value, $mzero, $destination+=, 1)
  bri .Lnext

MEND .Lmend_halves, ldz16step, 0xffff
MEND .Lmend_bytes, ldz8step, 0xff
