"""What can be seen of one context while a run is paused."""

import re
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ipusim.arch import memory
from ipusim.assembler.registers import parse_register
from ipusim.debug.expressions import bracketed, last_term, split
from ipusim.debug.places import DebugError
from ipusim.errors import suggestion
from ipusim.executable.disassembly import describe
from ipusim.executable.steps import Compute
from ipusim.executable.vertices import FieldRecord
from ipusim.isa import COISSUE_BIT
from ipusim.runtime import diagnosis
from ipusim.runtime.backtrace import StackFrame, unwind
from ipusim.runtime.loaded_chip import LoadedChip

_ELEMENT = re.compile(r"&?\s*(\w+)\s*(\[.*\]|)")


class Inspector:
    def __init__(self, loaded: LoadedChip, step: Compute | None, tile: int, worker: int | None) -> None:
        if not (linked := loaded.executable.memory.image_of(tile)):
            raise DebugError(f"tile {tile} runs no code")
        self._loaded = loaded
        self._step = step
        self._tile = tile
        self.context = loaded.tile(tile).context(worker)
        self.image = linked.image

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
        arch = self._loaded.executable.target.arch
        while len(lines) < count and memory.BASE <= address < memory.END - 4:
            words = self.read(address, 2, np.uint32).tolist()
            halves = [
                describe(word, arch, self.image)
                for word in words[: 1 + bool(words[0] & words[1] & COISSUE_BIT)]
            ]
            lines.append((address, f"{{ {' ; '.join(halves)} }}" if len(halves) == 2 else halves[0]))
            address += 4 * len(halves)
        return lines

    def fields(self) -> dict[str, FieldRecord]:
        """Of the vertex that this context runs, or else of the tile's only one in this step."""
        step, vertices = self._step, self._loaded.executable.vertices
        if (
            step
            and (found := diagnosis.running_vertex(self._loaded, step, self._tile, self.context)) is not None
        ):
            return vertices.fields(found)
        own = vertices.on_tiles(step.vertices if step else range(0), range(self._tile, self._tile + 1))
        if len(own) != 1:
            raise DebugError("this thread is running no vertex")
        return vertices.fields(own[0])

    def _field(self, name: str) -> FieldRecord:
        fields = self.fields()
        if name not in fields:
            raise DebugError(f"there is no field or symbol {name!r}{suggestion(name, fields)}")
        return fields[name]

    def field(self, name: str) -> Any:
        field, rows = self._field(name).field, self._field(name).rows
        arrays = [self.read(row.start, len(row), np.uint8).view(field.dtype) for row in rows]
        lanes = field.element_size // np.dtype(field.dtype).itemsize
        arrays = [array.reshape(-1, lanes) if lanes > 1 else array for array in arrays]
        if field.nested:
            return arrays
        return arrays[0][0] if field.layout in ("POINTER", "INLINE") and not field.shape else arrays[0]

    def _integer(self, text: str) -> int:
        if not isinstance(value := self.evaluate(text), int | np.integer):
            raise DebugError(f"{text.strip()} is not an integer")
        return int(value)

    def _indices(self, text: str) -> list[int | slice]:
        def bounds(parts: list[str]) -> slice:
            return slice(*(self._integer(part) if part.strip() else None for part in parts[:3]))

        items = [split(item, ":") for item in bracketed(text)]
        return [self._integer(parts[0]) if len(parts) == 1 else bounds(parts) for parts in items]

    def evaluate(self, text: str) -> Any:
        """Sums of numbers, registers, symbols, and fields with indices or slices. `&` gives an address."""
        text = text.strip()
        if terms := last_term(text):
            left, right = self.evaluate(terms.rest), self.evaluate(terms.last)
            if not (np.isscalar(left) and np.isscalar(right)):
                raise DebugError(f"cannot work out {text}: index the field, or take its address with &")
            return np.asarray(left).item() + terms.sign * np.asarray(right).item()
        match = _ELEMENT.fullmatch(text)
        if not match or text[0] == "&" or text[0].isdigit() or self._is_symbol(match[1]):
            return self.address(text)
        value = self.field(match[1])
        try:
            for index in self._indices(match[2]):
                value = value[index]
        except (IndexError, ValueError):
            raise DebugError(f"{text} is outside the field") from None
        return value

    def _is_symbol(self, name: str) -> bool:
        """A field hides a symbol of its name, as in the source."""
        try:
            return name in self.image.symbols and name not in self.fields()
        except DebugError:
            return True

    def address(self, text: str | int) -> int:
        """A number, a register, a symbol or an element of a field, plus or minus a number."""
        if not isinstance(text, str):
            return int(text)
        text = text.strip().removeprefix("*")
        if re.fullmatch(r"-?(?:0|[1-9]\d*|0x[0-9a-fA-F]+)", text):
            return int(text, 0)
        if terms := last_term(text):
            return self.address(terms.rest) + terms.sign * self._integer(terms.last)
        if text.startswith("$"):
            return self._register(text)
        if not (match := _ELEMENT.fullmatch(text)):
            raise DebugError(f"cannot read {text!r}: expected a number, a register, a symbol or a field")
        if self._is_symbol(match[1]) and not match[2]:
            return self.image.symbols[match[1]]
        record = self._field(match[1])
        indices = [each for each in self._indices(match[2]) if isinstance(each, int)]
        row = indices.pop(0) if record.field.nested and indices else 0
        if not 0 <= row < len(record.rows):
            raise DebugError(f"field {match[1]!r} has {len(record.rows)} rows")
        return record.rows[row].start + sum(indices[:1]) * record.field.element_size

    def _register(self, name: str) -> int:
        if (register := parse_register(name)) and register.kind in ("m", "a"):
            return int((self.context.m if register.kind == "m" else self.context.a)[register.number])
        return self.context.csr[name.upper()]
