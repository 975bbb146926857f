"""The variables that `-g` has recorded, as they are in one frame."""

import functools
from collections.abc import Iterator, Sequence

from ipusim.arch.registers import FILE_SIZE
from ipusim.debug import c_types
from ipusim.debug.c_types import CType
from ipusim.debug.data import Datum, Reader
from ipusim.debug.places import DebugError, located_at, table_of
from ipusim.objects.image import Image, LinkedSection
from ipusim.objects.variables import Piece, Variable, VariableTable
from ipusim.runtime.backtrace import Activation

_LENGTH_PREFIX = "__vla_expr"  # Clang keeps the length of a variable array so.


class Scope:
    def __init__(self, image: Image, activation: Activation, aux: Sequence[int] | None, read: Reader) -> None:
        """`aux` has those registers, if they are known."""
        self._image = image
        self._activation = activation
        self._registers = dict(enumerate(activation.registers)) | dict(enumerate(aux or (), FILE_SIZE))
        self._read = read

    def _word(self, piece: Piece, part: LinkedSection) -> int | None:
        base = self._activation.base
        match piece.source:
            case "constant":
                return piece.number
            case "register":
                return self._registers.get(piece.number)
            case "section":
                return part.address
            case "frame":
                return base + piece.number
        return int.from_bytes(self._read(base + piece.number, 4), "little")

    def _datum(self, type: CType, pieces: Sequence[Piece], part: LinkedSection) -> Datum:
        if pieces and not pieces[0].size:
            address = self._word(pieces[0], part) or 0
            for _ in range(pieces[0].offset):
                address = int.from_bytes(self._read(address, 4), "little")
            return Datum(type, self._read, address).referent()
        contents: list[int | None] = [None] * type.size if pieces else []
        for piece in pieces:
            if (word := self._word(piece, part)) is not None:
                contents[piece.offset : piece.offset + piece.size] = word.to_bytes(4, "little")[: piece.size]
        return Datum(type, self._read, contents=contents).referent()

    def _described(
        self, table: VariableTable, located: Sequence[tuple[int, Sequence[Piece]]], part: LinkedSection
    ) -> Iterator[tuple[Variable, Datum]]:
        lengths: dict[str, int] = {}
        for index, pieces in sorted(
            located, key=lambda each: not table.variables[each[0]].name.startswith(_LENGTH_PREFIX)
        ):
            variable = table.variables[index]
            datum = self._datum(c_types.from_table(table, variable.type, lengths), pieces, part)
            if not variable.name.startswith(_LENGTH_PREFIX):
                yield variable, datum
            elif datum.is_known:
                lengths[variable.name] = int(datum.number())

    @functools.cached_property
    def _visible(self) -> list[tuple[Variable, Datum]]:
        """Parameters first. An inner variable hides an outer one."""
        pc = self._activation.frame.pc
        if not (part := self._image.part_at(pc)) or not (table := table_of(part.section)):
            return []
        found: dict[str, tuple[Variable, Datum]] = {}
        for variable, datum in self._described(table, located_at(part, pc, self._activation.depth), part):
            found.setdefault(variable.name, (variable, datum))
        return sorted(found.values(), key=lambda each: not each[0].is_parameter)

    @functools.cached_property
    def locals(self) -> dict[str, Datum]:
        """With the static ones."""
        statics = [each for each in self._in_sections if each[0].function]
        names = {variable.name for variable, _ in self._visible}
        return {
            variable.name: datum
            for variable, datum in self._visible + [x for x in statics if x[0].name not in names]
        }

    @property
    def parameters(self) -> list[str]:
        return [variable.name for variable, _ in self._visible if variable.is_parameter]

    @functools.cached_property
    def _in_sections(self) -> list[tuple[Variable, Datum]]:
        """Globals, and the static locals of this function."""
        found: list[tuple[Variable, Datum]] = []
        for part in self._image.variables:
            if table := table_of(part.section):
                found += self._described(table, table.views[0][0], part)
        return [each for each in found if each[0].function in ("", self._activation.frame.function)]

    @property
    def globals(self) -> dict[str, Datum]:
        return {variable.name: datum for variable, datum in self._in_sections if not variable.function}

    def enumerator(self, name: str) -> Datum | None:
        part = self._image.part_at(self._activation.frame.pc)
        table = table_of(part.section) if part else None
        for index, row in enumerate(table.types if table else ()):
            if table and name in (values := dict(row.enumerators)):
                return Datum(c_types.INT, self._read).like(c_types.from_table(table, index, {}), values[name])
        return None

    def members_of_this(self) -> dict[str, Datum]:
        this = self.locals.get("this")
        if not this or this.type.kind != "pointer":
            return {}
        type = this.type.target
        try:
            owner = this.at(int(this.number()), type) if this.is_known else Datum(type, self._read)
            return dict(owner.members())
        except DebugError:
            return {}
