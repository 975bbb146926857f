"""The graph of blocks: its edges, and the order of its blocks."""

from collections.abc import Sequence

from ipusim.compiler.backend.mir.model import Block, Function, Instr, Operand
from ipusim.compiler.backend.traversal import reverse_postorder


def remove_predecessor(block: Block, predecessor: Block) -> list[Operand]:
    """Returns what the phis took from it."""
    position = block.predecessors.index(predecessor)
    del block.predecessors[position]
    return [phi.uses.pop(position) for phi in block.phis]


def add_predecessor(block: Block, predecessor: Block, inputs: Sequence[Operand]) -> None:
    block.predecessors.append(predecessor)
    for phi, operand in zip(block.phis, inputs, strict=True):
        phi.uses.append(operand)


def retarget(block: Block, old: Block, new: Block) -> None:
    block.successors[block.successors.index(old)] = new


def gather_edges(function: Function, sources: Sequence[Block], target: Block) -> Block:
    """A new block through which these predecessors reach `target`."""
    middle = function.new_block()
    middle.terminator = Instr("bri", [], [], sources[0].terminator.location)
    middle.successors = [target]
    middle.predecessors = list(sources)
    middle.loop = target.loop
    loop = target.loop
    while loop:
        loop.blocks[middle] = None
        loop = loop.parent
    inputs: list[Operand] = []
    rows = [remove_predecessor(target, source) for source in sources]
    for phi, column in zip(target.phis, zip(*rows, strict=True), strict=True):
        if len(set(column)) == 1:
            inputs.append(column[0])
        else:
            inputs += function.new_phi(middle, phi.defs[0], list(column), phi.location).defs
    for source in sources:
        retarget(source, target, middle)
    add_predecessor(target, middle, inputs)
    return middle


def sort_blocks(function: Function) -> None:
    """Put the blocks in reverse postorder, the source's where there is a choice. Unreachable ones go."""

    def latest_first(block: Block) -> list[Block]:
        return sorted(block.successors, key=lambda each: (each.loop.depth if each.loop else 0, -each.number))

    order = reverse_postorder(function.blocks[0], latest_first)
    reached = set(order)
    for block in function.blocks:
        if block not in reached:
            for successor in reached.intersection(block.successors):
                remove_predecessor(successor, block)
    function.blocks = order
