"""Where registers are written and read."""

from collections.abc import Iterator

from ipusim.compiler.backend.mir.dominators import dominator_tree
from ipusim.compiler.backend.mir.liveness import live_on_entry, members, units_read
from ipusim.compiler.backend.mir.model import (
    FIRST_VIRTUAL,
    Block,
    Function,
    Instr,
    Operand,
    Reg,
    registers_in,
)
from ipusim.compiler.backend.traversal import reverse_postorder
from ipusim.compiler.backend.verifier.promises import Breach, Stage, each_instruction


def check_values(function: Function, stage: Stage) -> Iterator[Breach]:
    if stage < Stage.OUT_OF_SSA:
        yield from _check_definitions(function)
        yield from _check_dominance(function)
    elif stage < Stage.ALLOCATED:
        yield from _check_written_first(function)
    else:
        yield from _check_physical(function)


def _check_definitions(function: Function) -> Iterator[Breach]:
    defined: set[int] = set()
    for block in function.blocks:
        for instr in block.instructions():
            for reg in instr.defs:
                if not reg.is_virtual:
                    yield Breach(f"{reg} is not virtual, in SSA form", block, instr)
                if reg.id in defined:
                    yield Breach(f"{reg} is defined twice", block, instr)
                if reg.definition is not instr:
                    yield Breach(f"{reg} names another instruction as its definition", block, instr)
                defined.add(reg.id)


def _check_dominance(function: Function) -> Iterator[Breach]:
    entry = function.blocks[0]
    children = dominator_tree(reverse_postorder(entry, lambda block: block.successors))
    available: dict[Reg, None] = {}  # In the order of definition, so that leaving a subtree pops its own.

    def is_missing(use: Operand) -> bool:
        return type(use) is Reg and use not in available and use.is_virtual

    # A phi reads each input at the end of the block that it comes from.
    inputs: dict[Block, list[tuple[Block, Instr, Operand]]] = {block: [] for block in function.blocks}
    for block in function.blocks:
        for phi in block.phis:
            for source, operand in zip(block.predecessors, phi.uses, strict=True):
                inputs[source].append((block, phi, operand))
    pending = [(entry, 0)]
    while pending:
        block, inherited = pending.pop()
        while len(available) > inherited:
            available.popitem()
        for instr in block.instructions():
            if instr.op != "phi":
                for use in filter(is_missing, instr.uses):
                    yield Breach(f"no definition of {use} dominates this use", block, instr)
            for reg in instr.defs:
                available[reg] = None
        for target, phi, operand in inputs[block]:
            if is_missing(operand):
                yield Breach(f"no definition of {operand} dominates this use", target, phi)
        pending += [(child, len(available)) for child in children[block]]


def _check_written_first(function: Function) -> Iterator[Breach]:
    live = live_on_entry(function)[function.blocks[0]]
    if unwritten := {unit for unit in members(live) if unit >= FIRST_VIRTUAL}:
        for block in function.blocks:
            for instr in block.instructions():
                for unit in unwritten.intersection(units_read(instr)):
                    yield Breach(f"some path does not write {function.groups[unit]}", block, instr)


def _check_physical(function: Function) -> Iterator[Breach]:
    for block, instr in each_instruction(function):
        for reg in registers_in((*instr.defs, *instr.uses)):
            if reg.is_virtual:
                yield Breach(f"{reg} is still virtual", block, instr)
            if reg.id % reg.width:
                yield Breach(f"the group {reg} is not aligned", block, instr)
