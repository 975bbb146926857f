"""Choose the sections that some entry points need, and fix them to addresses."""

import functools
from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from ipusim.errors import CompileError
from ipusim.objects.codelets import Codelets
from ipusim.objects.model import (
    NO_TRAITS,
    SUPERVISOR_SUFFIX,
    TEMPORARY_PREFIX,
    Frame,
    ObjectFile,
    Relocation,
    Section,
    Symbol,
    Traits,
    UnwindRow,
)
from ipusim.objects.relocations import relocate
from ipusim.objects.stacks import CallGraph, Place


class Image:
    """Linked sections, and what is known about each address in them."""

    def __init__(self, selection: "Selection", segments: list[tuple[int, bytes]]) -> None:
        self.segments = segments
        self.sections = selection.sections  # In the order of `segments`.
        self._selection = selection
        self._starts = sorted((address, index) for index, (address, data) in enumerate(segments) if data)

    @functools.cached_property
    def symbols(self) -> dict[str, int]:
        """Global symbols, and the local ones that no global hides."""
        return {name: self._address(place) for name, place in self._selection.places.items()}

    def _address(self, place: Place) -> int:
        return place.offset + (0 if place.section is None else self.segments[place.section][0])

    def _locate(self, address: int) -> tuple[int, int] | None:
        position = bisect_right(self._starts, (address, len(self.segments)))
        if position:
            start, index = self._starts[position - 1]
            if address - start < len(self.segments[index][1]):
                return index, address - start
        return None

    def symbol_at(self, address: int) -> tuple[str, int] | None:
        """The function or variable around an address, or else the label before it, and the offset."""
        if (found := self._locate(address)) is None:
            return None
        index, offset = found

        def rank(symbol: Symbol) -> tuple[bool, int, bool]:
            around = offset < symbol.value + symbol.size or (symbol.kind == "function" and not symbol.size)
            return around, symbol.value, symbol.binding != "local"

        before = [symbol for symbol in self._selection.labels[index] if symbol.value <= offset]
        if not before:
            return self.sections[index].name, offset
        nearest = max(before, key=rank)
        return nearest.name.removesuffix(SUPERVISOR_SUFFIX), offset - nearest.value

    def frames_at(self, pc: int) -> tuple[Frame, ...]:
        found = self._locate(pc)
        return self.sections[found[0]].frames_at(found[1]) if found else ()

    def traits_at(self, pc: int) -> Traits:
        found = self._locate(pc)
        return self.sections[found[0]].traits_at(found[1]) if found else NO_TRAITS

    def unwind_at(self, pc: int) -> UnwindRow | None:
        found = self._locate(pc)
        return self.sections[found[0]].unwind_at(found[1]) if found else None


class _Origin(NamedTuple):
    obj: ObjectFile
    number: int  # Of the section in `obj`.


