"""Blocks, their edges, and loops."""

from collections import Counter
from collections.abc import Iterator

from ipusim.compiler.backend.mir.model import Block, Function
from ipusim.compiler.backend.mir.opcodes import EXITS, LOOP_ENDS, TERMINATORS, TWO_WAY_BRANCHES
from ipusim.compiler.backend.mir.printer import block_name
from ipusim.compiler.backend.target.encoding import MAX_REPEATED_BUNDLES
from ipusim.compiler.backend.traversal import reverse_postorder
from ipusim.compiler.backend.verifier.promises import Breach, Stage

# The stage by which each of these operations has been replaced.
_GONE_BY = {
    **dict.fromkeys(("sext", "mtoa"), Stage.FITTED),
    **dict.fromkeys(("phi", "pack", "part", "count"), Stage.OUT_OF_SSA),
    **dict.fromkeys(("copy", "arguments", "get_stack", "above_outgoing"), Stage.EXPANDED),
    "repeat": Stage.SCHEDULED,
}


def check_edges(function: Function, stage: Stage) -> Iterator[Breach]:
    entry = function.blocks[0]
    if entry.predecessors:
        yield Breach("the entry has predecessors", entry)
    listed = Counter(function.blocks)
    for block in function.blocks:
        if listed[block] > 1:
            yield Breach("the function lists this block more than once", block)
        for other in (*block.predecessors, *block.successors):
            if other not in listed:
                yield Breach(f"its neighbour {block_name(other)} is not in the function", block)
    leaving = Counter((block, target) for block in function.blocks for target in block.successors)
    arriving = Counter((source, block) for block in function.blocks for source in block.predecessors)
    for source, target in leaving - arriving:
        yield Breach(f"{block_name(target)} lacks this predecessor", source, source.terminator)
    for source, target in arriving - leaving:
        yield Breach(f"its predecessor {block_name(source)} does not lead here", target)
    if stage >= Stage.TIDY:
        reached = set(reverse_postorder(entry, lambda block: block.successors))
        yield from (Breach("nothing leads here", block) for block in function.blocks if block not in reached)


def _successor_count(block: Block) -> int:
    op = block.terminator.op
    if op == "table":
        return max(block.table, default=0) + 1
    if op in TWO_WAY_BRANCHES:
        return 2
    return 0 if op in EXITS else 1


def check_blocks(function: Function, stage: Stage) -> Iterator[Breach]:
    for block in function.blocks:
        end = block.terminator
        if end.op not in TERMINATORS:
            yield Breach("this cannot end a block", block, end)
        if len(block.successors) != (count := _successor_count(block)):
            yield Breach(f"the number of successors must be {count}", block, end)
        for phi in block.phis:
            if phi.op != "phi":
                yield Breach("this is among the phis", block, phi)
            if len(phi.uses) != len(block.predecessors):
                yield Breach("a phi needs one input for each predecessor", block, phi)
        for instr in block.body:
            # A debugger can go on after a trap, so that may be anywhere.
            if instr.op == "phi" or (instr.op in TERMINATORS and instr.op != "trap"):
                yield Breach("this cannot be in the middle of a block", block, instr)
        for instr in block.instructions():
            if instr.op in _GONE_BY and stage >= _GONE_BY[instr.op]:
                yield Breach(f"no {instr.op} may be left", block, instr)
            if instr.partner and (instr.lane, instr.partner.lane) != ("main", "aux"):
                yield Breach("a bundle needs a main and an aux instruction", block, instr)
            if instr.partner and stage < Stage.SCHEDULED:
                yield Breach("there is a bundle before scheduling", block, instr)


def check_loops(function: Function, stage: Stage) -> Iterator[Breach]:
    for loop in function.loops:
        if Counter(loop.header.predecessors) != Counter((loop.preheader, loop.latch)):
            yield Breach("a loop's header must follow only its preheader and its latch", loop.header)
        if loop.preheader.successors != [loop.header]:
            yield Breach("a preheader must lead only into its loop", loop.preheader)
    headers = {loop.latch: loop.header for loop in function.loops}
    for block in function.blocks:
        end = block.terminator
        if end.op in LOOP_ENDS and headers.get(block) is not block.successors[0]:
            yield Breach("this must be a loop's latch, and branch to its header", block, end)
        if end.op == "rpt":
            yield from _check_repeated(function, block)


def _check_repeated(function: Function, block: Block) -> Iterator[Breach]:
    if function.supervisor or block.successors[0] is not block:
        yield Breach("only a worker's loop of one block can be repeated", block, block.terminator)
    if not 0 < len(block.body) <= MAX_REPEATED_BUNDLES:
        yield Breach(f"rpt takes 1 to {MAX_REPEATED_BUNDLES} bundles", block, block.terminator)
    yield from (Breach("rpt cannot repeat this", block, instr) for instr in block.body if not instr.lane)
