"""The graph of blocks: editing edges, dominators, and tidying up."""

from collections.abc import Sequence

from ipusim.compiler.backend.mir.model import Block, Function, Instr, Operand, Reg, resolve
from ipusim.compiler.backend.traversal import reverse_postorder


def _remove_predecessor(block: Block, predecessor: Block) -> list[Operand]:
    """Returns what the phis took from it."""
    position = block.predecessors.index(predecessor)
    del block.predecessors[position]
    return [phi.uses.pop(position) for phi in block.phis]


def _add_predecessor(block: Block, predecessor: Block, inputs: Sequence[Operand]) -> None:
    block.predecessors.append(predecessor)
    for phi, operand in zip(block.phis, inputs, strict=True):
        phi.uses.append(operand)


def _retarget(block: Block, old: Block, new: Block) -> None:
    block.successors[block.successors.index(old)] = new


def gather_edges(function: Function, sources: Sequence[Block], target: Block) -> Block:
    """A new block through which these predecessors reach `target`."""
    middle = function.new_block()
    middle.terminator, middle.successors = Instr("bri", [], [], sources[0].terminator.location), [target]
    middle.predecessors, middle.loop = list(sources), target.loop
    loop = target.loop
    while loop:
        loop.blocks[middle], loop = None, loop.parent
    inputs: list[Operand] = []
    rows = [_remove_predecessor(target, source) for source in sources]
    for phi, column in zip(target.phis, zip(*rows, strict=True), strict=True):
        if len(set(column)) == 1:
            inputs.append(column[0])
            continue
        reg = function.new_reg(phi.defs[0].file, phi.defs[0].width, phi.defs[0].bits)
        reg.definition = Instr("phi", [reg], list(column), phi.location)
        middle.phis.append(reg.definition)
        inputs.append(reg)
    for source in sources:
        _retarget(source, target, middle)
    _add_predecessor(target, middle, inputs)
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
                _remove_predecessor(successor, block)
    function.blocks = order


def immediate_dominators(function: Function) -> dict[Block, Block]:
    """For sorted blocks (Cooper, Harvey and Kennedy, 2001). The entry is its own."""
    entry, *others = function.blocks
    rank = {block: position for position, block in enumerate(function.blocks)}
    parents, changed = {entry: entry}, True
    while changed:
        changed = False
        for block in others:
            common, *rest = (each for each in block.predecessors if each in parents)
            below = {common}  # What `common` dominates: a chain of branches to one block is climbed once.
            for other in rest:
                while other not in below:
                    if rank[common] > rank[other]:
                        common = parents[common]
                        below.add(common)
                    else:
                        below.add(other)
                        other = parents[other]
            changed |= parents.get(block) is not common
            parents[block] = common
    return parents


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
        block.terminator, block.table = following.terminator, following.table
        block.successors, following.successors, following.predecessors = following.successors, [], []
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
            _remove_predecessor(block, source)
            _retarget(source, block, target)
            _add_predecessor(target, source, inputs)


def tidy_blocks(function: Function) -> None:
    sort_blocks(function)
    for block in function.blocks[1:]:
        _bypass(block)
    sort_blocks(function)
    _remove_trivial_phis(function)
    for block in function.blocks:
        _absorb_successors(block)
    sort_blocks(function)
