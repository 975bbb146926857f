"""Linked machine code, as the profiler and the debugger show it."""

from ipusim import isa
from ipusim.assembler.disassembler import format_instruction
from ipusim.objects.image import Image

CALL_TARGET_MASK = (1 << 21) - 1


def decode(word: int, arch: str) -> isa.Instruction | None:
    """No word means one thing to a worker and another to the supervisor."""
    return isa.decode(word, arch, "worker") or isa.decode(word, arch, "supervisor")


def target_of(instruction: isa.Instruction) -> int:
    """Where a direct branch or call goes, or 0."""
    return instruction.values[-1] & CALL_TARGET_MASK if instruction.form.operands[-1].shift == 2 else 0


def describe(word: int, arch: str, image: Image) -> str:
    if not (instruction := decode(word, arch)):
        return f".long {word:#010x}"
    name, offset = image.symbol_at(target := target_of(instruction)) or ("", 1)
    return format_instruction(instruction, (hex(target) if offset else name) if target else None)
