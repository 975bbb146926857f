"""Give the two ends of a copy one register wherever they are never live together."""

from collections.abc import Callable

from ipusim.compiler.backend.liveness import Ranges
from ipusim.compiler.backend.mir import FIRST_VIRTUAL, Function, Instr, Reg, physical


def rename(instr: Instr, new_id: Callable[[int], int]) -> None:
    def renamed(reg: Reg) -> Reg:
        id = new_id(reg.id)
        return reg if id == reg.id else physical(id, reg.width) if id < FIRST_VIRTUAL else Reg(id, reg.file, reg.width)

    instr.defs = [renamed(reg) for reg in instr.defs]
    instr.uses = [renamed(use) if type(use) is Reg else use for use in instr.uses]


def rename_all(function: Function, new_id: Callable[[int], int]) -> None:
    """Copies of a register to itself go."""
    for instr in function.instructions():
        rename(instr, new_id)
    for block in function.blocks:
        block.body = [instr for instr in block.body if len({reg.id for reg in ends_of_copy(instr)}) != 1]


def ends_of_copy(instr: Instr) -> tuple[Reg, ...]:
    return (instr.defs[0], source) if instr.op == "copy" and type(source := instr.uses[0]) is Reg else ()


def coalesce(function: Function) -> None:
    groups, points = function.groups, Ranges(function).points
    homes: dict[int, int] = {}  # From the first lane of a group to the lane where it now starts.

    def find(lane: int) -> int:
        while (group := groups[lane]).id in homes:
            lane += homes[group.id] - group.id
        return lane

    for block in sorted(function.blocks, key=lambda block: -block.weight):
        for ends in filter(None, map(ends_of_copy, block.body)):
            if min(end.id for end in ends) < FIRST_VIRTUAL:
                continue
            inner, outer = sorted((find(end.id) for end in ends), key=lambda lane: (groups[lane].width, -lane))
            small, large = groups[inner], groups[outer]
            start = outer - (inner - small.id)
            if small is large or (start - large.id) % small.width:
                continue
            if not any(points[lane] & points[start + index] for index, lane in enumerate(small.lanes)):
                homes[small.id] = start
                for index, lane in enumerate(small.lanes):
                    points[start + index] |= points[lane]
    rename_all(function, find)
