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
// The last record is the one word __ipusim_finish.
//
// Its cycles count. Poplar writes straight-line code for each compute set, so the path of a lone vertex is
// kept as short as that: no stalls, and no taken branch that can be avoided. See docs/fidelity.md.
#define state m0
#define table m1
#define entry m2
#define more m3
#define remaining m4
#define stride m5
#define routine m6
#define RECORD_WORDS 5

// Words of the launcher's frame. The engine reads STATE to tell which supervisor vertex is running.
#define STATE 0
#define TABLE 1
#define REMAINING 2
#define RETURN 3
#define FRAME_BYTES 16
#define OWN_WORKERS 2

.supervisor
.globl __ipusim_run_workers, __ipusim_run_multi, __ipusim_run_supervisor, __ipusim_finish
.set __ipusim_finish, 0
ROUTINE __ipusim_launch FRAME_BYTES
  ld32 $routine, $table, $mzero, 0
  ld32 $entry, $table, $mzero, 1
  ld32 $state, $table, $mzero, 2
  ld32 $remaining, $table, $mzero, 3
  ld32 $more, $table, $mzero, RECORD_WORDS
  setzi $sp, __supervisor_base - FRAME_BYTES
  br $routine

// `run` waits for a free worker, and takes the state as an offset from the start of memory.
__ipusim_run_workers:
  run $entry, $state, 0
  brnzdec $remaining, 1f
  brnz $more, .Lnext_record
  sync OWN_WORKERS
  br $lr
1:
  ld32 $stride, $table, $mzero, 4
  add $state, $state, $stride
2:
  run $entry, $state, 0
  add $state, $state, $stride
  brnzdec $remaining, 2b
  brnz $more, .Lnext_record
  sync OWN_WORKERS
  br $lr

.Lnext_multi:
  ld32 $stride, $table, $mzero, 4
  add $state, $state, $stride
  sync OWN_WORKERS
__ipusim_run_multi:
  runall $entry, $state, 0
  brnzdec $remaining, .Lnext_multi
  brnz $more, .Lnext_record
  sync OWN_WORKERS
  br $lr

// The last vertex returns for the launcher, and so leaves its result in $m0.
__ipusim_run_supervisor:
  st32 $state, $sp, $mzero, STATE
  brnz $remaining, 1f
  brnz $more, 1f
  br $entry
1:
  st32 $lr, $sp, $mzero, RETURN
  st32 $table, $sp, $mzero, TABLE
  st32 $remaining, $sp, $mzero, REMAINING
  setzi $lr, 2f
  br $entry
2:
  ld32 $table, $sp, $mzero, TABLE
  ld32 $remaining, $sp, $mzero, REMAINING
  ld32 $state, $sp, $mzero, STATE
  ld32 $lr, $sp, $mzero, RETURN
  sync OWN_WORKERS
  ld32 $stride, $table, $mzero, 4
  ld32 $more, $table, $mzero, RECORD_WORDS
  ld32 $entry, $table, $mzero, 1
  add $state, $state, $stride
  brnzdec $remaining, __ipusim_run_supervisor

// Only vertices that take one worker can start while others still run.
.Lnext_record:
  setzi $routine, __ipusim_run_workers
  add $table, $table, 4 * RECORD_WORDS
  cmpeq $routine, $routine, $more
  brnz $routine, __ipusim_launch
  sync OWN_WORKERS
  bri __ipusim_launch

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
