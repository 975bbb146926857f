"""The chip-wide barrier of `sync 3`, and the tiles that sit it out with `sans`."""

import numpy as np
from numpy.typing import NDArray

from ipusim.arch import timing
from ipusim.errors import TileFault
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.records import Status, Stop
from ipusim.machine.state.storage import Storage

_MOST_NAMED = 8


def name_tiles(tiles: NDArray[np.int64]) -> str:
    """Ascending tile numbers as text: "tiles 1, 4 to 9"."""
    runs = np.split(tiles, np.flatnonzero(np.diff(tiles) != 1) + 1)
    names = [
        f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs[:_MOST_NAMED]
    ]
    rest = sum(map(len, runs[_MOST_NAMED:]))
    return f"tile{'s' * (len(tiles) > 1)} {', '.join(names)}" + f" and {rest} more" * (rest > 0)


class Barrier:
    """The state of the barrier among `members`, while no tile is running."""

    def __init__(self, storage: Storage, members: NDArray[np.int64]) -> None:
        self._storage, self._members = storage, members
        supervisors = storage.supervisors
        running = storage.chip["stops"][members] != Stop.FINISHED
        status = np.where(running, supervisors["status"][members], Status.IDLE)
        self._abstentions = supervisors["ANS_DCOUNT"][members]
        self._arrived, self._watching = status == Status.BARRIER, status == Status.ABSTAINING
        self._missing = ~self._arrived & (self._abstentions == 0)

    def fire(self) -> int | None:
        """If every member requests it, release them and return the cycle."""
        if self._missing.any():
            return None
        storage, members, abstaining = self._storage, self._members, self._abstentions > 0
        supervisors, since = storage.supervisors, storage.tiles["port"]["abstaining_since"]
        clocks = supervisors["clock"][members]
        count = int(self._abstentions.min()) or 1
        release = int(np.where(abstaining, since[members], clocks).max()) + count * timing.BARRIER
        for tile in members[self._arrived & abstaining & (clocks < release)][:1]:
            fault = Fault.STILL_ABSTAINING
            raise TileFault(fault.kind, fault.message, int(tile), None, int(supervisors["pc"][tile]) - 4)
        supervisors["ANS_DCOUNT"][members[abstaining]] -= count
        since[members[abstaining]] = release
        released = members[self._arrived & ~abstaining]
        supervisors["status"][released], supervisors["clock"][released] = Status.RUNNING, release
        supervisors["unready"][released] = 0
        storage.chip["stops"][released] = storage.chip["stops"][members[self._watching]] = Stop.NONE
        return release

    def deadlock(self) -> TileFault:
        waiting, missing = self._members[self._arrived | self._watching], self._members[self._missing]
        tile = int(waiting[0])
        detail = f"the barrier cannot fire: {name_tiles(missing)} will neither join it nor sit it out"
        return TileFault("deadlock", detail, tile, None, int(self._storage.supervisors["pc"][tile]) - 4)
