"""What the instruction table allows as the operands of an instruction."""

import functools

from ipusim import isa
from ipusim.compiler.backend.mir.model import Instr, Reg

MAX_REPEATS = 0xFFFF


def written_results(instr: Instr) -> list[Reg]:
    """The results that assembly text names. A tied one is there as the operand that it overwrites."""
    ties = instr.constraints.ties if instr.constraints else {}
    return [reg for position, reg in enumerate(instr.defs) if position not in ties]


@functools.cache
def forms_for(op: str, mode: str) -> list[isa.Form]:
    mnemonic, _, broadcast = op.partition(":")
    return [
        form
        for form in isa.forms_of(mnemonic)
        if form.exists("ipu21", mode) and "".join(each.broadcast for each in form.operands) == broadcast
    ]
