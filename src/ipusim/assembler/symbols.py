"""Labels, assigned symbols and the names of control registers."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from ipusim.arch import csr
from ipusim.assembler import limits
from ipusim.assembler.expressions import Address, Pending, Value, combine
from ipusim.errors import CompileError
from ipusim.objects.model import TEMPORARY_PREFIX, Symbol

_CSR_NAMES = {"worker": csr.WORKER, "supervisor": csr.SUPERVISOR | csr.WEIGHTS}
_NUMERIC_PREFIX = f"{TEMPORARY_PREFIX}#"  # No unquoted name can collide with it.


@dataclass
class Settings:
    """What the directives so far allow."""

    arch: str
    mode: str
    any_mode: bool = False
    any_operands: bool = False
    any_bundles: bool = False
    any_repeat: bool = False
    optimise: bool = False
    pad_repeats: bool = False


class SymbolTable:
    def __init__(self, settings: Settings, position: Callable[[], tuple[int, int]]) -> None:
        self.labels: dict[str, tuple[int, int]] = {}  # Section and offset.
        self.assigned: dict[str, Value] = {}
        self._attributes: dict[str, Symbol] = {}
        self._settings = settings
        self._position = position
        self._numeric: Counter[str] = Counter()
        self._settled: dict[str, Value] = {}

    def attributes(self, name: str) -> Symbol:
        """The binding, kind and size of a symbol, which may be set before it is defined."""
        if name not in self._attributes:
            self._attributes[name] = Symbol(name, None, 0)
        return self._attributes[name]

    def is_defined(self, name: str) -> bool:
        return name in self.labels or name in self.assigned

    def is_function(self, name: str) -> bool:
        symbol = self._attributes.get(name)
        return symbol is not None and (symbol.kind == "function" or symbol.binding != "local")

    def define_numeric_label(self, number: str) -> None:
        self._numeric[number] += 1
        self.define_label(f"{_NUMERIC_PREFIX}{number}#{self._numeric[number]}")

    def define_label(self, name: str) -> None:
        if self.is_defined(name):
            raise CompileError(f"symbol {name!r} is already defined")
        self.labels[name] = self._position()

    def labels_here(self) -> list[str]:
        here = self._position()
        return [name for name, place in self.labels.items() if place == here]

    def assign(self, name: str, value: Value) -> None:
        if name in self.labels:
            raise CompileError(f"symbol {name!r} is already defined as a label")
        self.assigned[name] = value

    def lookup(self, name: str) -> Value:
        if name in self.assigned:
            return self.assigned[name]
        if name == ".":
            name = f"{TEMPORARY_PREFIX}.#{len(self.labels)}"
            self.define_label(name)
        elif name[-1:] in ("b", "f") and name[:-1].isdigit():
            number = name[:-1]
            instance = self._numeric[number] + (name[-1] == "f")
            if not instance:
                raise CompileError(f"no label {number}: comes before {name}")
            name = f"{_NUMERIC_PREFIX}{number}#{instance}"
        elif name.startswith("$") and (index := self._csr(name[1:])) is not None:
            return index
        return Address(name)

    def _csr(self, name: str) -> int | None:
        settings = self._settings
        modes = [mode for mode, names in _CSR_NAMES.items() if name in names]
        if not modes:
            return None
        if settings.mode not in modes and not settings.any_mode:
            raise CompileError(f"${name} is a {modes[0]} register, and this is {settings.mode} code")
        if name in csr.IPU21_ONLY and settings.arch != "ipu21":
            raise CompileError(f"${name} needs ipu21, and the target is {settings.arch}")
        return _CSR_NAMES[modes[0]][name] % csr.UPPER

    def distance(self, to: str, start: str) -> int | None:
        if to == start:
            return 0
        end = self.labels.get(to)
        beginning = self.labels.get(start)
        return end[1] - beginning[1] if end and beginning and end[0] == beginning[0] else None

    def settle(self, value: Value, depth: int = 0) -> Value:
        """Fold a value again, at the end of the file."""
        if depth > 2 * limits.EXPRESSION_DEPTH:
            raise CompileError("symbols are defined in terms of each other, in a circle or too deeply")
        if isinstance(value, Pending):
            left = self.settle(value.left, depth + 1)
            right = self.settle(value.right, depth + 1)
            return combine(value.operator, left, right, self)
        if isinstance(value, int) or value.symbol in self.labels:
            return value
        name = value.symbol
        if name not in self.assigned:
            if name.startswith(_NUMERIC_PREFIX):
                number = name.split("#")[1]
                raise CompileError(f"no label {number}: comes after {number}f")
            if name.startswith(TEMPORARY_PREFIX):
                raise CompileError(f"undefined symbol {name!r}")
            return value
        if name not in self._settled:
            self._settled[name] = self.settle(self.assigned[name], depth + 1)
        settled = combine("+", self._settled[name], value.addend, self)
        if value.relocation is not None and isinstance(settled, Address):
            return settled._replace(relocation=value.relocation)
        return settled

    def export(self, referenced: set[str]) -> dict[str, Symbol]:
        """The symbols of the object file. Temporary labels stay only if a relocation needs them."""
        places: dict[str, tuple[int | None, int]] = {
            name: place
            for name, place in self.labels.items()
            if name in referenced or not name.startswith(TEMPORARY_PREFIX) or self.is_function(name)
        }
        for name, symbol in self._attributes.items():
            if name in self.assigned:
                value = self.settle(self.assigned[name])
                if isinstance(value, int):
                    places[name] = None, value & 0xFFFFFFFF
                elif isinstance(value, Address) and value.symbol in self.labels:
                    section, offset = self.labels[value.symbol]
                    places[name] = section, offset + value.addend
                elif symbol.binding != "local":
                    raise CompileError(f"global symbol {name!r} must be a number or a place in this file")
            elif symbol.binding == "weak" and name not in places:
                places[name] = None, 0
        for name, place in places.items():
            symbol = self.attributes(name)
            symbol.section, symbol.value = place
        return {name: self._attributes[name] for name in places}
