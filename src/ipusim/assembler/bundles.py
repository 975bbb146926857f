"""The rules for bundles and for the bodies of `rpt`."""

import functools
import struct

from ipusim.isa import COISSUE_BIT, Category, Form, Operand, Role, decode

BUNDLE_SIZE = 8
_FNOP_TARGET = 13  # `fnop` sets this aux register, which ignores it.


@functools.cache
def _aux_results(form: Form) -> tuple[Operand, ...]:
    """The aux registers that a form writes. Only these can clash: the aux lane writes no main register."""
    return tuple(each for each in form.operands if each.file == "a" and Role.WRITTEN in each.role)


def _written(form: Form, word: int) -> set[int]:
    named = {op.extract(word) + index for op in _aux_results(form) for index in range(op.count)}
    return named - {_FNOP_TARGET}


def bundle_fault(main: Form, main_word: int, aux: Form, aux_word: int) -> str | None:
    """Why two instructions cannot be a bundle, if they cannot."""
    for form in (main, aux):
        if not form.coissue:
            return f"{form.mnemonic} cannot be in a bundle"
    if (main.lane, aux.lane) != ("main", "aux"):
        return (
            f"expected a main and then an aux instruction in a bundle, not {main.lane} ({main.mnemonic})"
            f" and {aux.lane} ({aux.mnemonic})"
        )
    if _aux_results(main) and (both := _written(main, main_word) & _written(aux, aux_word)):
        return f"both halves of the bundle write $a{min(both)}"
    return None


def repeat_body(code: bytes | bytearray, offset: int) -> range:
    """The offsets of the bundles that the `rpt` at `offset` repeats."""
    (word,) = struct.unpack_from("<I", code, offset)
    start = offset + (BUNDLE_SIZE if word & COISSUE_BIT else 4)
    return range(start, start + ((word & 0xFF) + 1) * BUNDLE_SIZE, BUNDLE_SIZE)


def repeat_fault(code: bytes | bytearray, offset: int, origin: int, arch: str) -> tuple[int, str] | None:
    """Where and how the `rpt` at `offset` breaks the rules, if it does. `code` starts at `origin`."""
    body = repeat_body(code, offset)
    if (origin + body.start) % BUNDLE_SIZE:
        return offset, (
            "the body of rpt must start on an 8-byte boundary: put a nop before the rpt,"
            " or bundle it with fnop or unbundle it"
        )
    for position in range(body.start, body.stop, 4):
        if position + 4 > len(code):
            return offset, f"rpt repeats {len(body)} bundles, but the section ends before the last one"
        (word,) = struct.unpack_from("<I", code, position)
        if not word & COISSUE_BIT:
            return position, "expected only bundles in the body of rpt, not an instruction on its own"
        instruction = decode(word, arch, "worker")
        if instruction and instruction.form.category in (Category.CONTROL, Category.SYSTEM):
            form = instruction.form
            return (
                position,
                f"{form.mnemonic} is a {form.category} instruction: the body of rpt cannot hold it",
            )
    return None
