"""Everything that a set of source files defines: objects, definitions made on demand, and vertices."""

import functools
import re
from typing import Protocol

from ipusim.errors import CompileError, GraphError, suggestion
from ipusim.objects.migration import OLD_MARK, check_conventions
from ipusim.objects.model import SUPERVISOR_SUFFIX, ObjectFile
from ipusim.objects.vertices import Vertex


class Provider(Protocol):
    """Definitions made on demand, such as those of one C++ translation unit.

    A provider with global constructors also has a method `initializers() -> list[str]`.
    """

    def provide(self, symbol: str) -> ObjectFile | None:
        """The object that defines `symbol`, the same one each time, or None."""


class Codelets:
    def __init__(self, arch: str) -> None:
        self.arch = arch
        self.vertices: dict[str, Vertex] = {}
        self.objects: list[ObjectFile] = []
        self.providers: list[Provider] = []
        self.fallbacks: list[Provider] = []
        self._exporters: dict[str, list[ObjectFile]] = {}
        self._resolved: dict[str, ObjectFile | None] = {}
        self._by_spelling: dict[str, Vertex] = {}
        self._old_marks: dict[str, ObjectFile] = {}
        self._checked: set[int] = set()  # The identities of objects that agree with those marks.

    def add_object(self, obj: ObjectFile) -> None:
        if obj.arch != self.arch:
            raise CompileError(f"built for {obj.arch}, but the target is {self.arch}", obj.name)
        if obj in self.objects:
            return
        self.objects.append(obj)
        self._resolved.clear()
        for symbol in obj.symbols.values():
            if symbol.binding != "local":
                self._exporters.setdefault(symbol.name, []).append(obj)
            if symbol.name.startswith(OLD_MARK):
                self._old_marks[symbol.name] = obj
                self._checked.clear()

    def add_provider(self, provider: Provider, fallback: bool = False) -> None:
        """A fallback, such as the runtime, is asked only for what nothing else defines."""
        providers = self.fallbacks if fallback else self.providers
        if provider not in providers:
            providers.append(provider)
            self._resolved.clear()

    def add_vertex(self, vertex: Vertex) -> None:
        known = self.vertices.setdefault(vertex.name, vertex)
        if (known.kind, known.size, known.fields) != (vertex.kind, vertex.size, vertex.fields):
            where = f" in {known.file}:{known.line}" if known.file else ""
            raise CompileError(
                f"vertex {vertex.name} is declared differently{where}", vertex.file, vertex.line
            )

    def merge(self, other: "Codelets") -> None:
        if other.arch != self.arch:
            raise GraphError(f"the codelets are compiled for {other.arch}, but the target is {self.arch}")
        for vertex in other.vertices.values():
            self.add_vertex(vertex)
        for obj in other.objects:
            self.add_object(obj)
        for provider in other.providers:
            self.add_provider(provider)
        for provider in other.fallbacks:
            self.add_provider(provider, fallback=True)

    def find_vertex(self, name: str) -> Vertex:
        """The vertex called `name`, however its template arguments are spelt."""
        if not isinstance(name, str):
            raise GraphError(f"a vertex is named by a string, not by {name!r}")
        if name in self.vertices:
            return self.vertices[name]
        spelling = _canonical(name)
        if spelling not in self._by_spelling:
            self._by_spelling = {_canonical(known): vertex for known, vertex in self.vertices.items()}
        if spelling not in self._by_spelling:
            raise GraphError(f"unknown vertex {name!r}{self._advice(name)}")
        return self._by_spelling[spelling]

    def _advice(self, name: str) -> str:
        nearest = suggestion(name, self.vertices)
        if "<" in name:
            remedy = f"a template is a vertex only where it is instantiated, as by `template class {name};`"
            return f": {remedy}{nearest}"
        return nearest or "; the files declare no vertex, or only templates that are never instantiated"

    def initializers(self) -> list[str]:
        """The global constructors, in the order in which they run."""
        names = [name for obj in self.objects for name in obj.initializers]
        for provider in self.providers:
            names += getattr(provider, "initializers", list)()
        return list(dict.fromkeys(names))

    def link_name(self, symbol: str) -> str:
        """Assembly routines have no supervisor copy: a call to one goes to the routine itself."""
        plain = symbol.removesuffix(SUPERVISOR_SUFFIX)
        if plain == symbol or symbol in self._exporters:
            return symbol
        assembled = any(obj.symbols[plain].binding == "global" for obj in self._exporters.get(plain, ()))
        return plain if assembled or not self.resolve(symbol) else symbol

    def resolve(self, symbol: str) -> ObjectFile | None:
        """The object whose definition of a global symbol counts."""
        if symbol not in self._resolved:
            obj = self._search(symbol)
            if obj and self._old_marks and id(obj) not in self._checked:
                check_conventions(obj, self._old_marks)
                self._checked.add(id(obj))
            self._resolved[symbol] = obj
        return self._resolved[symbol]

    def _search(self, symbol: str) -> ObjectFile | None:
        found = self._exporters.get(symbol, [])
        if not any(obj.symbols[symbol].binding == "global" for obj in found):
            provided = (provider.provide(symbol) for provider in self.providers)
            found = found + [obj for obj in provided if obj and symbol in obj.symbols]
        if strong := [obj for obj in found if obj.symbols[symbol].binding == "global"]:
            for other in strong[1:]:
                _refuse_duplicate(symbol, strong[0], other)
            return strong[0]
        for obj in found:
            if obj.symbols[symbol].section is not None:
                return obj
        # What is left of `found` are weak references, which stand for zero if nothing defines them.
        provided = (provider.provide(symbol) for provider in self.fallbacks)
        return next(filter(None, provided), found[0] if found else None)


