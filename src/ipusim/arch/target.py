"""What is simulated: the architecture and the number of tiles."""

import numbers
from dataclasses import dataclass

from ipusim.arch import memory
from ipusim.errors import GraphError, suggestion

ARCHITECTURES = ("ipu2", "ipu21")
TILES_PER_CHIP = 1472
WORKERS = 6
MAX_IPUS = 256


@dataclass(frozen=True)
class Target:
    """`ipus` chips, each with the first `tiles` logical tiles of the full geometry."""

    arch: str = "ipu21"
    tiles: int = TILES_PER_CHIP
    ipus: int = 1

    def __post_init__(self) -> None:
        if self.arch not in ARCHITECTURES:
            raise GraphError(f"unknown architecture {self.arch!r}{suggestion(str(self.arch), ARCHITECTURES)}")
        for name, limit in (("tiles", TILES_PER_CHIP), ("ipus", MAX_IPUS)):
            count = getattr(self, name)
            if not isinstance(count, numbers.Integral) or not 1 <= int(count) <= limit:
                raise GraphError(f"{name} must be an integer from 1 to {limit}, not {count!r}")
            object.__setattr__(self, name, int(count))

    @property
    def num_tiles(self) -> int:
        return self.tiles * self.ipus

    @property
    def num_worker_contexts(self) -> int:
        return WORKERS

    @property
    def bytes_per_tile(self) -> int:
        return memory.SIZE
