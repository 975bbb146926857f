"""Which blocks lie on every path to a block."""

from collections.abc import Sequence

from ipusim.compiler.backend.mir.model import Block


def immediate_dominators(blocks: Sequence[Block]) -> dict[Block, Block]:
    """For blocks in reverse postorder (Cooper, Harvey and Kennedy, 2001). The entry is its own."""
    entry, *others = blocks
    rank = {block: position for position, block in enumerate(blocks)}
    parents = {entry: entry}
    changed = True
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


def dominator_tree(blocks: Sequence[Block]) -> dict[Block, list[Block]]:
    """The blocks that each one dominates immediately."""
    children: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block, parent in immediate_dominators(blocks).items():
        if block is not parent:
            children[parent].append(block)
    return children
