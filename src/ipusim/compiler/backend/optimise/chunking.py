"""Run a loop such as `for (i = worker; i < n; i += 6)` in counted chunks.

Its true count takes a long division, and `i` might wrap around. But the low 16 bits of the distance to `n`
give, in one multiplication, a number of passes that are sure to run. An outer loop repeats the real test.
"""

from ipusim.compiler.backend.mir.arithmetic import divide_unsigned
from ipusim.compiler.backend.mir.builder import BlockBuilder
from ipusim.compiler.backend.mir.cfg import gather_edges, sort_blocks
from ipusim.compiler.backend.mir.dominators import immediate_dominators
from ipusim.compiler.backend.mir.loops import find_loops
from ipusim.compiler.backend.mir.model import Flag, Function, Instr, Loop, Operand, defined_by
from ipusim.compiler.backend.mir.opcodes import ORDERINGS, ZERO_TESTS
from ipusim.compiler.backend.optimise.evolution import Evolutions
from ipusim.compiler.backend.optimise.facts import Facts

_MAX_INSTRUCTIONS = 40  # In a longer loop, the test is a small part of the work.


def _may_repeat(loop: Loop) -> bool:
    block = loop.header
    if block is not loop.latch or block.terminator.op not in ZERO_TESTS:
        return False
    branches = (
        instr.op in ("call", "aux_movz") or (instr.op == "asm" and not instr.lane) for instr in block.body
    )
    return len(block.body) <= _MAX_INSTRUCTIONS and not any(branches)


def _chunk(function: Function, loop: Loop, facts: Facts) -> None:
    block = loop.header
    test = loop.header.terminator
    (word,) = test.uses
    evolutions = Evolutions(function, loop)
    if (test.op == "brnz") != (block.successors[0] is block) or not defined_by(word, *ORDERINGS):
        return
    op = "cmpult" if defined_by(word, "cmpult") else "cmpslt"
    following, limit = defined_by(word, op)
    back = block.predecessors.index(block)
    variable = next((phi for phi in block.phis if phi.uses[back] is following), None)
    walk = evolutions.of(following)
    if not variable or not walk or walk.step.terms or not 1 < walk.step.constant < 1 << 12:
        return
    if limit in loop.defined() or not facts.is_less(op, variable.uses[1 - back], limit):
        return

    (way_out,) = (each for each in block.successors if each is not block)
    top = BlockBuilder(function, gather_edges(function, [loop.preheader], block), test.location)
    bottom = BlockBuilder(function, function.new_block(), test.location)
    back = block.predecessors.index(block)
    outer: dict[Instr, Instr] = {}
    for phi in block.phis:
        outer[phi] = function.new_phi(top.block, phi.defs[0], [phi.uses[1 - back]], phi.location)
        phi.uses[1 - back] = outer[phi].defs[0]

    distance = top.op("add", top.op("sub", limit, outer[variable].defs[0]), -1)
    passes = top.op("add", divide_unsigned(top, top.truncate(distance, 16), walk.step.constant), 1)
    block.terminator = Instr(
        "repeat", [], [top.main("count", passes)], test.location, flags=(Flag.EXACT, Flag.FITS)
    )
    block.successors = [block, bottom.block]
    bottom.block.predecessors = [block]

    for phi, carried in outer.items():
        value: Operand = phi.uses[back]
        if moving := evolutions.of(phi.defs[0]):  # Moved on here, it need not be kept inside.
            value = bottom.op(
                "add", carried.defs[0], bottom.op("mul", passes, evolutions.compute(moving.step))
            )
        carried.uses.append(value)
    bottom.terminate("brnz", [bottom.op(op, outer[variable].uses[1], limit)], [top.block])
    bottom.block.successors.append(way_out)
    way_out.predecessors[way_out.predecessors.index(block)] = bottom.block


def count_chunks(function: Function) -> None:
    if function.supervisor:
        return
    if candidates := [loop for loop in function.loops if _may_repeat(loop)]:
        dominators = immediate_dominators(function.blocks)
        for loop, facts in [(loop, Facts(loop.preheader, dominators)) for loop in candidates]:
            _chunk(function, loop, facts)
        sort_blocks(function)
        find_loops(function)
