"""A tile's executable memory, as those who decode it see it."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ipusim.arch import memory

Addresses = TypeVar("Addresses", int, NDArray[np.int64])


def row_of(pc: Addresses) -> Addresses:
    """The index of an instruction in a table with a row for each word of executable memory."""
    return (pc - memory.BASE) // 4


class Code:
    """The executable words of a tile, by address."""

    def __init__(self, tile_memory: NDArray[np.uint8]) -> None:
        self._words = tile_memory.view(np.uint32)

    def __getitem__(self, address: int) -> int:
        return int(self._words[address // 4])

    def get(self, address: int) -> int | None:
        return self[address] if address in memory.REGIONS[0] and address % 4 == 0 else None

    def holds(self, words: tuple[tuple[int, int], ...]) -> bool:
        """Whether each address has the word that is paired with it."""
        addresses, expected = np.array(words).T
        return bool((self._words[addresses // 4] == expected).all())
