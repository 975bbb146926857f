"""What can be seen of one context while a run is paused."""

import re
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ipusim.arch import memory
from ipusim.assembler.registers import parse_register
from ipusim.debug.places import DebugError
from ipusim.engine import Engine, faults
from ipusim.engine.code import describe
from ipusim.engine.records import FieldRecord, VertexRecord
from ipusim.engine.steps import Compute
from ipusim.engine.unwinding import StackFrame, unwind
from ipusim.errors import suggestion
from ipusim.isa import COISSUE_BIT

_ELEMENT = re.compile(r"&?\s*(\w+)((?:\s*\[[^\]]*\])*)")
_SUM = re.compile(r"(.+?)\s*([-+])\s*(\w+)")


class Inspector:
    def __init__(self, engine: Engine, step: Compute | None, tile: int, worker: int | None) -> None:
        self._engine, self._step, self._tile = engine, step, tile
        if tile not in engine.build.placement.linked:
            raise DebugError(f"tile {tile} runs no code")
        self.context, self.image = (
            engine.chips.tile(tile).context(worker),
            engine.build.placement.linked[tile].image,
        )

    def backtrace(self) -> list[StackFrame]:
        return unwind(self.image, self.context)

    def registers(self) -> dict[str, int]:
        files = {"m": self.context.m[:14]} | (
            {} if self.context.worker is None else {"a": self.context.a[:8]}
        )
        named = {
            f"{file}{number}": int(bits)
            for file, values in files.items()
            for number, bits in enumerate(values)
        }
        return named | {"pc": self.context.pc}

    def read(self, address: int, count: int, dtype: DTypeLike) -> NDArray[Any]:
        return self.context.tile.read(address, count, dtype)

    def disassemble(self, address: int, count: int) -> list[tuple[int, str]]:
        lines: list[tuple[int, str]] = []
        arch = self._engine.build.target.arch
        while len(lines) < count and memory.BASE <= address < memory.END - 4:
            words = self.read(address, 2, np.uint32).tolist()
            halves = [
                describe(word, arch, self.image)
                for word in words[: 1 + bool(words[0] & words[1] & COISSUE_BIT)]
            ]
            lines.append((address, f"{{ {' ; '.join(halves)} }}" if len(halves) == 2 else halves[0]))
            address += 4 * len(halves)
        return lines

    def vertex(self) -> VertexRecord:
        """The one that this context runs, or else the tile's only one in this step."""
        build, step = self._engine.build, self._step
        if step and (found := faults.running_vertex(build, step, self._tile, self.context)):
            return found
        own = [index for index in (step.vertices if step else ()) if build.wiring.tile[index] == self._tile]
        if len(own) != 1:
            raise DebugError("this thread is running no vertex")
        return build.vertex(own[0])

    def _field(self, name: str) -> FieldRecord:
        fields = self.vertex().fields
        if name not in fields:
            raise DebugError(f"there is no field or symbol {name!r}{suggestion(name, fields)}")
        return fields[name]

    def field(self, name: str) -> Any:
        field, rows = self._field(name).field, self._field(name).rows
        arrays = [self.read(row.start, len(row), np.uint8).view(field.dtype) for row in rows]
        lanes = field.element_size // np.dtype(field.dtype).itemsize
        arrays = [array.reshape(-1, lanes) if lanes > 1 else array for array in arrays]
        return (
            arrays
            if field.nested
            else arrays[0][0]
            if field.layout in ("POINTER", "INLINE") and not field.shape
            else arrays[0]
        )

    def _indices(self, text: str) -> list[int | slice]:
        def bound(part: str) -> int | None:
            return self.address(part) if part.strip() else None

        items = re.findall(r"\[([^\]]*)\]", text)
        return [
            slice(*map(bound, item.split(":")[:3])) if ":" in item else self.address(item) for item in items
        ]

    def evaluate(self, text: str) -> Any:
        """A register, a field with any indices or slices, or else an address."""
        text = text.strip()
        match = _ELEMENT.fullmatch(text)
        if not match or text[0] == "&" or text[0].isdigit() or match[1] in self.image.symbols:
            return self.address(text)
        value = self.field(match[1])
        try:
            for index in self._indices(match[2]):
                value = value[index]
        except (IndexError, ValueError):
            raise DebugError(f"{text} is outside the field") from None
        return value

    def address(self, text: str | int) -> int:
        """A number, a register, a symbol or an element of a field, plus or minus a number."""
        if not isinstance(text, str):
            return int(text)
        text = text.strip().removeprefix("*")
        if re.fullmatch(r"-?(?:0|[1-9]\d*|0x[0-9a-fA-F]+)", text):
            return int(text, 0)
        if match := _SUM.fullmatch(text):
            return self.address(match[1]) + self.address(match[3]) * (1 if match[2] == "+" else -1)
        if text.startswith("$"):
            return self._register(text)
        if not (match := _ELEMENT.fullmatch(text)):
            raise DebugError(f"cannot read {text!r}: expected a number, a register, a symbol or a field")
        if match[1] in self.image.symbols and not match[2]:
            return self.image.symbols[match[1]]
        record, indices = (
            self._field(match[1]),
            [each for each in self._indices(match[2]) if isinstance(each, int)],
        )
        row = indices.pop(0) if record.field.nested and indices else 0
        if not 0 <= row < len(record.rows):
            raise DebugError(f"field {match[1]!r} has {len(record.rows)} rows")
        return record.rows[row].start + sum(indices[:1]) * record.field.element_size

    def _register(self, name: str) -> int:
        if (register := parse_register(name)) and register.kind in ("m", "a"):
            return int((self.context.m if register.kind == "m" else self.context.a)[register.number])
        return self.context.csr[name.upper()]
