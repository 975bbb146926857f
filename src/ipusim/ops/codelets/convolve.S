// Convolve, declared in convolve.cpp.
//
// The matrix unit works in rounds of ROUND instructions, one round for each output position. While it
// multiplies position p it takes in the partial sums of p + 1 and gives out the results of p - 1. So slot t
// of a run, counted from the first multiply,
//   loads input t + 1 and partial word t + ROUND + 1, for the next slot;
//   multiplies input t, takes partial word t + ROUND, and gives result word t - ROUND;
//   stores result word t - ROUND - 2.
// The store waits one slot more than it must: its word is then an odd distance from the partial word being
// loaded, and so in the other bank. Slots at the ends of a run leave out what lies beyond it.
#include <poplar/StackSizeDefs.hpp>
#include <poplar/TileConstants.hpp>

// Words of the vertex state.
#define STATE_IN 0
#define STATE_WEIGHTS 1
#define STATE_PARTIALS 2
#define STATE_TAPS 3
#define STATE_WORK 4
#define STATE_TAPS_LESS_ONE 5
#define STATE_GROUPS_LESS_ONE 6
#define STATE_STRIDES 7
#define STATE_ACCUMULATE 8

// What the workers are given for one block of weights, on the supervisor's stack.
#define PASS_IN 0
#define PASS_PARTIALS 1
#define PASS_BYTES 8

// How a paced address moves on.
#define NEXT_WORD 0
#define NEXT_INPUT 1
#define NEXT_OUTPUT 2
#define STAY 3

// Worker registers. From runIn on, they are kept from one launch to the next.
#define passIn m0
#define passPartials m1
#define addresses m2:3
#define runIn m4
#define runPartials m5
#define rounds m6
#define strides m7
#define firstRun m8
#define nextRun m9
#define laterRuns m10
#define runsLeft m11

// Supervisor registers.
#define vertex m0
#define tap m1
#define tapsLeft m2
#define groupsLeft m3
#define in m4
#define partials m5
#define entry m6

#define ROUND .Lround
#define WORDS (.Lpositions * ROUND)
#define IN_RUN(word) ((word) >= 0 && (word) < WORDS)

// The memory half of slot .Lslot.
.macro ACCESS result
  .set .Linput, .Lslot + 1
  .set .Lpartial, .Lslot + ROUND + 1
  .set .Lresult, .Lslot - ROUND - 2
  .set .LloadsPartial, .Ladds && IN_RUN(.Lpartial)

  // A word of floats serves two slots, and is loaded for each.
  .if .Linput < 0 || .Linput >= WORDS - 1 || (ROUND == 8 && .Linput % 2 == 0)
    .set .LinputStep, STAY
  .elseif .Linput % ROUND == ROUND - 1
    .set .LinputStep, NEXT_INPUT
  .else
    .set .LinputStep, NEXT_WORD
  .endif
  .if !.LloadsPartial || .Lpartial == WORDS - 1
    .set .LpartialStep, STAY
  .elseif .Lpartial % ROUND == ROUND - 1
    .set .LpartialStep, NEXT_OUTPUT
  .else
    .set .LpartialStep, NEXT_WORD
  .endif
  .if .Lresult % ROUND == ROUND - 1
    .set .LresultStep, NEXT_OUTPUT
  .else
    .set .LresultStep, NEXT_WORD
  .endif

  .set .LloadSteps, .LinputStep + 4 * .LpartialStep
  .if .Lresult >= 0 && .LloadsPartial
    ld2xst64pace $a0:3, \result, $addresses+=, $strides, (.LloadSteps + 16 * .LresultStep)
  .elseif .Lresult >= 0 && IN_RUN(.Linput)
    ldst64pace $a0:1, \result, $addresses+=, $strides, (.LinputStep + 4 * .LresultStep)
  .elseif .Lresult >= 0
    st64pace \result, $addresses+=, $strides, .LresultStep
  .elseif .LloadsPartial
    ld2x64pace $a0:1, $a2:3, $addresses+=, $strides, .LloadSteps
  .elseif IN_RUN(.Linput)
    ld2x64pace $a0:1, $azeros, $addresses+=, $strides, .LloadSteps
  .else
    nop
  .endif
.endm

// Zeros stand in for what lies beyond the run.
.macro MULTIPLY amp, result, input, noInput
  .set .Lphase, (.Lslot + 2 * ROUND) % ROUND
  .if ROUND == 8
    .set .Lflags, TAMP_F32_E4_P0 + .Lphase * (TAMP_F32_E4_P1 - TAMP_F32_E4_P0)
  .else
    .set .Lflags, TAMP_F16V4_E4_P0 + .Lphase * (TAMP_F16V4_E4_P1 - TAMP_F16V4_E4_P0)
  .endif
  .set .LtakesPartial, .Ladds && IN_RUN(.Lslot + ROUND)
  .if .Lslot == .LfirstSlot || .Lslot >= WORDS + ROUND
    fnop
  .elseif IN_RUN(.Lslot) && .LtakesPartial
    \amp \result, \input, $a2:3, .Lflags
  .elseif IN_RUN(.Lslot)
    \amp \result, \input, $azeros, .Lflags
  .elseif .LtakesPartial
    \amp \result, \noInput, $a2:3, .Lflags
  .else
    \amp \result, \noInput, $azeros, .Lflags
  .endif
.endm

.macro BUNDLE amp, result, float
  {
    ACCESS \result
    .if ROUND == 8
      MULTIPLY \amp, \result, \float, $azero
    .else
      MULTIPLY \amp, \result, $a0:1, $azeros
    .endif
  }
.endm

