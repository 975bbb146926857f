"""Line rows to and from DWARF, the form in which other tools exchange them."""

import io
import os
import posixpath
import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ipusim.objects import leb128
from ipusim.objects.model import Frame, Section

_VERSION, _ADDRESS_SIZE = 4, 4
_COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE = b"\x01", b"\x02", b"\x03", b"\x04"
_SET_ADDRESS, _END_SEQUENCE = b"\x00\x05\x02", b"\x00\x01\x01"
# Instruction length, operations, is_stmt, line base and range, opcode base, each opcode's operand count.
_PARAMETERS = struct.pack("<BBBbBB", 1, 1, 1, -5, 14, 13) + bytes([0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1])
# A compile unit without children: DW_AT_name and DW_AT_producer as strings, DW_AT_stmt_list as an offset.
ABBREVIATIONS = bytes([1, 0x11, 0, 0x03, 0x08, 0x25, 0x08, 0x10, 0x17, 0, 0, 0])


def _sized(data: bytes | bytearray) -> bytes:
    return struct.pack("<I", len(data)) + data


def compile_unit(name: str) -> bytes:
    """`.debug_info`, through which tools find the line table."""
    entry = b"\x01" + os.fsencode(name) + b"\0ipusim\0" + bytes(4)
    return _sized(struct.pack("<HIB", _VERSION, 0, _ADDRESS_SIZE) + entry)


def line_table(sections: Sequence[Section]) -> tuple[bytes, list[tuple[int, int]]]:
    """`.debug_line`, and each offset in it that needs the address of a section, with that section."""
    files: dict[str, int] = {}
    program, addresses = bytearray(), []
    for number, section in enumerate(sections):
        if section.kind != "code" or not section.lines:
            continue
        addresses.append((len(program) + len(_SET_ADDRESS), number))
        program += _SET_ADDRESS + bytes(_ADDRESS_SIZE)
        offset, line, file = 0, 1, 1
        for row in section.lines:
            frame = row.frames[0] if row.frames else Frame(section.name, 0)
            if files.setdefault(frame.file, len(files) + 1) != file:
                file = files[frame.file]
                program += _SET_FILE + leb128.encode(file)
            program += _ADVANCE_PC + leb128.encode(row.offset - offset)
            program += _ADVANCE_LINE + leb128.encode(frame.line - line, signed=True) + _COPY
            offset, line = row.offset, frame.line
        program += _ADVANCE_PC + leb128.encode(len(section.data) - offset) + _END_SEQUENCE
    names = b"".join(os.fsencode(file or "?") + bytes(4) for file in files)
    header = struct.pack("<H", _VERSION) + _sized(_PARAMETERS + b"\0" + names + b"\0")
    return _sized(header + program), [(4 + len(header) + offset, number) for offset, number in addresses]


def read_lines(sections: Mapping[str, bytes]) -> Iterator[tuple[int, Frame]]:
    """Addresses and their lines, from `.debug_*` sections that are relocated already."""
    import inspect

    from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo

    arguments: dict[str, Any] = {}
    for parameter in inspect.signature(DWARFInfo).parameters:  # pyelftools adds sections now and then.
        name = "." + parameter.removesuffix("_sec")
        data = sections.get(name)
        arguments[parameter] = data and DebugSectionDescriptor(io.BytesIO(data), name, 0, len(data), 0)
    info = DWARFInfo(**arguments | {"config": DwarfConfig(True, "colossus", _ADDRESS_SIZE)})
    for unit in info.iter_CUs():
        if (program := info.line_program_for_CU(unit)) is None:
            continue
        first = int(program["version"] < 5)  # Older versions count files and folders from 1.
        folders = [b""] * first + list(program["include_directory"])
        files = [""] * first + [
            os.fsdecode(posixpath.join(folders[entry.dir_index], entry.name))
            for entry in program["file_entry"]
        ]
        for entry in program.get_entries():
            if (state := entry.state) and not state.end_sequence and state.line:
                yield state.address, Frame(files[state.file], state.line)
