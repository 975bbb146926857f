"""When each cell needs memory: backward liveness over the control steps, with a bit for each cell.

A step that runs from several places gets points at each, so a call keeps alive only what its caller needs.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ipusim.arrays import Flags, Ints, distinct, edges_of, ints, number_distinct, signatures
from ipusim.executable.lifetimes import ALWAYS, NEVER, Lifetimes
from ipusim.executable.steps import Block, Control, Repeat, Series, Switch, While
from ipusim.graph.flat import FlatGraph
from ipusim.lowering.accesses import Access, Accesses
from ipusim.lowering.control import Operation, Outline

# Calls within calls can multiply without end. Past this many points, a step that has been seen is one point.
MOST_POINTS = 200_000
_Intervals = tuple[tuple[int, int], ...]


class _Effect(NamedTuple):
    """Of a step, on cells."""

    needs: int = 0  # It may read their old values.
    ends: int = 0  # Their old values never outlive it.
    uses: int = 0

    def live_before(self, live_after: int) -> int:
        return self.needs | live_after & ~self.ends

    def then(self, later: "_Effect") -> "_Effect":
        return _Effect(self.live_before(later.needs), self.ends | later.ends, self.uses | later.uses)

    def either(self, other: "_Effect") -> "_Effect":
        return _Effect(self.needs | other.needs, self.ends & other.ends, self.uses | other.uses)


def _bits(cells: int) -> Iterator[int]:
    while cells:
        highest = cells.bit_length() - 1
        yield highest
        cells ^= 1 << highest


def _joined(intervals: Iterable[tuple[int, int]]) -> _Intervals:
    result: list[tuple[int, int]] = []
    for start, stop in sorted(intervals):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(result[-1][1], stop)
        else:
            result.append((start, stop))
    return tuple(result)


def _effects(outline: Outline, accesses: Accesses) -> list[_Effect]:
    effects: list[_Effect] = []
    for number, step in enumerate(outline.steps):
        match step:
            case Operation():
                read, written, updated, undefined = (
                    accesses.by_step[access].get(number, 0)
                    for access in (Access.READ, Access.WRITE, Access.UPDATE, Access.UNDEFINE)
                )
                effect = _Effect(read, written | undefined, read | written | updated)
            case Series() | Block():
                effect = _Effect()
                for part in step.parts:
                    effect = effect.then(effects[part])
            case Repeat(count, body):
                effect = effects[body] if count else effects[body].either(_Effect())
            case While(prepare, decision, body):
                test = effects[prepare].then(effects[decision])
                effect = test.then(effects[body].then(test).either(_Effect()))
            case Switch(decision, cases, default):
                effect = effects[default]
                for case in cases.values():
                    effect = effect.either(effects[case])
                effect = effects[decision].then(effect)
        effects.append(effect)
    return effects


class _Timeline:
    """Walks the programs backwards, giving out points, and notes where each cell is in use."""

    def __init__(self, outline: Outline, accesses: Accesses) -> None:
        self._steps = outline.steps
        self._undefined = accesses.by_step[Access.UNDEFINE]
        self._effects = _effects(outline, accesses)
        self.permanent = accesses.by_step[Access.HOST][0]
        for program in outline.programs:
            self.permanent |= self._effects[program].needs
        self.count = 0
        self.steps: list[int] = []  # Of each point.
        self.points: defaultdict[int, list[int]] = defaultdict(list)  # Of each operation.
        self.revived: defaultdict[int, int] = defaultdict(int)  # The cells that are live after an UNDEFINE.
        self.intervals: list[list[tuple[int, int]]] = [[] for _ in range(accesses.count)]
        self._in_use = 0
        self._since: dict[int, int] = {}
        self._seen: set[int] = set()
        for program in reversed(outline.programs):
            self._walk(program, 0)
        self._add_point(0)
        # The sanitizer poisons these wherever the step is run, so they must hold their memory there.
        for step, cells in self.revived.items():
            for cell in _bits(cells):
                self.intervals[cell] += [(point, point + 1) for point in self.points[step]]

    def _add_point(self, in_use: int) -> None:
        in_use &= ~self.permanent
        for cell in _bits(in_use & ~self._in_use):
            self._since[cell] = self.count
        for cell in _bits(self._in_use & ~in_use):
            self.intervals[cell].append((self._since[cell], self.count))
        self._in_use = in_use
        self.count += 1

    def _operations_in(self, step: int) -> Iterator[int]:
        pending, seen = [step], {step}
        for number in pending:
            if isinstance(inner := self._steps[number], Operation):
                yield number
            else:
                pending += (fresh := set(inner.parts) - seen)
                seen |= fresh

    def _walk(self, number: int, live: int) -> int:
        """What is live before a step, given what is after it."""
        step, effect = self._steps[number], self._effects[number]
        if isinstance(step, Operation) or (number in self._seen and self.count > MOST_POINTS):
            in_use = live | effect.uses
            for operation in self._operations_in(number):
                self.points[operation].append(self.count)
                if revived := self._undefined.get(operation, 0) & in_use:
                    self.revived[operation] |= revived
            self._add_point(in_use)
            self.steps.append(number)
        else:
            self._seen.add(number)
            self._walk_parts(step, live, effect)
        return effect.live_before(live)

    def _walk_parts(self, step: Control, live: int, effect: _Effect) -> None:
        match step:
            case Series() | Block():
                for part in reversed(step.parts):
                    live = self._walk(part, live)
            case Repeat(count, body):
                self._walk(body, live if count == 1 else live | effect.needs)
            case While(prepare, decision, body):
                live |= self._walk(body, effect.live_before(live))
                self._walk(prepare, self._walk(decision, live))
            case Switch(decision, cases, default):
                needed = 0
                for case in dict.fromkeys([default, *cases.values()]):
                    needed |= self._walk(case, live)
                self._walk(decision, needed)


class Liveness:
    """Gives out the numbers of lifetimes, and makes their table."""

    def __init__(self, graph: FlatGraph, outline: Outline, accesses: Accesses) -> None:
        self.accesses = accesses
        self._variables = graph.variables
        self._timeline = timeline = _Timeline(outline, accesses)
        self._numbers: dict[_Intervals, int] = {((0, timeline.count),): ALWAYS, (): NEVER}
        lifetimes = [self._number(intervals) for intervals in timeline.intervals]
        self._of_cell = ints([*lifetimes, NEVER])  # The last is for `UNTOUCHED`.
        self._of_cell[list(_bits(timeline.permanent))] = ALWAYS
        self.of_compute_set = np.full(len(graph.compute_sets), NEVER)
        for compute_set, step in outline.executions.items():
            self.of_compute_set[compute_set] = self.of_step(step)

    def of_step(self, step: int) -> int:
        return self._number((each, each + 1) for each in self._timeline.points[step])

    def _number(self, intervals: Iterable[tuple[int, int]]) -> int:
        return self._numbers.setdefault(_joined(intervals), len(self._numbers))

    def table(self) -> Lifetimes:
        starts, stops = ints([each for lifetime in self._numbers for each in lifetime]).reshape(-1, 2).T
        edges = edges_of(list(map(len, self._numbers)))
        return Lifetimes(edges, starts.copy(), stops.copy(), ints(self._timeline.steps))

    def _of_elements(self, elements: Ints) -> Ints:
        may_share = self.accesses.may_share[self._variables.holding(elements)]
        return np.where(may_share, self._of_cell[self.accesses.cells.at(elements)], ALWAYS)

    def of_blocks(self, block: Ints, elements: Ints, count: int) -> Ints:
        """A block lives whenever any of its elements does. `elements` has one of each cell of each block."""
        known = list(self._numbers)
        block, lifetime = np.divmod(distinct(block * len(known) + self._of_elements(elements)), len(known))
        edges = edges_of(np.bincount(block, minlength=count))
        result = lifetime[edges[:-1]]
        mixed = np.flatnonzero((np.diff(edges) > 1) & (result != ALWAYS))
        firsts, kind = number_distinct(signatures(block, lifetime, count)[mixed])
        unions = [
            self._number(
                each for number in lifetime[edges[first] : edges[first + 1]] for each in known[number]
            )
            for first in mixed[firsts]
        ]
        result[mixed] = ints(unions)[kind]
        return result

    def holds_memory_after(self, step: int, elements: Ints) -> Flags:
        """For elements that an UNDEFINE names."""
        is_revived = np.zeros(len(self._of_cell), np.bool_)
        is_revived[list(_bits(self._timeline.revived[step]))] = True
        holds: Flags = is_revived[self.accesses.cells.at(elements)] | (self._of_elements(elements) == ALWAYS)
        return holds
