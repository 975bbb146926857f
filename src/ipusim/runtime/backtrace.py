"""The calls that led to where a context is."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ipusim.arch import launcher, memory
from ipusim.arch.registers import LINK_REGISTER, STACK_POINTER
from ipusim.device import is_system_file
from ipusim.machine.state.tile import Context
from ipusim.objects.image import Image

_LAUNCHERS = (*launcher.ROUTINES.values(), launcher.CONSTRUCT)
MAX_DEPTH = 1000


class StackFrame(NamedTuple):
    pc: int
    function: str
    file: str = ""
    line: int = 0

    @property
    def is_users(self) -> bool:
        return bool(self.file and self.line) and not is_system_file(self.file)

    def __str__(self) -> str:
        return f"in {self.function} at " + (f"{self.file}:{self.line}" if self.line else f"{self.pc:#x}")


def users_location(frames: Iterable[StackFrame]) -> str | None:
    """The first frame in the user's own source, as `file:line`."""
    return next((f"{frame.file}:{frame.line}" for frame in frames if frame.is_users), None)


def frames_at(image: Image, pc: int) -> list[StackFrame]:
    """The inlined calls at one address, innermost first."""
    symbol, _ = image.symbol_at(pc) or ("?", 0)
    frames = [
        StackFrame(pc, frame.function or symbol, frame.file, frame.line) for frame in image.frames_at(pc)
    ]
    return frames or [StackFrame(pc, symbol)]


def _program_counters(image: Image, context: Context, pc: int) -> Iterator[int]:
    registers = context.m.tolist()
    for depth in range(MAX_DEPTH):
        yield pc
        row, symbol = image.unwind_at(pc), image.symbol_at(pc)
        if context.worker is not None and symbol and symbol[0].startswith("__runCodelet_"):
            return
        if row:
            frame = registers[row.cfa_register] + row.cfa_offset
            for register, offset in row.saved:
                if not memory.BASE <= frame + offset <= memory.END - 4:
                    return
                registers[register] = int(context.tile.read(frame + offset, 1, np.uint32)[0])
            registers[STACK_POINTER] = frame
        caller = registers[LINK_REGISTER] - 4
        # A return address that was never saved is not this frame's, if the frame below has used it.
        if caller == pc and depth and not (row and LINK_REGISTER in dict(row.saved)):
            return
        if not (found := image.symbol_at(caller)) or found[0] in _LAUNCHERS:
            return
        pc = caller


def unwind(image: Image, context: Context, pc: int | None = None) -> list[StackFrame]:
    """Innermost first, as far as the vertex's entry."""
    counters = _program_counters(image, context, int(context.pc) if pc is None else pc)
    return [frame for counter in counters for frame in frames_at(image, counter)]
