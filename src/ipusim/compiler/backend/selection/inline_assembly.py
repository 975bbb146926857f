"""Inline assembly: the operands that its constraints ask for."""

import re
from typing import NamedTuple

from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.llvm.model import Instruction, Value
from ipusim.compiler.backend.llvm.types import HALF, Type
from ipusim.compiler.backend.mir import arithmetic
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.mir.model import (
    AUX,
    BARRIER,
    ZEROS,
    Constraints,
    File,
    Operand,
    Reg,
    physical,
)
from ipusim.compiler.backend.selection import access, shapes
from ipusim.compiler.backend.selection.access import MemoryRef
from ipusim.compiler.backend.selection.asm_templates import (
    effect_of_template,
    format_string,
    lane_of_template,
)
from ipusim.compiler.backend.selection.selector import Selector, selected

# Clang knows the registers of its stand-in target, where r16 stands for $a0.
_REGISTER = re.compile(r"\{\$?([rma])(\d+)(?::(\d+))?\}")
_ONLY_READS = re.compile(r"f(?:16|32)\w+ \$0(?:, \$[1-9])*")  # One instruction, and its inputs as sources.
# How the headers and the maths library spell these functions, which the supervisor has in software.
_FUNCTION = re.compile(r"f(?:32|16v2)(exp2?|ln|log2|tanh) \$0, \$1")


def _named_register(constraint: str) -> list[int]:
    """The registers that a constraint names, if it names any."""
    match = _REGISTER.search(constraint)
    if not match:
        return []
    first, last = sorted((int(match[2]), int(match[3] or match[2])))
    start = AUX if match[1] == "a" else 0
    return list(range(start + first, start + last + 1))


def _shape(s: Selector, type: Type, constraint: str) -> tuple[File, int]:
    count = shapes.word_count(type)
    named = _named_register(constraint)
    in_aux = named[0] >= AUX if named else shapes.is_native_float(type)
    file: File = "a" if in_aux else "m"
    if type.is_aggregate or count not in ((1, 2, 4) if file == "a" else (1, 2)):
        raise Unsupported(f"an operand of {type.size} bytes does not fit the registers of inline assembly")
    if named and named[0] % count:
        raise Unsupported("a register pair must start at an even register")
    if file == "a":
        s.require_worker()
    return file, count


def _immediate(s: Selector, value: Value, constraint: str) -> Operand | None:
    """The constant that an operand is written as, if it is one."""
    if "{" in constraint or not set(constraint) & set("insFEX"):
        return None
    words = s.words(value)
    if type(words[0]) is int and value.type.kind == "int" and 1 < value.type.bits < 32:
        return s.op("sext", words[0], value.type.bits)
    if type(words[0]) is not Reg:
        return words[0] & 0xFFFF if type(words[0]) is int and value.type is HALF else words[0]
    if not set(constraint) & set("rmX"):
        raise Unsupported(f"the operand with the constraint {constraint!r} is not a constant")
    return None


def _is_in_memory(constraint: str) -> bool:
    return "*" in constraint and ("m" in constraint or "o" in constraint) and "{" not in constraint


class _Output(NamedTuple):
    type: Type
    pointer: Value | None  # For one that is stored through a pointer.