class Selection:
    """Sections with every reference between them resolved, but no addresses yet."""

    def __init__(self, codelets: Codelets, provided: Collection[str] = ()) -> None:
        self.sections: list[Section] = []
        self._codelets, self._provided = codelets, provided
        self._origins: list[_Origin] = []
        self._indices: dict[tuple[int, int], int] = {}
        self._targets: list[list[Place | None]] = []  # For each relocation; None if the loader provides it.
        self._globals: dict[str, Place] = {}

    def _include(self, obj: ObjectFile, number: int) -> int:
        index = self._indices.setdefault((id(obj), number), len(self.sections))
        if index == len(self.sections):
            self.sections.append(obj.sections[number])
            self._origins.append(_Origin(obj, number))
        return index

    def _find(self, name: str, user: ObjectFile | None = None) -> Place | None:
        own = user.symbols.get(name) if user else None
        if own is None:
            name = self._codelets.link_name(name)
            if name in self._provided:
                return None
        obj = user if own and own.binding == "local" else self._codelets.resolve(name) or user
        if obj is None or name not in obj.symbols:
            raise CompileError(f"undefined symbol {name!r}")
        symbol = obj.symbols[name]
        place = Place(None if symbol.section is None else self._include(obj, symbol.section), symbol.value)
        if symbol.binding != "local" or user is None:
            self._globals[name] = place
        return place

    def _follow_references(self) -> None:
        for index, section in enumerate(self.sections):  # The list grows as references are followed.
            targets = []
            for relocation in section.relocations:
                try:
                    targets.append(self._find(relocation.symbol, self._origins[index].obj))
                except CompileError as error:
                    if error.file:
                        raise
                    raise self._located(error.message, index, relocation) from None
            self._targets.append(targets)

    def _located(self, message: str, index: int, relocation: Relocation) -> CompileError:
        section = self.sections[index]
        if frames := section.frames_at(relocation.offset):
            callers = "".join(f"\n  from {frame.file}:{frame.line}" for frame in frames[1:])
            return CompileError(message + callers, frames[0].file, frames[0].line)
        return CompileError(f"{message} in {section.name}", self._origins[index].obj.name)

    @property
    def _objects(self) -> dict[int, ObjectFile]:
        return {id(origin.obj): origin.obj for origin in self._origins}

    @functools.cached_property
    def labels(self) -> list[list[Symbol]]:
        """For each section, the symbols in it that are worth showing."""
        labels: list[list[Symbol]] = [[] for _ in self.sections]
        for identity, obj in self._objects.items():
            for symbol in obj.symbols.values():
                if symbol.section is not None and not symbol.name.startswith(TEMPORARY_PREFIX):
                    index = self._indices.get((identity, symbol.section))
                    if index is not None:
                        labels[index].append(symbol)
        return labels

    @functools.cached_property
    def places(self) -> dict[str, Place]:
        labels = [(symbol, index) for index, symbols in enumerate(self.labels) for symbol in symbols]
        labels.sort(key=lambda label: label[0].binding != "local")
        constants = {
            symbol.name: Place(None, symbol.value)
            for obj in self._objects.values()
            for symbol in obj.symbols.values()
            if symbol.section is None and symbol.binding == "global"
        }
        return (
            {symbol.name: Place(index, symbol.value) for symbol, index in labels} | constants | self._globals
        )

    @functools.cached_property
    def _calls(self) -> CallGraph:
        declarations = [origin.obj.stack_usage for origin in self._origins]
        return CallGraph(self.sections, self.labels, declarations, self._targets)

    def stack_usage(self, symbol: str) -> int | None:
        """Bytes of stack that a function and its callees need.

        None if there is recursion, an indirect call, or code that declares no size.
        """
        return self._calls.stack_usage(self.places[symbol]) if symbol in self.places else None

    def link(self, addresses: Sequence[int], absolutes: Mapping[str, int]) -> Image:
        """Put each section at its address. `absolutes` gives the values of the provided symbols."""
        segments = []
        for index, (section, address) in enumerate(zip(self.sections, addresses, strict=True)):
            data = bytearray(section.data)
            for relocation, target in zip(section.relocations, self._targets[index], strict=True):
                if target is None:
                    value = absolutes[relocation.symbol.removesuffix(SUPERVISOR_SUFFIX)]
                else:
                    value = target.offset + (0 if target.section is None else addresses[target.section])
                try:
                    relocate(data, relocation.offset, relocation.type, int(value) + relocation.addend)
                except CompileError as error:
                    message = f"cannot refer to {relocation.symbol!r} here: {error.message}"
                    raise self._located(message, index, relocation) from None
            segments.append((int(address), bytes(data)))
        return Image(self, segments)


def select(codelets: Codelets, roots: Iterable[str], provided: Collection[str] = ()) -> Selection:
    """The sections that `roots` reach. The symbols in `provided` get their values at `link`."""
    selection = Selection(codelets, provided)
    for root in roots:
        selection._find(root)
    selection._follow_references()
    return selection


def select_all(obj: ObjectFile) -> Selection:
    """Every section of an object that stands alone, in its own order."""
    selection = Selection(Codelets(obj.arch))
    for number in range(len(obj.sections)):
        selection._include(obj, number)
    selection._follow_references()
    return selection
