"""The code that makes a stack frame, checks that it fits, and leaves it."""

import re

from ipusim.compiler.backend.mir.model import AUX, CALL_TARGET, FP, SP, WORKER_BASE, Function, Reg, physical

_NAMES_STACK = re.compile(r"\$(?:sp|m11)\b|\bcall\b")  # In inline assembly.
_ENTRY_SCRATCH = physical(5), physical(6)


def _overflow_label(function: Function) -> str:
    return f".L{function.number}_overflow"


def check_stack(function: Function, pointer: Reg, used: Reg, limit: Reg) -> list[str]:
    """Branch away unless `pointer` lies within the stack. The last two registers are overwritten."""
    if function.supervisor:
        lines = [f"setzi {limit}, __supervisor_base", f"sub {used}, {limit}, {pointer}"]
    else:
        lines = [f"sub {used}, {WORKER_BASE}, {pointer}"]
    lines.append(f"setzi {limit}, __{function.mode}_stack_max_growth_plus_one")
    return [*lines, f"cmpult {used}, {used}, {limit}", f"brz {used}, {_overflow_label(function)}"]


def overflow_code(function: Function) -> list[str]:
    """Where `check_stack` goes. The call leaves $lr alone, so that a backtrace can go on."""
    if function.naked or not (function.frame_size or function.moves_stack):
        return []
    lines = [".cfi_endproc", f".cfi_def_cfa_offset {function.frame_size}", _overflow_label(function) + ":"]
    if function.frame_size and not function.supervisor and not function.vertex:
        # A pointer in a variable can lead the supervisor to the workers' copy. It has no worker base.
        lines.append(f"brz {WORKER_BASE}, .L{function.number}_checked")
    return [*lines, f"call {CALL_TARGET}, _stackoverflow"]


def _move_stack(origin: Reg, distance: int) -> list[str]:
    if abs(distance) < 1 << 15:
        return [f"add {SP}, {origin}, {distance}"]
    return [f"ldconst {_ENTRY_SCRATCH[1]}, {distance}", f"add {SP}, {origin}, {_ENTRY_SCRATCH[1]}"]


def _may_use_stack(function: Function) -> bool:
    instructions = function.instructions()
    return function.moves_stack or any(
        instr.op == "call" or _NAMES_STACK.search(instr.text) for instr in instructions
    )


def prologue(function: Function) -> list[str]:
    size = function.frame_size
    is_entry = function.is_worker_entry
    if function.naked or not (size or (is_entry and _may_use_stack(function))):
        return []
    lines = _move_stack(WORKER_BASE if is_entry else SP, -size)
    if size:
        lines += [f".cfi_def_cfa_offset {size}", *check_stack(function, SP, *_ENTRY_SCRATCH)]
        lines.append(f".L{function.number}_checked:")
    for id, offset in function.saved.items():
        lines.append(f"st32 {physical(id)}, {SP}, $m15, {offset // 4}")
        if id < AUX:
            lines.append(f".cfi_offset {physical(id)}, {offset - size}")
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
