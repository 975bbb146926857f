"""What a tile holds besides the graph's data: code, global variables and stacks."""

import functools
from dataclasses import dataclass

import numpy as np

from ipusim.arrays import Bytes
from ipusim.objects.image import Image, LinkedSection


@dataclass(frozen=True, eq=False)
class TileImage:
    """Tiles that run the same classes at the same addresses share one."""

    image: Image
    constructors: tuple[int, ...]
    supervisor_stack: range
    worker_stacks: tuple[range, ...]  # Each ends at its worker's `$mworker_base`, where the scratch starts.
    declared_stacks: dict[str, int]  # By entry, for the vertices whose need is known.

    @property
    def code_range(self) -> range:
        return range(self.image.code[0].address, self.image.code[-1].end)

    @functools.cached_property
    def spans(self) -> list[tuple[int, Bytes]]:
        """The code, and the globals if there are any, each in one piece with its address."""
        return [_joined(parts) for parts in (self.image.code, self.image.variables) if parts]


def _joined(parts: list[LinkedSection]) -> tuple[int, Bytes]:
    start, data = parts[0].address, bytearray()
    for part in parts:
        data += bytes(part.address - start - len(data)) + part.data
    return start, np.frombuffer(data, np.uint8)
