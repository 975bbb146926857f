"""What the probes keep for each tile, laid out for both NumPy and generated code."""

from enum import IntEnum, IntFlag, StrEnum, auto

import numpy as np

from ipusim.arch.target import WORKERS
from ipusim.machine.host.structures import POINTER, record

U32 = np.uint32
U64 = np.uint64
CONTEXTS = WORKERS + 1

# The sanitizer


class Access(IntFlag):
    """Of a byte, or of a whole extent."""

    READ = 1
    WRITE = 2
    SHARED = 4  # Workers may race for it.
    OUTPUT = 8  # It belongs to a field that the vertex writes.
    FIELD = 16


class Plane(StrEnum):
    """A shadow of a tile's memory, indexed by address. Each is a pointer in `CHECKS`."""

    POISON = auto()  # A bit for each bit that has no proper value.
    LABELS = auto()  # For each word: where its poison came from, or its tag as a pointer.
    ACCESS = auto()  # The `Access` of each byte.
    WRITERS = auto()  # The stamp of each word's last store,
    READERS = auto()  # of its last load,
    EARLIER_READERS = auto()  # and of the last load by another worker.
    WAITED_ON = auto()  # For each word, the period in which a worker last spun on it.
    LOCALS = auto()  # At the start of a local variable: its size, above the row that last took its address.

    @property
    def scale(self) -> int:
        """Its bytes for each byte of memory."""
        return 2 if self in STAMP_PLANES else 1


STAMP_PLANES = (Plane.WRITERS, Plane.READERS, Plane.EARLIER_READERS)


class Problem(IntEnum):
    """Why checked code calls on the host. Each can be muted at each instruction."""

    BAD_STORE = 1
    POISONED_ADDRESS = 2
    POISONED_BRANCH = 3
    LOAD_AFTER_STORE = 4  # These three are races.
    STORE_AFTER_LOAD = 5
    STORE_AFTER_STORE = 6
    BAD_LOAD = 7
    POISONED_TRAP = 8  # Arithmetic on junk, while a trap that it could raise is enabled.
    CHANGED_REGISTER = 9  # A routine returns without a register that it must keep.
    OUT_OF_TURN = 10  # Only ends a window, so the host never hears of it.
    UNDECLARED_REGISTER = 11  # An `asm` statement has changed one.


class Site(IntFlag):
    """What the host has found out about an instruction. Bit n below these mutes problem n."""

    SPINS = 1 << 16  # A load that waits for a flag.
    READS_AHEAD = 1 << 17  # A load whose value may never be used.
    MAY_DISCARD = 1 << 18  # The same, and on the way out of its loop it is indeed dropped.
    CLEARS = 1 << 19  # A store of zero in a fill that workers share.
    VERTEX_ENTRY = 1 << 20
    READS_EXACTLY = 1 << 21  # A load outside its extent is reported at once, not when its value is used.
    PLAIN = 1 << 22  # Compiled from an access that is not volatile, so no race of it is excused.
    RELIES_ON_CONVENTION = 1 << 23  # Compiled code and the launcher count on the callee-saved registers.
    ROUTINE_ENTRY = 1 << 24  # Of hand-written code, which may fail to keep them.
    LAUNCHES = 1 << 25  # In the launcher, which counts on only some of them.


class Origin(IntFlag):
    """The top bits of the label of a poisoned word. Where two labels meet, the greater one stays."""

    OUTSIDE = 1 << 29  # Read out of bounds or in a race, rather than never written.
    FOREIGN = 1 << 30  # Not from a word of an output, which a narrow store reads and writes back.
    COMPUTED = 1 << 31  # It has been through arithmetic, not just moved.


# Below those bits: the low bits of the word's address, then the row of the load.
ROW_BITS = 16
ORIGIN_SLOTS = 1 << 13
# A stamp says when, who and at which row. These are the shifts of the first two.
STAMP_CLOCK = ROW_BITS + 3
STAMP_CONTEXT = ROW_BITS
FIRST_LOCAL = 1 << 31  # The extent of a local variable is this plus the number of its first word.
LARGEST_LOCAL = (1 << 32 - ROW_BITS) - 1
FIRST_AUX_BIT = 16  # In a set of registers.
ACCESS_SIZES = (1, 2, 4, 8, 16)

EXTENT = record(start=U32, end=U32, access=U32, tag=U32)  # What a pointer with this tag may reach.
SITE = record(
    flags=U32,
    tag=U32,  # That a `setzi` gives.
    stacks=U32,  # The first of the stack extents of a vertex that starts here.
    excused=U32,  # Whether a strict run would have stopped here.
    local_start=U32,  # From `$sp`, of the variable that it reaches by `$sp`.
    local_size=U32,
    statement_end=U32,  # Of the `asm` statement that starts here,
    statement_keeps=U32,  # and the registers that it must keep.
)
ORIGIN = record(rival=U64, address=U32, extent=U32, pc=U32, context=U32)
ANOMALY = record(clock=U64, pc=U32, context=U32)
CALLEE_SAVED = (("m", 7), ("m", 8), ("m", 9), ("m", 11), ("a", 6), ("a", 7))
# PopLibs' supervisor vertices save these, and use $m7 and $m8 freely.
SAVED_FOR_LAUNCHER = (("m", 9), ("m", 11))
MAX_OPEN_CALLS = 8
OPEN_CALL = record(
    entry=U32,
    return_address=U32,
    relied_on=U32,  # A bit for each of the callee-saved registers.
    values=(U32, len(CALLEE_SAVED)),
    poison=(U32, len(CALLEE_SAVED)),
)
STATEMENT = record(start=U32, end=U32, kept=U32, values=(U32, FIRST_AUX_BIT + 8))
THREAD = record(
    statement=STATEMENT,  # That is running.
    known=(U64, CONTEXTS),  # The cycle up to which each context's accesses come before this one's.
    sums=(U32, 16),  # Poison.
    queue=(U32, 16),
    accumulator_label=U32,
    third_tags=(U32, 12),  # For each register pair of `tapack`: the third tag, and the other two combined.
    open_call_count=U32,
    open_calls=(OPEN_CALL, MAX_OPEN_CALLS),  # Of hand-written routines, innermost last.
)


