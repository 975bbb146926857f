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


def _bits(lanes: set[int]) -> int:
    return sum([1 << lane for lane in lanes])


def lanes_read(instr: Instr) -> list[int]:
    return [lane for use in instr.uses if type(use) is Reg for lane in use.lanes]


def lanes_written(instr: Instr) -> list[int]:
    lanes = [lane for reg in instr.defs for lane in reg.lanes]
    return [*lanes, *instr.constraints.clobbers] if instr.constraints else lanes


def live_on_entry(function: Function) -> dict[Block, int]:
    """The lanes that are live at the start of each block."""
    live, written = {}, {}
    for block in function.blocks:
        exposed: set[int] = set()
        defined: set[int] = set()
        for instr in block.instructions():
            exposed.update(lane for lane in lanes_read(instr) if lane not in defined)
            defined.update(lanes_written(instr))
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
    lanes = 0
    for successor in block.successors:
        lanes |= live[successor]
    return lanes


def _union(runs: list[range]) -> int:
    """The points of runs whose starts fall, counted from the last. Halving keeps integers short."""
    if len(runs) == 1:
        return (1 << len(runs[0])) - 1
    later, earlier = runs[: len(runs) // 2], runs[len(runs) // 2 :]
    return _union(later) << later[-1].start - earlier[-1].start | _union(earlier)


class Ranges:
    """For each lane, the points at which it is live. An instruction has two: it reads, then it writes."""

    def __init__(self, function: Function) -> None:
        self.on_entry = live_on_entry(function)
        self.starts: dict[Block, int] = {}
        end = 0
        for block in function.blocks:
            self.starts[block] = end
            end += 2 * len(block.instructions())
        self.boundaries = sum(1 << start for start in self.starts.values())
        # A range runs on from block to block, so a lane costs nothing in those that it only passes through.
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
        for lane, runs in self._runs.items():
            self.points[lane] = _union(runs) << runs[-1].start

    def _begin(self, lane: int, start: int) -> None:
        self._runs.setdefault(lane, []).append(range(start, self._ends.pop(lane, start + 1)))

    def _cross(self, point: int, before: int, after: int) -> None:
        """Step back over the border between two blocks, given the lanes that are live on each side."""
        if before != after:
            for lane in members(after & ~before):
                self._begin(lane, point)
            self._ends.update(dict.fromkeys(members(before & ~after), point))

    def _walk_back(self, block: Block, point: int) -> None:
        for instr in reversed(block.instructions()):
            point -= 2
            for lane in lanes_written(instr):
                self._begin(lane, point + 1)
            if instr.op in ("asm", "set_stack") and (rules := instr.constraints):
                early = [lane for position in rules.early for lane in instr.defs[position].lanes]
                for lane in (*early, *rules.clobbers):
                    self._runs[lane].append(range(point, point + 1))
            for lane in lanes_read(instr):
                self._ends.setdefault(lane, point + 1)

    def first_point(self, group: Reg) -> int:
        return min(self._runs[lane][-1].start for lane in group.lanes if lane in self._runs)

    def of_group(self, group: Reg) -> int:
        return functools.reduce(operator.or_, (self.points[lane] for lane in group.lanes))
