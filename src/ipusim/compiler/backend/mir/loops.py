"""Find the natural loops, and give each one way in and one way back."""

from ipusim.compiler.backend.mir.cfg import gather_edges, sort_blocks
from ipusim.compiler.backend.mir.dominators import immediate_dominators
from ipusim.compiler.backend.mir.model import Block, Function, Loop


def _back_edges(function: Function, parents: dict[Block, Block]) -> dict[Block, list[Block]]:
    """The sources of back edges, by header. Outer loops come first."""
    rank = {block: position for position, block in enumerate(function.blocks)}

    def latches_of(header: Block) -> list[Block]:
        dominated = {header}
        for block in header.predecessors:
            path = []
            while block not in dominated and rank[block] > rank[header]:
                path.append(block)
                block = parents[block]
            if block in dominated:
                dominated.update(path)
        return [block for block in header.predecessors if block in dominated]

    found = {block: latches_of(block) for block in rank}
    return {header: latches for header, latches in found.items() if latches}


def _members(header: Block, latch: Block) -> set[Block]:
    members = {header}
    pending = [latch]
    while pending:
        if (block := pending.pop()) not in members:
            members.add(block)
            pending += block.predecessors
    return members


def _nest(function: Function) -> None:
    sort_blocks(function)
    parents = immediate_dominators(function.blocks)
    rank = {block: position for position, block in enumerate(function.blocks)}
    function.loops = []
    for block in function.blocks:
        block.loop = None
    for header, (latch,) in _back_edges(function, parents).items():
        blocks = dict.fromkeys(sorted(_members(header, latch), key=rank.__getitem__))
        loop = Loop(header, parents[header], latch, blocks, header.loop)
        if loop.parent:
            loop.depth = loop.parent.depth + 1
            loop.parent.children.append(loop)
        for block in blocks:
            block.loop = loop
        function.loops.insert(0, loop)
    for loop in function.loops:
        spine = [loop.latch]
        while spine[-1] is not loop.header:
            spine.append(parents[spine[-1]])
        loop.spine = [block for block in reversed(spine) if block.loop is loop]


def find_loops(function: Function) -> None:
    for header, latches in _back_edges(function, immediate_dominators(function.blocks)).items():
        entries = [block for block in header.predecessors if block not in latches]
        if len(entries) > 1 or len(entries[0].successors) > 1:
            gather_edges(function, entries, header)
        if len(latches) > 1:
            gather_edges(function, latches, header)
    _nest(function)
    if shared := [loop for loop in function.loops if loop.latch.loop is not loop]:
        for loop in shared:
            gather_edges(function, [loop.latch], loop.header)
        _nest(function)
    sort_blocks(function)  # Now that depths are known, this keeps a loop's blocks together.