class _Operands:
    """The results and inputs of one statement, gathered in the order of its constraints."""

    def __init__(self, s: Selector, clobbers: list[str], may_read_zeros: bool) -> None:
        self._s = s
        self._may_read_zeros = may_read_zeros
        self.constraints = Constraints(
            clobbers=tuple(id for each in clobbers for id in _named_register(each))
        )
        self.defs: list[Reg] = []
        self.uses: list[Operand] = []
        self._outputs: list[_Output] = []
        self._written: list[tuple[bool, int]] = []  # For each: whether it is among the uses, and where.

    def positions(self) -> list[int]:
        """Where each operand of the source is, among the results and then the inputs."""
        return [len(self.defs) + index if is_use else index for is_use, index in self._written]

    def add_output(self, constraint: str, output: _Output) -> None:
        file, width = _shape(self._s, output.type, constraint)
        position = len(self.defs)
        self._written.append((False, position))
        if "&" in constraint:
            self.constraints.early += (position,)
        if named := _named_register(constraint):
            self.constraints.fixed_defs[position] = physical(named[0], width)
        self.defs.append(self._s.function.new_reg(file, width))
        self._outputs.append(output)

    def add_input(self, constraint: str, value: Value) -> None:
        s = self._s
        position = len(self.uses)
        self._written.append((True, position))
        in_memory = _is_in_memory(constraint)
        if "*" in constraint and not in_memory and (pointee := value.pointee):
            value = selected(pointee, access.load(s, MemoryRef(s.word(value), pointee.align), pointee))
        if (constant := _immediate(s, value, constraint)) is not None and not in_memory:
            self.constraints.immediates += (position,)
            self.uses.append(constant)
        else:
            self.uses.append(self._in_register(constraint, value, position))

    def _in_register(self, constraint: str, value: Value, position: int) -> Reg:
        s = self._s
        if constraint.isdigit():
            _, tied = self._written[int(constraint)]
            self.constraints.ties[tied] = position
            file = self.defs[tied].file
            width = self.defs[tied].width
        else:
            file, width = _shape(s, value.type, constraint)
            if named := _named_register(constraint):
                self.constraints.fixed_uses[position] = physical(named[0], width)
        operand = s.group([*s.words(value), 0, 0, 0][:width], file)
        if operand == 0 and constraint == "r" and (file, width) in ZEROS and self._may_read_zeros:
            return ZEROS[file, width]
        return operand if isinstance(operand, Reg) else s.constant_register(operand, file, width)

    def results(self) -> Words:
        """After the statement: store the outputs that go through pointers, and return the others."""
        s = self._s
        result: Words = []
        for reg, (type, pointer) in zip(self.defs, self._outputs, strict=True):
            words = s.ungroup(reg, reg.width)
            if type is HALF:
                words = [s.permute("sort4x16lo", *words, *words)]
            elif type.bits % 32:
                words = arithmetic.resize(s, [s.to_main(word) for word in words], type.bits)
            if pointer:
                access.store(s, MemoryRef(s.word(pointer), type.align), selected(type, words))
            else:
                result += words
        return result


def _gather(operands: _Operands, instruction: Instruction, constraints: list[str]) -> None:
    returned = [each for each in constraints if each[0] == "=" and "*" not in each]
    result_types = iter(instruction.type.members if len(returned) > 1 else [instruction.type])
    arguments = iter(instruction.operands)
    for constraint in constraints:
        if constraint[0] == "=" and not _is_in_memory(constraint):
            pointer = next(arguments) if "*" in constraint else None
            type = pointer.pointee if pointer and pointer.pointee else next(result_types)
            operands.add_output(constraint, _Output(type, pointer))
        else:
            operands.add_input(constraint, next(arguments))


def select(s: Selector, instruction: Instruction) -> Words:
    assert instruction.assembly
    template, written = instruction.assembly
    if s.function.supervisor and written == "=r,r" and (function := _FUNCTION.fullmatch(template)):
        return s.words(s.compute(function[1].replace("ln", "log"), instruction.type, *instruction.operands))
    entries = [entry.partition("|")[0] for entry in written.split(",") if entry]
    clobbers = [entry for entry in entries if entry[0] == "~"]
    constraints = [entry for entry in entries if entry[0] != "~"]
    operands = _Operands(s, clobbers, may_read_zeros=bool(_ONLY_READS.fullmatch(template)))
    _gather(operands, instruction, constraints)

    in_order = [*operands.defs, *operands.uses]
    text = format_string(s, template, operands.positions(), in_order)
    names_registers = operands.constraints.clobbers or operands.constraints.fixed_defs
    lane = None if names_registers else lane_of_template(text, in_order)
    if "~{memory}" in clobbers or any(map(_is_in_memory, constraints)):
        effect = BARRIER
    else:
        is_volatile = "sideeffect" in instruction.flags
        effect = effect_of_template(text, lane, is_volatile=is_volatile, strict_float=s.function.strict_float)
    statement = s.emit("asm", operands.defs, operands.uses, effect, operands.constraints)
    statement.text = text.strip(" \t\n;") if lane else text
    statement.asm_lane = lane
    return operands.results()
