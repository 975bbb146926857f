"""Numbers of the control and status registers.

From `ColossusRegInfoGenerated.h` in graphcore/llvm-project-fork, and for the supervisor registers that
it lacks, from the Mk1 constants in Saghetti0/graphcore-ipu-research.
"""

from ipusim.arch.target import WORKERS

UPPER = 0x100  # `uget` and `uput` reach the registers numbered from here, by their low eight bits.


def _numbered(first: int, names: str, prefix: str = "") -> dict[str, int]:
    return {prefix + name: first + index for index, name in enumerate(names.split())}


_DEBUG = _numbered(112, "DBG_DATA DBG_BRK_ID")

WORKER = {
    **_numbered(0, "PC WSR VERTEX_BASE WORKER_BASE REPEAT_COUNT REPEAT_FIRST REPEAT_END"),
    **_numbered(96, "COUNT_L COUNT_U"),
    **_DEBUG,
    **_numbered(UPPER, "FP_STS FP_CLR FP_CTL PRNG_0_0 PRNG_0_1 PRNG_1_0 PRNG_1_1 PRNG_SEED TAS"),
    **_numbered(UPPER + 9, "FP_NFMT FP_SCL"),
}

SUPERVISOR = {
    **_numbered(0, "PC SSR CR TILE_ID"),
    "FP_ICTL": 32,
    **{f"WORKER{worker}_BASE": 33 + worker for worker in range(WORKERS)},
    "FP_INFMT": 49,
    "FP_ISCL": 51,
    "CCCSLOAD": 80,
    **_numbered(96, "SCOUNT_L SCOUNT_U"),
    **_DEBUG,
    **_numbered(114, "CTXT_STS DBG_CTL DBG_ECSR DBG_ECLR"),
    **_numbered(128, "CTL PC VERT", "DBG_IBRK0_"),
    **_numbered(144, "CTL BASE SIDA", "DBG_DBRK0_"),
    **_numbered(160, "MUX MUXPAIR DELTA FORMAT BASE SINIT DCOUNT", "INCOMING_"),
    **_numbered(167, "OUTGOING_BASE OUTGOING_DELTA EXCHANGE_CTL ANS_DCOUNT EXCHANGE_ADJ"),
}

# The registers that show half of the cycle count, and the lowest bit of each half.
CLOCK_SHIFTS = {"COUNT_L": 0, "COUNT_U": 32, "SCOUNT_L": 0, "SCOUNT_U": 32}

IPU21_ONLY = frozenset({"FP_NFMT", "FP_SCL", "FP_INFMT", "FP_ISCL"})

# Indices of the weight store, a space of its own that `ld64putcs` and `ld128putcs` reach.
WEIGHTS = {f"CWEI_{unit}_{word}": 4 * unit + word for unit in range(16) for word in range(4)}

# Not on the chip: lets a worker read the tile's id, which `__builtin_ipu_get_tile_id` needs.
WORKER_TILE_ID = 0x7F
