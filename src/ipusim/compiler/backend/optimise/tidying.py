"""Remove the empty blocks, needless jumps and trivial phis that selection leaves."""

from ipusim.compiler.backend.mir.cfg import add_predecessor, remove_predecessor, retarget, sort_blocks
from ipusim.compiler.backend.mir.model import Block, Function, Instr, Operand, Reg, resolve


def _remove_trivial_phis(function: Function) -> None:
    replacements: dict[Reg, Operand] = {}
    known = -1
    while known < len(replacements):
        known = len(replacements)
        for block in function.blocks:
            for phi in list(block.phis):
                inputs = {resolve(use, replacements) for use in phi.uses} - {phi.defs[0]}
                if len(inputs) == 1:
                    replacements[phi.defs[0]] = inputs.pop()
                    block.phis.remove(phi)
    function.replace(replacements)


def _absorb_successors(block: Block) -> None:
    while block.terminator.op == "bri" and (following := block.successors[0]).predecessors == [block]:
        block.body += following.body
        block.assumptions += following.assumptions
        block.terminator = following.terminator
        block.table = following.table
        block.successors = following.successors
        following.successors = []
        following.predecessors = []
        for successor in block.successors:
            successor.predecessors[successor.predecessors.index(following)] = block
        following.terminator = Instr("trap", [], [0])


def _bypass(block: Block) -> None:
    """Send the predecessors of an empty block straight on."""
    if block.phis or block.body or block.terminator.op != "bri" or block.successors[0] is block:
        return
    (target,) = block.successors
    position = target.predecessors.index(block)
    inputs = [phi.uses[position] for phi in target.phis]
    for source in list(block.predecessors):
        if target not in source.successors:
            remove_predecessor(block, source)
            retarget(source, block, target)
            add_predecessor(target, source, inputs)


def tidy_blocks(function: Function) -> None:
    sort_blocks(function)
    for block in function.blocks[1:]:
        _bypass(block)
    sort_blocks(function)
    _remove_trivial_phis(function)
    for block in function.blocks:
        _absorb_successors(block)
    sort_blocks(function)
