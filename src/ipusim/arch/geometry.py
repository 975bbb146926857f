"""Where tiles lie on the die, and how long a word takes between them.

The formulas agree with the planners of osmarks/ipu-stack and graphcore-research/jit-dynamic-lookup.
They take integers or NumPy arrays; all but `physical_id` take physical ids.
"""

from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Ids = TypeVar("Ids", int, NDArray[np.int64])

NOBODY = 0x640  # The value of a mux that listens to no bus.
EAST, WEST, WIDE = 1, 2, 4  # The flags of a `send`.


def physical_id(logical: Ids) -> Ids:
    block = logical // 46
    row = logical % 46 // 2
    y = row + block % 2 * (22 - 2 * row)
    physical: Ids = 64 * y + 4 * (block // 2) + 2 * (logical % 2) + block % 2
    return physical


class Coordinates(NamedTuple):
    """Each is of the same type as the id."""

    column: Any
    row: Any
    half: Any  # Of the die.
    side: Any  # Of the column.
    member: Any  # Of the pair of partners.


def coordinates(tile: Any) -> Coordinates:
    column = tile // 4 % 16
    half = column // 8
    return Coordinates(
        column=column + half * (15 - 2 * column),
        row=tile // 64,
        half=half,
        side=half ^ tile % 2,
        member=tile // 2 % 2,
    )


def displacement(sender: Ids, receiver: Ids) -> Ids:
    """How far east the receiver lies; never zero."""
    start = coordinates(sender)
    end = coordinates(receiver)
    columns = end.column - start.column - start.side
    distance: Ids = 6 * columns + 1 + end.member + end.side * (4 - 2 * end.member)
    return distance


def direction(sender: Ids, receiver: Ids) -> Ids:
    """The flag, `EAST` or `WEST`, that a word needs to reach the receiver."""
    return EAST + (displacement(sender, receiver) < 0) * (WEST - EAST)


def mux_latency(sender: Ids, receiver: Ids) -> Ids:
    """Cycles from the sender's read to the receiver's mux. Skew between tiles can make it negative."""
    start = coordinates(sender)
    end = coordinates(receiver)
    rows = start.row - end.row
    columns = start.column - end.column
    skew = 2 * rows + (5 - 2 * end.half) * columns + 16 * start.half * (1 - end.half) - 30
    latency: Ids = abs(displacement(sender, receiver)) + skew
    return latency


def store_latency(receiver: Ids) -> Ids:
    """Cycles from the receiver's mux to its memory."""
    return 52 + 2 * (receiver // 64)


def barrier_lag(tile: Ids) -> Ids:
    """Cycles that the tile adds to a barrier if it is the last to arrive.

    Its request travels to the barrier, and its own clock is as far behind, since releases travel too.
    """
    place = coordinates(tile)
    lag: Ids = 2 * (place.row + 4 * place.column)
    return lag