// The slots from .Lslot up to `end`. Even and odd ones keep their results in different registers.
.macro SLOTS amp, end
  .rept (\end) - .Lslot
    .if .Lslot & 1
      BUNDLE \amp, $a6:7, $a1
    .else
      BUNDLE \amp, $a4:5, $a0
    .endif
    .set .Lslot, .Lslot + 1
  .endr
.endm

.macro LOAD_RUN
  ld32step $runIn, $mzero, $nextRun+=, 1
  ld32step $runPartials, $mzero, $nextRun+=, 1
  ld32step $rounds, $mzero, $nextRun+=, 1
.endm

.macro BEGIN_RUN positions
  .set .Lpositions, \positions
  .set .Lslot, .LfirstSlot
.endm

// The workers' code for one block of weights. It starts from zero, or `adds` to the partial sums.
.macro PASS label, amp, adds, rewind
  .set .Ladds, \adds
  .set .LfirstSlot, -1 - .Ladds * ROUND
  .align 8
\label:
  { ld32 $passIn, $mvertex_base, PASS_IN; setzi $a0, 1 << CSR_W_FP_CLR__ZAACC__SHIFT }
  { ld32 $passPartials, $mvertex_base, PASS_PARTIALS; uput $FP_CLR, $a0 }
\label\().run:
  add $m2, $passIn, $runIn
  add $m3, $passPartials, $runPartials
  tapack $addresses, $m2, $m3, $m3
  brneg $rounds, \label\().short

  // Written out for four positions, of which one is the loop.
  BEGIN_RUN 4
  SLOTS \amp, (ROUND + 2)
  { rpt $rounds, ROUND - 1; fnop }
  SLOTS \amp, (2 * ROUND + 2)
  SLOTS \amp, (WORDS + ROUND + 2)
\label\().done:
  brnz $laterRuns, 1f
  exitz $mzero
1:
  brnzdec $runsLeft, 2f
  bri \rewind
2:
  LOAD_RUN
  bri \label\().run

  // Two positions, one or none. No register is free, so the count is changed to tell which, and put back.
\label\().short:
  add $rounds, $rounds, 1
  brneg $rounds, 1f
  BEGIN_RUN 2
  SLOTS \amp, (WORDS + ROUND + 2)
  add $rounds, $mzero, -1
  bri \label\().done
1:
  add $rounds, $rounds, 1
  brneg $rounds, 2f
  BEGIN_RUN 1
  SLOTS \amp, (WORDS + ROUND + 2)
2:
  add $rounds, $rounds, -2
  bri \label\().done
.endm

// The weights of one output channel.
.macro LOAD_UNITS units:vararg
  .irp unit, \units
    ld128putcs 4 * \unit
    ld128putcs 4 * \unit + 2
  .endr
.endm

.macro CONVOLVE name, amp, round, units
  .set ROUND, \round

  .section .text.\name\().workers, "ax"
  .worker
  DEF_STACK_USAGE 0 .text.\name\().workers
  .align 8
\name\().prepare:
  get $m0, $WSR
  and $m0, $m0, CSR_W_WSR__CTXTID_M1__MASK
  shl $m0, $m0, 3
  ld32 $m1, $mvertex_base, STATE_WORK
  ld32 $firstRun, $m1, $m0, 0
  ld32 $laterRuns, $m1, $m0, 1
  add $firstRun, $firstRun, $m1
  ld32 $strides, $mvertex_base, STATE_STRIDES
\name\().rewind:
  mov $nextRun, $firstRun
  mov $runsLeft, $laterRuns
  LOAD_RUN
  exitz $mzero
  PASS \name\().start, \amp, 0, \name\().rewind
  PASS \name\().add, \amp, 1, \name\().rewind

  .section .text.\name, "ax"
  .supervisor
  .globl \name
  .type \name, @function
  DEF_STACK_USAGE PASS_BYTES \name
  .align 4
\name:
  setzi $entry, \name\().prepare
  ld32 $in, $vertex, STATE_WEIGHTS
  ld32 $partials, $vertex, STATE_ACCUMULATE
  ld32 $tap, $vertex, STATE_TAPS
  ld32 $tapsLeft, $vertex, STATE_TAPS_LESS_ONE
  add $sp, $sp, -PASS_BYTES
  runall $entry, $vertex, 0
  put $CCCSLOAD, $in
  setzi $entry, \name\().add
  brnz $partials, 1f
  setzi $entry, \name\().start
1:
  ld32step $groupsLeft, $mzero, $tap+=, 1
  ld32 $in, $vertex, STATE_IN
  ld32 $partials, $vertex, STATE_PARTIALS
  add $in, $in, $groupsLeft
  ld32 $groupsLeft, $vertex, STATE_GROUPS_LESS_ONE
2:
  // All workers share the weights, so the last pass must end first.
  sync TEXCH_SYNCZONE_LOCAL
  st32 $in, $sp, PASS_IN
  st32 $partials, $sp, PASS_PARTIALS
  .if \units == 16
    // In the order in which results leave the two sets of units.
    LOAD_UNITS 0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15
  .else
    LOAD_UNITS 0, 1, 2, 3, 4, 5, 6, 7
  .endif
  runall $entry, $sp, 0
  add $partials, $partials, 8 * ROUND
  brnzdec $groupsLeft, 2b
  setzi $entry, \name\().add
  brnzdec $tapsLeft, 1b
  sync TEXCH_SYNCZONE_LOCAL
  add $sp, $sp, PASS_BYTES
  br $lr
  .size \name, . - \name
.endm

CONVOLVE __runCodelet_ipusim__ops__Convolve___half_half, f16v4hihov4amp, 4, 16
CONVOLVE __runCodelet_ipusim__ops__Convolve___half_float, f16v4sisoamp, 4, 8
CONVOLVE __runCodelet_ipusim__ops__Convolve___float_float, f32sisov2amp, 8, 16
