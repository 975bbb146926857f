"""The text of inline assembly: its references to operands, and how freely it may move."""

import re

from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.mir.model import BARRIER, FLOAT_STATE, READS, STATE, WRITES, Operand, Reg
from ipusim.compiler.backend.mir.opcodes import Lane, lanes_of_mnemonic
from ipusim.compiler.backend.selection.selector import Selector
from ipusim.compiler.backend.words import signed

_REFERENCE = re.compile(r"\$(?:(\d+)|\{(\d*):?(\w*)\}|(.))|([{}])", re.DOTALL)
_ONE_INSTRUCTION = re.compile(
    r"\s*(\w+)[ \t]*((?:\{\d+\}|[-+\w, \t]|:B[LU]?|\+=|\$\w*zeros?|\$m1[235])*)[\s;]*"
)
_ARITHMETIC = re.compile(r"\bf(?:8|16|32)\w+\s")
_ACCESS = re.compile(r"\b(?:ld(?!const)|st)\w*\s")


def format_string(s: Selector, text: str, positions: list[int], operands: list[Operand]) -> str:
    """LLVM's template as a Python format string."""
    unique = f"{s.function.number}_{s.block.number}_{len(s.block.body)}"

    def convert(match: re.Match[str]) -> str:
        bare, braced, modifier, escaped, brace = match.groups()
        if brace or escaped:
            return 2 * brace if brace else {"(": "{{", ")": "}}"}.get(escaped, escaped)
        if not (bare or braced):
            return {"uid": unique, "comment": "#", "private": ".L"}.get(modifier, "")
        position = positions[int(bare or braced)]
        if modifier == "n" and type(number := operands[position]) is int:
            return str(-signed(number))
        if modifier not in (None, "", "c", "a"):
            raise Unsupported(f"the operand modifier {modifier!r} is not supported in inline assembly")
        return f"{{{position}}}"

    return _REFERENCE.sub(convert, s.linkage.rename_symbols(text))


def lane_of_template(text: str, operands: list[Operand]) -> Lane | None:
    """The half of a bundle that a statement can be, if it is one plain instruction on its own operands."""
    match = _ONE_INSTRUCTION.fullmatch(text)
    lanes = lanes_of_mnemonic(match[1]) if match else ()
    if match and len(lanes) == 2:
        first = re.match(r"\{(\d+)\}", match[2])
        result = operands[int(first[1])] if first else None
        return ("main" if result.file == "m" else "aux") if type(result) is Reg else None
    return lanes[0] if lanes else None


def effect_of_template(text: str, lane: Lane | None, *, is_volatile: bool, strict_float: bool) -> int:
    """For a statement that does not say that it touches memory."""
    effect = STATE if is_volatile else 0
    if is_volatile and lane is None:
        return BARRIER
    if _ACCESS.search(text):
        effect |= READS | (WRITES if is_volatile or "st" in text else 0)
    elif lane is None:
        effect |= READS  # Enough to keep it from being copied or merged with another.
    if strict_float and _ARITHMETIC.search(text):
        effect |= FLOAT_STATE
    return effect
