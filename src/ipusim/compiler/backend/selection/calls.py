"""The calling convention (`ColossusCallingConv.td` in graphcore/llvm-project-fork).

Arguments and results take `$m0` to `$m3` and `$a0` to `$a5`, then the stack, upward from the caller's `$sp`.
A variadic function takes all its arguments on the stack, in 4-byte slots with no padding.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from ipusim.compiler.backend.llvm.model import Instruction, Value
from ipusim.compiler.backend.llvm.types import VOID, WORD, Type
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.mir.model import (
    AUX,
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
    physical,
)
from ipusim.compiler.backend.selection import access, inline_assembly, shapes
from ipusim.compiler.backend.selection.access import Place
from ipusim.compiler.backend.selection.selector import Selector, rule, selected
from ipusim.compiler.backend.words import round_up

_TYPE_SUFFIXES = re.compile(r"(\.(v\d+)?([ifp]\d+|bf16))+$")


class Convention:
    """Hands out registers and stack space to one list of arguments, or to a result."""

    def __init__(self, s: Selector, variadic: bool = False) -> None:
        self._supervisor, self._variadic = s.function.supervisor, variadic
        self._free = {"m": [0, 1, 2, 3], "a": list(range(AUX, AUX + 6))}
        self.stack_size = 0

    def alignment(self, natural: int) -> int:
        """What the stack gives to an argument that asks for `natural`."""
        return 4 if self._variadic else min(max(natural, 4), 8)

    def stack(self, size: int, align: int) -> int:
        offset = round_up(self.stack_size, self.alignment(align))
        self.stack_size = offset + round_up(size, 4)
        return offset

    def _registers(self, file: str, count: int) -> list[int]:
        free = self._free[file]
        for first in free:
            if first % count == 0 and first + count - 1 in free:
                self._free[file] = [id for id in free if not first <= id < first + count]
                return list(range(first, first + count))
        return []

    def assign(self, type: Type) -> list[Reg | int]:
        """A register or a stack offset for each of the registers that `shapes.registers` lists."""
        places: list[Reg | int] = []
        for _, leaf in shapes.leaves(type):
            layout = shapes.registers(leaf, self._supervisor)
            if self._variadic:
                start = self.stack(max(leaf.size, 4 * shapes.word_count(leaf)), leaf.align)
                places += [start + 4 * index * layout[0][1] for index in range(len(layout))]
            elif _takes_main_pairs(leaf, layout):
                for _ in layout[::2]:
                    pair = self._registers("m", 2)
                    places += map(physical, pair) if pair else [start := self.stack(8, 8), start + 4]
            else:
                for file, width in layout:
                    ids = self._registers(file, width)
                    places.append(physical(ids[0], width) if ids else self.stack(4 * width, 4 * width))
        return places


def _takes_main_pairs(type: Type, layout: Sequence[tuple[str, int]]) -> bool:
    """Vectors split into 64-bit parts. One of 64-bit lanes splits into words, as a `long long` does."""
    return type.kind == "vector" and type.element.bits < 64 and len(layout) % 2 == 0 and layout[0][0] == "m"


def _slot(area: Slot, offset: int, width: int) -> Place:
    return Place(Address(area, offset), 4 if offset % 8 else 4 * width)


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

    def __init__(self, s: Selector, type: Type, extension: str, convention: Convention) -> None:
        self.type, self.extension = type, extension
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
    function, parameters = s.function, s.definition.parameters
    if function.vertex and not function.supervisor:
        for parameter in parameters:
            s.values[parameter.payload] = [VERTEX_BASE]
        s.aligned.add(VERTEX_BASE)
        return
    convention = Convention(s, s.definition.variadic)
    arrivals: dict[str, _Arrival] = {}
    for parameter in parameters:
        if parameter.pointee:
            offset = convention.stack(parameter.pointee.size, parameter.align)
            s.values[parameter.payload] = [Address(function.incoming, offset)]
        else:
            arrivals[parameter.payload] = _Arrival(s, parameter.type, parameter.extension, convention)
    s.variadic_start = function.incoming.size = convention.stack_size
    pairs = [pair for arrival in arrivals.values() for pair in arrival.registers]
    fixed = Constraints(fixed_defs={position: place for position, (_, place) in enumerate(pairs)})
    s.emit("arguments", [reg for reg, _ in pairs], [], BARRIER, fixed)
    for parameter in parameters:
        name = parameter.payload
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
    if s.function.vertex and not s.function.supervisor:
        status = s.word(instruction.operands[0]) if instruction.operands else 1
        status, holds = (int(not status), False) if type(status) is int else s.truth(status)
        s.terminate("exitnz" if holds else "exitz", [status])
        return
    results = [replace(value, extension=s.definition.extension) for value in instruction.operands]
    pairs = _send(s, results, Convention(s), s.function.incoming)
    fixed = Constraints(fixed_uses={position: place for position, (_, place) in enumerate(pairs)})
    s.terminate("return", [operand for operand, _ in pairs]).constraints = fixed


def _call(
    s: Selector, target: Operand, type: Type, arguments: Sequence[Value], flags: Sequence[str]
) -> Words:
    outgoing = s.function.outgoing
    pairs = _send(s, arguments, Convention(s, "variadic" in flags), outgoing)
    convention = Convention(s)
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
    elif callee.payload.startswith("llvm."):
        name = _TYPE_SUFFIXES.sub("", callee.payload.removeprefix("llvm."))
        return s.run(replace(instruction, opcode="trunc.real" if name == "trunc" else name))
    else:
        target = s.linkage.callee(callee.payload, s.function.supervisor)
    return _call(s, target, instruction.type, instruction.operands, instruction.flags)
