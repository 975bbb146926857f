"""Remove work that is unused, repeated, or the same in every pass of a loop.

Clang has done this for the IR. These passes catch what lowering adds.
"""

from collections.abc import Hashable

from ipusim.compiler.backend.mir.dominators import dominator_tree
from ipusim.compiler.backend.mir.model import (
    BARRIER,
    READS,
    Block,
    Function,
    Instr,
    Operand,
    Reg,
    registers_in,
    resolve,
)
from ipusim.compiler.backend.mir.opcodes import is_floating_point


def remove_dead_code(function: Function) -> None:
    pending = [instr for block in function.blocks for instr in block.body if instr.effect & ~READS]
    pending += [block.terminator for block in function.blocks]
    needed = set(pending)
    while pending:
        for reg in registers_in(pending.pop().uses):
            if reg.definition and reg.definition not in needed:
                needed.add(reg.definition)
                pending.append(reg.definition)
    for block in function.blocks:
        block.phis = [phi for phi in block.phis if phi in needed]
        block.body = [instr for instr in block.body if instr in needed]


def _is_pure(instr: Instr) -> bool:
    return not instr.effect and len(instr.defs) == 1 and instr.op != "count"


def merge_equal_values(function: Function) -> None:
    """An instruction gives way to an equal one in a block that dominates it."""
    children = dominator_tree(function.blocks)
    available: dict[Hashable, Instr] = {}
    replacements: dict[Reg, Operand] = {}
    pending = [(function.blocks[0], 0)]
    while pending:
        block, inherited = pending.pop()
        while len(available) > inherited:
            available.popitem()
        body = []
        for instr in block.body:
            instr.uses = [resolve(use, replacements) for use in instr.uses]
            if _is_pure(instr):
                (result,) = instr.defs
                first = available.setdefault(
                    (instr.op, instr.text, result.file, result.width, *instr.uses), instr
                )
                if first is not instr:
                    first.flags = tuple(flag for flag in first.flags if flag in instr.flags)
                    replacements[result] = first.defs[0]
                    continue
            body.append(instr)
        block.body = body
        pending += [(child, len(available)) for child in children[block]]
    function.replace(replacements)


def _hoist(body: list[Instr], preheader: Block, varying: set[Reg], sure_to_run: bool) -> list[Instr]:
    """Returns what stays."""
    staying = []
    for instr in body:
        harmless = sure_to_run or not (is_floating_point(instr.op) or instr.op == "asm")
        if harmless and _is_pure(instr) and varying.isdisjoint(registers_in(instr.uses)):
            varying.remove(instr.defs[0])
            preheader.body.append(instr)
        else:
            staying.append(instr)
    return staying


def hoist_invariants(function: Function) -> None:
    for loop in function.loops:
        # Floating point can trap, so it moves only if it is sure to run, and under the same controls.
        controls_change = any(instr.effect == BARRIER for instr in loop.instructions())
        varying = loop.defined()
        sure_to_run = not controls_change
        spine = set(loop.spine)
        for block in loop.blocks:
            if block in spine:
                block.body = _hoist(block.body, loop.preheader, varying, sure_to_run)
            sure_to_run &= all(successor in loop.blocks for successor in block.successors)
