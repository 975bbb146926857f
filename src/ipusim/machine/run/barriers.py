"""The chip-wide barrier of `sync 3`, and the tiles that sit it out with `sans`."""

import numpy as np
from numpy.typing import NDArray

from ipusim.arch import geometry, timing
from ipusim.errors import TileFault
from ipusim.machine.state.codes import Status, Stop
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.storage import Storage

_MOST_NAMED = 8


def name_tiles(tiles: NDArray[np.int64]) -> str:
    """Ascending tile numbers as text: "tiles 1, 4 to 9"."""
    runs = np.split(tiles, np.flatnonzero(np.diff(tiles) != 1) + 1)
    names = [
        f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs[:_MOST_NAMED]
    ]
    rest = sum(map(len, runs[_MOST_NAMED:]))
    text = f"{'tiles' if len(tiles) > 1 else 'tile'} {', '.join(names)}"
    return f"{text} and {rest} more" if rest else text


class Barrier:
    """The state of the barrier among `members`, while no tile is running."""

    def __init__(self, storage: Storage, members: NDArray[np.int64]) -> None:
        self._storage = storage
        self._members = members
        supervisors = storage.supervisors
        running = storage.chip["stops"][members] != Stop.FINISHED
        status = np.where(running, supervisors["status"][members], Status.IDLE)
        self._abstentions = supervisors["ANS_DCOUNT"][members]
        self._arrived = status == Status.BARRIER
        self._watching = status == Status.ABSTAINING
        self._missing = ~self._arrived & (self._abstentions == 0)

    def fire(self) -> int | None:
        """If every member requests it, release them and return the cycle."""
        if self._missing.any():
            return None
        storage = self._storage
        members = self._members
        abstaining = self._abstentions > 0
        supervisors = storage.supervisors
        since = storage.tiles["port"]["abstaining_since"]
        clocks = supervisors["clock"][members]
        count = int(self._abstentions.min()) or 1
        lags = geometry.barrier_lag(geometry.physical_id(members))
        release = (
            int((np.where(abstaining, since[members], clocks).astype(np.int64) + lags).max()) + timing.BARRIER
        )
        release += (count - 1) * (timing.BARRIER + int(lags.max()))
        too_early = members[self._arrived & abstaining & (clocks < release)]
        if too_early.size:
            raise self._fault(Fault.STILL_ABSTAINING.kind, Fault.STILL_ABSTAINING.message, too_early[0])
        supervisors["ANS_DCOUNT"][members[abstaining]] -= count
        since[members[abstaining]] = release
        released = members[self._arrived & ~abstaining]
        supervisors["status"][released] = Status.RUNNING
        supervisors["clock"][released] = release
        supervisors["unready"][released] = 0
        storage.chip["stops"][released] = storage.chip["stops"][members[self._watching]] = Stop.NONE
        return release

    def deadlock(self) -> TileFault:
        waiting = self._members[self._arrived | self._watching]
        missing = self._members[self._missing]
        detail = f"the barrier cannot fire: {name_tiles(missing)} will neither join it nor sit it out"
        return self._fault("deadlock", detail, waiting[0])

    def _fault(self, kind: str, detail: str, tile: int) -> TileFault:
        """At the `sync` that the tile's supervisor has just passed."""
        return TileFault(kind, detail, int(tile), None, int(self._storage.supervisors["pc"][tile]) - 4)
