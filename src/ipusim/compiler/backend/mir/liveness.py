"""Where each register holds a value that is still needed. Sets are integers with one bit for each member."""

import functools
import operator
from collections.abc import Iterator

from ipusim.compiler.backend.mir.model import Block, Function, Instr, Reg


def members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


def _bits(units: set[int]) -> int:
    return sum([1 << unit for unit in units])


def units_read(instr: Instr) -> list[int]:
    return [unit for use in instr.uses if type(use) is Reg for unit in use.units]


def units_written(instr: Instr) -> list[int]:
    units = [unit for reg in instr.defs for unit in reg.units]
    return [*units, *instr.constraints.clobbers] if instr.constraints else units


def live_on_entry(function: Function) -> dict[Block, int]:
    """The units that are live at the start of each block."""
    live = {}
    written = {}
    for block in function.blocks:
        exposed: set[int] = set()
        defined: set[int] = set()
        for instr in block.instructions():
            exposed.update(unit for unit in units_read(instr) if unit not in defined)
            defined.update(units_written(instr))
        live[block] = _bits(exposed)
        written[block] = _bits(defined)
    changed = True
    while changed:
        changed = False
        for block in reversed(function.blocks):
            needed = live[block] | live_on_exit(block, live) & ~written[block]
            changed |= needed != live[block]
            live[block] = needed
    return live


def live_on_exit(block: Block, live: dict[Block, int]) -> int:
    units = 0
    for successor in block.successors:
        units |= live[successor]
    return units


def _union(runs: list[range]) -> int:
    """The points of runs whose starts fall, counted from the last. Halving keeps integers short."""
    if len(runs) == 1:
        return (1 << len(runs[0])) - 1
    later = runs[: len(runs) // 2]
    earlier = runs[len(runs) // 2 :]
    return _union(later) << later[-1].start - earlier[-1].start | _union(earlier)


class Ranges:
    """For each unit, the points at which it is live. An instruction has two: it reads, then it writes."""

    def __init__(self, function: Function) -> None:
        self.on_entry = live_on_entry(function)
        self.starts: dict[Block, int] = {}
        end = 0
        for block in function.blocks:
            self.starts[block] = end
            end += 2 * len(block.instructions())
        self.boundaries = sum(1 << start for start in self.starts.values())
        # A range runs on from block to block, so a unit costs nothing in those that it only passes through.
        self._ends: dict[int, int] = {}
        self._runs: dict[int, list[range]] = {}
        following = 0
        for block in reversed(function.blocks):
            self._cross(end, live_on_exit(block, self.on_entry), following)
            self._walk_back(block, end)
            end = self.starts[block]
            following = self.on_entry[block]
        self._cross(0, 0, following)
        self.points = [0] * len(function.groups)
        for unit, runs in self._runs.items():
            self.points[unit] = _union(runs) << runs[-1].start

    def _begin(self, unit: int, start: int) -> None:
        self._runs.setdefault(unit, []).append(range(start, self._ends.pop(unit, start + 1)))

    def _cross(self, point: int, before: int, after: int) -> None:
        """Step back over the border between two blocks, given the units that are live on each side."""
        if before != after:
            for unit in members(after & ~before):
                self._begin(unit, point)
            self._ends.update(dict.fromkeys(members(before & ~after), point))

    def _walk_back(self, block: Block, point: int) -> None:
        for instr in reversed(block.instructions()):
            point -= 2
            for unit in units_written(instr):
                self._begin(unit, point + 1)
            if instr.op in ("asm", "set_stack") and (rules := instr.constraints):
                early = [unit for position in rules.early for unit in instr.defs[position].units]
                for unit in (*early, *rules.clobbers):
                    self._runs[unit].append(range(point, point + 1))
            for unit in units_read(instr):
                self._ends.setdefault(unit, point + 1)

    def first_point(self, group: Reg) -> int:
        return min(self._runs[unit][-1].start for unit in group.units if unit in self._runs)

    def of_group(self, group: Reg) -> int:
        return functools.reduce(operator.or_, (self.points[unit] for unit in group.units))
