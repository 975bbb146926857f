"""How far a function has come, and how a check says that it falls short."""

import enum
from collections.abc import Iterator
from typing import NamedTuple

from ipusim.compiler.backend.mir.model import Block, Function, Instr


class Stage(enum.IntEnum):
    """What holds of a function from some pass on."""

    SELECTED = enum.auto()  # SSA form.
    TIDY = enum.auto()  # The entry reaches every block.
    FITTED = enum.auto()  # Each operand is one that its instruction can encode.
    OUT_OF_SSA = enum.auto()  # Tied and fixed operands are in their registers.
    ALLOCATED = enum.auto()  # No register is virtual.
    EXPANDED = enum.auto()  # No copies or addresses of slots are left.
    SCHEDULED = enum.auto()  # Counted loops end in real instructions, and there may be bundles.


class Breach(NamedTuple):
    reason: str
    block: Block
    instr: Instr | None = None


def each_instruction(function: Function) -> Iterator[tuple[Block, Instr]]:
    """Both halves of a bundle included."""
    for block in function.blocks:
        for instr in block.instructions():
            yield block, instr
            if instr.partner:
                yield block, instr.partner
