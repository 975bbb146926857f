"""Give the two ends of a copy one register wherever they never hold different values at once."""

from ipusim.compiler.backend.mir.liveness import Ranges, units_written
from ipusim.compiler.backend.mir.model import FIRST_VIRTUAL, Block, Function, Reg
from ipusim.compiler.backend.registers.renaming import ends_of_copy, rename_all


def _copies(block: Block) -> list[tuple[Reg, Reg, int]]:
    """Copies between virtual registers, each with the block's points at which its ends are still equal."""
    instructions = block.instructions()
    found = []
    rewritten: dict[int, int] = {}
    for position in reversed(range(len(instructions))):
        ends = ends_of_copy(instructions[position])
        if ends and min(end.id for end in ends) >= FIRST_VIRTUAL:
            until = min(rewritten.get(unit, len(instructions)) for end in ends for unit in end.units)
            found.append((ends[0], ends[1], (1 << 2 * until) - (2 << 2 * position)))
        rewritten.update(dict.fromkeys(units_written(instructions[position]), position))
    return found[::-1]


def coalesce(function: Function) -> None:
    groups = function.groups
    ranges = Ranges(function)
    points = list(ranges.points)
    homes: dict[int, int] = {}  # From the first unit of a group to the unit where it now starts.

    def find(unit: int) -> int:
        while (group := groups[unit]).id in homes:
            unit += homes[group.id] - group.id
        return unit

    for block in sorted(function.blocks, key=lambda block: -block.weight):
        for target, source, equal in _copies(block):
            inner, outer = sorted((find(target.id), find(source.id)), key=lambda id: (groups[id].width, -id))
            small = groups[inner]
            large = groups[outer]
            start = outer - (inner - small.id)
            if small is large or (start - large.id) % small.width:
                continue
            overlaps = {unit: points[unit] & points[home] for home, unit in enumerate(small.units, start)}
            for index, (one, other) in enumerate(zip(target.units, source.units, strict=True)):
                if overlaps[inner + index]:
                    harmless = equal << ranges.starts[block] & ranges.points[one] & ranges.points[other]
                    overlaps[inner + index] &= ~harmless
            if not any(overlaps.values()):
                homes[small.id] = start
                for home, unit in enumerate(small.units, start):
                    points[home] |= points[unit]
    rename_all(function, find)
