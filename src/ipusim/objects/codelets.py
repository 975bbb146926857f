"""Everything that a set of source files defines: objects, definitions made on demand, and vertices."""

from typing import Protocol

from ipusim.errors import GraphError, LinkError, ObjectError
from ipusim.objects.archive import ArchivedCode
from ipusim.objects.migration import OLD_MARK, check_conventions
from ipusim.objects.model import SUPERVISOR_SUFFIX, ObjectFile
from ipusim.objects.vertex_table import VertexTable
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
        self.vertices = VertexTable()
        self.objects: list[ObjectFile] = []
        self.archives: list[ArchivedCode] = []
        self.providers: list[Provider] = []
        self.fallbacks: list[Provider] = []
        self._by_symbols: dict[frozenset[str], list[ObjectFile]] = {}  # To tell quickly if one comes again.
        self._exporters: dict[str, list[ObjectFile]] = {}
        self._resolved: dict[str, ObjectFile | None] = {}
        self._old_marks: dict[str, ObjectFile] = {}
        self._checked: set[int] = set()  # The identities of objects that agree with those marks.

    def add_object(self, obj: ObjectFile) -> None:
        if obj.arch != self.arch:
            raise ObjectError(f"built for {obj.arch}, but the target is {self.arch}", obj.name)
        alike = self._by_symbols.setdefault(frozenset(obj.symbols), [])
        if obj in alike:
            return
        alike.append(obj)
        self.objects.append(obj)
        self._resolved.clear()
        for symbol in obj.symbols.values():
            if symbol.binding != "local":
                self._exporters.setdefault(symbol.name, []).append(obj)
        self._note_old_marks(obj)

    def _note_old_marks(self, obj: ObjectFile) -> None:
        if marks := [name for name in obj.symbols if name.startswith(OLD_MARK)]:
            self._old_marks |= dict.fromkeys(marks, obj)
            self._checked.clear()

    def add_archive(self, code: ArchivedCode) -> None:
        """Its objects count as if each were added, but stay packed until a link asks for their symbols."""
        if not self._has_archive(code):
            self.vertices.add(dict.fromkeys(code.vertices, code))
            self._add_archived_objects(code)

    def _has_archive(self, code: ArchivedCode) -> bool:
        return any(map(code.is_copy_of, self.archives))

    def _add_archived_objects(self, code: ArchivedCode) -> None:
        self.archives.append(code)
        self._resolved.clear()
        for obj in code.old_objects():
            self._note_old_marks(obj)

    def all_objects(self) -> list[ObjectFile]:
        """The objects, with every one of the archives unpacked."""
        return [*self.objects, *(obj for code in self.archives for obj in code.objects())]

    def add_provider(self, provider: Provider, fallback: bool = False) -> None:
        """A fallback, such as the runtime, is asked only for what nothing else defines."""
        providers = self.fallbacks if fallback else self.providers
        if provider not in providers:
            providers.append(provider)
            self._resolved.clear()

    def add_vertex(self, vertex: Vertex) -> None:
        self.vertices.add({vertex.name: vertex})

    def merge(self, other: "Codelets") -> None:
        if other.arch != self.arch:
            raise GraphError(f"the codelets are compiled for {other.arch}, but the target is {self.arch}")
        repeated = list(filter(self._has_archive, other.archives))
        self.vertices.merge(other.vertices, skipped=repeated)
        for obj in other.objects:
            self.add_object(obj)
        for code in other.archives:
            if code not in repeated:
                self._add_archived_objects(code)
        for provider in other.providers:
            self.add_provider(provider)
        for provider in other.fallbacks:
            self.add_provider(provider, fallback=True)

    def has_vertex(self, name: str) -> bool:
        return self.vertices.key_of(name) is not None

    def find_vertex(self, name: str) -> Vertex:
        """The vertex called `name`, however its template arguments are spelt."""
        if not isinstance(name, str):
            raise GraphError(f"a vertex is named by a string, not by {name!r}")
        key = self.vertices.key_of(name)
        if key is None:
            raise self.vertices.unknown(name)
        return self.vertices[key]

    def initializers(self) -> list[str]:
        """The global constructors, in the order in which they run."""
        names = [name for obj in self.objects for name in obj.initializers]
        names += [name for code in self.archives for name in code.initializers]
        for provider in self.providers:
            names += getattr(provider, "initializers", list)()
        return list(dict.fromkeys(names))

    def link_name(self, symbol: str) -> str:
        """Assembly routines have no supervisor copy: a call to one goes to the routine itself."""
        plain = symbol.removesuffix(SUPERVISOR_SUFFIX)
        if plain == symbol or self._exporters_of(symbol):
            return symbol
        assembled = any(obj.symbols[plain].binding == "global" for obj in self._exporters_of(plain))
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

    def _exporters_of(self, symbol: str) -> list[ObjectFile]:
        archived = (code.exporter(symbol) for code in self.archives)
        return [*self._exporters.get(symbol, ()), *filter(None, archived)]

    def _search(self, symbol: str) -> ObjectFile | None:
        found = self._exporters_of(symbol)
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
        raise LinkError(f"duplicate symbol {name!r}, first defined in {earlier}", *places[1])