def _refuse_duplicate(name: str, first: ObjectFile, second: ObjectFile) -> None:
    """Two definitions with the same contents are one file, or one header, added twice."""
    contents, places = [], []
    for obj in (first, second):
        symbol = obj.symbols[name]
        section = None if symbol.section is None else obj.sections[symbol.section]
        frames = section.frames_at(symbol.value) if section else ()
        contents.append((symbol.value, section.data if section else None))
        places.append((frames[-1].file, frames[-1].line) if frames else (obj.name, None))
    if contents[0] != contents[1] or (first.name != second.name and places[0] != places[1]):
        earlier = ":".join(str(part) for part in places[0] if part)
        raise CompileError(f"duplicate symbol {name!r}, first defined in {earlier}", *places[1])


_INTEGER_TYPE = re.compile(r"\b(?:(?:unsigned|signed|short|long|int|char)\b\s*)+")
_TYPE_ALIASES = {
    "__fp16": "half",
    "_Float16": "half",
    "size_t": "unsigned",
    "int8_t": "signed char",
    "uint8_t": "unsigned char",
    "int16_t": "short",
    "uint16_t": "unsigned short",
    "int32_t": "int",
    "uint32_t": "unsigned",
    "int64_t": "long long",
    "uint64_t": "unsigned long long",
}


def _integer_type(match: re.Match[str]) -> str:
    redundant = ("int",) if "char" in match[0] else ("int", "signed")
    return "_".join(sorted(word for word in match[0].split() if word not in redundant)) or "int"


@functools.lru_cache(maxsize=1 << 14)
def _canonical(name: str) -> str:
    name = re.sub(r"(?:\bstd::)?(\w+)", lambda match: _TYPE_ALIASES.get(match[1], match[0]), name)
    name = re.sub(r"\b(\d+)[uUlL]+\b", r"\1", _INTEGER_TYPE.sub(_integer_type, name))
    return re.sub(r"(?<![\w>])::|\bpoplar::(?=quarter\b)", "", "".join(name.split()))
