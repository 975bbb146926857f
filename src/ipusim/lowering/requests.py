"""What the placer is asked for."""

from typing import Any, NamedTuple

import numpy as np

from ipusim.arch import memory
from ipusim.arrays import Ints, join
from ipusim.executable.lifetimes import ALWAYS

OVERREAD = 32  # Kernels read past their data, which must not reach into an element that they must avoid.
FREE, PLACED, FIXED = range(3)  # Who chose a block's range: nobody, the user, or the layout of the code.


class Requests(NamedTuple):
    """One item for each block."""

    tile: Ints
    size: Ints
    alignment: Ints
    low: Ints
    high: Ints
    lifetime: Ints
    pinned: Ints

    @staticmethod
    def lasting(
        tile: Ints,
        size: Any,
        alignment: Any,
        low: Any = memory.BASE,
        high: Any = memory.END,
        pinned: int = FREE,
    ) -> "Requests":
        zero = np.zeros_like(tile)
        return Requests(
            tile, zero + size, zero + alignment, zero + low, zero + high, zero + ALWAYS, zero + pinned
        )

    @staticmethod
    def join(*parts: "Requests") -> "Requests":
        return Requests(*map(join, zip(*parts, strict=True)))

    def take(self, blocks: Any) -> "Requests":
        return Requests(*(column[blocks] for column in self))


class Separations(NamedTuple):
    """The blocks of side 2k must lie in other elements than those of side 2k + 1, or the other region."""

    block: Ints
    side: Ints
    is_region: Ints

    def take(self, items: Any) -> "Separations":
        return Separations(*(column[items] for column in self))
