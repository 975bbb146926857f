"""Give the two ends of a copy one register wherever they never hold different values at once."""

from ipusim.compiler.backend.mir.liveness import Ranges, lanes_written
from ipusim.compiler.backend.mir.model import FIRST_VIRTUAL, Block, Function, Reg
from ipusim.compiler.backend.registers.renaming import ends_of_copy, rename_all


def _copies(block: Block) -> list[tuple[Reg, Reg, int]]:
    """Copies between virtual registers, each with the block's points at which its ends are still equal."""
    instructions, found = block.instructions(), []
    rewritten: dict[int, int] = {}
    for position in reversed(range(len(instructions))):
        ends = ends_of_copy(instructions[position])
        if ends and min(end.id for end in ends) >= FIRST_VIRTUAL:
            until = min(rewritten.get(lane, len(instructions)) for end in ends for lane in end.lanes)
            found.append((ends[0], ends[1], (1 << 2 * until) - (2 << 2 * position)))
        rewritten.update(dict.fromkeys(lanes_written(instructions[position]), position))
    return found[::-1]


def coalesce(function: Function) -> None:
    groups, ranges = function.groups, Ranges(function)
    points = list(ranges.points)
    homes: dict[int, int] = {}  # From the first lane of a group to the lane where it now starts.

    def find(lane: int) -> int:
        while (group := groups[lane]).id in homes:
            lane += homes[group.id] - group.id
        return lane

    for block in sorted(function.blocks, key=lambda block: -block.weight):
        for target, source, equal in _copies(block):
            inner, outer = sorted((find(target.id), find(source.id)), key=lambda id: (groups[id].width, -id))
            small, large = groups[inner], groups[outer]
            start = outer - (inner - small.id)
            if small is large or (start - large.id) % small.width:
                continue
            overlaps = {lane: points[lane] & points[home] for home, lane in enumerate(small.lanes, start)}
            for index, (one, other) in enumerate(zip(target.lanes, source.lanes, strict=True)):
                if overlaps[inner + index]:
                    harmless = equal << ranges.starts[block] & ranges.points[one] & ranges.points[other]
                    overlaps[inner + index] &= ~harmless
            if not any(overlaps.values()):
                homes[small.id] = start
                for home, lane in enumerate(small.lanes, start):
                    points[home] |= points[lane]
    rename_all(function, find)
