"""Select a whole function, block by block, with the rules that the other modules register."""

from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.llvm.model import Definition, Instruction
from ipusim.compiler.backend.mir.model import Function, Instr, Operand, Reg
from ipusim.compiler.backend.selection import (  # noqa: F401 (importing a module registers its rules)
    calls,
    control,
    conversions,
    division,
    float_comparisons,
    float_functions,
    floats,
    integers,
    intrinsics,
    memory,
    soft_floats,
    stack,
    vectors,
)
from ipusim.compiler.backend.selection.selector import Selector
from ipusim.compiler.backend.target.linkage import Linkage
from ipusim.compiler.backend.traversal import reverse_postorder
from ipusim.compiler.backend.variables.tracker import Tracker


def select_instructions(
    function: Function, definition: Definition, linkage: Linkage, tracker: Tracker | None
) -> None:
    s = Selector(function, definition, linkage, tracker)
    blocks = definition.blocks
    # In this order every value is selected before its users, phis aside.
    order = reverse_postorder(next(iter(blocks)), lambda label: blocks[label][-1].labels[::-1])
    phis: dict[str, list[Reg]] = {}
    for label in order:
        block = s.blocks[label] = function.new_block() if s.blocks else s.block
        for instruction in blocks[label]:
            for operand in instruction.operands:
                if operand.kind == "local":
                    s.users.setdefault(operand.name, []).append(instruction)
            if instruction.opcode == "phi":
                phis[instruction.name] = s.new_registers(instruction.type)
                for reg in phis[instruction.name]:
                    reg.definition = Instr("phi", [reg], [], s.location)
                    block.phis.append(reg.definition)
                for source, value in dict(zip(instruction.labels, instruction.operands, strict=True)).items():
                    s.phi_inputs.setdefault(block, {}).setdefault(source, []).append(value)

    if tracker:
        tracker.begin(order)
        tracker.values = s.values
    calls.receive_arguments(s)
    for label in order:
        s.label = label
        s.block = s.blocks[label]
        s.entered.add(label)
        if tracker:
            tracker.enter(label)
        for instruction in blocks[label]:
            s.location = instruction.location or s.location
            if tracker:
                s.location = tracker.locate(instruction, s.location)
                stack.keep_addresses(s, instruction)
            is_phi = instruction.opcode == "phi"
            s.values[instruction.name] = (
                s.words_of(phis[instruction.name]) if is_phi else _run(s, instruction)
            )


def _run(s: Selector, instruction: Instruction) -> list[Operand]:
    try:
        return s.run(instruction)
    except Unsupported as error:
        error.location = s.location
        raise
