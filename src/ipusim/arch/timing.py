"""How long instructions take, in tile cycles.

Grades: DOC is stated by Graphcore, EST comes from a cost model or comment in PopLibs, INF is inferred.
"""

# DOC: a worker issues one instruction or bundle in each turn, and loads and branches take one turn.
SLOT = 6

# Worker instructions that hold their context for more than one slot.
SLOTS = {
    "f32div": 3,  # EST popopsCycleEstimators.cpp: 1 or 3, by a rule that is not public.
    "f32exp": 3,  # EST popopsCycleEstimators.hpp, as are the next three.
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
    "f32sqrt": 5,  # INF popopsCycleEstimators.hpp, as are the next two.
    "f32oorx": 4,
    "f32oox": 3,
}

# The supervisor can issue on every cycle. All EST, from poplin/PerformanceEstimation.hpp and kernels.
RESULT_LATENCY = 6  # From an instruction to the first that can use its result; at most 6.
TAKEN_BRANCH = 6  # At least RESULT_LATENCY: the translator takes every result as ready after a taken branch.
SUPERVISOR_CYCLES = {"put": 7, "run": 1, "runall": 6, "sync": 1}
WORKER_START = 1  # INF: from the end of `run` or `runall` to the worker's first slot.
LOCAL_SYNC = 6  # From the last worker's exit to the instruction after `sync`.

BARRIER = (
    150  # INF: from the last request to release. A look-up across tiles takes about 300 with its latency.
)
