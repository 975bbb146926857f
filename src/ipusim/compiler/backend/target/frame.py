"""The stack frame, and the code that makes and leaves it.

From `$sp` upward: outgoing arguments, small variables, spills, saved registers, large variables. So all but
the last are within the 12-bit offset of a load or store.
"""

import re

from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.mir.liveness import lanes_written
from ipusim.compiler.backend.mir.model import (
    AUX,
    CALL_TARGET,
    CALLEE_SAVED,
    FP,
    SP,
    WORKER_BASE,
    Function,
    Reg,
    Slot,
    physical,
)
from ipusim.compiler.backend.words import round_up

ALIGNMENT = 8
REACH = 4096  # In units of the size of the access.
_NEAR_BYTES = 6144
_ENTRY_SCRATCH = physical(5), physical(6)


def _place(slots: list[Slot], end: int) -> int:
    for slot in slots:
        slot.offset = round_up(end, slot.align)
        end = slot.offset + slot.size
    return end


def _slots(function: Function, kind: str) -> list[Slot]:
    return [slot for slot in function.slots if slot.kind == kind]


def place_variables(function: Function) -> None:
    function.slots.sort(key=lambda slot: slot.size)
    end = function.outgoing.size = round_up(function.outgoing.size, ALIGNMENT)
    for slot in function.slots:
        # Whole words for each, so that a store to one never rewrites another.
        slot.size, slot.align = round_up(slot.size, 4), max(slot.align, 4)
        if end + slot.size > _NEAR_BYTES:
            slot.kind = "far"
        else:
            end = _place([slot], end)
    function.frame_size = end


def is_within_reach(function: Function, slot: Slot, offset: int, size: int) -> bool:
    """Whether one access of this size can reach that far into a slot, however many spills there will be."""
    if slot.kind == "incoming":
        return size >= 4 and offset % size == 0 and 0 <= offset < 1024 and not _slots(function, "far")
    start = slot.offset + offset
    return slot.kind != "far" and start % size == 0 and 0 <= start < REACH * size


def _is_worker_entry(function: Function) -> bool:
    return function.vertex and not function.supervisor


def finish_frame(function: Function) -> None:
    used = {instr.region for instr in function.instructions()}
    spills = sorted((slot for slot in _slots(function, "spill") if slot in used), key=lambda slot: -slot.size)
    end = _place(spills, function.frame_size)
    if not _is_worker_entry(function) and not function.naked:
        written = {lane for instr in function.instructions() for lane in lanes_written(instr)}
        for id in CALLEE_SAVED:
            if id in written or (id == FP.id and function.moves_stack):
                function.saved[id], end = end, end + 4
    if end > 4 * REACH - 1024 and (function.saved or spills):
        raise Unsupported("the function has more than 15 KiB of arguments and spilled values on the stack")
    function.frame_size = function.incoming.offset = round_up(_place(_slots(function, "far"), end), ALIGNMENT)


def base_of(function: Function, slot: Slot) -> Reg:
    return FP if function.moves_stack and slot is not function.outgoing else SP


def overflow_label(function: Function) -> str:
    return f".L{function.number}_overflow"


def check_stack(function: Function, pointer: Reg, used: Reg, limit: Reg) -> list[str]:
    """Branch away unless `pointer` lies within the stack. The last two registers are overwritten."""
    if function.supervisor:
        lines = [f"setzi {limit}, __supervisor_base", f"sub {used}, {limit}, {pointer}"]
    else:
        lines = [f"sub {used}, {WORKER_BASE}, {pointer}"]
    mode = "supervisor" if function.supervisor else "worker"
    lines.append(f"setzi {limit}, __{mode}_stack_max_growth_plus_one")
    return [*lines, f"cmpult {used}, {used}, {limit}", f"brz {used}, {overflow_label(function)}"]


def overflow_code(function: Function) -> list[str]:
    """Where `check_stack` goes. The call leaves $lr alone, so that a backtrace can go on."""
    if function.naked or not (function.frame_size or function.moves_stack):
        return []
    lines = [".cfi_endproc", f".cfi_def_cfa_offset {function.frame_size}", overflow_label(function) + ":"]
    if function.frame_size and not function.supervisor and not function.vertex:
        # A pointer in a variable can lead the supervisor to the workers' copy. It has no worker base.
        lines.append(f"brz {WORKER_BASE}, .L{function.number}_checked")
    return [*lines, f"call {CALL_TARGET}, _stackoverflow"]


def _move_stack(origin: Reg, distance: int) -> list[str]:
    if abs(distance) < 1 << 15:
        return [f"add {SP}, {origin}, {distance}"]
    return [f"ldconst {_ENTRY_SCRATCH[1]}, {distance}", f"add {SP}, {origin}, {_ENTRY_SCRATCH[1]}"]


def _may_use_stack(function: Function) -> bool:
    names_stack = re.compile(r"\$(?:sp|m11)\b|\bcall\b").search
    instructions = function.instructions()
    return function.moves_stack or any(
        instr.op == "call" or names_stack(instr.text) for instr in instructions
    )


def prologue(function: Function) -> list[str]:
    size, is_entry = function.frame_size, _is_worker_entry(function)
    if function.naked or not (size or (is_entry and _may_use_stack(function))):
        return []
    lines = _move_stack(WORKER_BASE if is_entry else SP, -size)
    if size:
        lines += [f".cfi_def_cfa_offset {size}", *check_stack(function, SP, *_ENTRY_SCRATCH)]
        lines.append(f".L{function.number}_checked:")
    for id, offset in function.saved.items():
        lines.append(f"st32 {physical(id)}, {SP}, $m15, {offset // 4}")
        lines += [f".cfi_offset {physical(id)}, {offset - size}"] * (id < AUX)
    if function.moves_stack:
        lines += [f"mov {FP}, {SP}", f".cfi_def_cfa_register {FP}"]
    return lines


def epilogue(function: Function) -> list[str]:
    if not function.frame_size:
        return ["br $lr"]
    lines = [".cfi_remember_state"]
    if function.moves_stack:
        lines += [f"mov {SP}, {FP}", f".cfi_def_cfa_register {SP}"]
    for id, offset in reversed(function.saved.items()):
        lines.append(f"ld32 {physical(id)}, {SP}, $m15, {offset // 4}")
    return [
        *lines,
        *_move_stack(SP, function.frame_size),
        ".cfi_def_cfa_offset 0",
        "br $lr",
        ".cfi_restore_state",
    ]
