"""Give registers other ids, once the function has left SSA form."""

from collections.abc import Callable

from ipusim.compiler.backend.mir.model import FIRST_VIRTUAL, Function, Instr, Reg, physical


def rename(instr: Instr, new_id: Callable[[int], int]) -> None:
    def renamed(reg: Reg) -> Reg:
        id = new_id(reg.id)
        if id == reg.id:
            return reg
        return physical(id, reg.width) if id < FIRST_VIRTUAL else Reg(id, reg.file, reg.width)

    instr.defs = [renamed(reg) for reg in instr.defs]
    instr.uses = [renamed(use) if type(use) is Reg else use for use in instr.uses]


def rename_all(function: Function, new_id: Callable[[int], int]) -> None:
    """Copies of a register to itself go."""
    for instr in function.instructions():
        rename(instr, new_id)
    for block in function.blocks:
        block.body = [instr for instr in block.body if len({reg.id for reg in ends_of_copy(instr)}) != 1]


def ends_of_copy(instr: Instr) -> tuple[Reg, ...]:
    return (instr.defs[0], source) if instr.op == "copy" and type(source := instr.uses[0]) is Reg else ()
