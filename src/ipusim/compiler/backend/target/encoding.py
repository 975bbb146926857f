"""What the instruction table allows as the operands of an instruction."""

import functools

from ipusim import isa
from ipusim.compiler.backend.mir.model import Instr, Mode, Reg

MAX_REPEATS = 0xFFFF  # Passes of one `rpt`.
MAX_REPEATED_BUNDLES = 256
OFFSETS = range(4096)  # Of a load or store, in units of its size.
STRIDES = range(-128, 128)
LOW_BITS = (1 << 20) - 1  # What `setzi` sets. The immediate of `or` can be the 12 bits above these.


def written_results(instr: Instr) -> list[Reg]:
    """The results that assembly text names. A tied one is there as the operand that it overwrites."""
    ties = instr.constraints.ties if instr.constraints else {}
    return [reg for position, reg in enumerate(instr.defs) if position not in ties]


@functools.cache
def forms_for(op: str, mode: Mode) -> list[isa.Form]:
    mnemonic, _, broadcast = op.partition(":")
    return [
        form
        for form in isa.forms_of(mnemonic)
        if form.exists("ipu21", mode) and "".join(each.broadcast for each in form.operands) == broadcast
    ]
