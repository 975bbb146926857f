"""The R_COLOSSUS_ relocations (`ELFRelocs/Colossus.def` in graphcore/llvm-project-fork)."""

from typing import NamedTuple

from ipusim.arch import memory
from ipusim.errors import CompileError

NONE, ABS_8, ABS_16, ABS_20, ABS_32, ABS_64, RELATIVE_16_S2, ABS_18_S2, ABS_19_S2, RUN = range(10)


class Kind(NamedTuple):
    """The field holds `(value - base) >> shift`, unsigned."""

    name: str
    size: int  # Bytes that hold the field.
    bits: int
    shift: int = 0
    base: int = 0


KINDS = {
    ABS_8: Kind("8", 1, 8),
    ABS_16: Kind("16", 2, 16),
    ABS_20: Kind("20", 4, 20),
    ABS_32: Kind("32", 4, 32),
    ABS_64: Kind("64", 8, 64),
    RELATIVE_16_S2: Kind("RELATIVE_16_S2", 2, 16, 2, memory.BASE),
    ABS_18_S2: Kind("18_S2", 4, 18, 2),
    ABS_19_S2: Kind("19_S2", 4, 19, 2),
    RUN: Kind("RUN", 4, 16, 2, memory.BASE),
    14: Kind("16_S3", 2, 16, 3),
    15: Kind("16_S4", 2, 16, 4),
    16: Kind("16_S5", 2, 16, 5),
    17: Kind("21", 4, 21),
}


def relocate(data: bytearray, offset: int, type: int, value: int) -> None:
    """Write `value` into the field at `offset`, keeping the bits around it."""
    name, size, bits, shift, base = KINDS[type]
    field, dropped = divmod(value - base, 1 << shift)
    if dropped:
        raise CompileError(f"{value:#x} is not a multiple of {1 << shift} (R_COLOSSUS_{name})")
    if not 0 <= field < 1 << bits:
        highest = base + ((1 << bits) - 1 << shift)
        raise CompileError(f"{value:#x} is not from {base:#x} to {highest:#x} (R_COLOSSUS_{name})")
    mask = (1 << bits) - 1
    if type == RUN:  # A register field lies between the two pieces.
        field, mask = field >> 12 << 16 | field & 0xFFF, 0xF0FFF
    kept = int.from_bytes(data[offset : offset + size], "little") & ~mask
    data[offset : offset + size] = (kept | field).to_bytes(size, "little")
