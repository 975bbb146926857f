"""Stack sizes from declared frames and the references between functions."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ipusim.isa import forms_of
from ipusim.objects.model import Section, StackUsage, Symbol

_UNDECLARED = StackUsage(None, False)


class Place(NamedTuple):
    section: int | None  # An index into a selection's sections; None for an absolute value.
    offset: int


def stronger(first: StackUsage, second: StackUsage) -> StackUsage:
    """Of two declarations for one function: a total beats an unknown size, which beats a frame size."""
    return max(first, second, key=lambda usage: (usage.includes_callees, usage.size is None, usage.size))


def _is_call(section: Section, offset: int) -> bool:
    (call,) = forms_of("call")
    return int.from_bytes(section.data[offset : offset + 4], "little") & call.mask == call.match


class CallGraph:
    """A function reaches from a symbol with a declared stack usage up to the next such symbol.

    Any reference from one function to another counts as a call, since it may end in an indirect branch.
    """

    def __init__(
        self,
        sections: Sequence[Section],
        labels: Sequence[Sequence[Symbol]],
        declarations: Sequence[Mapping[str, StackUsage]],
        targets: Sequence[Sequence[Place | None]],
    ) -> None:
        self._usage: dict[Place, StackUsage] = {}
        self._starts: dict[int | None, list[int]] = {}
        for index, (section, declared) in enumerate(zip(sections, declarations, strict=True)):
            if section.kind == "code":
                self._split(index, section, labels[index], declared)
        self._callees: dict[Place, set[Place]] = {function: set() for function in self._usage}
        for index, section in enumerate(sections):
            for relocation, target in zip(section.relocations, targets[index], strict=True):
                if target is None:
                    continue
                target = Place(target.section, target.offset + relocation.addend)
                caller, callee = self._function(Place(index, relocation.offset)), self._function(target)
                if caller is None or callee is None:
                    continue
                if caller != callee or (target == callee and _is_call(section, relocation.offset)):
                    self._callees[caller].add(callee)
        self._totals: dict[Place, int | None] = {}

    def _split(
        self, index: int, section: Section, labels: Sequence[Symbol], declared: Mapping[str, StackUsage]
    ) -> None:
        frames = {0: declared[section.name]} if section.name in declared else {}
        for symbol in labels:
            if usage := declared.get(symbol.name):
                frames[symbol.value] = stronger(usage, frames.get(symbol.value, usage))
        if section.name not in declared:
            for symbol in labels:
                if symbol.kind == "function" and symbol.binding != "local":
                    frames.setdefault(symbol.value, _UNDECLARED)
        frames = frames or {0: _UNDECLARED}
        self._starts[index] = sorted(frames)
        self._usage.update({Place(index, offset): usage for offset, usage in frames.items()})

    def _function(self, place: Place) -> Place | None:
        starts = self._starts.get(place.section)
        return (
            Place(place.section, starts[max(bisect_right(starts, place.offset) - 1, 0)]) if starts else None
        )

    def undeclared(self) -> Iterator[tuple[Place, int | None]]:
        """Each function that declares no size and is in no caller's total, with where the next one starts."""
        pending = [function for function, usage in self._usage.items() if usage.includes_callees]
        covered = set(pending)
        while pending:
            callees = self._callees[pending.pop()] - covered
            covered |= callees
            pending += callees
        for section, starts in self._starts.items():
            for start, following in zip(starts, [*starts[1:], None], strict=True):
                function = Place(section, start)
                if self._usage[function] is _UNDECLARED and function not in covered:
                    yield function, following

    def stack_usage(self, place: Place) -> int | None:
        root = self._function(place)
        if root is None:
            return None
        totals = self._totals
        pending = [(root, False)]  # No recursion here: call chains can be deeper than Python's stack.
        while pending:
            function, callees_done = pending.pop()
            size, includes_callees = self._usage[function]
            if callees_done:
                below = [totals[callee] for callee in self._callees[function]]
                if size is not None and None not in below:
                    totals[function] = size + max(filter(None, below), default=0)
            elif function not in totals:
                totals[function] = size if includes_callees else None  # A cycle finds this None.
                if not includes_callees:
                    pending += [(function, True), *((callee, False) for callee in self._callees[function])]
        return totals[root]
