"""Register allocation by priority: long ranges choose first, and a busier range may evict an idler one."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.mir.liveness import Ranges
from ipusim.compiler.backend.mir.model import (
    ALLOCATABLE,
    CALLEE_SAVED,
    FIRST_VIRTUAL,
    FP,
    Function,
    Instr,
    Reg,
    registers_in,
)
from ipusim.compiler.backend.registers.renaming import ends_of_copy, rename_all
from ipusim.compiler.backend.registers.spilling import Spiller

_SHORTEST = 50  # Added to each range's length, so that among short ones the number of uses decides.
_COST_OF_SAVING = 1.5  # Of a callee-saved register's first use, in copies.
_ELBOW_ROOM = 6  # Points. A register that is not reused at once leaves the scheduler more freedom.


@dataclass(eq=False, slots=True)
class _Candidate:
    group: Reg
    points: int
    instr: Instr  # One that uses it, for messages.
    weight: float = 0
    hints: list[tuple[float, int, int]] = field(default_factory=list)  # Gain, own unit, unit to share.
    start: int = 0
    end: int = 0
    length: int = 0  # The number of its points.
    is_local: bool = False  # Within one block.


class _Colouring:
    def __init__(self, function: Function, ranges: Ranges, spiller: Spiller) -> None:
        self._function = function
        self._ranges = ranges
        self.homes = {id: id for id in range(FIRST_VIRTUAL)}  # By unit.
        self.spilled: list[Reg] = []
        self._busy = ranges.points[:FIRST_VIRTUAL]
        self._tenants: list[dict[_Candidate, int]] = [{} for _ in range(FIRST_VIRTUAL)]
        self._queue: list[tuple[tuple[int, ...], _Candidate]] = []
        for candidate in self._candidates():
            candidate.start = ranges.first_point(candidate.group)
            candidate.end = candidate.points.bit_length()
            candidate.length = (candidate.points >> candidate.start).bit_count()
            candidate.is_local = not candidate.points & ranges.boundaries
            candidate.weight *= spiller.reluctance(candidate.group) / (candidate.length + _SHORTEST)
            self._enqueue(candidate)

    def _candidates(self) -> list[_Candidate]:
        found: dict[int, _Candidate] = {}
        for block in self._function.blocks:
            weight = block.weight
            for instr in block.instructions():
                ends = ends_of_copy(instr)
                for reg in (*instr.defs, *registers_in(instr.uses)):
                    if reg.id < FIRST_VIRTUAL:
                        continue
                    group = self._function.groups[reg.id]
                    if group.id not in found:
                        found[group.id] = _Candidate(group, self._ranges.of_group(group), instr)
                    elif instr.op == "asm":
                        found[group.id].instr = instr
                    found[group.id].weight += weight
                    found[group.id].hints += [(weight, reg.id, end.id) for end in ends if end is not reg]
        return list(found.values())

    def _enqueue(self, candidate: _Candidate) -> None:
        # Ranges within a block pack best in the order in which they start.
        order = candidate.start if candidate.is_local else -candidate.length
        heapq.heappush(self._queue, ((-candidate.group.width, order, candidate.group.id), candidate))

    def _possible_homes(self, group: Reg) -> list[int]:
        usable = ALLOCATABLE[group.file]
        reserved = FP.id if self._function.moves_stack else -1
        firsts = usable[: len(usable) - group.width + 1 : group.width]
        return [first for first in firsts if not first <= reserved < first + group.width]

    def _free(self, group: Reg, firsts: list[int], busy: list[int]) -> list[int]:
        for index, unit in enumerate(group.units):
            points = self._ranges.points[unit]
            firsts = [first for first in firsts if not points & busy[first + index]]
        return firsts

    def _best_free(self, candidate: _Candidate, free: list[int]) -> int:
        gains = dict.fromkeys(free, 0.0)
        for gain, unit, other in candidate.hints:
            if other in self.homes and (first := self.homes[other] - (unit - candidate.group.id)) in gains:
                gains[first] += gain
        if not self._function.is_worker_entry:
            for first in free:
                if first in CALLEE_SAVED and not self._busy[first]:
                    gains[first] -= _COST_OF_SAVING
        if self._function.optimise and candidate.is_local:
            start = max(candidate.start - _ELBOW_ROOM, 0)
            around = (1 << candidate.end + _ELBOW_ROOM - start) - 1
            for first in free:
                gains[first] -= 1e-4 * (self._busy[first] >> start & around).bit_count()
        return max(free, key=gains.__getitem__)

    def _rivals(self, candidate: _Candidate, first: int) -> Iterator[_Candidate]:
        return (
            tenant
            for index, unit in enumerate(candidate.group.units)
            for tenant, points in self._tenants[first + index].items()
            if tenant.start < candidate.end
            and candidate.start < tenant.end
            and points & self._ranges.points[unit]
        )

    def _evict_for(self, candidate: _Candidate, firsts: list[int]) -> int | None:
        def is_weaker(rival: _Candidate) -> bool:
            return (rival.weight, rival.group.width) < (candidate.weight, candidate.group.width)

        options = []
        for first in self._free(candidate.group, firsts, self._ranges.points):
            if all(map(is_weaker, self._rivals(candidate, first))):
                rivals = dict.fromkeys(self._rivals(candidate, first))
                options.append((sum(rival.weight for rival in rivals), first, rivals))
        if not options:
            return None
        _, first, rivals = min(options)
        for rival in rivals:
            for unit in rival.group.units:
                home = self.homes.pop(unit)
                self._busy[home] ^= self._tenants[home].pop(rival)
            self._enqueue(rival)
        return first

    def run(self) -> None:
        while self._queue:
            _, candidate = heapq.heappop(self._queue)
            group = candidate.group
            firsts = self._possible_homes(candidate.group)
            free = self._free(group, firsts, self._busy)
            first = self._best_free(candidate, free) if free else self._evict_for(candidate, firsts)
            if first is not None:
                for home, unit in enumerate(group.units, first):
                    self.homes[unit] = home
                    self._tenants[home][candidate] = self._ranges.points[unit]
                    self._busy[home] |= self._ranges.points[unit]
            elif candidate.weight < math.inf:
                self.spilled.append(group)
            else:
                error = Unsupported("inline assembly needs more registers than the chip has")
                error.location = candidate.instr.location
                raise error


def allocate_registers(function: Function) -> None:
    spiller = Spiller(function)
    while True:
        ranges = Ranges(function)
        colouring = _Colouring(function, ranges, spiller)
        colouring.run()
        if not colouring.spilled:
            rename_all(function, colouring.homes.__getitem__)
            return
        spiller.spill(colouring.spilled, ranges)
