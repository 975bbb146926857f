"""Graphcore's compiled codelet files: a packed Cap'n Proto message around ELF objects.

Numbers that the files seen so far do not use are those of `CoreGraph.capnp` and `Common.capnp` in
Saghetti0/graphcore-ipu-research.
"""

import contextlib
import functools
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from ipusim.errors import ObjectError
from ipusim.objects.archive import no_code_for
from ipusim.objects.elf import read_elf
from ipusim.objects.model import ObjectFile
from ipusim.objects.vertices import Constraint, Direction, Field, Vertex, VertexKind

MAX_UNPACKED_BYTES = 1 << 28
_SCALAR, _VECTOR = 0, 2
_NO_ALIGNMENT = 0xFFFFFFFF
_DIRECTIONS: dict[int, Direction] = {1: "input", 3: "output", 4: "inout"}
_VERTEX_KINDS: dict[int, VertexKind] = {0: "worker", 1: "supervisor", 3: "multi"}
_CONSTRAINT_KINDS: dict[int, Literal["elem", "region"]] = {0: "elem", 1: "region"}
_LAYOUTS = {
    1: ("SPAN", 8),
    2: ("SHORT_SPAN", 4),
    3: ("ONE_PTR", 4),
    4: ("SCALED_PTR32", 2),
    5: ("SCALED_PTR64", 2),
    6: ("SCALED_PTR128", 2),
}
_SCALARS = {
    1: ("bool", "bool", 1),
    2: ("char", "int8", 1),
    3: ("unsigned char", "uint8", 1),
    4: ("signed char", "int8", 1),
    5: ("unsigned short", "uint16", 2),
    6: ("short", "int16", 2),
    7: ("unsigned int", "uint32", 4),
    8: ("int", "int32", 4),
    9: ("unsigned long", "uint32", 4),
    10: ("long", "int32", 4),
    11: ("unsigned long long", "uint64", 8),
    12: ("long long", "int64", 8),
    15: ("half", "float16", 2),
    16: ("float", "float32", 4),
}


@functools.cache
def schema() -> Any:
    import capnp

    return capnp.SchemaParser().load(str(Path(__file__).with_name("gp.capnp")))


def _unpack(data: bytes) -> bytes:
    """Undo the packing of zeros. Cap'n Proto's own reader aborts the process on a file that is cut short."""
    spreads = [struct.Struct("".join("xB"[tag >> bit & 1] for bit in range(8))) for tag in range(256)]
    message, position = bytearray(), 0
    while position < len(data):
        tag = data[position]  # It has a bit for each byte of a word: set if the byte follows, else it is 0.
        start, position = position + 1, position + 1 + tag.bit_count()
        message += spreads[tag].pack(*data[start:position])
        if tag in (0, 0xFF):  # A count of further words: all zero, or not packed.
            size, position = 8 * data[position], position + 1
            message += data[position : position + size] if tag else bytes(size)
            position += size if tag else 0
        if len(message) > MAX_UNPACKED_BYTES:
            raise ValueError
    return bytes(message)


@contextlib.contextmanager
def _targets(data: bytes, name: str) -> Iterator[dict[str, Any]]:
    import capnp

    try:
        with schema().File.from_bytes(_unpack(data), MAX_UNPACKED_BYTES // 8) as file:
            targets = {target.name: target for target in file.targets}
            if not targets or not all(target.isalnum() for target in targets):
                raise ValueError
            yield targets
    except (capnp.KjException, struct.error, LookupError, ValueError):
        message = "not a source file, an ELF object or a .gp file of a known variant; or it is damaged"
        raise ObjectError(message, name) from None


def targets_in(data: bytes, name: str) -> list[str]:
    with _targets(data, name) as targets:
        return list(targets)


def read_gp(data: bytes, name: str, arch: str) -> tuple[list[ObjectFile], list[Vertex]]:
    """The code and the vertices that a `.gp` file holds for `arch`. `name` stands in messages."""
    with _targets(data, name) as targets:
        if arch not in targets:
            raise no_code_for(arch, list(targets), name)
        objects = [read_elf(bytes(blob), name)[0] for blob in targets[arch].objects]
        return objects, _vertices(targets[arch].metadata, name)


def _unknown(what: str, file: str) -> ObjectError:
    return ObjectError(f"unknown .gp variant: {what}; compile the codelets from their source instead", file)


def _vertices(metadata: Any, file: str) -> list[Vertex]:
    tables = metadata.tables
    names, types = list(tables.fieldNames), list(tables.types)
    titles = [vertex.name for vertex in tables.vertices]
    fields: list[dict[str, Field]] = [{} for _ in titles]
    for row in tables.fields:
        name, size = names[row.name], tables.vertices[row.vertex].state.size
        field = _field(name, types, row.place, size)
        if field is None:
            raise _unknown(f"the type of field {name} of {titles[row.vertex]} is not understood", file)
        fields[row.vertex][name] = field
    constraints: list[list[Constraint]] = [[] for _ in titles]
    for row in tables.constraints:
        if row.firstIsField and row.secondIsField:
            first, second = (fields[row.vertex][names[index]].name for index in (row.first, row.second))
            constraints[row.vertex].append(Constraint(_CONSTRAINT_KINDS[row.kind], first, second))
    vertices = []
    for row, entry, its_fields, rules in zip(
        tables.vertices, metadata.entries, fields, constraints, strict=True
    ):
        if row.kind not in _VERTEX_KINDS:
            raise _unknown(f"vertex {row.name} is of kind {row.kind}", file)
        if row.state.alignment.bit_count() != 1:
            raise ValueError
        state = row.state.size, row.state.alignment
        kind = _VERTEX_KINDS[row.kind]
        vertices.append(Vertex(row.name, kind, entry.symbol, *state, its_fields, tuple(rules), file=file))
    return vertices


def _field(name: str, types: list[Any], place: Any, state_size: int) -> Field | None:
    """A type is a chain that ends in a scalar, such as Vector, Input, Vector, float."""
    chain = [types[place.type]]
    while chain[-1].kind != _SCALAR and len(chain) < 4:
        chain.append(types[chain[-1].element])
    *wrappers, scalar = chain
    vectors = [link for link in wrappers if link.kind == _VECTOR]
    edges = [link for link in wrappers if link.kind != _VECTOR]
    if (
        scalar.kind != _SCALAR
        or scalar.scalar not in _SCALARS
        or len(edges) > 1
        or any(edge.kind not in _DIRECTIONS or edge.alignment != _NO_ALIGNMENT for edge in edges)
        or any(vector.layout not in _LAYOUTS or vector.alignment.bit_count() != 1 for vector in vectors)
        or [link.kind == _VECTOR for link in wrappers]
        not in ([], [False], [True], [False, True], [True, False, True])
    ):
        return None
    type, dtype, size = _SCALARS[scalar.scalar]
    layout, width = _LAYOUTS[vectors[0].layout] if vectors else ("POINTER", 4) if edges else ("INLINE", size)
    if place.offset + width > state_size:
        return None
    return Field(
        name,
        _DIRECTIONS[edges[0].kind] if edges else "plain",
        type,
        dtype,
        size,
        layout,
        place.offset,
        alignment=max(size, vectors[-1].alignment) if vectors else size,
        interleaved=bool(vectors and vectors[-1].interleaved),
        row_layout=_LAYOUTS[vectors[1].layout][0] if len(vectors) == 2 else None,
    )
