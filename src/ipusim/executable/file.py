"""The file of an executable: a header, then one zlib stream with JSON and the arrays that it refers to."""

import hashlib
import json
import os
import struct
import zlib
from collections.abc import Callable
from typing import TypeVar

from ipusim.errors import Error
from ipusim.executable.codec import Reader, Writer
from ipusim.files import write_whole

MAGIC = b"\x7fIPUEXE\n"
VERSION = 1
MAX_BYTES = 1 << 36  # Unpacked.
# The magic, the version, and three sizes: of the JSON, of all when unpacked, and of all as it is packed.
_HEADER = struct.Struct("<8sIQQQ")
_DIGEST_BYTES = 32  # Then the SHA-256 of all else.
_PIECE_BYTES = 1 << 26
_Document = TypeVar("_Document")


class ExecutableError(Error):
    """An executable cannot be written or read."""


def is_executable(path: str | os.PathLike[str]) -> bool:
    """By its first bytes."""
    with open(path, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def pack(document: object) -> bytes:
    writer = Writer()
    root = writer.write(document)
    text = json.dumps([root, writer.objects], separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)  # So that the arrays are aligned.
    compressor = zlib.compressobj(1)
    packed = b"".join([*map(compressor.compress, [text, *writer.chunks]), compressor.flush()])
    header = _HEADER.pack(MAGIC, VERSION, len(text), len(text) + sum(map(len, writer.chunks)), len(packed))
    return header + _digest(header, packed) + packed


def save(document: object, path: str | os.PathLike[str]) -> None:
    try:
        write_whole(path, pack(document))
    except OSError as error:
        raise ExecutableError(f"cannot write {os.fspath(path)}: {error.strerror}") from None


def _digest(header: bytes, packed: bytes) -> bytes:
    state = hashlib.sha256(header)
    state.update(packed)
    return state.digest()


def _read_up_to(read: Callable[[int], bytes], size: int) -> bytes:
    """In pieces, so that a damaged size asks for no more memory than there are bytes."""
    pieces = []
    while size and (piece := read(min(size, _PIECE_BYTES))):
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)


def unpack(kind: type[_Document], read: Callable[[int], bytes], name: str) -> _Document:
    """It reads no byte beyond its own."""
    damaged = ExecutableError(f"{name} is damaged or cut short: save the executable again")
    header = read(_HEADER.size)
    if not header.startswith(MAGIC):
        raise ExecutableError(f"{name} is not an ipusim executable, or it is damaged")
    if len(header) < _HEADER.size:
        raise damaged
    _, version, text_size, size, packed_size = _HEADER.unpack(header)
    if version > VERSION:
        raise ExecutableError(
            f"{name} has version {version} of the executable format, and this release reads up to "
            f"version {VERSION}: upgrade ipusim"
        )
    digest, packed = read(_DIGEST_BYTES), _read_up_to(read, packed_size)
    if _digest(header, packed) != digest:
        raise damaged
    if size > MAX_BYTES:
        raise ExecutableError(f"{name} unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
    try:
        unpacked = zlib.decompressobj().decompress(packed, size + 1)
        root, objects = json.loads(unpacked[:text_size])
        document: _Document = Reader(objects, memoryview(unpacked)[text_size:]).reader(kind)(root)
    except (zlib.error, ValueError, TypeError, LookupError, AttributeError, SyntaxError, RecursionError):
        raise damaged from None
    return document


def load(kind: type[_Document], path: str | os.PathLike[str]) -> _Document:
    try:
        with open(path, "rb") as file:
            document = unpack(kind, file.read, os.fspath(path))
            if file.read(1):
                raise ExecutableError(f"{os.fspath(path)} is damaged, or has other data after the executable")
            return document
    except OSError as error:
        raise ExecutableError(f"cannot read {os.fspath(path)}: {error.strerror}") from None
