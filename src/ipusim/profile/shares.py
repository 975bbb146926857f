"""Thread cycles of some part of a run, shared out among its instructions, lines, functions and vertices.

Thread cycles are the time that workers ran, and that supervisors did more than wait for them, all summed.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ipusim.profile.records import Counts, Instruction, Recording


class _Columns(NamedTuple):
    name: str
    worker_cycles: int
    supervisor_cycles: int


class Share(_Columns):
    """A line has the cycles of its own instructions, and of the library's functions that they call."""

    title: str  # As the source would spell it. No other share in its list has it.
    cycles: int  # Thread cycles. Those of a list add up to the whole.
    without_callees: int
    with_callees: int


class Executed(NamedTuple):
    instruction: Instruction
    supervisor: bool
    runs: int
    cycles: int


class Tally(NamedTuple):
    """Of one instruction, on one path of calls."""

    number: int  # Of the instruction.
    supervisor: bool
    calls: tuple[int, ...]
    vertices: int
    runs: int
    cycles: int
    work: int  # Its thread cycles.


class _Place(NamedTuple):
    """Where a tally counts."""

    name: str
    title: str
    is_own: bool  # Or else it is a callee's.
    within: Iterable[tuple[str, str]]  # The names and titles of all that it is a part of.


class Shares:
    def __init__(self, recording: Recording, counts: Iterable[Counts], tile: int | None = None) -> None:
        self.recording = recording
        sums: defaultdict[tuple[bool, tuple[int, ...], int], dict[int, list[int]]] = defaultdict(dict)
        for each in counts:
            if times := len(each.tiles) if tile is None else int(tile in each.tiles):
                own = sums[each.supervisor, tuple(each.calls), each.vertices]
                for number, runs, cycles in zip(each.instructions, each.runs, each.cycles, strict=True):
                    pair = own.setdefault(number, [0, 0])
                    pair[0] += times * runs
                    pair[1] += times * cycles
        self.tallies = [
            Tally(
                number, *key, runs, cycles, cycles * (not (key[0] and recording.instructions[number].waits))
            )
            for key, own in sums.items()
            for number, (runs, cycles) in own.items()
        ]
        self.total = sum(each.work for each in self.tallies)

    @functools.cached_property
    def by_instruction(self) -> dict[tuple[int, bool], Executed]:
        """In the order of the code, and for workers and supervisors apart."""
        sums: defaultdict[tuple[int, bool], list[int]] = defaultdict(lambda: [0, 0])
        for each in self.tallies:
            pair = sums[each.number, each.supervisor]
            pair[0] += each.runs
            pair[1] += each.cycles
        return {
            key: Executed(self.recording.instructions[key[0]], key[1], *sums[key]) for key in sorted(sums)
        }

    def chain(self, tally: Tally) -> list[Instruction]:
        """The instruction, and then its callers."""
        return [self.recording.instructions[number] for number in (tally.number, *tally.calls[::-1])]

    def charged(self, tally: Tally) -> Instruction:
        """The innermost of those that has a line in the user's source, if any has."""
        chain = self.chain(tally)
        return next((each for each in chain if each.source >= 0), chain[0])

    def line_name(self, source: int, line: int) -> str:
        return f"{self.recording.sources[source].path}:{line}"

    def location(self, instruction: Instruction) -> str:
        return self.line_name(*instruction[3:5]) if instruction.source >= 0 else instruction.function

    def _line_of(self, tally: Tally) -> _Place:
        charged, chain = self.charged(tally), self.chain(tally)
        if charged.source < 0:
            return _Place(
                charged.function, charged.title, True, [(each.function, each.title) for each in chain]
            )
        name = self.location(charged)
        places = (place for each in chain if each.source >= 0 for place in (each[3:5], *each.inlined_at))
        names = [self.line_name(*place) for place in places]
        return _Place(name, name, charged is chain[0], zip(names, names, strict=True))

    def _function_of(self, tally: Tally) -> _Place:
        names = [(each.function, each.title) for each in self.chain(tally)]
        return _Place(*names[0], True, names)

    def _vertex_of(self, tally: Tally) -> _Place:
        name = self.recording.vertices[tally.vertices].name
        return _Place(name, name, not tally.calls, [(name, name)])

    @functools.cached_property
    def lines(self) -> list[Share]:
        return _summed(self.tallies, self._line_of)

    @functools.cached_property
    def functions(self) -> list[Share]:
        return _summed(self.tallies, self._function_of)

    @functools.cached_property
    def vertices(self) -> list[Share]:
        return _summed((each for each in self.tallies if each.vertices >= 0), self._vertex_of)


def share_of(name: str, title: str, sums: list[int]) -> Share:
    """`sums` are its five numbers, in order."""
    share = Share(name, *sums[:2])
    share.title = title
    share.cycles, share.without_callees, share.with_callees = sums[2:]
    return share


def ranked(shares: Iterator[Share]) -> list[Share]:
    return sorted(shares, key=lambda each: (each.cycles, each.with_callees), reverse=True)


def _summed(tallies: Iterable[Tally], place_of: Callable[[Tally], _Place]) -> list[Share]:
    sums: defaultdict[str, list[int]] = defaultdict(lambda: [0] * 5)
    names: dict[str, str] = {}
    for each in tallies:
        place = place_of(each)
        own = sums[place.title]
        own[each.supervisor] += each.cycles
        own[2] += each.work
        own[3] += each.work * place.is_own
        for title, name in {title: name for name, title in place.within}.items():
            names[title] = name
            sums[title][4] += each.work
    return ranked(share_of(names[title], title, numbers) for title, numbers in sums.items())
