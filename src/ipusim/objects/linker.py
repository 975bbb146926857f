"""Choose the sections that some entry points need, and fix them to addresses."""

import dataclasses
import functools
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from ipusim.errors import CompileError, LinkError
from ipusim.isa import decode
from ipusim.objects.codelets import Codelets
from ipusim.objects.image import Image, LinkedSection
from ipusim.objects.model import (
    SUPERVISOR_SUFFIX,
    TEMPORARY_PREFIX,
    ObjectFile,
    Relocation,
    Section,
    Symbol,
    Traits,
)
from ipusim.objects.relocations import relocate
from ipusim.objects.stacks import CallGraph, Place

_BOTH_MODES = ("memcpy", "memmove", "memset", "memcmp")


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
        self._linked: dict[tuple[int, ...], LinkedSection] = {}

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
            raise LinkError(f"undefined symbol {name!r}")
        symbol = obj.symbols[name]
        place = Place(None if symbol.section is None else self._include(obj, symbol.section), symbol.value)
        if symbol.binding != "local" or user is None:
            self._globals[name] = place
        return place

    def _callee(self, section: Section, relocation: Relocation) -> str:
        """The SDK's memory routines serve both modes, and of ours only the supervisor's copies do."""
        name = relocation.symbol
        if name not in _BOTH_MODES or Traits.COMPILED in section.traits_at(relocation.offset):
            return name
        words = memoryview(section.data)[: len(section.data) & ~3].cast("I")
        may_be_supervisor = all(decode(word, self._codelets.arch, "supervisor") for word in words)
        return name + SUPERVISOR_SUFFIX if may_be_supervisor else name

    def _follow_references(self) -> None:
        for index, section in enumerate(self.sections):  # The list grows as references are followed.
            targets = []
            for relocation in section.relocations:
                try:
                    targets.append(self._find(self._callee(section, relocation), self._origins[index].obj))
                except CompileError as error:
                    if error.file:
                        raise
                    raise self._located(error.message, index, relocation) from None
            self._targets.append(targets)

    def _located(self, message: str, index: int, relocation: Relocation) -> LinkError:
        section = self.sections[index]
        if frames := section.frames_at(relocation.offset):
            callers = "".join(f"\n  from {frame.file}:{frame.line}" for frame in frames[1:])
            return LinkError(message + callers, frames[0].file, frames[0].line)
        return LinkError(f"{message} in {section.name}", self._origins[index].obj.name)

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
    def _shown_labels(self) -> list[list[Symbol]]:
        """A weak definition that has lost to another counts as local."""

        def shown(symbol: Symbol, section: int) -> Symbol:
            place = Place(section, symbol.value)
            has_lost = self._globals.get(symbol.name, place) != place
            return dataclasses.replace(symbol, binding="local") if has_lost else symbol

        return [[shown(symbol, index) for symbol in labels] for index, labels in enumerate(self.labels)]

    @functools.cached_property
    def _constants(self) -> dict[str, int]:
        return {
            symbol.name: symbol.value
            for obj in self._objects.values()
            for symbol in obj.symbols.values()
            if symbol.section is None and symbol.binding == "global"
        }

    @functools.cached_property
    def places(self) -> dict[str, Place]:
        labels = [(symbol, index) for index, symbols in enumerate(self.labels) for symbol in symbols]
        labels.sort(key=lambda label: label[0].binding != "local")
        places = {symbol.name: Place(index, symbol.value) for symbol, index in labels}
        constants = {name: Place(None, value) for name, value in self._constants.items()}
        return places | constants | self._globals

    @functools.cached_property
    def _references(self) -> list[list[int]]:
        """For each section, the sections that it refers to."""
        return [
            sorted({target.section for target in targets if target and target.section is not None})
            for targets in self._targets
        ]

    @functools.cached_property
    def _provided_by_section(self) -> list[list[str]]:
        """For each section, the provided symbols that it refers to."""
        return [
            sorted(
                {
                    _provided_name(each)
                    for each, target in zip(section.relocations, targets, strict=True)
                    if not target
                }
            )
            for section, targets in zip(self.sections, self._targets, strict=True)
        ]

    def reached_from(self, roots: Iterable[str]) -> set[int]:
        """The sections that some of the selection's roots need."""
        places = (self.places[self._codelets.link_name(root)] for root in roots)
        pending = [place.section for place in places if place.section is not None]
        reached = set(pending)
        while pending:
            fresh = set(self._references[pending.pop()]) - reached
            reached |= fresh
            pending += fresh
        return reached

    @functools.cached_property
    def _calls(self) -> CallGraph:
        declarations = [origin.obj.stack_usage for origin in self._origins]
        return CallGraph(self.sections, self.labels, declarations, self._targets)

    def stack_usage(self, symbol: str) -> int | None:
        """Bytes of stack that a function and its callees need.

        None if there is recursion, an indirect call, or code that declares no size.
        """
        return self._calls.stack_usage(self.places[symbol]) if symbol in self.places else None

    def link(self, addresses: Sequence[int] | Mapping[int, int], absolutes: Mapping[str, int]) -> Image:
        """Put each section at its address, or only those that a mapping has.

        `absolutes` gives the values of the provided symbols. Images share the sections that come out alike.
        """
        chosen = dict(addresses.items() if isinstance(addresses, Mapping) else enumerate(addresses))
        parts = []
        for index, address in chosen.items():
            targets = [chosen[target] for target in self._references[index]]
            key = index, address, *targets, *(absolutes[name] for name in self._provided_by_section[index])
            if key not in self._linked:
                data = self._relocated(index, chosen, absolutes)
                labels = self._shown_labels[index]
                self._linked[key] = LinkedSection(self.sections[index], labels, int(address), data)
            parts.append(self._linked[key])
        return Image(tuple(parts), self._constants)

    def _relocated(self, index: int, addresses: Mapping[int, int], absolutes: Mapping[str, int]) -> bytes:
        section = self.sections[index]
        data = bytearray(section.data)
        for relocation, target in zip(section.relocations, self._targets[index], strict=True):
            if target is None:
                value = absolutes[_provided_name(relocation)]
            else:
                value = target.offset + (0 if target.section is None else addresses[target.section])
            try:
                relocate(data, relocation.offset, relocation.type, int(value) + relocation.addend)
            except CompileError as error:
                message = f"cannot refer to {relocation.symbol!r} here: {error.message}"
                raise self._located(message, index, relocation) from None
        return bytes(data)


def _provided_name(relocation: Relocation) -> str:
    return relocation.symbol.removesuffix(SUPERVISOR_SUFFIX)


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
