"""Traffic between chips. They form a ladder: rungs join chips 2i and 2i + 1, and rails join i and i + 2."""

import numpy as np

from ipusim.arrays import Ints
from ipusim.executable.timing import Crossing


def crossing_of(tiles: Ints, sender: Ints, receiver: Ints, sizes: Ints) -> Crossing:
    """Of messages between these chips. Each crosses its rung first, and then follows a rail."""
    rail, start, end = receiver % 2, sender // 2, receiver // 2
    takes_rung = sender % 2 != rail
    rungs = np.bincount(sender, sizes * takes_rung)
    # By rail and direction: how the load changes from one link to the next.
    loads = np.zeros((2, 2, int(max(start.max(), end.max())) + 1), np.int64)
    direction = (end > start).astype(np.int64)
    np.add.at(loads, (rail, direction, np.minimum(start, end)), sizes)
    np.add.at(loads, (rail, direction, np.maximum(start, end)), -sizes)
    return Crossing(
        tiles=tiles,
        link_bytes=int(max(rungs.max(), loads.cumsum(axis=2).max())),
        hops=int((takes_rung + np.abs(end - start)).max()),
        chips=int(max(sender.max(), receiver.max()) - min(sender.min(), receiver.min())) + 1,
    )
