"""Machine code to text that assembles to the same bits."""

import struct
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ipusim.arch import memory
from ipusim.assembler.aliases import SUFFIXED
from ipusim.assembler.bundles import bundle_fault, repeat_body, repeat_fault
from ipusim.assembler.registers import format_register
from ipusim.assembler.targets import MODES, check_target
from ipusim.errors import CompileError
from ipusim.isa import Instruction, Operand, decode

_IDLE = {"setzi $m14, 0": "nop", "setzi $a13, 0": "fnop"}


class Line(NamedTuple):
    offset: int
    size: int  # 8 for a bundle.
    text: str


def _format_operand(operand: Operand, value: int) -> str:
    if operand.file:
        return format_register(operand, value)
    if operand.shift == 2:
        return hex(value >> 2)
    return hex(value) if value > 0xFFFF else str(value)


def format_instruction(instruction: Instruction, symbol: str | None = None) -> str:
    """One instruction, without braces. `symbol` stands in for its last operand."""
    form = instruction.form
    values = instruction.values
    mnemonic = form.mnemonic
    if mnemonic + "z" in SUFFIXED and any(
        operand.kind == "zimm16" and value < 1 << 15
        for operand, value in zip(form.operands, values, strict=True)
    ):
        mnemonic += "z"  # The plain name would choose the signed form.
    operands = list(map(_format_operand, form.operands, values))
    if symbol:
        operands[-1] = symbol
    text = f"{mnemonic} {', '.join(operands)}"
    return _IDLE.get(text, text)


def _has_spelling(instruction: Instruction) -> bool:
    """A zero always assembles to the `zimm12` form."""
    return instruction.form.operands[-1].kind != "immz12" or instruction.values[-1] != 0


def _is_bundle(main: Instruction, aux: Instruction | None) -> bool:
    return (
        aux is not None
        and main.bundled
        and aux.bundled
        and _has_spelling(aux)
        and not bundle_fault(main.form, main.encode(), aux.form, aux.encode())
    )


def listing(
    code: bytes, arch: str, mode: str | None = None, symbols: Mapping[int, str] | None = None
) -> Iterator[Line]:
    """Each instruction, bundle or word of data.

    Without a `mode` both are tried, since no word means one thing in each. `symbols` gives, by offset, the
    text for operands that have a relocation.
    """
    symbols = symbols or {}
    words = struct.unpack_from(f"<{len(code) // 4}I", code)
    modes = (mode,) if mode else MODES
    decoded = [next(filter(None, (decode(word, arch, each) for each in modes)), None) for word in words]
    index = 0
    while index < len(words):
        offset = 4 * index
        instruction = decoded[index]
        following = decoded[index + 1] if index + 1 < len(words) else None
        text = format_instruction(instruction, symbols.get(offset)) if instruction else ""
        if instruction and following and _has_spelling(instruction) and _is_bundle(instruction, following):
            yield Line(offset, 8, f"{{ {text} ; {format_instruction(following, symbols.get(offset + 4))} }}")
            index += 1
        elif instruction and _has_spelling(instruction) and not instruction.bundled:
            yield Line(offset, 4, text)
            if instruction.form.mnemonic == "sendpicp" and index + 1 < len(words):
                index += 1
                yield Line(offset + 4, 4, f".long {words[index]:#010x}")
        else:
            yield Line(offset, 4, f".long {words[index]:#010x}" + (f"  # {text}" if text else ""))
        index += 1
    if tail := code[4 * len(words) :]:
        yield Line(4 * len(words), len(tail), ".byte " + ", ".join(f"{byte:#04x}" for byte in tail))


def disassemble(
    code: bytes, arch: str = "ipu21", mode: str = "worker", address: int = memory.BASE
) -> list[str]:
    """One line for each instruction or bundle. What is neither appears as data."""
    check_target(arch, mode)
    try:
        code = memoryview(code).tobytes()
    except TypeError:
        raise CompileError(f"expected machine code as bytes, not {type(code).__name__}") from None
    lines = []
    for offset, _, text in listing(code, arch, mode):
        has_body = text.lstrip("{ ").startswith("rpt ") and repeat_body(code, offset).start < len(code)
        if has_body and repeat_fault(code, offset, address, arch):
            text += " ; .allow_invalid_repeat"
        lines.append(text)
    return lines
