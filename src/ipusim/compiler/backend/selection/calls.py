"""Calls and returns, and the arrival of a function's own arguments."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ipusim.compiler.backend.llvm.model import Extension, Instruction, Value
from ipusim.compiler.backend.llvm.types import VOID, WORD, Type
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.mir.model import (
    BARRIER,
    CALL_TARGET,
    CALLER_SAVED,
    LR,
    VERTEX_BASE,
    Address,
    Constraints,
    Operand,
    Reg,
    Slot,
)
from ipusim.compiler.backend.selection import access, inline_assembly, shapes
from ipusim.compiler.backend.selection.access import MemoryRef
from ipusim.compiler.backend.selection.convention import Convention
from ipusim.compiler.backend.selection.selector import Selector, rule, selected

_TYPE_SUFFIXES = re.compile(r"(\.(v\d+)?([ifp]\d+|bf16))+$")


def _slot(area: Slot, offset: int, width: int) -> MemoryRef:
    return MemoryRef(Address(area, offset), 4 if offset % 8 else 4 * width)


def stack_space(s: Selector, size: int, align: int) -> Operand:
    """The address of new space in the frame. The stack itself is only aligned to 8."""
    slack = max(align - 8, 0)
    start = Address(s.function.new_slot(size + slack, min(align, 8)), slack)
    return s.op("andc", start, align - 1) if slack else start


def _copy(s: Selector, to: Operand, origin: Operand, size: int, align: int) -> None:
    ends = [replace(selected(WORD, [end]), align=min(align, 8)) for end in (to, origin)]
    s.compute("memcpy", VOID, *ends, s.constant(WORD, size), Value(WORD, "zero"))


def _send(
    s: Selector, values: Sequence[Value], convention: Convention, area: Slot
) -> list[tuple[Operand, Reg]]:
    """Store what goes on the stack, and pair the rest with its registers."""
    pairs = []
    for value in values:
        if value.pointee:
            offset = convention.stack(value.pointee.size, value.align)
            align = min(value.align, convention.alignment(value.align))
            _copy(s, Address(area, offset), s.word(value), value.pointee.size, align)
            continue
        if value.extension == "signext" and value.type.bits < 32:
            value = s.compute("sext", WORD, value)
        layout = shapes.registers(value.type, s.function.supervisor)
        for operand, place, (_, width) in zip(
            s.in_registers(value), convention.assign(value.type), layout, strict=True
        ):
            if isinstance(place, Reg):
                pairs.append((operand, place))
            else:
                access.store_bytes(s, _slot(area, place, width), s.ungroup(operand, width), 4 * width)
    area.size = max(area.size, convention.stack_size)
    return pairs


class _Arrival:
    """A value that a caller or a callee has left in registers and on the stack."""

    def __init__(self, s: Selector, type: Type, extension: Extension, convention: Convention) -> None:
        self.type = type
        self.extension = extension
        self.parts = list(zip(s.new_registers(type), convention.assign(type), strict=True))
        self.registers = [(reg, place) for reg, place in self.parts if isinstance(place, Reg)]
        if type.kind == "int" and extension != "zeroext":
            self.parts[-1][0].bits = 32

    def words(self, s: Selector, area: Slot) -> Words:
        words = []
        for reg, place in self.parts:
            if isinstance(place, Reg):
                words += s.ungroup(reg, reg.width)
            else:
                words += access.load_bytes(s, _slot(area, place, reg.width), 4 * reg.width, reg.file)
        if self.type.kind == "int" and self.type.bits % 32:
            words[-1] = s.truncate(words[-1], self.type.bits % 32)
        return words


def receive_arguments(s: Selector) -> None:
    function = s.function
    parameters = s.definition.parameters
    if function.is_worker_entry:
        for parameter in parameters:
            s.values[parameter.name] = [VERTEX_BASE]
        s.aligned.add(VERTEX_BASE)
        return
    convention = Convention(s.function.supervisor, s.definition.variadic)
    arrivals: dict[str, _Arrival] = {}
    for parameter in parameters:
        if parameter.pointee:
            offset = convention.stack(parameter.pointee.size, parameter.align)
            s.values[parameter.name] = [Address(function.incoming, offset)]
        else:
            arrivals[parameter.name] = _Arrival(s, parameter.type, parameter.extension, convention)
    s.variadic_start = function.incoming.size = convention.stack_size
    pairs = [pair for arrival in arrivals.values() for pair in arrival.registers]
    fixed = Constraints(fixed_defs={position: place for position, (_, place) in enumerate(pairs)})
    s.emit("arguments", [reg for reg, _ in pairs], [], BARRIER, fixed)
    for parameter in parameters:
        name = parameter.name
        if name in arrivals:
            s.values[name] = arrivals[name].words(s, function.incoming)
            if parameter.align >= 4:
                s.aligned.add(s.values[name][0])
        elif parameter.pointee and parameter.align > (given := convention.alignment(parameter.align)):
            aligned = stack_space(s, parameter.pointee.size, parameter.align)
            _copy(s, aligned, s.values[name][0], parameter.pointee.size, given)
            s.values[name] = [aligned]


@rule("ret")
def ret(s: Selector, instruction: Instruction) -> None:
    if s.function.is_worker_entry:
        status = s.word(instruction.operands[0]) if instruction.operands else 1
        if type(status) is int:
            s.terminate("exitz", [0 if status else 1])
        else:
            word, holds = s.truth(status)
            s.terminate("exitnz" if holds else "exitz", [word])
        return
    results = [replace(value, extension=s.definition.extension) for value in instruction.operands]
    pairs = _send(s, results, Convention(s.function.supervisor), s.function.incoming)
    fixed = Constraints(fixed_uses={position: place for position, (_, place) in enumerate(pairs)})
    s.terminate("return", [operand for operand, _ in pairs]).constraints = fixed


def _call(
    s: Selector, target: Operand, type: Type, arguments: Sequence[Value], flags: Sequence[str]
) -> Words:
    outgoing = s.function.outgoing
    pairs = _send(s, arguments, Convention(s.function.supervisor, "variadic" in flags), outgoing)
    convention = Convention(s.function.supervisor)
    result = _Arrival(s, type, "zeroext" if "zeroext" in flags else "", convention)
    outgoing.size = max(outgoing.size, convention.stack_size)
    constraints = Constraints(
        fixed_defs={position: place for position, (_, place) in enumerate(result.registers)},
        fixed_uses={position: place for position, (_, place) in enumerate(pairs, 1)},
        clobbers=(*CALLER_SAVED, LR.id),
    )
    if not (isinstance(target, Address) and isinstance(target.base, str)):
        constraints.fixed_uses[0] = CALL_TARGET
    uses = [target, *(operand for operand, _ in pairs)]
    s.emit("call", [reg for reg, _ in result.registers], uses, BARRIER, constraints)
    return result.words(s, outgoing)


def helper(s: Selector, name: str, type: Type, *arguments: Value) -> Words:
    """Call a routine of the runtime."""
    plain = [selected(argument.type, s.words(argument)) for argument in arguments]
    return _call(s, s.linkage.callee(name, s.function.supervisor), type, plain, ())


@rule("call")
def call(s: Selector, instruction: Instruction) -> Words:
    callee = instruction.callee
    if callee is None:
        return inline_assembly.select(s, instruction)
    if callee.kind != "global":
        target = s.word(callee)
    elif callee.name.startswith("llvm."):
        name = _TYPE_SUFFIXES.sub("", callee.name.removeprefix("llvm."))
        return s.run(replace(instruction, opcode="trunc.real" if name == "trunc" else name))
    else:
        target = s.linkage.callee(callee.name, s.function.supervisor)
    return _call(s, target, instruction.type, instruction.operands, instruction.flags)