class Opening(IntEnum):
    """What a row does as a step begins on its tile. They take effect in order."""

    ALLOW = 0
    REMEMBER = 1  # The poison of an output.
    POISON = 2


FIELD_ROW = record(start=U32, size=U32, opening=np.uint8, access=np.uint8)
STEP_FIELDS = record(rows=POINTER, firsts=POINTER, is_listed=U64)  # `firsts` has each tile's, and an end.


class Traffic(IntEnum):
    SENT = 0  # By bus. `value` is the address and `source` the tile that reads it.
    HEARD = 1  # `cycle` is when `source` put it on its bus.
    STORED = 2
    SWITCHED = 3  # `source` is the speaker plus one, and `value` its lag.


MAX_TRAFFIC = 1 << 14
TRAFFIC = record(cycle=U64, kind=U32, count=U32, source=U32, value=U32, stride=U32)  # A run of words.

CHECKS = record(
    **{plane.value: POINTER for plane in Plane},
    sites=POINTER,
    extents=POINTER,
    origins=POINTER,
    traffic=POINTER,
    step_fields=POINTER,  # The chip's `STEP_FIELDS`.
    old_poison=POINTER,  # Of the outputs, from before the step.
    unwritten=POINTER,  # For each line of a stack, whether nothing was stored since it was poisoned.
    number=U32,  # Of the tile.
    is_open=U32,  # Whether the step's fields are.
    load=(POINTER, len(ACCESS_SIZES)),
    store=(POINTER, len(ACCESS_SIZES)),
    count_sweep=POINTER,
    note_sweep=POINTER,
    logs_anomalies=U32,
    joined=U64,
    extent_count=U32,
    stacks=U32,  # The first of the extents of the whole stacks, in the order of the contexts.
    traffic_count=U32,
    latest_traffic=(U32, len(Traffic)),
    # Between an instruction and the functions above.
    value=(U32, 4),
    value_poison=(U32, 4),
    value_labels=(U32, 4),
    # For the host.
    problem=U32,
    label=U32,
    details=ORIGIN,
    anomalies=(ANOMALY, 3),  # The first of each flag of $FP_STS.
    threads=(THREAD, CONTEXTS),
)

# The profiler

MAX_SPANS = 1 << 11
TALLY_SLOTS = 1 << 12
MAX_EVICTED = 1 << 12
MAX_CALL_FRAMES = 32
# A path is a hash of the step, the vertex's entry and the calls from there. It is odd: 0 marks a free slot.
PATH_FACTOR, PATH_SHIFT = 0x9E3779B97F4A7C15, 29
# Generated code adds one of these to an address, and the host fills in the last two fields of the tally.
BY_SUPERVISOR = 1
JUMP = 2  # The runs are of a jump from before this address, and `cycles` holds its target.
TALLY = record(path=U64, runs=np.int64, cycles=np.int64, address=U32, tile=np.uint16, is_supervisor=np.uint16)
CALL_FRAME = record(caller=U64, site=U32, repeats=U32)  # The caller's path, and where the call returns to.
SPAN = record(start=U64, end=U64, path=U64, state=U32, context=U32)
COUNTS = record(
    tallies=POINTER,  # A cache of them, by path and address.
    evicted=POINTER,
    evicted_count=U32,
    frames=POINTER,  # For each context, its open calls.
    depths=(U32, CONTEXTS),
    paths=(U64, CONTEXTS),
    step_path=U64,  # The launcher's. The host sets it.
    spans=POINTER,
    span_count=U32,
    launcher=(U32, 2),  # Its first address and its size.
    last_address=U32,
    last_path=U64,
    last_clock=U64,
    open_spans=(SPAN, CONTEXTS),
    stack_tops=(U32, CONTEXTS),
    stack_sizes=(U32, CONTEXTS),
    stack_depths=(U32, CONTEXTS),
)

# The debugger

HISTORY = 1 << 14
HAS_VALUE = 1 << 7  # Beside an event's `Access`.
EVENT = record(clock=U64, value=U64, pc=U32, context=U32, address=U32, access=U32)
WATCH = record(
    breakpoints=POINTER,  # For each word of code, a bit for each context.
    watchpoints=POINTER,  # The same for each word of memory.
    history=POINTER,
    events=U64,
    drain_at=U64,  # Stop before there are more events than this.
    recorded=U32,  # A bit for each context.
    stop_clocks=(U64, CONTEXTS),
    passed=(U64, CONTEXTS),  # The clock, plus one, of an instruction that is to go ahead.
    hit=EVENT,  # The latest write to a watched word.
    hits=U64,
    hits_seen=U64,  # Stop once there are more.
)
