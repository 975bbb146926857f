"""List scheduling within a block: pair main and aux instructions, or hide the supervisor's stalls."""

from dataclasses import dataclass, field, replace

from ipusim.arch import timing
from ipusim.compiler.backend.mir.liveness import units_read, units_written
from ipusim.compiler.backend.mir.model import BARRIER, FLOAT_STATE, READS, STATE, WRITES, Instr
from ipusim.compiler.backend.mir.opcodes import Lane

_WINDOW = 150  # Instructions. Longer runs are cut, since the work grows with the square.


@dataclass(eq=False, slots=True)
class _Node:
    instr: Instr
    lane: Lane | None
    followers: dict["_Node", int] = field(default_factory=dict)  # With the least distance in slots.
    waiting: int = 0
    earliest: int = 0
    height: int = 0

    def precedes(self, other: "_Node", distance: int) -> None:
        if other is not self:
            if other not in self.followers:
                other.waiting += 1
            self.followers[other] = max(distance, self.followers.get(other, 0))


def _must_keep_order(first: Instr, second: Instr) -> bool:
    both_use_state = first.effect & (STATE | FLOAT_STATE) and second.effect & (STATE | FLOAT_STATE)
    if both_use_state and (first.effect | second.effect) & STATE:
        return True
    both_access = first.effect & (READS | WRITES) and second.effect & (READS | WRITES)
    if not both_access or not (first.effect | second.effect) & WRITES:
        return False
    return first.region is second.region and not first.is_kept_apart_from(second)


def _dependences(instructions: list[Instr], latency: int) -> list[_Node]:
    nodes = [_Node(instr, instr.lane) for instr in instructions]
    writers: dict[int, _Node] = {}
    readers: dict[int, list[_Node]] = {}
    effects: list[_Node] = []
    for node in nodes:
        for unit in units_read(node.instr):
            if unit in writers:
                writers[unit].precedes(node, latency)
            readers.setdefault(unit, []).append(node)
        for unit in units_written(node.instr):
            if unit in writers:
                writers[unit].precedes(node, 1)
            for reader in readers.pop(unit, ()):
                reader.precedes(node, 0)  # A bundle reads all its operands before it writes.
            writers[unit] = node
        if node.instr.effect:
            for earlier in effects:
                if _must_keep_order(earlier.instr, node.instr):
                    earlier.precedes(node, 1)
            effects.append(node)
    for node in reversed(nodes):
        node.height = max((other.height + distance for other, distance in node.followers.items()), default=0)
    return nodes


def _schedule(instructions: list[Instr], supervisor: bool) -> list[list[Instr]]:
    nodes = _dependences(instructions, timing.RESULT_LATENCY if supervisor else 1)
    ready = [node for node in nodes if not node.waiting]
    result = []
    slot = 0
    position = {node: index for index, node in enumerate(nodes)}

    def issue(choices: list[_Node]) -> _Node:
        node = min(choices, key=lambda node: (-node.height, position[node]))
        ready.remove(node)
        for other, distance in node.followers.items():
            other.waiting -= 1
            other.earliest = max(other.earliest, slot + distance)
            if not other.waiting:
                ready.append(other)
        return node

    while ready:
        slot = max(slot, min(node.earliest for node in ready))
        first = issue([node for node in ready if node.earliest <= slot])
        others = [node for node in ready if node.earliest <= slot and node.lane not in (None, first.lane)]
        issued = [first, issue(others)] if first.lane and others else [first]
        result.append([node.instr for node in sorted(issued, key=lambda node: node.lane != "main")])
        slot += 1
    return result


def _is_fence(instr: Instr) -> bool:
    return instr.effect == BARRIER or (instr.op == "asm" and not instr.lane)


def bundles(body: list[Instr], supervisor: bool = False) -> list[list[Instr]]:
    """What issues in each slot, the main half first."""
    result: list[list[Instr]] = []
    run: list[Instr] = []
    for instr in body:
        if _is_fence(instr):
            result += [*_schedule(run, supervisor), [instr]]
            run = []
            continue
        run.append(instr)
        if len(run) == _WINDOW:
            result += _schedule(run, supervisor)
            run = []
    return result + _schedule(run, supervisor)


def schedule(body: list[Instr], supervisor: bool) -> list[Instr]:
    return [replace(first, partner=rest[0]) if rest else first for first, *rest in bundles(body, supervisor)]
