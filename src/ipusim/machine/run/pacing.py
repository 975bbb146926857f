"""How long a tile's next window is, and how long it keeps to lock-step first. Only speed depends on this.

A failed window is tried again shorter, which closes in on the cycles in which words are shared. Only those
run in lock-step. All lengths are in cycles.
"""

from ipusim.machine.host.ir import Value
from ipusim.machine.host.structures import Record

SHORTEST_WINDOW = 192
FIRST_WINDOW = 1 << 15  # A worker that waits for another's flag may spin this long in vain.
LONGEST_WINDOW = 1 << 20
LONGEST_LOCK_STEP = 1 << 15
_GROWTH = 2
_SHRINKAGE = 4


def start_afresh(tile: Record) -> None:
    tile["window_length"] = FIRST_WINDOW
    tile["lock_step_length"] = SHORTEST_WINDOW
    tile["lock_step_until"] = 0


def note_success(tile: Record) -> None:
    tile["window_length"] = (tile["window_length"] * _GROWTH).min(LONGEST_WINDOW)
    tile["lock_step_length"] = (tile["lock_step_length"] // _GROWTH).max(SHORTEST_WINDOW)


def note_failure(tile: Record, start: Value, reached: Value) -> None:
    """The trouble lay between these cycles."""
    shorter = (reached - start).min(tile["window_length"]) // _SHRINKAGE
    tile["window_length"] = shorter.max(SHORTEST_WINDOW)
    with tile.b.when(shorter.lt(SHORTEST_WINDOW)):
        tile["lock_step_until"] = start + tile["lock_step_length"]
        tile["lock_step_length"] = (tile["lock_step_length"] * _GROWTH).min(LONGEST_LOCK_STEP)
