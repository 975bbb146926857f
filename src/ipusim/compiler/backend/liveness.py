"""Where each register holds a value that is still needed. Sets are integers with one bit for each member."""

from collections.abc import Iterator

from ipusim.compiler.backend.mir import Block, Function, Instr, Reg


def members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


def lanes_read(instr: Instr) -> list[int]:
    return [lane for use in instr.uses if type(use) is Reg for lane in use.lanes]


def lanes_written(instr: Instr) -> list[int]:
    clobbers = instr.constraints.clobbers if instr.constraints else ()
    return [*(lane for reg in instr.defs for lane in reg.lanes), *clobbers]


def live_on_entry(function: Function) -> dict[Block, int]:
    """The lanes that are live at the start of each block."""
    live, written = {}, {}
    for block in function.blocks:
        exposed: set[int] = set()
        defined: set[int] = set()
        for instr in block.instructions():
            exposed.update(lane for lane in lanes_read(instr) if lane not in defined)
            defined.update(lanes_written(instr))
        live[block], written[block] = (sum(1 << lane for lane in lanes) for lanes in (exposed, defined))
    changed = True
    while changed:
        changed = False
        for block in reversed(function.blocks):
            needed = live[block] | _live_on_exit(block, live) & ~written[block]
            changed |= needed != live[block]
            live[block] = needed
    return live


def _live_on_exit(block: Block, live: dict[Block, int]) -> int:
    lanes = 0
    for successor in block.successors:
        lanes |= live[successor]
    return lanes


class Ranges:
    """For each lane, the points at which it is live. An instruction has two: it reads, then it writes."""

    def __init__(self, function: Function) -> None:
        self.on_entry = live_on_entry(function)
        self.points = [0] * len(function.groups)
        self.starts: dict[Block, int] = {}
        start = 0
        for block in function.blocks:
            instructions = block.instructions()
            for lane, points in self._within(block, instructions).items():
                self.points[lane] |= points << start
            self.starts[block] = start
            start += 2 * len(instructions)
        self.boundaries = sum(1 << start for start in self.starts.values())

    def _within(self, block: Block, instructions: list[Instr]) -> dict[int, int]:
        point = 2 * len(instructions)
        ends = dict.fromkeys(members(_live_on_exit(block, self.on_entry)), point)
        found: dict[int, int] = {}
        for instr in reversed(instructions):
            point -= 2
            for lane in lanes_written(instr):
                found[lane] = found.get(lane, 0) | (1 << ends.pop(lane, point + 2)) - (2 << point)
            if instr.op in ("asm", "set_stack") and (rules := instr.constraints):
                early = [lane for position in rules.early for lane in instr.defs[position].lanes]
                for lane in (*early, *rules.clobbers):
                    found[lane] |= 1 << point
            for lane in lanes_read(instr):
                ends.setdefault(lane, point + 1)
        for lane, end in ends.items():
            found[lane] = found.get(lane, 0) | (1 << end) - 1
        return found

    def of_group(self, group: Reg) -> int:
        points = 0
        for lane in group.lanes:
            points |= self.points[lane]
        return points
