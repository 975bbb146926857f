"""The file of an executable: a header, then one zlib stream with JSON and the arrays that it refers to."""

import hashlib
import json
import os
import struct
import zlib
from pathlib import Path
from typing import TypeVar

from ipusim.errors import Error
from ipusim.executable.codec import Reader, Writer
from ipusim.files import write_whole

MAGIC = b"\x7fIPUEXE\n"
VERSION = 2
MAX_BYTES = 1 << 36  # Unpacked.
# The magic, the version, the bytes of JSON, all unpacked bytes, and the SHA-256 of all else in the file.
_HEADER = struct.Struct("<8sIQQ")
_DIGEST_BYTES = 32
_Document = TypeVar("_Document")


class ExecutableError(Error):
    """An executable cannot be written or read."""


def is_executable(path: str | os.PathLike[str]) -> bool:
    """By its first bytes."""
    with open(path, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def save(document: object, path: str | os.PathLike[str]) -> None:
    writer = Writer()
    root = writer.write(document)
    text = json.dumps([root, writer.objects], separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)  # So that the arrays are aligned.
    compressor = zlib.compressobj(1)
    packed = b"".join([*map(compressor.compress, [text, *writer.chunks]), compressor.flush()])
    header = _HEADER.pack(MAGIC, VERSION, len(text), len(text) + sum(map(len, writer.chunks)))
    try:
        write_whole(path, header + _digest(header, packed) + packed)
    except OSError as error:
        raise ExecutableError(f"cannot write {os.fspath(path)}: {error.strerror}") from None


def _digest(header: bytes, packed: bytes) -> bytes:
    state = hashlib.sha256(header)
    state.update(packed)
    return state.digest()


def load(kind: type[_Document], path: str | os.PathLike[str]) -> _Document:
    name = os.fspath(path)
    damaged = ExecutableError(f"{name} is damaged or cut short: save the executable again")
    try:
        if not is_executable(path):
            raise ExecutableError(f"{name} is not an ipusim executable, or it is damaged")
        data = Path(path).read_bytes()
    except OSError as error:
        raise ExecutableError(f"cannot read {name}: {error.strerror}") from None
    if len(data) < _HEADER.size + _DIGEST_BYTES:
        raise damaged
    _, version, text_size, size = _HEADER.unpack_from(data)
    if version > VERSION:
        raise ExecutableError(
            f"{name} has version {version} of the executable format, and this release reads up to "
            f"version {VERSION}: upgrade ipusim"
        )
    packed = data[_HEADER.size + _DIGEST_BYTES :]
    if _digest(data[: _HEADER.size], packed) != data[_HEADER.size :][:_DIGEST_BYTES]:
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
