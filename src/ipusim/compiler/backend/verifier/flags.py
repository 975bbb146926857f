"""The flags through which one pass tells another what it has proved."""

from collections.abc import Iterator

from ipusim.compiler.backend.mir.model import Block, Flag, Function, Instr, Reg, defined_by
from ipusim.compiler.backend.mir.opcodes import LOOP_ENDS, STEPPING_TWINS
from ipusim.compiler.backend.target.encoding import MAX_REPEATS
from ipusim.compiler.backend.verifier.promises import Breach, Stage, each_instruction

_COUNTED = (*LOOP_ENDS, "brnz")  # A loop whose counter was spilled ends in `brnz`.
_CARRIERS = {
    Flag.NO_SIGNED_WRAP: ("add",),
    Flag.NO_UNSIGNED_WRAP: ("add",),
    Flag.OF_MASK: ("and",),
    Flag.STARTS_PAIR: ("ld32", STEPPING_TWINS["ld32"]),
    Flag.EXACT: _COUNTED,
    Flag.FITS: _COUNTED,
}


def check_flags(function: Function, stage: Stage) -> Iterator[Breach]:
    for block, instr in each_instruction(function):
        for flag in instr.flags:
            if instr.op not in _CARRIERS[flag]:
                yield Breach(f"the flag {flag.value} means nothing here", block, instr)
        if Flag.FITS in instr.flags and Flag.EXACT not in instr.flags:
            yield Breach("a count that fits must be exact, or zero would stand for 2**32", block, instr)
        if instr.op == "repeat" and stage < Stage.OUT_OF_SSA:
            yield from (Breach(reason, block, instr) for reason in _count_faults(block, instr))


def _count_faults(latch: Block, end: Instr) -> Iterator[str]:
    """Only a constant can contradict the flags: the facts that proved them of other counts are not kept."""
    (counter,) = end.uses
    if type(counter) is not Reg or not latch.loop or counter.definition not in latch.loop.preheader.body:
        yield "the counter must be set in the preheader"
    match defined_by(counter, "count"):
        case []:
            yield "the counter must come from `count`"
        case [0] if Flag.EXACT in end.flags:
            yield "a count of zero is not exact"
        case [int(passes)] if Flag.FITS in end.flags and passes > MAX_REPEATS:
            yield f"a count of {passes} does not fit rpt"
