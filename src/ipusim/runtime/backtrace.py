"""The calls that led to where a context is."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ipusim.arch import launcher, memory
from ipusim.arch.registers import LINK_REGISTER, STACK_POINTER, WRITABLE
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


class Activation(NamedTuple):
    """A frame, with what it takes to find its variables."""

    frame: StackFrame
    depth: int  # How many frames at the same address are inlined into it.
    base: int  # The caller's $sp.
    registers: Sequence[int | None]  # The main ones, where they are known.


def _calls(image: Image, context: Context, pc: int) -> Iterator[tuple[int, int, list[int | None]]]:
    """The address, the base and the registers of each."""
    registers = context.m.tolist()
    lost: Collection[int] = ()
    for depth in range(MAX_DEPTH):
        row, symbol = image.unwind_at(pc), image.symbol_at(pc)
        frame = registers[row.cfa_register] + row.cfa_offset if row else registers[STACK_POINTER]
        yield pc, frame, [None if number in lost else value for number, value in enumerate(registers)]
        if context.worker is not None and symbol and symbol[0].startswith("__runCodelet_"):
            return
        if not image.traits_at(pc):  # Assembly seldom says where it has saved them.
            lost = range(WRITABLE["m"])
        for register, offset in row.saved if row else ():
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


def activations(image: Image, context: Context, pc: int | None = None) -> list[Activation]:
    """Innermost first, as far as the vertex's entry."""
    return [
        Activation(frame, depth, base, registers)
        for address, base, registers in _calls(image, context, int(context.pc) if pc is None else pc)
        for depth, frame in enumerate(frames_at(image, address))
    ]


def unwind(image: Image, context: Context, pc: int | None = None) -> list[StackFrame]:
    return [each.frame for each in activations(image, context, pc)]
