"""Linked sections, and what is known about each address in them."""

import functools
from bisect import bisect_right
from dataclasses import dataclass

from ipusim.objects.model import NO_TRAITS, SUPERVISOR_SUFFIX, Frame, Section, Symbol, Traits, UnwindRow


@dataclass(frozen=True, eq=False)
class LinkedSection:
    section: Section
    labels: list[Symbol]  # Those in it that are worth showing.
    address: int
    data: bytes

    @property
    def end(self) -> int:
        return self.address + len(self.data)

    @property
    def is_code(self) -> bool:
        return self.section.kind == "code"

    def symbol_at(self, offset: int) -> tuple[str, int]:
        def rank(symbol: Symbol) -> tuple[bool, int, bool]:
            around = offset < symbol.value + symbol.size or (symbol.kind == "function" and not symbol.size)
            return around, symbol.value, symbol.binding != "local"

        before = [symbol for symbol in self.labels if symbol.value <= offset]
        if not before:
            return self.section.name, offset
        nearest = max(before, key=rank)
        return nearest.name.removesuffix(SUPERVISOR_SUFFIX), offset - nearest.value


@dataclass(frozen=True, eq=False)
class Image:
    parts: tuple[LinkedSection, ...]
    constants: dict[str, int]  # Global symbols that lie in no section.

    @property
    def sections(self) -> list[Section]:
        return [part.section for part in self.parts]

    @property
    def segments(self) -> list[tuple[int, bytes]]:
        """The address and the contents of each section."""
        return [(part.address, part.data) for part in self.parts]

    @functools.cached_property
    def code(self) -> list[LinkedSection]:
        """In the order of their addresses."""
        return [part for part in self._by_address if part.is_code]

    @functools.cached_property
    def variables(self) -> list[LinkedSection]:
        """In the order of their addresses."""
        return [part for part in self._by_address if not part.is_code]

    @functools.cached_property
    def symbols(self) -> dict[str, int]:
        """Global symbols, and the local ones that no global hides."""
        labels = [(symbol, part.address) for part in self.parts for symbol in part.labels]
        labels.sort(key=lambda label: label[0].binding != "local")
        return {symbol.name: address + symbol.value for symbol, address in labels} | self.constants

    @functools.cached_property
    def _by_address(self) -> list[LinkedSection]:
        return sorted((part for part in self.parts if part.data), key=lambda part: part.address)

    def part_at(self, address: int) -> LinkedSection | None:
        position = bisect_right(self._by_address, address, key=lambda part: part.address)
        return part if position and address < (part := self._by_address[position - 1]).end else None

    def symbol_at(self, address: int) -> tuple[str, int] | None:
        """The function or variable around an address, or else the label before it, and the offset."""
        part = self.part_at(address)
        return part.symbol_at(address - part.address) if part else None

    def frames_at(self, pc: int) -> tuple[Frame, ...]:
        part = self.part_at(pc)
        return part.section.frames_at(pc - part.address) if part else ()

    def traits_at(self, pc: int) -> Traits:
        part = self.part_at(pc)
        return part.section.traits_at(pc - part.address) if part else NO_TRAITS

    def traits_around(self, pc: int) -> Traits:
        """Of the compiled code that an instruction is part of, or that its `asm` statement lies in."""
        if not (part := self.part_at(pc)):
            return NO_TRAITS
        compiled = [row for row in part.section.lines if Traits.COMPILED in row.traits]
        nearest = min(compiled, key=lambda row: abs(part.address + row.offset - pc), default=None)
        return nearest.traits if nearest else NO_TRAITS

    def unwind_at(self, pc: int) -> UnwindRow | None:
        part = self.part_at(pc)
        return part.section.unwind_at(pc - part.address) if part else None
