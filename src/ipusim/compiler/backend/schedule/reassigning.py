"""Other registers for a loop's results, since one that a load also writes keeps passes from overlapping."""

from collections.abc import Iterator
from dataclasses import replace

from ipusim.compiler.backend.mir.liveness import units_read, units_written
from ipusim.compiler.backend.mir.model import ALLOCATABLE, Instr, Reg, registers_in


def variants_of(body: list[Instr], live_after: int) -> Iterator[list[Instr]]:
    """The body with one aux result put where an operand of it was."""
    for position, instr in enumerate(body):
        if instr.lane != "aux" or len(instr.defs) != 1 or not _is_free(instr):
            continue
        (result,) = instr.defs
        rest = body[position + 1 :]
        users = _readers(result, rest, live_after)
        if not users or not all(_is_free(rest[user], result) for user in users):
            continue
        for source in registers_in(instr.uses):
            fits = source.width == result.width and source is not result and source.id in ALLOCATABLE["a"]
            written = {unit for each in rest[: users[-1]] for unit in units_written(each)}
            if fits and written.isdisjoint(source.units) and _readers(source, rest, live_after) == []:
                changed = [
                    replace(each, uses=[source if use is result else use for use in each.uses])
                    if index in users
                    else each
                    for index, each in enumerate(rest)
                ]
                yield [*body[:position], replace(instr, defs=[source]), *changed]


def _is_free(instr: Instr, operand: Reg | None = None) -> bool:
    """Whether any register will do for its result, or else for that operand."""
    overlapping = [use for use in registers_in(instr.uses) if operand and set(use.units) & set(operand.units)]
    is_tied = instr.constraints is not None and instr.lane == "aux"
    return instr.op != "asm" and not is_tied and all(use is operand for use in overlapping)


def _readers(reg: Reg, rest: list[Instr], live_after: int) -> list[int] | None:
    """The positions of those that read what it holds now. None if it is needed beyond them."""
    held = set(reg.units)
    readers = []
    for position, instr in enumerate(rest):
        if not held.isdisjoint(units_read(instr)):
            if len(held) < reg.width:
                return None
            readers.append(position)
        held.difference_update(units_written(instr))
    return None if any(live_after >> unit & 1 for unit in held) else readers
