"""Where tiles lie on the die, and how long a word takes between them.

The formulas agree with the planners of osmarks/ipu-stack and graphcore-research/jit-dynamic-lookup.
They take integers or NumPy arrays; all but `physical_id` take physical ids.
"""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Ids = TypeVar("Ids", int, NDArray[np.int64])

NOBODY = 0x640  # The value of a mux that listens to no bus.
EAST, WEST, WIDE = 1, 2, 4  # The flags of a `send`.


def physical_id(logical: Ids) -> Ids:
    block, row = logical // 46, logical % 46 // 2
    y = row + block % 2 * (22 - 2 * row)
    physical: Ids = 64 * y + 4 * (block // 2) + 2 * (logical % 2) + block % 2
    return physical


def coordinates(tile: Any) -> tuple[Any, Any, Any, Any, Any]:
    """Column, row, half of the die, side of the column, and place in the pair of partners."""
    column = tile // 4 % 16
    half = column // 8
    return column + half * (15 - 2 * column), tile // 64, half, half ^ tile % 2, tile // 2 % 2


def displacement(sender: Ids, receiver: Ids) -> Ids:
    """How far east the receiver lies; never zero."""
    x_s, _, _, u_s, _ = coordinates(sender)
    x_r, _, _, u_r, v_r = coordinates(receiver)
    distance: Ids = 6 * (x_r - x_s - u_s) + 1 + v_r + u_r * (4 - 2 * v_r)
    return distance


def direction(sender: Ids, receiver: Ids) -> Ids:
    """The flag, `EAST` or `WEST`, that a word needs to reach the receiver."""
    return EAST + (displacement(sender, receiver) < 0) * (WEST - EAST)


def mux_latency(sender: Ids, receiver: Ids) -> Ids:
    """Cycles from the sender's read to the receiver's mux. Skew between tiles can make it negative."""
    x_s, y_s, h_s, _, _ = coordinates(sender)
    x_r, y_r, h_r, _, _ = coordinates(receiver)
    skew = 2 * (y_s - y_r) + (5 - 2 * h_r) * (x_s - x_r) + 16 * h_s * (1 - h_r) - 30
    latency: Ids = abs(displacement(sender, receiver)) + skew
    return latency


def store_latency(receiver: Ids) -> Ids:
    """Cycles from the receiver's mux to its memory."""
    return 52 + 2 * (receiver // 64)
