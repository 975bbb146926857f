"""Field values as they are written on a command line, and the .npz files that hold them."""

import ast
import io
import math
import os
import reprlib
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipusim.arch import memory
from ipusim.cli.options import UsageError
from ipusim.errors import suggestion
from ipusim.objects.vertices import Field

SYNTAX = "a number, a list such as [1,2,3], FILE.npy, FILE.npz:NAME, zeros:N, ones:N or range:N"
_MOST_UNPACKED = 1 << 27  # Bytes of one array of an archive. A .npy file has no limit.
_FILLS: dict[str, Any] = {"zeros": np.zeros, "ones": np.ones, "range": np.arange}
_WORDS = {"true": True, "false": False, "inf": np.inf, "nan": np.nan}


class Recipient(NamedTuple):
    """A field, a host tensor or a stream, as far as reading its value goes."""

    name: str
    dtype: np.dtype[Any]
    element_size: int
    is_nested: bool = False
    tiles: int = 1  # Whose memory may hold it.

    @staticmethod
    def of(field: Field) -> "Recipient":
        return Recipient(field.name, np.dtype(field.dtype), field.element_size, field.nested)


def _literal(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value=int() | float() as number):
            return number
        case ast.Name(id=word) if word.lower() in _WORDS:
            return _WORDS[word.lower()]
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=ast.Constant() | ast.Name() as operand):
            return -_literal(operand) if isinstance(sign, ast.USub) else _literal(operand)
        case ast.List(elts=items):
            return [_literal(item) for item in items]
    raise ValueError


def _filled(kind: str, text: str, field: Recipient) -> Any:
    """`zeros:N` and its kin count the field's elements. A nested field takes a count for each row."""
    if not all(count.isdecimal() and len(count) < 20 for count in text.split(",")):
        raise UsageError(f"expected a count after '{kind}:', not {text!r}")
    counts = [int(count) for count in text.split(",")]
    if len(counts) > 1 and not field.is_nested:
        raise UsageError(f"it has no rows, so it takes one count, not {text!r}")
    if (size := sum(counts) * field.element_size) > field.tiles * memory.SIZE:
        room = (
            f"a tile has {memory.SIZE}" if field.tiles == 1 else f"the tiles have {field.tiles * memory.SIZE}"
        )
        raise UsageError(f"{kind}:{text} is {size} bytes, and {room}")
    scalars = field.element_size // field.dtype.itemsize
    rows = [_FILLS[kind](count * scalars, dtype=np.int64) for count in counts]
    if kind != "range":
        rows = [row.astype(field.dtype) for row in rows]
    return rows if field.is_nested else rows[0]


def _member(archive: Any, name: str) -> Any:
    """An archive cannot be mapped, so the size that a member declares is checked before it is unpacked."""
    with archive.zip.open(f"{name}.npy") as file:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        read_header = (
            np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        )
        shape, _, dtype = read_header(file)
    if (size := math.prod(shape) * dtype.itemsize) > _MOST_UNPACKED:
        raise UsageError(
            f"array {name!r} does not fit: it has {size:,} bytes, over the limit of {_MOST_UNPACKED:,}"
        )
    return archive[name]


def _load(path: str, name: str) -> Any:
    """An array, or the rows that `save` wrote. A .npy file is mapped, as it may be far too big."""
    try:
        contents = np.load(path, mmap_mode="r")
        if isinstance(contents, np.ndarray):
            return np.asarray(contents)
        with contents:
            if name in contents.files:
                return _member(contents, name)
            rows: list[NDArray[Any]] = []
            while (key := f"{name}.{len(rows)}") in contents:
                rows.append(_member(contents, key))
            if not rows:
                raise UsageError(f"{path} has no array {name!r}{suggestion(name, contents.files)}")
            return rows
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error, SyntaxError, TokenError):
        raise UsageError(f"{path} is not a NumPy file of numbers, or it is damaged") from None


def parse(text: str, field: Recipient) -> Any:
    """The value that `text` gives to `field`. The run converts it to the field's type."""
    kind, _, counts = text.partition(":")
    archive, _, name = text.rpartition(":")
    # A shell leaves the tilde of `in=~/x.npy` alone.
    if text.lower().endswith((".npy", ".npz")):
        return _load(os.path.expanduser(text), field.name)
    if archive.lower().endswith(".npz"):
        return _load(os.path.expanduser(archive), name)
    if kind in _FILLS:
        return _filled(kind, counts, field)
    try:
        return _literal(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise UsageError(f"cannot read the value {reprlib.repr(text)}; give {SYNTAX}") from None


def save(path: Path, values: Mapping[str, Any]) -> None:
    """Write a .npz file. The rows of a nested field `x` are called `x.0`, `x.1`, and so on."""
    arrays: dict[str, Any] = {}
    for name, value in values.items():
        arrays |= (
            {f"{name}.{i}": row for i, row in enumerate(value)} if isinstance(value, list) else {name: value}
        )
    # `np.savez` would take a field called `file` for its own argument.
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array)
    path.write_bytes(data.getvalue())
