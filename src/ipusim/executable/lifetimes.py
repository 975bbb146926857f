"""When memory is in use. Time is counted in points: one for each operation, at each place where it is run."""

from dataclasses import dataclass, field

import numpy as np

from ipusim.arrays import Flags, Ints, ints, ramp

ALWAYS, NEVER = 0, 1  # The first two lifetimes.


@dataclass(frozen=True, eq=False)
class Lifetimes:
    """Lifetime i is the intervals of points from `edges[i]` up to the next edge. They ascend."""

    edges: Ints
    starts: Ints
    stops: Ints
    # The step of each point. Points are numbered from the end of the last program.
    steps: Ints = field(default_factory=lambda: ints(()))

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def owners(self) -> Ints:
        """The lifetime of each interval."""
        return ramp(np.diff(self.edges))[0]

    def meeting(self, starts: Ints, stops: Ints) -> Flags:
        """For each lifetime, whether it has a point in any of these ascending intervals."""
        meets = np.searchsorted(stops, self.starts, "right") < np.searchsorted(starts, self.stops)
        counts = np.append(0, np.cumsum(meets))
        return np.diff(counts[self.edges]) > 0

    def rivals(self, lifetime: int) -> Flags:
        """For each lifetime, whether it shares a point with this one."""
        own = slice(self.edges[lifetime], self.edges[lifetime + 1])
        return self.meeting(self.starts[own], self.stops[own])
