"""A global variable's layout, and its initial value as assembly text."""

import math
from collections.abc import Iterator

from ipusim.arch.target import WORKERS
from ipusim.assembler import limits
from ipusim.compiler.backend.linkage import Linkage, split_constant
from ipusim.compiler.backend.llvm.model import Storage, Unsupported, Value
from ipusim.compiler.backend.llvm.types import round_up
from ipusim.compiler.backend.mir import Address, signed
from ipusim.compiler.backend.text import operand_text, quoted

_ROW = 64  # Bytes on a line.


def copies_and_stride(storage: Storage) -> tuple[int, int]:
    """A `thread_local` variable has a copy for each worker, then one for the supervisor."""
    return WORKERS + 1 if storage.thread_local else 1, round_up(storage.type.size, max(storage.align, 4))


def check_limits(name: str, storage: Storage) -> None:
    size = math.prod(copies_and_stride(storage))
    if size > limits.RESERVED_BYTES:
        raise Unsupported(
            f"the variable {name!r} takes {size:,} bytes, more than the limit of {limits.RESERVED_BYTES:,}"
        )
    if storage.align > limits.ALIGNMENT:
        raise Unsupported(f"the variable {name!r} is aligned beyond the limit of {limits.ALIGNMENT:,} bytes")


def _pieces(
    value: Value, linkage: Linkage, supervisor: bool, start: int = 0
) -> Iterator[tuple[int, bytes | Address]]:
    """All that is not zero, in order of offset."""
    type = value.type
    if value.kind == "members":
        for (offset, _), member in zip(type.fields(), value.payload, strict=True):
            yield from _pieces(member, linkage, supervisor, start + offset)
    elif value.kind == "bytes":
        yield start, value.payload
    elif value.kind == "label":
        yield start, linkage.index.label_numbers[value.payload].to_bytes(4, "little")
    elif value.kind != "zero":
        name, number = split_constant(value)
        if name is None:
            yield start, (number % (1 << type.bits)).to_bytes(type.size, "little")
        else:
            address = linkage.address(name, supervisor)
            yield start, Address(address.base, signed(address.offset + number))


def data_lines(value: Value, linkage: Linkage, supervisor: bool) -> list[str]:
    lines: list[str] = []
    pending, end = bytearray(), 0

    def flush(until: int) -> None:
        lines.extend(f".ascii {quoted(bytes(pending[i : i + _ROW]))}" for i in range(0, len(pending), _ROW))
        lines.extend([f".zero {until - end}"] * (until > end))
        pending.clear()

    for offset, piece in _pieces(value, linkage, supervisor):
        if isinstance(piece, Address):
            flush(offset)
            lines.append(f".long {operand_text(piece)}")
            end = offset + 4
            continue
        if offset > end + _ROW:
            flush(offset)
            end = offset
        pending += bytes(offset - end) + piece
        end = offset + len(piece)
    flush(value.type.size)
    return lines
