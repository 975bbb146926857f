"""The `asm` statements whose instructions could change a register that they do not declare."""

from collections.abc import Iterator

from ipusim.arch.registers import WRITABLE
from ipusim.executable.disassembly import decode
from ipusim.isa import Role
from ipusim.machine.state.probe_records import FIRST_AUX_BIT
from ipusim.objects.image import LinkedSection
from ipusim.objects.model import StatementRow


def _written(code: bytes, arch: str) -> Iterator[int]:
    for offset in range(0, len(code), 4):
        instruction = decode(int.from_bytes(code[offset : offset + 4], "little"), arch)
        for file, number in instruction.registers(Role.WRITTEN | Role.STEPPED) if instruction else ():
            if number < WRITABLE[file]:
                yield number + FIRST_AUX_BIT * (file == "a")


def suspects(part: LinkedSection, arch: str) -> Iterator[StatementRow]:
    """They may yet restore it, which only running them shows."""
    for row in part.section.statements:
        makes_calls = any(each.offset in range(row.offset, row.end) for each in part.section.relocations)
        if makes_calls or any(
            not row.writable >> bit & 1 for bit in _written(part.data[row.offset : row.end], arch)
        ):
            yield row


def names_of(bits: int) -> str:
    numbers = (bit for bit in range(2 * FIRST_AUX_BIT) if bits >> bit & 1)
    return " and ".join(f"${'ma'[bit // FIRST_AUX_BIT]}{bit % FIRST_AUX_BIT}" for bit in numbers)
