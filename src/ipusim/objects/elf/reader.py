"""An ELF file to an object, and to the vertex declarations that our own files carry."""

import io
import json
import os
import struct
import zlib
from collections.abc import Iterator
from typing import Any

from ipusim.arch.registers import LINK_REGISTER
from ipusim.errors import CompileError, ObjectError
from ipusim.isa import decode
from ipusim.objects import dwarf, relocations
from ipusim.objects.elf import layout
from ipusim.objects.merging import unused_name
from ipusim.objects.migration import migrate
from ipusim.objects.model import (
    FORMAT_VERSION,
    TEMPORARY_PREFIX,
    LineRow,
    ObjectFile,
    Relocation,
    Section,
    SectionKind,
    StackUsage,
    Symbol,
)
from ipusim.objects.serial import set_rows, vertex_from_json
from ipusim.objects.stacks import stronger
from ipusim.objects.vertices import Vertex

MAX_LOADED_BYTES = 1 << 28
_INCLUDES_CALLEES = 1 << 31  # In a `.stack_sizes` entry.


def read_elf(data: bytes, name: str) -> tuple[ObjectFile, list[Vertex]]:
    """`name` stands in messages. An object from `popc` declares no vertices: its `.gp` file does."""
    from elftools.common.exceptions import DWARFError, ELFError
    from elftools.construct import ConstructError

    damage = (ELFError, DWARFError, ConstructError, struct.error, AssertionError, AttributeError)
    try:
        return _Reader(data, name).read()
    except CompileError as error:
        raise ObjectError(error.message, name) from None
    except (*damage, ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise ObjectError(f"the object file is damaged ({error})", name) from None


def _architecture(data: bytes) -> str:
    if not data.startswith(layout.MAGIC):
        raise CompileError("not an ELF object file")
    if len(data) < layout.FILE_HEADER.size:
        raise ValueError("it is cut short")
    identity, type, machine, _, _, _, table, flags, *_, size, count, _ = layout.FILE_HEADER.unpack_from(data)
    if identity[:6] != layout.IDENTITY[:6] or machine != layout.MACHINE:
        raise CompileError(
            f"the object file is for another processor (ELF machine {machine}), not for an IPU"
        )
    if type != layout.RELOCATABLE:
        raise CompileError("expected a relocatable object file, not a linked program")
    if table + size * count > len(data):
        raise ValueError("it is cut short")
    for arch, flag in layout.ARCH_FLAGS.items():
        if flags & 0xFF == flag:
            return arch
    raise CompileError(f"the object file is for an unknown IPU (ELF flags {flags:#x})")


class _Reader:
    def __init__(self, data: bytes, name: str) -> None:
        from elftools.elf.elffile import ELFFile

        self.data = data
        self.obj = ObjectFile(name, _architecture(data))
        self.parts: list[Any] = list(ELFFile(io.BytesIO(data)).iter_sections())
        self.numbers: dict[int, int] = {}  # From a section's number in the file to its number in the object.
        self.names: list[str] = []  # By symbol number.
        self.places: list[tuple[int, int]] = []  # Likewise: the file's section number, and the value.
        self.rela = {part["sh_info"]: part for part in self.parts if part["sh_type"] == "SHT_RELA"}

    def read(self) -> tuple[ObjectFile, list[Vertex]]:
        info = self._info()
        self._read_sections()
        self._read_symbols()
        for index, number in self.numbers.items():
            section = self.obj.sections[number]
            section.relocations = [
                Relocation(offset, type, self.names[symbol], addend)
                for offset, type, symbol, addend in self._relocations(index)
            ]
        if info is None:
            self._read_stack_sizes()
            self._read_initializers()
            self._read_lines()
            return self.obj, []
        for section, rows in zip(self.obj.sections, info["sections"], strict=False):
            set_rows(section, rows)
        self.obj.stack_usage = {name: StackUsage(*usage) for name, usage in info["stack_usage"].items()}
        self.obj.initializers = info["initializers"]
        migrate(self.obj)
        return self.obj, [vertex_from_json(vertex) for vertex in info["vertices"]]

    def _contents(self, part: Any) -> bytes:
        contents = self.data[part["sh_offset"] : part["sh_offset"] + part["sh_size"]]
        if len(contents) != part["sh_size"]:
            raise ValueError(f"section {part.name} is cut short")
        return contents

    def _info(self) -> Any:
        for part in reversed(self.parts):
            # Either mark is enough, so that damage to one cannot make our file pass for one from `popc`.
            named = part.name == layout.INFO_SECTION and not part["sh_flags"] & layout.ALLOC
            if named or part["sh_type"] == layout.INFO_TYPE:
                contents, start = self._contents(part), part["sh_offset"]
                version, checksum = layout.INFO_HEADER.unpack_from(contents)
                if version > FORMAT_VERSION:
                    raise CompileError(
                        f"the object file has format version {version}, and this release reads up to"
                        f" version {FORMAT_VERSION}: upgrade ipusim, or compile the sources again"
                    )
                if zlib.crc32(self.data[: start + 4] + bytes(4) + self.data[start + 8 :]) != checksum:
                    raise ValueError("its checksum is wrong")
                self.obj.version = version
                return json.loads(contents[layout.INFO_HEADER.size :])
        return None

    def _read_sections(self) -> None:
        loaded = [(index, part) for index, part in enumerate(self.parts) if part["sh_flags"] & layout.ALLOC]
        if sum(part["sh_size"] for _, part in loaded) > MAX_LOADED_BYTES:
            raise CompileError(f"the object file's sections exceed the limit of {MAX_LOADED_BYTES >> 20} MiB")
        taken: set[str] = set()
        for index, part in loaded:
            flags, alignment = part["sh_flags"], part["sh_addralign"] or 1
            if alignment & alignment - 1:
                raise ValueError(f"section {part.name} has an alignment of {alignment}")
            kind: SectionKind = (
                "code" if flags & layout.EXECUTE else "data" if flags & layout.WRITE else "constant"
            )
            if part["sh_type"] == "SHT_NOBITS":
                kind = "zero"
            data = bytes(part["sh_size"]) if kind == "zero" else self._contents(part)
            self.numbers[index] = len(self.obj.sections)
            self.obj.sections.append(Section(unused_name(part.name, taken), kind, data, max(alignment, 4)))

    def _read_symbols(self) -> None:
        table = next((part for part in self.parts if part["sh_type"] == "SHT_SYMTAB"), None)
        if table is None:
            raise ValueError("it has no symbol table")
        strings = self._contents(self.parts[table["sh_link"]])
        rows: list[tuple[Any, ...]] = [
            (os.fsdecode(strings[start : strings.index(0, start)]), *rest)
            for start, *rest in layout.SYMBOL.iter_unpack(self._contents(table))
        ]
        taken = {name for name, _, _, info, _, _ in rows if info >> 4 != layout.LOCAL}
        for name, value, size, info, _, index in rows:
            binding, type = divmod(info, 16)
            if binding == layout.LOCAL:
                name = unused_name(
                    name if name and type != layout.SECTION else f"{TEMPORARY_PREFIX}S{index}", taken
                )
            self.names.append(name)
            self.places.append((index, value))
            symbol = Symbol(name, self.numbers.get(index), value, size)
            symbol.kind = (
                "function" if type == layout.FUNCTION else "object" if type == layout.OBJECT else "none"
            )
            if binding != layout.LOCAL:
                shared = index in self.numbers and self.parts[index]["sh_flags"] & layout.GROUP
                symbol.binding = "weak" if binding == layout.WEAK or shared else "global"
            if index == layout.COMMON:
                if size > MAX_LOADED_BYTES >> 8 or value & value - 1:
                    raise ValueError(f"common symbol {name} is too large or misaligned")
                symbol.section, symbol.value, symbol.binding = len(self.obj.sections), 0, "weak"
                self.obj.sections.append(Section(f".bss.{name}", "zero", bytes(size), max(value, 4)))
            absolute = index == layout.ABSOLUTE or (index == layout.UNDEFINED and binding == layout.WEAK)
            if symbol.section is not None or (absolute and type != layout.FILE):
                self.obj.symbols[name] = symbol

    def _relocations(self, index: int) -> Iterator[tuple[int, int, int, int]]:
        """The offset, type, symbol number and addend of each relocation in a section."""
        contents = self._contents(self.rela[index]) if index in self.rela else b""
        for offset, info, addend in layout.RELOCATION.iter_unpack(contents):
            symbol, type = divmod(info, 256)
            if type == relocations.NONE:
                continue
            if type not in relocations.KINDS:
                raise CompileError(f"unknown relocation type {type} in section {self.parts[index].name}")
            if offset + relocations.KINDS[type].size > self.parts[index]["sh_size"]:
                raise ValueError(f"a relocation lies outside section {self.parts[index].name}")
            yield offset, type, symbol, addend

    def _read_stack_sizes(self) -> None:
        from elftools.common.construct_utils import ULEB128

        obj = self.obj
        starts = {(s.section, s.value): s for s in obj.symbols.values() if s.kind == "function"}
        for index, part in enumerate(self.parts):
            if not part.name.startswith(".stack_sizes"):
                continue
            for offset, _, symbol, addend in self._relocations(index):
                number, value = self.numbers.get(self.places[symbol][0]), self.places[symbol][1] + addend
                if number is None:
                    continue
                section, function = obj.sections[number], starts.get((number, value))
                size = ULEB128("size").parse(self._contents(part)[offset + 4 : offset + 14])
                usage = StackUsage(size & ~_INCLUDES_CALLEES, bool(size & _INCLUDES_CALLEES))
                end = value + function.size if function and function.size else len(section.data)
                if _branches_indirectly(section.data[value:end], obj.arch):
                    usage = stronger(usage, StackUsage(None, False))
                name = function.name if function else section.name
                obj.stack_usage[name] = stronger(usage, obj.stack_usage.get(name, usage))

    def _read_initializers(self) -> None:
        for section in self.obj.sections:
            for relocation in section.relocations if section.name.startswith(".init_array") else ():
                name = relocation.symbol
                if local := self.obj.symbols.get(name):  # A root must be global, so it gets a second name.
                    name = f"{name}.{relocation.addend}.{zlib.crc32(self.data):08x}"
                    self.obj.symbols[name] = Symbol(
                        name, local.section, local.value + relocation.addend, 0, "weak"
                    )
                self.obj.initializers.append(name)

    def _read_lines(self) -> None:
        """Lay the code out at made-up addresses, and see which addresses the line table then names."""
        if not {".debug_line", ".debug_info"} <= {part.name for part in self.parts}:
            return
        stride = (1 << 32) // (len(self.obj.sections) + 1)
        bases = {index: (number + 1) * stride for index, number in self.numbers.items()}
        relocated = {}
        for index, part in enumerate(self.parts):
            if part.name.startswith(".debug_"):
                data = bytearray(self._contents(part))
                for offset, type, symbol, addend in self._relocations(index):
                    section, value = self.places[symbol]
                    relocations.relocate(data, offset, type, bases.get(section, 0) + value + addend)
                relocated[part.name] = bytes(data)
        for address, frame in sorted(dict(dwarf.read_lines(relocated)).items()):
            number, offset = divmod(address, stride)
            if number:
                self.obj.sections[number - 1].lines.append(LineRow(offset, (frame,)))


def _branches_indirectly(code: bytes, arch: str) -> bool:
    """`popc` records only frame sizes, so a call through a pointer has to be found in the code."""
    for (word,) in struct.iter_unpack("<I", code[: len(code) & ~3]):
        instruction = decode(word, arch, "worker")
        if instruction and instruction.form.mnemonic == "br" and instruction.values[0] != LINK_REGISTER:
            return True
    return False
