"""Objects and vertex declarations to one ELF file."""

import json
import os
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ipusim.errors import CompileError
from ipusim.objects import dwarf, relocations
from ipusim.objects.elf import layout
from ipusim.objects.merging import merge_objects
from ipusim.objects.model import FORMAT_VERSION, ObjectFile
from ipusim.objects.serial import rows_to_json, vertex_to_json
from ipusim.objects.vertices import Vertex

_FLAGS = {
    "code": layout.ALLOC | layout.EXECUTE,
    "constant": layout.ALLOC,
    "data": layout.ALLOC | layout.WRITE,
    "zero": layout.ALLOC | layout.WRITE,
}
_BINDINGS = {"local": layout.LOCAL, "global": layout.GLOBAL, "weak": layout.WEAK}
_TYPES = {"none": layout.NO_TYPE, "object": layout.OBJECT, "function": layout.FUNCTION}


class _Part(NamedTuple):
    """A section of the file."""

    name: str
    type: int
    data: bytes
    flags: int = 0
    alignment: int = 1
    link: int = 0
    info: int = 0
    entry_size: int = 0


class _Strings:
    def __init__(self) -> None:
        self.data = bytearray(1)

    def add(self, text: str) -> int:
        offset = len(self.data)
        self.data += os.fsencode(text) + b"\0"
        return offset


def write_elf(objects: Sequence[ObjectFile], vertices: Iterable[Vertex], arch: str | None = None) -> bytes:
    """One relocatable object with all of `objects` in it. `arch` is needed only if there are none."""
    obj = merge_objects(objects, arch or (objects[0].arch if objects else "ipu21"))
    strings = _Strings()
    symbols, numbers, first_global = _symbol_table(obj, strings)
    info = {
        "sections": [rows_to_json(section) for section in obj.sections],
        "stack_usage": obj.stack_usage,
        "initializers": obj.initializers,
        "vertices": [vertex_to_json(vertex) for vertex in vertices],
    }
    stored = layout.INFO_HEADER.pack(FORMAT_VERSION, 0) + json.dumps(info, separators=(",", ":")).encode()
    lines, addresses = dwarf.line_table(obj.sections)

    parts = [_Part("", 0, b"", alignment=0)]
    for section in obj.sections:
        type = layout.NOBITS if section.kind == "zero" else layout.PROGBITS
        parts.append(_Part(section.name, type, section.data, _FLAGS[section.kind], section.alignment))
    symbol_table, line_table = len(parts), len(parts) + 1
    parts.append(_Part(".symtab", layout.SYMTAB, symbols, 0, 4, 0, first_global, layout.SYMBOL.size))
    parts.append(_Part(".debug_line", layout.PROGBITS, lines))
    parts.append(_Part(".debug_info", layout.PROGBITS, dwarf.compile_unit(obj.name)))
    parts.append(_Part(".debug_abbrev", layout.PROGBITS, dwarf.ABBREVIATIONS))
    parts.append(_Part(layout.INFO_SECTION, layout.INFO_TYPE, stored, alignment=4))

    entries = {
        number: [(r.offset, numbers[r.symbol] << 8 | r.type, r.addend) for r in section.relocations]
        for number, section in enumerate(obj.sections, 1)
    }
    entries[line_table] = [(offset, number + 1 << 8 | relocations.ABS_32, 0) for offset, number in addresses]
    for target, rows in entries.items():
        if rows:
            data = b"".join(layout.RELOCATION.pack(*row) for row in rows)
            name, size = f".rela{parts[target].name}", layout.RELOCATION.size
            parts.append(_Part(name, layout.RELA, data, layout.INFO_LINK, 4, symbol_table, target, size))
    parts[symbol_table] = parts[symbol_table]._replace(link=len(parts))
    return _file(parts, strings, obj.arch)


def _symbol_table(obj: ObjectFile, strings: _Strings) -> tuple[bytes, dict[str, int], int]:
    """The table, each name's number, and the first number that is not local. Symbol n is section n."""
    if 2 * len(obj.sections) + 10 > layout.FIRST_RESERVED:
        raise CompileError(f"{len(obj.sections)} sections are too many for one object file")
    rows = [(0, 0, 0, 0, 0, 0)]
    rows += [(0, 0, 0, layout.SECTION, 0, number + 1) for number in range(len(obj.sections))]
    first_global = len(rows) + sum(symbol.binding == "local" for symbol in obj.symbols.values())
    numbers = {}
    for symbol in sorted(obj.symbols.values(), key=lambda symbol: symbol.binding != "local"):
        numbers[symbol.name] = len(rows)
        info = _BINDINGS[symbol.binding] << 4 | _TYPES[symbol.kind]
        section = layout.ABSOLUTE if symbol.section is None else symbol.section + 1
        rows.append((strings.add(symbol.name), symbol.value & 0xFFFFFFFF, symbol.size, info, 0, section))
    for name in (relocation.symbol for section in obj.sections for relocation in section.relocations):
        if numbers.setdefault(name, len(rows)) == len(rows):
            rows.append((strings.add(name), 0, 0, layout.GLOBAL << 4, 0, layout.UNDEFINED))
    return b"".join(layout.SYMBOL.pack(*row) for row in rows), numbers, first_global


def _file(parts: list[_Part], strings: _Strings, arch: str) -> bytes:
    names = [0, *(strings.add(part.name) for part in parts[1:]), strings.add(".strtab")]
    parts = [*parts, _Part(".strtab", layout.STRTAB, bytes(strings.data))]
    file, headers, info_offset = bytearray(layout.FILE_HEADER.size), bytearray(), 0
    for name, part in zip(names, parts, strict=True):
        file += bytes(-len(file) % 4)
        offset = len(file) if part.type else 0
        if part.type == layout.INFO_TYPE:
            info_offset = offset
        place = (0, offset, len(part.data), part.link, part.info, part.alignment, part.entry_size)
        headers += layout.SECTION_HEADER.pack(name, part.type, part.flags, *place)
        if part.type != layout.NOBITS:
            file += part.data
    file += bytes(-len(file) % 4)
    kind = (layout.IDENTITY, layout.RELOCATABLE, layout.MACHINE, 1)
    sizes = (layout.FILE_HEADER.size, 0, 0, layout.SECTION_HEADER.size, len(parts), len(parts) - 1)
    layout.FILE_HEADER.pack_into(file, 0, *kind, 0, 0, len(file), layout.ARCH_FLAGS[arch], *sizes)
    file += headers
    layout.INFO_HEADER.pack_into(file, info_offset, FORMAT_VERSION, zlib.crc32(file))
    return bytes(file)
