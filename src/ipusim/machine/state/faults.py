"""Every reason for which a tile faults, with its kind and its message."""

from enum import Enum

from ipusim.arch import memory

_MEMORY = f"tile memory, {memory.BASE:#x} to {memory.END - 1:#x}"
_CODE = f"executable memory, {memory.BASE:#x} to {memory.INTERLEAVED_BASE - 1:#x}"


class Fault(Enum):
    """In a message, `{address}` is the address concerned and `{instruction}` the mnemonic."""

    MISALIGNED = "misaligned", "{instruction} needs a naturally aligned address, not {address:#x}"
    UNMAPPED = "invalid-address", f"{{instruction}} reaches {{address:#x}}, outside {_MEMORY}"
    NOT_INTERLEAVED = "invalid-address", "{instruction} needs interleaved memory, not {address:#x}"
    BANK_CONFLICT = "memory-conflict", "{instruction} makes two accesses to the memory bank of {address:#x}"
    BAD_TARGET = "invalid-pc", f"{{instruction}} goes to {{address:#x}}, which is no word of {_CODE}"
    BAD_PC = "invalid-pc", f"execution ran outside {_CODE}"
    BAD_WORD = "invalid-instruction", "{word:#010x} is no {mode} instruction of {arch}"
    BAD_BUNDLE = (
        "invalid-instruction",
        "a bundle is a main instruction, then an aux one, both marked co-issued",
    )
    BAD_REPEAT_BODY = (
        "invalid-instruction",
        "a rpt body holds only bundles, and no control or system instruction",
    )
    MISALIGNED_REPEAT = "invalid-instruction", "a rpt body must start on an 8-byte boundary"
    BAD_OPERAND = "invalid-instruction", "{instruction} has an operand that the chip refuses"
    BAD_CSR = "invalid-instruction", "{instruction} names a register that the {mode} cannot reach in this way"
    WORKERS_ACTIVE = "invalid-instruction", "runall while a worker is still running"
    INVALID_OPERATION = "floating-point", "invalid operation in {instruction}, and its trap is enabled"
    DIVISION_BY_ZERO = "floating-point", "division by zero in {instruction}, and its trap is enabled"
    OVERFLOW = "floating-point", "overflow in {instruction}, and its trap is enabled"
    TRAP = "trap", "trap instruction"
    # The host serves these, and the instruction is then tried again.
    CHECK = "trap", "a check of the sanitizer"
    SPANS_FULL = "trap", "the profiler's log is full"
    WATCH = "trap", "a stop for the debugger"
    OUT_OF_TURN = "unsupported", "{instruction} must not run ahead of other contexts"  # Only ends a window.
    OFF_CHIP = (
        "unsupported",
        "ipusim does not model exchange or sync with the host or other chips in a codelet",
    )
    STILL_ABSTAINING = "exchange", "sync 3 while the tile is still sitting out a barrier"
    TOO_MANY_ABSTENTIONS = "exchange", "sans overflows the count of barriers to sit out"
    MISALIGNED_SENDPICP = "invalid-instruction", "sendpicp must start on an 8-byte boundary"
    SEND_FETCH_CONFLICT = (
        "memory-conflict",
        "sending from {address:#x}, in the memory element of the running code",
    )
    RECEIVE_UNMAPPED = "exchange", f"a word arrives for {{address:#x}}, misaligned or outside {_MEMORY}"
    RECEIVE_SEND_CLASH = "exchange", "a word arrives at {address:#x} while a send reads that memory element"
    RECEIVE_FETCH_CLASH = (
        "exchange",
        "a word arrives at {address:#x}, in the memory element of the running code",
    )
    RECEIVE_WITH_WORKERS = "exchange", "a word arrives at {address:#x} while workers are running"
    PAIRED_MUX = "exchange", "the paired mux was set by both partners, or with the format, in one cycle"

    def __init__(self, kind: str, message: str) -> None:
        self.kind = kind
        self.message = message

    @property
    def code(self) -> int:
        return FAULTS.index(self)

    @property
    def has_address(self) -> bool:
        return "{address" in self.message


FAULTS = tuple(Fault)
SERVED = range(Fault.TRAP.code, Fault.WATCH.code + 1)
