"""Make every operand one that its instruction can encode. The instruction table says which those are."""

import math

from ipusim import isa
from ipusim.arch import memory
from ipusim.compiler.backend.mir.builder import BlockBuilder
from ipusim.compiler.backend.mir.model import (
    READS,
    WORKER_BASE,
    WRITES,
    ZEROS,
    Address,
    Block,
    File,
    Function,
    Instr,
    Operand,
    Reg,
    Slot,
)
from ipusim.compiler.backend.mir.opcodes import ACCESS_SIZES, PSEUDOS
from ipusim.compiler.backend.target import frame
from ipusim.compiler.backend.target.encoding import LOW_BITS, forms_for, written_results
from ipusim.compiler.backend.words import MASK, signed

_SCRATCH_WORD = memory.WORKER_SCRATCH // 4 - 1  # Assembly fills the scratch space from the other end.
_TAKE_CONSTANTS = frozenset(
    {"phi", "copy", "pack", "part", "count", "asm", "call", "arguments", "return", "bri", "trap"}
)
_SHORT = range(4096)


def _cost(field: isa.Operand, operand: Operand) -> float:
    """Roughly, the instructions that it takes to get an operand into a field."""
    if type(operand) is Reg:
        return 0 if field.file == operand.file else math.inf
    if field.file:
        if operand == 0:
            return 0.1
        return 1 if type(operand) is int or field.file == "m" else math.inf
    fits = type(operand) is int and (signed(operand) if field.signed else operand) in field.values
    return 0 if fits else math.inf


def _prefer_short_constant(instr: Instr) -> None:
    match instr.op, instr.uses:
        case "and", [x, 0xFFFF]:
            instr.op = "sort4x16lo"
            instr.uses = [x, 0]
        case "and", [x, 0xFFFF0000]:
            instr.op = "sort4x16hi"
            instr.uses = [0, x]
        case "and", [x, int(mask)] if mask ^ MASK in _SHORT or mask & LOW_BITS == LOW_BITS != mask:
            instr.op = "andc"
            instr.uses = [x, mask ^ MASK]
        case "and" | "or", [int(mask), Reg() as x]:
            instr.uses = [x, mask]
        case "xor", [x, 0xFFFFFFFF]:
            instr.op = "xnor"
            instr.uses = [x, 0]


class _Fitter(BlockBuilder):
    def __init__(self, function: Function) -> None:
        super().__init__(function, function.blocks[0])
        self._constants: dict[Block, dict[tuple[Operand, File, int], Reg]] = {}
        self._without_calls = {
            loop for loop in function.loops if not any(instr.op == "call" for instr in loop.instructions())
        }

    def fit_block(self, block: Block) -> None:
        self.block = block
        body = block.body
        block.body = []
        for original in body:
            self.location = original.location
            for instr in self._expand(original):
                self._fit(instr)
                block.body.append(instr)
            if original.op == "call":
                self._constants.pop(block, None)
        self.location = block.terminator.location
        self._fit(block.terminator)

    def _expand(self, instr: Instr) -> list[Instr]:
        if instr.op == "sext":
            x, bits = instr.uses
            raised = self.function.new_reg()
            assert type(bits) is int
            instr.op = "shrs"
            instr.uses = [raised, 32 - bits]
            raised.definition = Instr("shl", [raised], [x, 32 - bits], instr.location)
            return [raised.definition, instr]
        if instr.op == "mtoa":
            place: list[Operand] = [WORKER_BASE, 0, _SCRATCH_WORD]
            store = Instr("st32", [], [*instr.uses, *place], instr.location, WRITES, region="scratch")
            instr.op = "ld32"
            instr.uses = place
            instr.effect = READS
            instr.region = "scratch"
            return [store, instr]
        return [instr]

    def _register(self, constant: Operand, file: File, width: int = 1) -> Reg:
        """A register with a constant in it. In a loop, it is set up before the loop."""
        if isinstance(constant, Reg):
            return constant
        if constant == 0:
            return ZEROS[file, width]
        home = self.block
        loop = self.block.loop
        if loop and loop in self._without_calls and self.function.optimise:
            home = loop.preheader
        known = self._constants.setdefault(home, {})
        key = (constant, file, width)
        if key not in known:
            known[key] = BlockBuilder(self.function, home, self.location).constant_register(*key)
        return known[key]

    def _fit(self, instr: Instr) -> None:
        if instr.op in _TAKE_CONSTANTS or all(type(use) is Reg for use in instr.uses):
            return
        if instr.op == "aux_movz":
            instr.uses[1] = self._register(instr.uses[1], "m")
            instr.uses[2] = self._register(instr.uses[2], "a", instr.defs[0].width)
            return
        if instr.op in PSEUDOS:
            instr.uses = [self._register(use, "m") for use in instr.uses]
            return
        _prefer_short_constant(instr)
        results = written_results(instr)
        operands: list[Operand] = [*results, *instr.uses]
        form = min(
            forms_for(instr.op, self.function.mode), key=lambda form: sum(map(_cost, form.operands, operands))
        )
        kept = set(instr.constraints.ties.values()) if instr.constraints else set()
        if instr.op in ACCESS_SIZES and self._is_near(instr):
            kept.add(len(instr.uses) - 3)
        for position, (field, use) in enumerate(zip(form.operands[len(results) :], instr.uses, strict=True)):
            if field.file and position not in kept:
                instr.uses[position] = self._register(use, "m" if field.file == "m" else "a", field.count)
            elif type(use) is int and field.signed:
                instr.uses[position] = signed(use)

    def _is_near(self, access: Instr) -> bool:
        base, _, offset = access.uses[-3:]
        size = ACCESS_SIZES[access.op]
        return (
            type(base) is Address
            and type(base.base) is Slot
            and type(offset) is int
            and frame.is_within_reach(self.function, base.base, base.offset + offset * size, size)
        )


def fit_operands(function: Function) -> None:
    fitter = _Fitter(function)
    for block in function.blocks:
        fitter.fit_block(block)
