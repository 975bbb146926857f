"""Vertex declarations by name, however its template arguments are spelt."""

import functools
import re
from collections.abc import Iterator, Mapping

from ipusim.errors import LinkError, UnknownVertex, suggestion
from ipusim.objects.archive import ArchivedCode
from ipusim.objects.vertices import Vertex


class VertexTable(Mapping[str, Vertex]):
    """A declaration that lies in an archive is unpacked when it is first asked for."""

    def __init__(self) -> None:
        self._entries: dict[str, Vertex | ArchivedCode] = {}
        self._by_spelling: dict[str, str] = {}

    def __getitem__(self, name: str) -> Vertex:
        entry = self._entries[name] = _unpacked(name, self._entries[name])
        return entry

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, entries: Mapping[str, Vertex | ArchivedCode]) -> None:
        """All of them, or none if one contradicts an earlier declaration."""
        for name in filter(self._entries.__contains__, entries):
            first, second = self._entries[name], entries[name]
            if first is not second:
                _refuse_difference(self[name], _unpacked(name, second))
        self._entries |= {name: entry for name, entry in entries.items() if name not in self._entries}

    def merge(self, other: "VertexTable", skipped: list[ArchivedCode]) -> None:
        """Add what `other` has, but for what lies in the `skipped` archives."""
        self.add({name: entry for name, entry in other._entries.items() if entry not in skipped})

    def key_of(self, name: str) -> str | None:
        """The table's own spelling of `name`."""
        if name in self._entries:
            return name
        spelling = _canonical(name)
        if spelling not in self._by_spelling:
            self._by_spelling |= {_canonical(known): known for known in self._kin_of(name)}
        return self._by_spelling.get(spelling)

    def _kin_of(self, name: str) -> list[str]:
        """The names that may be of the same class or template. PopLibs has thousands of others."""
        word = name.partition("<")[0].rpartition(":")[2].strip()
        return [known for known in self._entries if word in known]

    def unknown(self, name: str) -> UnknownVertex:
        nearest = suggestion(name, self._kin_of(name) or self._entries)
        if "<" in name:
            remedy = f"a template is a vertex only where it is instantiated, as by `template class {name};`"
            advice = f": {remedy}{nearest}"
        else:
            advice = nearest or "; the files declare no vertex, or only templates that are never instantiated"
        return UnknownVertex(f"unknown vertex {name!r}{advice}")


def _unpacked(name: str, entry: Vertex | ArchivedCode) -> Vertex:
    return entry if isinstance(entry, Vertex) else entry.vertex(name)


def _refuse_difference(known: Vertex, vertex: Vertex) -> None:
    if (known.kind, known.size, known.fields) != (vertex.kind, vertex.size, vertex.fields):
        where = f" in {known.file}:{known.line}" if known.file else ""
        raise LinkError(f"vertex {vertex.name} is declared differently{where}", vertex.file, vertex.line)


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
