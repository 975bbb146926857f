"""The register classes of operands, what the instruction table can encode, and constraints."""

import functools
import itertools
from collections.abc import Iterator

from ipusim import isa
from ipusim.compiler.backend.mir.model import (
    Address,
    File,
    Function,
    Instr,
    Mode,
    Operand,
    Reg,
    Slot,
    is_in_aux,
)
from ipusim.compiler.backend.mir.opcodes import ACCESS_SIZES, PSEUDOS, TWO_WAY_BRANCHES
from ipusim.compiler.backend.target.encoding import LOW_BITS, forms_for, written_results
from ipusim.compiler.backend.verifier.promises import Breach, Stage, each_instruction

_Class = tuple[File, int]  # A file and a width.
_MAIN: _Class = ("m", 1)
# These have only single main registers as results and operands.
_IN_MAIN = frozenset(
    {"sext", "count", "get_stack", "set_stack", "above_outgoing", "table", *TWO_WAY_BRANCHES}
)


def check_operands(function: Function, stage: Stage) -> Iterator[Breach]:
    for block, instr in each_instruction(function):
        check = _pseudo_faults if instr.op in PSEUDOS else _encoding_faults
        for reason in itertools.chain(check(function, instr, stage), _constraint_faults(instr, stage)):
            yield Breach(reason, block, instr)


def _class_of(reg: Reg) -> _Class:
    return reg.file, reg.width


def _pseudo_classes(instr: Instr) -> list[_Class] | None:
    """Those of the results and then the operands, for an operation that prescribes them."""
    count = len(instr.defs) + len(instr.uses)
    if instr.op in _IN_MAIN:
        return [_MAIN] * count
    if instr.op == "mtoa":
        return [("a", 1), _MAIN]
    if not instr.defs:
        return None
    file, width = own = _class_of(instr.defs[0])
    match instr.op, instr.uses:
        case "copy" | "phi", _:
            return [own] * count
        case "aux_movz", _:
            return [("a", width), own, _MAIN, own]
        case "pack", _:
            return [own] + [(file, 1)] * width
        case "part", [Reg() as group, _]:
            return [(group.file, 1), _class_of(group), _MAIN]
    return None


def _pseudo_faults(function: Function, instr: Instr, stage: Stage) -> Iterator[str]:
    operands = [*instr.defs, *instr.uses]
    if function.supervisor and any(map(is_in_aux, operands)):
        yield "the supervisor has no aux registers"
    if classes := _pseudo_classes(instr):
        if len(operands) != len(classes):
            yield "the number of operands is wrong"
        for operand, (file, width) in zip(operands, classes, strict=False):
            if type(operand) is Reg and _class_of(operand) != (file, width):
                yield f"{operand} stands where {width} of ${file} must be"
    is_branch = instr.op in TWO_WAY_BRANCHES or instr.op == "table"
    if is_branch and stage >= Stage.FITTED and [type(use) for use in instr.uses] != [Reg]:
        yield "a branch needs one register"


@functools.cache
def _forms_taking(op: str, mode: Mode, classes: tuple[_Class | None, ...]) -> list[isa.Form]:
    """A constant has no class, and suits any field."""

    def suits(field: isa.Operand, wanted: _Class | None) -> bool:
        return wanted in (None, (field.file, field.count))

    forms = (form for form in forms_for(op, mode) if len(form.operands) == len(classes))
    return [form for form in forms if all(map(suits, form.operands, classes))]


def _encodes(field: isa.Operand, operand: Operand) -> bool:
    if type(operand) is Reg:
        return True
    if field.file:
        return False
    if type(operand) is Address:  # The linker fills in a symbol, which takes all the bits of `setzi`.
        return type(operand.base) is str and field.values[-1] == LOW_BITS
    return operand in field.values


def _awaiting_registers(instr: Instr, stage: Stage) -> set[int]:
    """The operands that may still be constants, because a later pass gives them their registers."""
    positions: set[int] = set()
    if stage < Stage.OUT_OF_SSA and instr.constraints:
        positions.update(instr.constraints.ties.values())
    if stage < Stage.EXPANDED and instr.op in ACCESS_SIZES:
        base = instr.uses[-3]
        if type(base) is Address and type(base.base) is Slot:
            positions.add(len(instr.uses) - 3)
    return positions


def _encoding_faults(function: Function, instr: Instr, stage: Stage) -> Iterator[str]:
    results = written_results(instr)
    operands: list[Operand] = [*results, *instr.uses]
    classes = tuple([_class_of(each) if type(each) is Reg else None for each in operands])
    forms = _forms_taking(instr.op, function.mode, classes)
    if not forms:
        yield f"no {function.mode} instruction takes these registers"
    elif stage >= Stage.FITTED and None in classes:
        awaiting = _awaiting_registers(instr, stage)
        settled = [len(results) + index for index in range(len(instr.uses)) if index not in awaiting]
        if not any(all(_encodes(form.operands[at], operands[at]) for at in settled) for form in forms):
            yield "no form of the instruction encodes these operands"


def _constraint_faults(instr: Instr, stage: Stage) -> Iterator[str]:
    if not (rules := instr.constraints):
        return
    pairs = [(instr.uses[use], instr.defs[result]) for result, use in rules.ties.items()]
    pairs += [(instr.defs[position], reg) for position, reg in rules.fixed_defs.items()]
    pairs += [(instr.uses[position], reg) for position, reg in rules.fixed_uses.items()]
    for operand, wanted in pairs:
        if type(operand) is Reg and _class_of(operand) != _class_of(wanted):
            yield f"{operand} cannot be put in {wanted}"
        if stage >= Stage.OUT_OF_SSA and not (type(operand) is Reg and operand.id == wanted.id):
            yield f"{operand} must be {wanted}"
