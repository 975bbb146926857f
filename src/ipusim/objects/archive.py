"""Read the `.gp` files of `ipusim popc`: code for several architectures, indexed so that little is unpacked.

docs/assembler.md describes the format.
"""

import contextlib
import json
import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ipusim.errors import ObjectError

if TYPE_CHECKING:
    from ipusim.objects.model import ObjectFile
    from ipusim.objects.vertices import Vertex

MAGIC = b"\x7fIPUGP\n\0"
VERSION = 1
HEADER = struct.Struct("<8sIII")  # The magic, the version, the CRC-32 of the rest, the directory's size.
CHECKED_FROM = 16
MAX_RECORD_BYTES = 1 << 28

Extent = Sequence[int]  # A record's offset from the end of the header, and its size.


def no_code_for(arch: str, held: Sequence[str], file: str) -> ObjectError:
    others = f", only for {', '.join(held)}" if held else ""
    return ObjectError(f"the file has no code for {arch}{others}; build it with --target={arch}", file)


class Archive:
    """The file's bytes stay in memory, so a build that replaces it cannot disturb a program that uses it."""

    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        self.data = data
        with self.reading():
            _, version, checksum, directory_size = HEADER.unpack_from(data)
            if version > VERSION:
                raise ObjectError(
                    f"the .gp file has format version {version}, and this release reads up to"
                    f" version {VERSION}: upgrade ipusim, or compile the sources again",
                    name,
                )
            if version < 1 or zlib.crc32(memoryview(data)[CHECKED_FROM:]) != checksum:
                raise ValueError("its checksum is wrong")
            directory = json.loads(self.record((len(data) - HEADER.size - directory_size, directory_size)))
            self.indexes: dict[str, Extent] = dict(directory["indexes"])
            self.failures: dict[str, str] = dict(directory["failures"])
            self.empty_targets: list[str] = list(directory["empty"])

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (struct.error, zlib.error, LookupError, TypeError, ValueError, RecursionError) as error:
            raise ObjectError(f"the .gp file is damaged ({error})", self.name) from None

    def record(self, extent: Extent) -> bytes:
        offset, size = extent
        stream = zlib.decompressobj()
        record = stream.decompress(
            self.data[HEADER.size + offset : HEADER.size + offset + size], MAX_RECORD_BYTES
        )
        if not stream.eof:
            raise ValueError("a record is cut short or too large")
        return record

    def code_for(self, arch: str) -> "ArchivedCode":
        if arch in self.failures:
            reason = self.failures[arch]
            raise ObjectError(
                f"the file has no code for {arch}, for which it did not compile:\n{reason}", self.name
            )
        if arch not in self.indexes:
            raise no_code_for(arch, [*self.indexes] or self.empty_targets, self.name)
        return ArchivedCode(self, arch)


class ArchivedCode:
    """One architecture's share of an archive. Each object and declaration is unpacked at first use."""

    def __init__(self, archive: Archive, arch: str) -> None:
        self.name = archive.name
        self.arch = arch
        self._archive = archive
        self._loaded: dict[int, ObjectFile] = {}
        with archive.reading():
            index: dict[str, Any] = json.loads(archive.record(archive.indexes[arch]))
            self._objects: list[Extent] = index["objects"]
            self._exporters: dict[str, int] = index["symbols"]
            self._old_objects: list[int] = index["old_objects"]
            self.vertices: dict[str, Extent] = index["vertices"]
            self.initializers: list[str] = index["initializers"]

    def is_copy_of(self, other: "ArchivedCode") -> bool:
        return self._archive.data == other._archive.data

    def vertex(self, name: str) -> "Vertex":
        from ipusim.objects import serial

        with self._archive.reading():
            return serial.vertex_from_json(json.loads(self._archive.record(self.vertices[name])))

    def exporter(self, symbol: str) -> "ObjectFile | None":
        number = self._exporters.get(symbol)
        return None if number is None else self._object(number)

    def objects(self) -> "list[ObjectFile]":
        return [self._object(number) for number in range(len(self._objects))]

    def old_objects(self) -> "list[ObjectFile]":
        """Those with the calling convention of object format 1."""
        return [self._object(number) for number in self._old_objects]

    def _object(self, number: int) -> "ObjectFile":
        if number not in self._loaded:
            from ipusim.objects import serial

            with self._archive.reading():
                obj = serial.load_object(self._archive.record(self._objects[number]))
            self._loaded.setdefault(number, obj)  # Threads that race must all get the same one.
        return self._loaded[number]


class ArchiveWriter:
    def __init__(self) -> None:
        self._records = bytearray()
        self._extents: dict[bytes, Extent] = {}
        self.indexes: dict[str, Extent] = {}
        self.failures: dict[str, str] = {}  # For an architecture, why the sources did not compile.
        self.empty_targets: list[str] = []  # Those that were asked for and are not simulated.

    def add(self, record: bytes) -> Extent:
        """Equal records, as the declarations of two architectures mostly are, are stored once."""
        packed = zlib.compress(record)
        if packed not in self._extents:
            self._extents[packed] = len(self._records), len(packed)
            self._records += packed
        return self._extents[packed]

    def add_json(self, value: object) -> Extent:
        return self.add(json.dumps(value, separators=(",", ":")).encode())

    def finish(self) -> bytes:
        listed = {"indexes": self.indexes, "failures": self.failures, "empty": self.empty_targets}
        directory = zlib.compress(json.dumps(listed).encode())
        data = bytearray(HEADER.pack(MAGIC, VERSION, 0, len(directory))) + self._records + directory
        HEADER.pack_into(data, 0, MAGIC, VERSION, zlib.crc32(data[CHECKED_FROM:]), len(directory))
        return bytes(data)
