"""How a virtual graph numbers its tiles, and how the top-level graph does."""

import functools
import reprlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from ipusim.arch.target import Target
from ipusim.arrays import Ints, ints
from ipusim.errors import BadMapping
from ipusim.graph.flat import NONE

ELSEWHERE = -2  # In place of a tile that the virtual graph lacks.


@dataclass(frozen=True, eq=False)
class TileNumbers:
    target: Target
    top_level: Ints  # For each of the target's tiles.
    top_level_count: int

    @staticmethod
    def of(target: Target) -> "TileNumbers":
        return TileNumbers(target, np.arange(target.num_tiles), target.num_tiles)

    @functools.cached_property
    def _own(self) -> Ints:
        own = np.append(np.full(self.top_level_count, ELSEWHERE), NONE)
        own[self.top_level] = np.arange(len(self.top_level))
        return own

    def own(self, top_level: Ints) -> Ints:
        """`NONE` stays."""
        return self._own[top_level]

    def _part(self, tiles: Ints, ipus: int) -> "TileNumbers":
        target = Target(self.target.arch, len(tiles) // ipus, ipus)
        return TileNumbers(target, self.top_level[tiles], self.top_level_count)

    def between(self, lower: Any, upper: Any) -> "TileNumbers":
        """Some tiles of one chip, or whole chips."""
        each, count = self.target.tiles, self.target.num_tiles
        if (
            not all(isinstance(end, int | np.integer) for end in (lower, upper))
            or not 0 <= lower < upper <= count
        ):
            problem = f"the target has tiles 0 to {count - 1}"
        elif (ipus := (upper - 1) // each - lower // each + 1) > 1 and (lower % each or upper % each):
            problem = f"they must lie on one IPU, or be whole IPUs of {each} tiles"
        else:
            return self._part(np.arange(lower, upper), ipus)
        raise BadMapping(f"a virtual graph cannot have the tiles from {lower!r} up to {upper!r}: {problem}")

    def on_each_chip(self, tiles: Any) -> "TileNumbers":
        """The first so many, or those that are listed."""
        each = self.target.tiles
        is_count = isinstance(tiles, int | np.integer)
        listed = range(tiles) if is_count else tiles
        if not (
            (0 < tiles <= each if is_count else hasattr(tiles, "__len__") and 0 < len(tiles) <= each)
            and all(isinstance(tile, int | np.integer) and 0 <= tile < each for tile in listed)
            and len(set(listed)) == len(listed)
        ):
            raise BadMapping(
                f"a virtual graph takes a number of tiles, or a list of different ones, "
                f"of the {each} on each IPU, not {reprlib.repr(tiles)}"
            )
        firsts = np.arange(self.target.ipus) * each
        return self._part(np.add.outer(firsts, ints(list(listed))).ravel(), self.target.ipus)
