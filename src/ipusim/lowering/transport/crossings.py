"""Traffic between chips.

Each 64 form a ladder: rungs join chips 2i and 2i + 1, and rails join i and i + 2. Gateways join the ladders.
"""

import numpy as np

from ipusim.arrays import Ints
from ipusim.executable.timing import Crossing

_LADDER, _MACHINE = 64, 4  # Chips.


def crossing_of(tiles: Ints, sender: Ints, receiver: Ints, sizes: Ints) -> Crossing:
    """Of messages between these chips. Each takes a gateway if it must, then its rung, and then a rail."""
    ladder = receiver // _LADDER
    entry = ladder * _LADDER + sender % _LADDER
    rail, start, end = receiver % 2, entry // 2, receiver // 2
    takes_rung = entry % 2 != rail
    rungs = np.bincount(entry, sizes * takes_rung)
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
        gateway_bytes=int(np.bincount(sender // _MACHINE, sizes * (entry != sender)).max()),
    )
