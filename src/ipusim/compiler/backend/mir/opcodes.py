"""The families of operations that passes ask about.

Beside the chip's mnemonics there are:

    copy, phi        as usual                        sext x, n       sign-extend from n bits
    pack, part       join and split register groups  mtoa            move from the main file to the aux file
    arguments, call  the two ends of a call          asm             inline assembly
    aux_movz         `movz` for aux registers        count           start a loop counter
    get_stack, set_stack   read and move $sp         above_outgoing  skip the space for arguments
    repeat           end a counted loop; it becomes `brnzdec` or `rpt`
    table, return    the end of a switch, and of a function
"""

import functools
from typing import Literal

from ipusim.isa.table import FORMS, forms_of

Lane = Literal["main", "aux"]  # A half of a bundle.

INVERSE_BRANCHES = {"brz": "brnz", "brnz": "brz", "brneg": "brpos", "brpos": "brneg"}
ZERO_TESTS = ("brz", "brnz")
LOOP_ENDS = ("repeat", "rpt", "brnzdec")
TWO_WAY_BRANCHES = frozenset({*INVERSE_BRANCHES, *LOOP_ENDS})
EXITS = frozenset({"return", "exitz", "exitnz", "trap"})
TERMINATORS = frozenset({"bri", "table", *TWO_WAY_BRANCHES, *EXITS})

# The chip's `call` and `rpt` have other operands than ours, and its branches have a target as well.
PSEUDOS = frozenset(
    {"copy", "phi", "pack", "part", "sext", "mtoa", "aux_movz", "count", "asm"}
    | {"arguments", "call", "get_stack", "set_stack", "above_outgoing"}
    | {"bri", "table", "return", *TWO_WAY_BRANCHES}
)

ORDERINGS = ("cmpult", "cmpslt")
COMPARISONS = frozenset({"cmpeq", "cmpne", *ORDERINGS})
SHIFTS = frozenset({"shl", "shr", "shrs"})
COMMUTATIVE = frozenset({"add", "mul", "and", "or", "xor", "cmpeq", "cmpne", "min", "max"})

LOAD_SIZES = {"ldz8": 1, "lds8": 1, "ldz16": 2, "lds16": 2, "ldb16": 2, "ld32": 4, "ld64": 8}
ACCESS_SIZES = {**LOAD_SIZES, "st32": 4, "st64": 8}  # Their last operands are base, delta and offset.
STEPPING_TWINS = {op: op + "step" for op in ACCESS_SIZES}

_FLOATING_POINT = frozenset(form.mnemonic for form in FORMS if form.mnemonic.startswith(("f8", "f16", "f32")))


def mnemonic_of(op: str) -> str:
    """An operation without its broadcast."""
    return op.partition(":")[0]


def is_floating_point(op: str) -> bool:
    return mnemonic_of(op) in _FLOATING_POINT


@functools.cache
def lanes_of_mnemonic(op: str) -> tuple[Lane, ...]:
    """The halves of a bundle where the scheduler may put an operation."""
    plain = [form for form in forms_of(mnemonic_of(op)) if form.coissue and form.may_repeat]
    lanes: tuple[Lane, ...] = ("main", "aux")
    return tuple(lane for lane in lanes if any(form.lane == lane for form in plain))
