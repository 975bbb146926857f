"""The layout of the stack frame.

From `$sp` upward: outgoing arguments, small variables, spills, saved registers, large variables. So all but
the last are within the 12-bit offset of a load or store.
"""

from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.mir.liveness import units_written
from ipusim.compiler.backend.mir.model import (
    CALLEE_SAVED,
    FP,
    SP,
    Function,
    Reg,
    Slot,
    SlotKind,
)
from ipusim.compiler.backend.target.encoding import OFFSETS
from ipusim.compiler.backend.words import round_up

ALIGNMENT = 8
_REACH = len(OFFSETS)
_NEAR_BYTES = 6144


def _place(slots: list[Slot], end: int) -> int:
    for slot in slots:
        slot.offset = round_up(end, slot.align)
        end = slot.offset + slot.size
    return end


def _slots(function: Function, kind: SlotKind) -> list[Slot]:
    return [slot for slot in function.slots if slot.kind == kind]


def place_variables(function: Function) -> None:
    function.slots.sort(key=lambda slot: slot.size)
    end = function.outgoing.size = round_up(function.outgoing.size, ALIGNMENT)
    for slot in function.slots:
        # Whole words for each, so that a store to one never rewrites another.
        slot.size = round_up(slot.size, 4)
        slot.align = max(slot.align, 4)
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
    return slot.kind != "far" and start % size == 0 and 0 <= start < _REACH * size


def finish_frame(function: Function) -> None:
    used = {instr.region for instr in function.instructions()}
    spills = sorted((slot for slot in _slots(function, "spill") if slot in used), key=lambda slot: -slot.size)
    end = _place(spills, function.frame_size)
    if not function.is_worker_entry and not function.naked:
        written = {unit for instr in function.instructions() for unit in units_written(instr)}
        for id in CALLEE_SAVED:
            if id in written or (id == FP.id and function.moves_stack):
                function.saved[id] = end
                end += 4
    if end > 4 * _REACH - 1024 and (function.saved or spills):
        raise Unsupported("the function has more than 15 KiB of arguments and spilled values on the stack")
    function.frame_size = round_up(_place(_slots(function, "far"), end), ALIGNMENT)
    function.incoming.offset = function.frame_size


def base_of(function: Function, slot: Slot) -> Reg:
    return FP if function.moves_stack and slot is not function.outgoing else SP
