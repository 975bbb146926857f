"""Chooses the code to translate together, from the interpreter's counts.

A plan only says where translation may go. What the code does follows from the instructions' definitions, so a
poor plan costs time and nothing else.
"""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ipusim.arch import memory
from ipusim.isa import Category, Instruction, Kind, Lane, decode
from ipusim.machine.semantics.catalogue import definition_of
from ipusim.machine.state.code import Code, row_of

MAX_INSTRUCTIONS = 1500
WARM = 4  # A block that ran this often is translated with its neighbours.
COLD_ALLOWANCE = 48  # So are this many other instructions, which keeps short rare paths inside.

Pairs = tuple[tuple[int, int], ...]


class RegionPlan(NamedTuple):
    words: Pairs  # Address and word.
    leaders: tuple[int, ...]  # Where paths may meet.
    entries: tuple[int, ...]
    indirect: Pairs  # The address of a `br`, and a place where it has gone.


class Repeat(NamedTuple):
    address: int  # Of the `rpt`.
    end: int  # Of its body.


class Words(Protocol):
    """Code by address: a tile's, or a region's."""

    def get(self, address: int, /) -> int | None: ...


def issue_at(words: Words, pc: int, arch: str, mode: str) -> list[Instruction]:
    """The instruction or bundle at `pc`; nothing if only the interpreter can run it."""
    halves: list[Instruction] = []
    for address, lane in ((pc, Lane.MAIN), (pc + 4, Lane.AUX)):
        word = words.get(address)
        half = None if word is None else decode(word, arch, mode)
        if half is None or definition_of(half.form.mnemonic).interpreted:
            return []
        if not half.bundled:
            return [] if halves else [half]
        if half.form.lane is not lane:
            return []
        halves.append(half)
    return halves


def repeat_before(words: Words, pc: int, arch: str, mode: str) -> Repeat | None:
    """The `rpt` whose body starts at `pc`, if there is one."""
    for start in (pc - 4, pc - 8):
        issue = issue_at(words, start, arch, mode)
        if start + 4 * len(issue) == pc and (end := issue[0].repeat_end(pc)):
            return Repeat(start, end)
    return None


class Survey:
    """The region around a seed. `counts`, `known` and `sources` have a row for each word of code."""

    def __init__(
        self,
        code: Code,
        arch: str,
        mode: str,
        counts: NDArray[np.uint32],
        known: NDArray[np.bool_],
        sources: NDArray[np.uint32],
    ) -> None:
        self._code = code
        self._arch = arch
        self._mode = mode
        self._counts = counts
        self._known = known
        self._jumps: dict[int, list[int]] = {}
        for row in np.flatnonzero(sources[:, 0]).tolist():  # The latest source comes first.
            for source in filter(None, sources[row].tolist()):
                self._jumps.setdefault(source, []).append(memory.BASE + 4 * row)
        self._words: dict[int, int] = {}
        self._leaders: set[int] = set()
        self._entries: set[int] = set()
        self._indirect: set[tuple[int, int]] = set()
        self._pending: list[int] = []
        self._allowance = COLD_ALLOWANCE
        self.heat = 0  # The instructions that the interpreter has spent on the region.

    def _count(self, pc: int) -> int:
        row = row_of(pc)
        return int(self._counts[row]) if 0 <= row < len(self._counts) else 0

    def _is_warm(self, pc: int) -> bool:
        row = row_of(pc)
        return self._count(pc) >= WARM or (0 <= row < len(self._known) and bool(self._known[row]))

    def _reach(self, pc: int, leader: bool = False, entry: bool = False) -> None:
        self._pending.append(pc)
        if leader or entry:
            self._leaders.add(pc)
        if entry:
            self._entries.add(pc)

    def _take(self, pc: int, length: int) -> None:
        for address in range(pc, pc + 4 * length, 4):
            self._words[address] = self._code.get(address) or 0

    def _walk(self, pc: int) -> None:
        """Take in one block."""
        count = self._count(pc)
        warm = self._is_warm(pc)
        while pc not in self._words and len(self._words) < MAX_INSTRUCTIONS and (warm or self._allowance > 0):
            issue = issue_at(self._code, pc, self._arch, self._mode)
            if not issue:
                return
            self._take(pc, len(issue))
            self.heat += count * len(issue)
            if not warm:
                self._allowance -= len(issue)
            after = pc + 4 * len(issue)
            if definition_of(issue[0].form.mnemonic).yields:
                if Kind.EXIT not in issue[0].form.kinds:
                    self._reach(after, entry=True)
                return
            if issue[0].form.category is Category.CONTROL:
                self._follow(issue[0], pc, after)
                return
            pc = after
            if pc in self._leaders:
                self._reach(pc)
                return

    def _follow(self, control: Instruction, pc: int, after: int) -> None:
        kinds = control.form.kinds
        if end := control.repeat_end(after):
            self._reach(after, entry=True)
            self._reach(end, leader=True)
        elif (target := control.target) is not None:
            is_call = Kind.CALL in kinds
            self._reach(target, leader=True, entry=is_call or target <= pc)
            if Kind.JUMP not in kinds:
                self._reach(after, entry=is_call)
        else:
            for seen in self._jumps.get(pc, ()):
                self._indirect.add((pc, seen))
                self._reach(seen, entry=True)

    def _makes_progress(self, entry: int) -> bool:
        """A `rpt` body that is cut short must stay with the interpreter, whose counts tell when it is hot."""
        repeat = repeat_before(self._words, entry, self._arch, self._mode)
        if repeat and not all(pc in self._words for pc in range(entry, repeat.end, 4)):
            return False
        return bool(issue_at(self._words, entry, self._arch, self._mode))

    def plan(self, seed: int) -> RegionPlan | None:
        self._reach(seed, entry=True)
        if repeat := repeat_before(self._code, seed, self._arch, self._mode):
            self._take(repeat.address, (seed - repeat.address) // 4)
            self._reach(repeat.end, leader=True)
        while self._pending:
            hottest = max(self._pending, key=lambda pc: (pc == seed, self._count(pc), self._is_warm(pc), -pc))
            self._pending.remove(hottest)
            self._walk(hottest)
        if not issue_at(self._words, seed, self._arch, self._mode):
            return None
        entries = {pc for pc in self._entries if pc == seed or self._makes_progress(pc)}
        return RegionPlan(
            tuple(sorted(self._words.items())),
            tuple(sorted(self._leaders & self._words.keys())),
            tuple(sorted(entries)),
            tuple(sorted(jump for jump in self._indirect if jump[1] in self._words)),
        )
