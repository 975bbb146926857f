"""Registers as they are written."""

import functools
import re
from typing import NamedTuple

from ipusim.errors import CompileError
from ipusim.isa import Operand

ZERO = 15
_NAMED = {
    "bp": "m8",
    "fp": "m9",
    "lr": "m10",
    "sp": "m11",
    "mworker_base": "m12",
    "mvertex_base": "m13",
    "mzero": "m15",
    "azero": "a15",
    "azeros": "a14:15",
    **{f"ap{pair}": f"a{min(2 * pair, 14)}:{min(2 * pair, 14) + 1}" for pair in range(16)},
    **{f"aq{quad}": f"a{min(4 * quad, 12)}:{min(4 * quad, 12) + 3}" for quad in (0, 1, 2, 15)},
}
_DECORATED = re.compile(r"\$(\w+(?::[0-9]+)?)(:B[LU]?)?(\+=|\+\+|>>|@)?")
_NUMBERED = re.compile(r"([ma])([0-9]{1,2})(?::([0-9]{1,2}))?")


class Register(NamedTuple):
    kind: str  # As in the instruction table: "m", "a2", "m+=", "a:BL".
    number: int
    size: int = 1


@functools.lru_cache(maxsize=4096)
def parse_register(text: str) -> Register | None:
    """None if `text` names no register; it may still be an expression, since symbols may start with `$`."""
    decorated = _DECORATED.fullmatch("".join(text.split()))
    numbered = decorated and _NUMBERED.fullmatch(_NAMED.get(decorated[1], decorated[1]))
    if not decorated or not numbered:
        return None
    file = numbered[1]
    first = int(numbered[2])
    last = int(numbered[3] or first)
    if max(first, last) > ZERO:
        raise CompileError(f"there is no register {text}: expected ${file}0 to ${file}15")
    size = last - first + 1
    if numbered[3] and size not in (2, 4):
        raise CompileError(f"expected a pair such as ${file}0:1 or a quad such as $a0:3, not {text}")
    return Register(f"{file}{size if size > 1 else ''}{decorated[2] or ''}{decorated[3] or ''}", first, size)


def format_register(operand: Operand, number: int) -> str:
    last = f":{number + operand.count - 1}" if operand.count > 1 else ""
    broadcast = f":{operand.broadcast}" if operand.broadcast else ""
    return f"${operand.file}{number}{last}{broadcast}{operand.suffix}"
