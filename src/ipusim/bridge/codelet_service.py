"""A graph's codelets. Each public method answers the request of its name."""

import math
import threading
from typing import Any

from ipusim import compiler
from ipusim.arrays import Bytes
from ipusim.bridge.channel import Channel, decode
from ipusim.declarations import METADATA, connectable
from ipusim.graph import fields
from ipusim.graph.built_in import find_vertex, is_built_in
from ipusim.objects.codelets import Codelets
from ipusim.objects.vertices import Field

_UNLIMITED = 2**32 - 1


def _declaration_of(field: Field, names: list[str]) -> dict[str, Any]:
    is_member = field.layout == "INLINE"
    return {
        "name": field.name,
        "type": field.type,
        "dtype": field.dtype,
        "element_bytes": field.element_size,
        "is_struct": fields.is_struct(field),
        "is_plain": field.direction == "plain",
        "is_written": field.is_written,
        "is_member": is_member,
        "is_nested": field.nested,
        "has_scalar_rows": (field.row_layout or field.layout) == "POINTER",
        "most_rows": min(fields.most_rows(field), _UNLIMITED),
        "most_elements": math.prod(field.shape) if is_member else min(fields.row_limit(field), _UNLIMITED),
        "metadata_field": -1 if field.metadata_offset is None else names.index(field.name + METADATA),
    }


class CodeletService:
    def __init__(self, channel: Channel, arch: str) -> None:
        self._channel = channel
        self.codelets = Codelets(arch)
        self.lock = threading.Lock()  # Engines compile from the codelets on their own threads.

    def _add(self, more: Codelets) -> None:
        with self.lock:
            self.codelets.merge(more)
        self._channel.send(["done"])

    def add_files(self, paths: list[str], kind: Any, flags: str, directory: str) -> None:
        self._add(compiler.load_codelets(paths, flags, self.codelets.arch, directory, kind or None))

    def add_text(self, kind: Any, flags: str, directory: str, source: Bytes) -> None:
        text = decode(source.tobytes())
        self._add(compiler.compile_text(text, flags, self.codelets.arch, kind or "c++", directory))

    def has_vertex(self, name: str) -> None:
        with self.lock:
            self._channel.send(["done", self.codelets.has_vertex(name) or is_built_in(self.codelets, name)])

    def declaration(self, name: str) -> None:
        with self.lock:
            vertex = find_vertex(self.codelets, name)
        known = connectable(vertex)
        declared = [_declaration_of(field, list(known)) for field in known.values()]
        self._channel.send(["done", {"name": vertex.name, "fields": declared}])

    def number(self) -> None:
        self._channel.send(["done", self._channel.number])
