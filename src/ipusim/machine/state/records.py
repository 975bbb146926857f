"""The state of a chip, laid out once for both NumPy and generated code.

Each tile owns a window of `TILE_STRIDE` bytes in which tile addresses are offsets. Its `TILE` record lies
at the start of the window, below any valid address, so generated code needs one pointer for both.
"""

import numpy as np

from ipusim.arch import csr, memory
from ipusim.arch.registers import FILE_SIZE
from ipusim.arch.target import TILES_PER_CHIP, WORKERS
from ipusim.machine.host.ir import I64, Value
from ipusim.machine.host.structures import POINTER, Record, record
from ipusim.machine.state import probe_records
from ipusim.machine.state.codes import Variant

U32 = np.uint32
U64 = np.uint64

SUPERVISOR = WORKERS  # The index of its context.
NEVER = 1 << 62  # A clock value that no run reaches.
RETURN_ADDRESS = 0x3FFFC  # In the supervisor's $lr at the start of a step, which a branch to it ends.
CODE_WORDS = len(memory.REGIONS[0]) // 4
SINK = FILE_SIZE  # Where the interpreter sends writes to the registers that ignore them.
FILE_WORDS = SINK + 4
STORE_SIZES = (4, 8)
MAX_REGIONS = 4096
MAX_LINKS = 1 << 16
MAX_PARTITIONS = 1024  # Of the tiles, by the code that they hold: see `translate.sites`.
MAX_GROUP_SITES = 1 << 20
MAX_HANDLERS = 1 << 13
MEMO_BITS = 14
BUS_HISTORY = 256  # Cycles that buses and muxes remember: more than the longest latency plus a fabric window.


_COMPUTED_CSRS = {"PC", "VERTEX_BASE", "WORKER_BASE", *csr.CLOCK_SHIFTS}
STORED_CSRS = tuple(name for name in {**csr.WORKER, **csr.SUPERVISOR} if name not in _COMPUTED_CSRS)

CONTEXT = record(
    clock=U64,
    unready=U64,  # The supervisor's results in flight: see `core.stalls`.
    pc=U32,
    next_pc=U32,
    status=U32,
    variant=U32,
    jumped_from=U32,  # The indirect branch just taken, if any.
    exit_status=U32,
    inside_block=U32,  # It stopped where no block starts.
    m=(U32, FILE_WORDS),
    m_shadows=(U32, 2 * FILE_WORDS),  # Poison, then labels: see `probes.checker`.
    a=(np.float32, FILE_WORDS),
    a_shadows=(U32, 2 * FILE_WORDS),
    sums=(np.float32, 16),  # $AACC[2u]: the running sum of each unit.
    queue=(np.float32, 16),  # $AACC[2u + 1]
    **dict.fromkeys(STORED_CSRS, U32),
)

BUS_WORD = record(cycle=U64, word=U32, flags=U32)
MUX_CHANGE = record(cycle=U64, source=U32)

# What the fabric knows of a tile.
PORT = record(
    # The timed instruction in progress.
    start=U64,
    control_cycle=U64,
    pc=U32,
    emits=U32,
    pic=U32,  # Each control is its kind plus one, or 0 for none.
    pic_value=U32,
    xpic=U32,
    xpic_value=U32,
    sent_until=U64,  # One past the cycle of the last read for a send.
    sent_address=U32,
    # The receiver.
    changes_made=U32,  # `changes` is a queue of the mux's values on their way to memory.
    changes_heard=U32,
    speaker=U32,  # The logical id, plus one, of the tile whose words now reach memory.
    lag=U32,  # Cycles from that tile's read to this tile's store.
    direction=U32,
    formats=(U32, 2),  # One and two cycles ago.
    word=U32,
    valid=U32,
    abstaining_since=U64,  # The `sans`, or the last barrier that the tile sat out.
    changes=(MUX_CHANGE, BUS_HISTORY),
    bus=(BUS_WORD, BUS_HISTORY),
)

