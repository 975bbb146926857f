"""How long instructions take, in tile cycles. docs/fidelity.md compares the model with hardware.

Grades: DOC is stated by Graphcore, EST comes from a cost model or comment in PopLibs, INF is inferred.
Paths are under `lib/` in graphcore/poplibs.
"""

# DOC Graphcore's post on tile-level parallelism, and ColossusSchedule.td: a worker issues one instruction or
# bundle in each turn, loads and branches included. INF: its turn comes no sooner when other workers are idle.
SLOT = 6

# Worker instructions that hold their context for more than one slot.
SLOTS = {
    "f32div": 3,  # EST popops/popopsCycleEstimators.cpp: 1 or 3, by a rule that is not public.
    "f32exp": 3,  # EST popops/popopsCycleEstimators.hpp, as are the next three.
    "f32ln": 6,
    "f16v2exp": 2,
    "f16v2ln": 2,
    "f32exp2": 3,  # INF: as in base e, as are the next three.
    "f32log2": 6,
    "f16v2exp2": 2,
    "f16v2log2": 2,
    "f32tanh": 5,  # EST popnn/PerformanceEstimation.hpp, worst case, as are the next two.
    "f32sigm": 5,
    "f16v2sigm": 2,
    "f32sqrt": 5,  # INF popops/popopsCycleEstimators.hpp, half of a two-element pass, as are the next two.
    "f32oorx": 4,
    "f32oox": 3,
}

# The supervisor can issue on every cycle.
# EST poplin/codelets/asm/conv_partial_1x1_supervisor.S, which keeps a result and its use this far apart.
RESULT_LATENCY = 6
# EST poplin/PerformanceEstimation.hpp, as are the next three. A use that comes sooner loses this much.
# INF: it does so however nearly ready the result is, or kernels would not pad with `nop`.
STALL = 6
TAKEN_BRANCH = 6  # At least RESULT_LATENCY: the translator takes every result as ready after a taken branch.
SUPERVISOR_CYCLES = {"put": 7, "runall": 6}  # Any other instruction takes one.
LOCAL_SYNC = 6  # From the last worker's exit to the instruction after `sync`.

WORKER_START = 1  # INF: from the end of `run` or `runall` to the first worker's first slot.

# HW osmarks/ipu-stack e4eb9ab: what a multicast from tile 0 leaves once its code is counted. INF: to this
# comes `geometry.barrier_lag` of the last tile to arrive.
BARRIER = 37
ROW_CALL = 30  # INF: Poplar's code around a row is not public. It sets two bases, calls the row, and returns.
USUAL_LATENCY = 150  # Of a word and its row, where no plan says. It is from 25 to 171.
