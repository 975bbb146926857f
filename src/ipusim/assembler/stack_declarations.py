"""Warnings about code that uses the stack and does not declare how much."""

import struct
from collections.abc import Iterator

from ipusim.arch.registers import STACK_POINTER, WORKER_BASE
from ipusim.isa import Role, decode
from ipusim.objects.model import TEMPORARY_PREFIX, ObjectFile, Symbol
from ipusim.objects.stacks import CallGraph, Place


def _first_frame(code: bytes, offsets: range, arch: str) -> int | None:
    """Where code first makes room on the stack. A worker's entry may use $m11 as any other register."""
    is_stack_pointer = True
    for offset in offsets:
        instruction = decode(struct.unpack_from("<I", code, offset)[0], arch, "worker")
        if not instruction or [operand.file for operand in instruction.form.operands[:1]] != ["m"]:
            continue
        mnemonic = instruction.form.mnemonic
        result, *sources = instruction.values
        goes_down = mnemonic == "add" and sources[1] < 0 and sources[1] % 4 == 0
        moves_pointer = is_stack_pointer and instruction.values[:2] == (STACK_POINTER, STACK_POINTER)
        if goes_down and (moves_pointer or sources[0] == WORKER_BASE):
            return offset
        if result == STACK_POINTER and Role.WRITTEN in instruction.form.operands[0].role:
            is_stack_pointer = WORKER_BASE in sources
    return None


def _call_graph(obj: ObjectFile, labels: list[list[Symbol]]) -> CallGraph:
    places = {name: Place(symbol.section, symbol.value) for name, symbol in obj.symbols.items()}
    targets = [[places.get(each.symbol) for each in section.relocations] for section in obj.sections]
    return CallGraph(obj.sections, labels, [obj.stack_usage] * len(obj.sections), targets)


def undeclared_stacks(obj: ObjectFile) -> Iterator[str]:
    if any(section.name.startswith(".stack_sizes") for section in obj.sections):
        return  # Text from popc, which declares sizes in its own way.
    labels: list[list[Symbol]] = [[] for _ in obj.sections]
    for symbol in obj.symbols.values():
        if symbol.section is not None and not symbol.name.startswith(TEMPORARY_PREFIX):
            labels[symbol.section].append(symbol)
    for (number, start), end in _call_graph(obj, labels).undeclared():
        assert number is not None
        section = obj.sections[number]
        offset = _first_frame(section.data, range(start, (end or len(section.data)) - 3, 4), obj.arch)
        if offset is not None:
            name = next((label.name for label in labels[number] if label.value == start), section.name)
            place = section.frames_at(offset)[-1]
            yield (
                f"{place.file}:{place.line}: warning: {name} uses the stack,"
                " but no DEF_STACK_USAGE declares how much; it gets the default size"
            )
