"""Linked machine code, as the profiler and the debugger show it."""

from ipusim import isa
from ipusim.assembler.disassembler import format_instruction
from ipusim.objects.image import Image


def decode(word: int, arch: str) -> isa.Instruction | None:
    """No word means one thing to a worker and another to the supervisor."""
    return isa.decode(word, arch, "worker") or isa.decode(word, arch, "supervisor")


def describe(word: int, arch: str, image: Image) -> str:
    if not (instruction := decode(word, arch)):
        return f".long {word:#010x}"
    if not (target := instruction.target):
        return format_instruction(instruction)
    name, offset = image.symbol_at(target) or ("", 1)
    return format_instruction(instruction, hex(target) if offset else name)
