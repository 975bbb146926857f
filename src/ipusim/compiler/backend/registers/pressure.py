"""Where a block holds more values than there are registers, compute each just before it is needed."""

from collections.abc import Iterable

from ipusim.compiler.backend.mir.model import BARRIER, READS, File, Function, Instr, Reg, registers_in

_ROOM: dict[File, int] = {
    "m": 7,
    "a": 5,
}  # Registers for a block's own values. The rest may be held across it.


def _excess(body: list[Instr], escaping: set[Reg]) -> int:
    """The sum, over the instructions, of the registers that are lacking."""
    own = {reg for instr in body for reg in instr.defs}
    live = own & escaping
    lacking = {
        file: sum(reg.width for reg in live if reg.file == file) - room for file, room in _ROOM.items()
    }
    total = 0
    for instr in reversed(body):
        for reg in live.intersection(instr.defs):
            live.remove(reg)
            lacking[reg.file] -= reg.width
        for reg in own.intersection(registers_in(instr.uses)) - live:
            live.add(reg)
            lacking[reg.file] += reg.width
        total += max(lacking["m"], 0) + max(lacking["a"], 0)
    return total


def _on_demand(body: list[Instr]) -> list[Instr]:
    """Effects keep their order. A load waits no longer than the next store, and nothing passes a barrier."""
    result: list[Instr] = []
    waiting: dict[Instr, None] = {}
    loads: list[Instr] = []

    def place(roots: Iterable[Instr]) -> None:
        stack = [root for root in roots if root in waiting][::-1]
        while stack:
            makers = (reg.definition for reg in registers_in(stack[-1].uses))
            if maker := next((maker for maker in makers if maker in waiting), None):
                stack.append(maker)
            elif (instr := stack.pop()) in waiting:
                del waiting[instr]
                result.append(instr)

    def place_all() -> None:
        used = {reg.definition for instr in waiting for reg in registers_in(instr.uses)}
        place(instr for instr in waiting if instr not in used)

    for instr in body:
        if instr.effect == BARRIER:
            place_all()
        waiting[instr] = None
        if instr.effect == READS and instr.op != "asm":
            loads.append(instr)
        elif instr.effect or instr.op == "asm":
            place([*(reg.definition for reg in registers_in(instr.uses) if reg.definition), *loads, instr])
            loads.clear()
    place_all()
    return result


def relieve_pressure(function: Function) -> None:
    homes = {reg: block for block in function.blocks for instr in block.body for reg in instr.defs}
    escaping: set[Reg] = set()
    for block in function.blocks:
        for instr in block.body:
            escaping.update(reg for reg in registers_in(instr.uses) if homes.get(reg) is not block)
        for instr in (*block.phis, block.terminator):
            escaping.update(registers_in(instr.uses))
    for block in function.blocks:
        if excess := _excess(block.body, escaping):
            reordered = _on_demand(block.body)
            if _excess(reordered, escaping) < excess:
                block.body = reordered
