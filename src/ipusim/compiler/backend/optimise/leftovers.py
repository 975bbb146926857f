"""What a loop leaves behind need not be kept up inside it, if a pointer moves in step with it."""

from ipusim.compiler.backend.mir.builder import BlockBuilder
from ipusim.compiler.backend.mir.cfg import gather_edges
from ipusim.compiler.backend.mir.model import Function, Instr, Loop, Operand, Reg
from ipusim.compiler.backend.optimise.evolution import Evolution, Evolutions, Sum


def derive_leftovers(
    function: Function, loop: Loop, evolutions: Evolutions, pointers: dict[Reg, Evolution]
) -> None:
    """`pointers` are as each pass leaves them."""
    if not pointers or loop.exiting() != [loop.latch]:
        return
    inside = loop.defined()
    users = _users_outside(function, loop, inside)
    replacements: dict[Operand, Operand] = {}
    after: BlockBuilder | None = None
    for value in dict.fromkeys(use for user in users for use in user.uses if use in inside):
        walk = evolutions.of(value)
        gaps = {
            pointer: walk.start - own.start
            for pointer, own in pointers.items()
            if walk and own.step == walk.step
        }
        if not gaps:
            continue
        pointer, gap = min(gaps.items(), key=lambda item: (len(item[1].terms), item[1].constant != 0))
        if gap == Sum():
            replacements[value] = pointer
        elif not gap.terms:  # Others would hold a register through the loop.
            after = after or _block_after(function, loop)
            replacements[value] = after.op("add", pointer, evolutions.compute(gap))
    for user in users:
        user.uses = [replacements.get(use, use) for use in user.uses]


def _users_outside(function: Function, loop: Loop, inside: set[Reg]) -> list[Instr]:
    outside = (block for block in function.blocks if block not in loop.blocks)
    return [instr for block in outside for instr in block.instructions() if not inside.isdisjoint(instr.uses)]


def _block_after(function: Function, loop: Loop) -> BlockBuilder:
    (way_out,) = (block for block in loop.latch.successors if block is not loop.header)
    block = gather_edges(function, [loop.latch], way_out)
    function.blocks.insert(function.blocks.index(loop.latch) + 1, function.blocks.pop())
    return BlockBuilder(function, block, loop.latch.terminator.location)
