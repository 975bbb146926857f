"""A global variable's initial value as assembly text."""

from collections.abc import Iterator

from ipusim.compiler.backend.llvm.constants import split_constant
from ipusim.compiler.backend.llvm.model import Value
from ipusim.compiler.backend.mir.model import Address
from ipusim.compiler.backend.output.text import operand_text, quoted
from ipusim.compiler.backend.target.linkage import Linkage
from ipusim.compiler.backend.words import signed

_ROW = 64  # Bytes on a line.


def _pieces(
    value: Value, linkage: Linkage, supervisor: bool, start: int = 0
) -> Iterator[tuple[int, bytes | Address]]:
    """All that is not zero, in order of offset."""
    type = value.type
    if value.kind == "members":
        for (offset, _), member in zip(type.fields(), value.members, strict=True):
            yield from _pieces(member, linkage, supervisor, start + offset)
    elif value.kind == "bytes":
        yield start, value.data
    elif value.kind == "label":
        yield start, linkage.index.label_numbers[value.label].to_bytes(4, "little")
    elif value.kind != "zero":
        name, number = split_constant(value)
        if name is None:
            yield start, (number % (1 << type.bits)).to_bytes(type.size, "little")
        else:
            address = linkage.address(name, supervisor)
            yield start, Address(address.base, signed(address.offset + number))


def data_lines(value: Value, linkage: Linkage, supervisor: bool) -> list[str]:
    lines: list[str] = []
    pending = bytearray()
    end = 0

    def flush(until: int) -> None:
        lines.extend(f".ascii {quoted(bytes(pending[i : i + _ROW]))}" for i in range(0, len(pending), _ROW))
        if until > end:
            lines.append(f".zero {until - end}")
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