TILE = record(
    # First, so that the host's vector loads are aligned. See `semantics.weights` for the order.
    widened_weights=(np.float32, 256),
    weights=(U64, 64),
    # All that a plain step touches, up to the first verdicts, shares two pages of the host.
    step=U64,  # The last step that this tile began.
    deadline=U64,  # Of the current context's turn; 0 in lock-step.
    busy_since=U64,  # The latest launch.
    full_since=U64,  # When a launch left the supervisor no issue slot, or NEVER.
    launch_entry=U32,
    launch_base=U32,
    launch_stride=U32,
    current=U32,  # The context in the middle of its turn, plus one.
    main_half_outcome=U32,  # While only the main half of a bundle has run: its `Outcome`, plus one.
    # See `run.pacing`.
    window_length=U64,
    lock_step_length=U64,
    lock_step_until=U64,
    # See `run.seclusion`.
    is_secluded=U32,
    launches=U32,  # Of workers, in this shift.
    shift_start=U64,
    long_shifts=U64,
    # See `run.windows` and `journal`.
    tentative=U32,  # 1 while a window is open.
    supervisor_accessed=U32,  # Whether it has loaded or stored since the window opened.
    journal=POINTER,
    footprint=POINTER,  # Of the context that is running.
    stamps=U32,  # The window's stamp, four times over.
    # Why it stopped. The context may since have been put back to the start of a window.
    stop_pc=U32,
    stop_variant=U32,
    fault=U32,
    fault_address=U32,
    word=U32,
    epoch=U32,  # Changes whenever translated code may have been overwritten.
    code_end=U32,  # No translation in use on this tile reaches past here.
    store_limits=(U32, len(STORE_SIZES)),  # How many items of each size lie between there and the end.
    contexts=(CONTEXT, WORKERS + 1),
    verdicts=(U32, MAX_REGIONS),  # For each region: twice the epoch of the last comparison, plus its result.
    aux_before=(np.float32, 3 * FILE_WORDS),  # What the aux half of a bundle reads, with its shadows.
    checks=probe_records.CHECKS,
    counts=probe_records.COUNTS,
    watch=probe_records.WATCH,
    port=PORT,
    groups=(np.uint16, MAX_PARTITIONS),  # This tile's group in each partition.
)
assert TILE.itemsize <= memory.BASE

HANDLER = record(function=POINTER, mask=U32, match=U32, lane=U32, repeats=U32)
HANDLERS = record(count=U32, memo=(U64, 1 << MEMO_BITS), entries=(HANDLER, MAX_HANDLERS))

# A place where a block starts: how often the interpreter came by, and the translations that it can enter.
SITE = record(
    count=U32,
    threshold=U32,
    link=U32,
    partition=U32,  # If not zero, a tile's real site is `first_group` plus its group in this partition.
    first_group=U32,
    translated=U32,  # Some region holds this word.
    sources=(U32, 4),
)
LINK = record(region=U32, next=U32)
REGION = record(function=POINTER, words=POINTER, count=U32, end=U32, bails=U32, bail_limit=U32, entered=U32)

CHIP = record(
    windows=POINTER,
    handlers=POINTER,  # One HANDLERS for each variant.
    run_tile=POINTER,
    fabric_journal=POINTER,  # For the tiles that the fabric runs.
    tile_count=U32,
    first_threshold=U32,  # How often a block runs before the translator hears of it.
    # The step in progress.
    step=U64,
    horizon=U64,
    claimed=U32,  # How many of the active tiles the threads have taken.
    active_count=U32,
    needs_host=U32,  # A probe has found something as a tile finished.
    active=(U32, TILES_PER_CHIP),
    entries=(U32, TILES_PER_CHIP),
    arguments=(np.int64, TILES_PER_CHIP),  # For the supervisor's $m1, unless negative.
    stops=(U32, TILES_PER_CHIP),
    clocks=(U64, TILES_PER_CHIP),
    # The fabric.
    window=U64,
    cycle=U64,
    quiet_from=U64,  # No word sent so far is on its way from this cycle on.
    next_event=U64,  # The earliest cycle in which a pair seen in this window has something to do.
    phase=U64,  # Added to the cycle of each word on a bus, so that none outlives its barrier.
    lagging=U32,  # Whether this window has seen a tile that runs ordinary code.
    pair=U32,
    pair_count=U32,
    pairs=(U32, TILES_PER_CHIP // 2),
    logical_ids=(U32, TILES_PER_CHIP),
    # Translations.
    regions=(REGION, MAX_REGIONS),
    links=(LINK, MAX_LINKS),
    sites=(SITE, len(Variant) * CODE_WORDS + MAX_GROUP_SITES),
)


def tile_of(chip: Record, number: Value) -> Record:
    return Record(chip.b.offset(chip["windows"], number.to(I64) * memory.TILE_STRIDE), TILE)
