"""Leave SSA form: phis, register groups, ties and fixed registers all become copies."""

from ipusim.compiler.backend.mir.cfg import gather_edges, sort_blocks
from ipusim.compiler.backend.mir.model import Block, Function, Instr, Operand, Reg, defined_by, part_of
from ipusim.compiler.backend.words import MASK


def _copy(target: Reg, source: Operand, location: str | None) -> Instr:
    """Making a constant again is as cheap as copying it, and frees a register."""
    if (inner := defined_by(source, "copy")) and type(inner[0]) is not Reg:
        source = inner[0]
    return Instr("copy", [target], [source], location)


def _name_parts(function: Function) -> None:
    replacements: dict[Reg, Operand] = {}
    for block in function.blocks:
        for instr in block.body:
            if instr.op == "part":
                group, index = instr.uses
                assert type(index) is int
                if type(group) is int:
                    instr.op = "copy"
                    instr.uses = [group >> 32 * index & MASK]
                elif type(group) is Reg:
                    replacements[instr.defs[0]] = part_of(group, index)
        block.body = [instr for instr in block.body if instr.op != "part"]
    function.replace(replacements)


def _keep_values(function: Function) -> None:
    for instr in function.instructions():
        instr.values_made = tuple(instr.defs)
        instr.values_read = tuple(use if type(use) is Reg and use.is_virtual else None for use in instr.uses)
        if instr.op == "arguments" and instr.constraints:
            function.arrivals = {instr.defs[at]: reg for at, reg in instr.constraints.fixed_defs.items()}


def _remove_phis(function: Function, block: Block) -> None:
    for source in list(block.predecessors):
        is_back_edge = block.loop and block.loop.header is block and block.loop.latch is source
        if len(source.successors) > 1 and not is_back_edge:
            gather_edges(function, [source], block)
    arrivals = []
    for phi in block.phis:
        # Only the start of this block reads it, so it can be written before a branch, and in any order.
        passing = function.new_reg(phi.defs[0].file, phi.defs[0].width)
        for source, operand in zip(block.predecessors, phi.uses, strict=True):
            source.body.append(_copy(passing, operand, source.terminator.location))
        arrivals.append(_copy(phi.defs[0], passing, phi.location))
    block.phis = []
    block.body[:0] = arrivals


def _constrain(instr: Instr) -> tuple[list[Instr], list[Instr]]:
    """The copies that go before and after an instruction."""
    before: list[Instr] = []
    after: list[Instr] = []
    if rules := instr.constraints:
        for position, reg in rules.fixed_defs.items():
            after.append(_copy(instr.defs[position], reg, instr.location))
            instr.defs[position] = reg
        places = {use: instr.defs[result] for result, use in rules.ties.items()} | rules.fixed_uses
        for position, reg in places.items():
            before.append(_copy(reg, instr.uses[position], instr.location))
            instr.uses[position] = reg
    return before, after


def leave_ssa(function: Function) -> None:
    _name_parts(function)
    if function.keeps_values:
        _keep_values(function)
    for block in [block for block in function.blocks if block.phis]:
        _remove_phis(function, block)
    sort_blocks(function)
    for block in function.blocks:
        body = []
        for instr in block.body:
            if instr.op == "pack":
                units = enumerate(instr.uses)
                body += [_copy(part_of(instr.defs[0], index), use, instr.location) for index, use in units]
            elif instr.op == "count":
                body.append(_copy(instr.defs[0], instr.uses[0], instr.location))
            else:
                before, after = _constrain(instr)
                body += [*before, instr, *after]
        block.body = body + _constrain(block.terminator)[0]
        if block.terminator.op == "repeat":
            block.terminator.defs = [use for use in block.terminator.uses if type(use) is Reg]
