"""Fold additions and shifts into the three terms of an address: `base + delta + size * offset`."""

from ipusim.compiler.backend.mir.model import (
    Address,
    Block,
    Function,
    Instr,
    Loop,
    Operand,
    Reg,
    Slot,
    defined_by,
    is_in_aux,
)
from ipusim.compiler.backend.mir.opcodes import ACCESS_SIZES
from ipusim.compiler.backend.target.encoding import OFFSETS
from ipusim.compiler.backend.words import signed


def _fold(instr: Instr, nearby: set[Instr]) -> None:
    size = ACCESS_SIZES[instr.op]
    base = instr.uses[-3]
    delta: Operand = 0
    offset: Operand = 0

    def parts(operand: Operand, op: str) -> list[Operand]:
        """Looking through work done outside the loop would only keep more registers busy in it."""
        return list(defined_by(operand, op)) if type(operand) is Reg and operand.definition in nearby else []

    if (inner := list(defined_by(base, "add"))) and type(inner[1]) is int:
        index, rest = divmod(signed(inner[1]), size)
        if not rest and index in OFFSETS:
            base = inner[0]
            offset = index
    if inner := parts(base, "add"):
        base, delta = inner[::-1] if type(inner[1]) is not Reg else inner
    if offset == 0 and delta != 0:
        for other, scaled in ((base, delta), (delta, base)):
            if (inner := parts(scaled, "shl")) and inner[1] == size.bit_length() - 1:
                base = other
                delta = 0
                offset = inner[0]
                break
    source = instr.uses[0]
    if instr.op == "st32" and type(offset) is Reg and not is_in_aux(source):
        instr.op = "stm32"
        instr.uses = [source, base, offset]
        return
    if type(base) is Address and type(base.base) is not Slot and offset == 0:
        index, rest = divmod(base.offset, size)
        if not rest and index in OFFSETS:  # Members of one global then share its address.
            base = Address(base.base)
            offset = index
    instr.uses[-3:] = base, delta, offset


def fold_addresses(function: Function) -> None:
    by_loop: dict[Loop | None, list[Block]] = {}
    for block in function.blocks:
        by_loop.setdefault(block.loop, []).append(block)
    for blocks in by_loop.values():
        nearby = {instr for block in blocks for instr in block.body}
        for block in blocks:
            for instr in block.body:
                if instr.op in ACCESS_SIZES and instr.uses[-2:] == [0, 0]:
                    _fold(instr, nearby)
