"""When no access can be in a race, so that the sanitizer need not note who makes it.

A *shift* lasts from the first launch of a worker until the supervisor has waited for all, and
races lie within one. It has none if it has one worker, or if it fits in a window that is kept,
since that shares no word.
Only speed depends on this.
"""

from ipusim.machine.host.ir import I32, I64, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.state.codes import Status
from ipusim.machine.state.records import SUPERVISOR

WINDOW = 1 << 17  # Cycles. A longer shift wastes this much once.
_GOLDEN = 0x9E3779B1


class Seclusion:
    """Keeps the tile's `is_secluded`. It generates nothing unless it `is_wanted`."""

    def __init__(self, tile: Record, is_wanted: bool) -> None:
        self._tile = tile
        self._is_wanted = is_wanted
        self._never = tile.b.constant(I32, 0).ne(0)

    def end_shift(self) -> None:
        if self._is_wanted:
            self._tile["launches"] = 0

    def note_launch(self, cycle: Value) -> None:
        if self._is_wanted:
            tile = self._tile
            tile["shift_start"] = tile["launches"].eq(0).select(cycle, tile["shift_start"])
            tile["launches"] += 1

    def is_race_over(self, running: Value | None = None) -> Value:
        """Whether no two workers can run any more in this shift, given how many do now."""
        tile = self._tile
        status = tile.member(("contexts", SUPERVISOR))["status"]
        is_last = tile["launches"].eq(1) if running is None else tile["launches"].eq(1) | running.eq(0)
        return tile["launches"].eq(0) | is_last & (status.eq(Status.JOIN) | status.eq(Status.RETURNED))

    def begin_lone_turn(self) -> None:
        self._set(self.is_race_over())

    def begin_lock_step(self) -> None:
        self._set(self._never)

    def open_window(self, now: Value, usual_length: Value) -> Value:
        """Returns its length."""
        if not self._is_wanted:
            return usual_length
        tile = self._tile
        is_promising = now.le(tile["shift_start"]) & (tile["long_shifts"] & self._kind()).eq(0)
        self._set(is_promising)
        return is_promising.select(WINDOW, usual_length)

    @property
    def holds(self) -> Value:
        return self._tile["is_secluded"].ne(0) if self._is_wanted else self._never

    def is_unfinished(self, running: Value) -> Value:
        """Whether the open window cannot be kept as it stands."""
        return self.holds & ~self.is_race_over(running) if self._is_wanted else self._never

    def give_up(self) -> None:
        """On shifts like the one whose window is undone."""
        if self._is_wanted:
            self._tile["long_shifts"] |= self._kind()

    def _kind(self) -> Value:
        """A bit for the first vertex's entry."""
        return self._tile.b.constant(I64, 1) << (self._tile["launch_entry"] * _GOLDEN >> 26).to(I64)

    def _set(self, condition: Value) -> None:
        if self._is_wanted:
            self._tile["is_secluded"] = condition.to(I32)
