"""Which registers and spill slots hold each value of the SSA form, before each finished instruction."""

from collections.abc import Iterator, Sequence

from ipusim.compiler.backend.mir.liveness import units_written
from ipusim.compiler.backend.mir.model import ZEROS, Block, Function, Instr, Reg, Slot
from ipusim.compiler.backend.mir.opcodes import ACCESS_SIZES
from ipusim.objects.variables import SourceKind

Holder = tuple[SourceKind, int]
Facts = frozenset[tuple[int, Holder]]  # Each is a unit of the SSA form, and a place that holds it.


def _halves(instr: Instr) -> list[Instr]:
    return [instr, instr.partner] if instr.partner else [instr]


def _pairs(values: tuple[Reg | None, ...], operands: Sequence[object]) -> Iterator[tuple[int, Holder]]:
    for value, reg in zip(values, operands, strict=False):
        if value and isinstance(reg, Reg):
            yield from (
                (unit, ("register", home)) for unit, home in zip(value.units, reg.units, strict=False)
            )


def _registers(reg: object) -> list[Holder]:
    return [("register", unit) for unit in reg.units] if isinstance(reg, Reg) else []


def _moves(function: Function, instr: Instr) -> list[tuple[Holder, Holder]]:
    """Of a copy, a spill or a reload: from where to where."""
    if instr.op in ("or", "or64") and (instr.uses[1] == 0 or instr.uses[1] in ZEROS.values()):
        return list(zip(_registers(instr.uses[0]), _registers(instr.defs[0]), strict=False))
    if not isinstance(instr.region, Slot) or not isinstance(index := instr.uses[-1], int):
        return []
    size = ACCESS_SIZES[instr.op]
    words: list[Holder] = [("stored", index * size + at - function.frame_size) for at in range(0, size, 4)]
    ends = (words, _registers(instr.defs[0])) if instr.defs else (_registers(instr.uses[0]), words)
    return list(zip(*ends, strict=True))


def overwritten(instr: Instr, facts: Facts) -> Facts:
    """Without what its registers held."""
    lost = {("register", unit) for half in _halves(instr) for unit in units_written(half)}
    return frozenset(fact for fact in facts if fact[1] not in lost)


def _after(function: Function, instr: Instr, facts: Facts) -> Facts:
    moves = [move for half in _halves(instr) for move in _moves(function, half)]
    targets = {target for _, target in moves}
    kept = {fact for fact in overwritten(instr, facts) if fact[1] not in targets}
    copied = {(unit, target) for source, target in moves for unit, holder in facts if holder == source}
    made = {fact for half in _halves(instr) for fact in _pairs(half.values_made, half.defs)}
    return frozenset(kept | copied | made)


def _from_uses(block: Block) -> list[set[tuple[int, Holder]]]:
    """Before each instruction: a register has held what is read from it since it was last written."""
    instructions = block.instructions()
    found: list[set[tuple[int, Holder]]] = [set() for _ in instructions]
    since: dict[int, int] = {}
    for position, instr in enumerate(instructions):
        for half in _halves(instr):
            for unit, holder in _pairs(half.values_read, half.uses):
                found[since.get(holder[1], 0)].add((unit, holder))
        since |= {unit: position + 1 for half in _halves(instr) for unit in units_written(half)}
    return found


def holders_before(function: Function) -> dict[Instr, Facts]:
    known = {block: _from_uses(block) for block in function.blocks}
    entry = function.blocks[0]
    entering = {entry: frozenset(_pairs(tuple(function.arrivals), [*function.arrivals.values()]))}
    found: dict[Instr, Facts] = {}
    stale = {entry}
    while stale:
        for block in function.blocks:
            if block not in stale:
                continue
            stale.remove(block)
            facts = entering[block]
            for instr, more in zip(block.instructions(), known[block], strict=True):
                found[instr] = facts = facts | more
                facts = _after(function, instr, facts)
            for successor in block.successors:
                agreed = entering.get(successor, facts) & facts
                if agreed != entering.get(successor):
                    entering[successor] = agreed
                    stale.add(successor)
    return found
