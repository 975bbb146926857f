"""What can be seen of one context while a run is paused."""

import functools
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ipusim.arch import memory
from ipusim.assembler.registers import parse_register
from ipusim.debug import c_types
from ipusim.debug.data import Datum
from ipusim.debug.expressions import Evaluator
from ipusim.debug.places import DebugError
from ipusim.debug.scopes import Scope
from ipusim.debug.syntax import parse
from ipusim.errors import suggestion
from ipusim.executable.disassembly import describe
from ipusim.executable.steps import Compute
from ipusim.executable.vertices import FieldRecord
from ipusim.isa import COISSUE_BIT
from ipusim.machine.state.tile import context_index
from ipusim.runtime import diagnosis
from ipusim.runtime.backtrace import Activation, StackFrame, activations
from ipusim.runtime.loaded_chip import LoadedChip


class Inspector:
    def __init__(
        self,
        loaded: LoadedChip,
        step: Compute | None,
        tile: int,
        worker: int | None,
        frame: int | None = None,
    ) -> None:
        """Without `frame`, it looks at the innermost in the user's source."""
        self._frame = frame
        if not (linked := loaded.executable.memory.image_of(tile)):
            raise DebugError(f"tile {tile} runs no code")
        self._loaded = loaded
        self._step = step
        self.tile = tile
        self.context = loaded.tile(tile).context(worker)
        self.image = linked.image

    @functools.cached_property
    def _activations(self) -> list[Activation]:
        return activations(self.image, self.context)

    def backtrace(self) -> list[StackFrame]:
        return [each.frame for each in self._activations]

    @property
    def frame(self) -> int:
        users = (depth for depth, each in enumerate(self.backtrace()) if each.is_users)
        return next(users, 0) if self._frame is None else self._frame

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

    def read_bytes(self, address: int, size: int) -> bytes:
        if size and not memory.BASE <= address <= memory.END - size:
            raise DebugError(f"cannot read {size} bytes at {address:#x}, outside tile memory")
        return self.read(address, size, np.uint8).tobytes() if size else b""

    # The vertex

    @functools.cached_property
    def _vertex(self) -> int | None:
        """The one that this context runs, or else the tile's only one in this step."""
        step, vertices = self._step, self._loaded.executable.vertices
        if (
            step
            and (found := diagnosis.running_vertex(self._loaded, step, self.tile, self.context)) is not None
        ):
            return found
        own = vertices.on_tiles(step.vertices if step else range(0), range(self.tile, self.tile + 1))
        return own[0] if len(own) == 1 else None

    def fields(self) -> dict[str, FieldRecord]:
        if self._vertex is None:
            raise DebugError("this thread is running no vertex")
        return self._loaded.executable.vertices.fields(self._vertex)

    def field(self, name: str) -> Datum:
        field, rows, _ = self.fields()[name]
        dtype = np.dtype(field.dtype)
        item = c_types.of_dtype(dtype, field.type if field.element_size == dtype.itemsize else field.dtype)
        item = item if field.element_size == item.size else item.array(field.element_size // item.size)
        arrays = [
            Datum(item.array(len(row) // item.size), self.read_bytes, row.start, is_field=True)
            for row in rows
        ]
        if field.nested:
            type = replace(c_types.VOID, name=f"{item.name}[]").array(len(rows))
            return Datum(type, self.read_bytes, rows=arrays, is_field=True)
        return arrays[0].item(0) if field.layout in ("POINTER", "INLINE") and not field.shape else arrays[0]

    @functools.cached_property
    def field_names(self) -> Collection[str]:
        return self.fields() if self._vertex is not None else ()

    # Names

    @functools.cached_property
    def scope(self) -> Scope:
        activation = self._activations[self.frame]
        is_innermost = activation.depth == self.frame
        aux = self.context.a.tolist() if is_innermost else None
        return Scope(self.image, activation, aux, self.read_bytes)

    def member_of_vertex(self, owner: Datum, name: str) -> Datum | None:
        states = self._loaded.executable.vertices.state
        is_vertex = name in self.field_names and owner.address == states[self._vertex]
        return self.field(name) if is_vertex else None

    def look_up(self, name: str) -> Datum:
        """In the order of the source: locals, members and fields, globals. Then enumerators and symbols."""
        word = Datum(c_types.WORD, self.read_bytes)
        if name in ("$tile", "$worker"):
            return word.like(
                c_types.INT, self.tile if name == "$tile" else context_index(self.context.worker)
            )
        if name.startswith("$"):
            return word.like(word.type, self._register(name))
        scope, name = self.scope, name.rpartition("::")[2]
        if name in scope.locals:
            return scope.locals[name]
        members = scope.members_of_this()
        if name in self.field_names and not (name in members and self._is_in_another_object()):
            return self.field(name)
        if found := members.get(name) or scope.globals.get(name) or scope.enumerator(name):
            return found
        if name in self.image.symbols:
            return word.like(word.type, self.image.symbols[name])
        hint = suggestion(name, [*scope.locals, *members, *self.field_names, *scope.globals])
        part = self.image.part_at(self._activations[self.frame].frame.pc)
        advice = "" if hint or (part and part.section.variables) else "; locals have names only with -g"
        raise DebugError(f"there is no variable, field or symbol {name!r}{hint}{advice}")

    def _is_in_another_object(self) -> bool:
        this = self.scope.locals["this"]
        return this.is_known and this.number() != self._loaded.executable.vertices.state[self._vertex]

    def _register(self, name: str) -> int:
        if (register := parse_register(name)) and register.kind in ("m", "a"):
            return int((self.context.m if register.kind == "m" else self.context.a)[register.number])
        return self.context.csr[name.upper()]

    def value(self, text: str) -> Datum:
        return Evaluator(self).value(parse(text))

    def address(self, place: str | int, of_pointer: bool = False) -> int:
        """`of_pointer` takes where a pointer is, not where it leads."""
        return Evaluator(self).address(parse(place), of_pointer) if isinstance(place, str) else int(place)
