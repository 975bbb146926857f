// What the engine runs on every tile: the launcher of vertices, and the calls to the host.

.macro ROUTINE name stack=0
  .section .text.\name, "ax"
  .globl \name
  .type \name, @function
  .stack_usage \name, \stack, total
  .align 4
\name:
.endm

// The launcher follows the table at $m1. A record has five words: the routine below that suits the kind of
// vertex, the vertex's entry, the first state, the number of states less one, and the bytes between states.
// The last record is the one word __ipusim_finish. $m0 is left as the last supervisor vertex returned it.
#define table m1
#define entry m2
#define state m3
#define remaining m4
#define stride m5
#define routine m6

// Words of the launcher's frame. The engine reads STATE to tell which supervisor vertex is running.
#define STATE 0
#define TABLE 1
#define REMAINING 2
#define RETURN 3
#define FRAME_BYTES 16
#define OWN_WORKERS 2

.supervisor
.globl __ipusim_run_workers, __ipusim_run_multi, __ipusim_run_supervisor, __ipusim_finish
ROUTINE __ipusim_launch FRAME_BYTES
  setzi $sp, __supervisor_base - FRAME_BYTES
  st32 $lr, $sp, $mzero, RETURN
.Lnext:
  ld32 $routine, $table, $mzero, 0
  ld32 $entry, $table, $mzero, 1
  ld32 $state, $table, $mzero, 2
  ld32 $remaining, $table, $mzero, 3
  ld32 $stride, $table, $mzero, 4
  add $table, $table, 20
  br $routine

// `run` waits for a free worker, and takes the state as an offset from the start of memory.
__ipusim_run_workers:
  run $entry, $state, 0
  add $state, $state, $stride
  brnzdec $remaining, __ipusim_run_workers
  bri .Lnext

__ipusim_run_multi:
  sync OWN_WORKERS
  runall $entry, $state, 0
  add $state, $state, $stride
  brnzdec $remaining, __ipusim_run_multi
  bri .Lnext

__ipusim_run_supervisor:
  sync OWN_WORKERS
  mov $m0, $state
  st32 $state, $sp, $mzero, STATE
  st32 $table, $sp, $mzero, TABLE
  st32 $remaining, $sp, $mzero, REMAINING
  setzi $lr, 1f
  br $entry
1:
  ld32 $table, $sp, $mzero, TABLE
  ld32 $remaining, $sp, $mzero, REMAINING
  ld32 $state, $sp, $mzero, STATE
  brz $remaining, .Lnext
  add $routine, $table, -20
  add $remaining, $remaining, -1
  ld32 $entry, $routine, $mzero, 1
  ld32 $stride, $routine, $mzero, 4
  add $state, $state, $stride
  bri __ipusim_run_supervisor

__ipusim_finish:
  ld32 $lr, $sp, $mzero, RETURN
  sync OWN_WORKERS
  br $lr

// Runs the function at $m1, a global constructor, on one worker. Its address travels as the vertex base.
ROUTINE __ipusim_construct
  setzi $m2, .Lcall_vertex_base
  setzi $m3, 0x4C000
  sub $m1, $m1, $m3
  run $m2, $m1, 0
  sync OWN_WORKERS
  br $lr
.worker
.Lcall_vertex_base:
  mov $sp, $mworker_base
  setzi $lr, 1f
  br $mvertex_base
1:
  exitz $mzero

// The host knows each service by the address of its `trap`. Arguments and results follow the usual rules.
.macro SERVICE name
ROUTINE \name
  trap 0
  br $lr
.endm

SERVICE __ipusim_vprintf
SERVICE __ipusim_vsnprintf
SERVICE __ipusim_assert_fail
SERVICE _stackoverflow
