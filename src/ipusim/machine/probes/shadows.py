"""The host memory behind the sanitizer's shadows of one chip."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipusim.arch.memory import TILE_STRIDE
from ipusim.machine.probes import accesses, layout
from ipusim.machine.storage import Storage


class Shadows:
    def __init__(self, storage: Storage) -> None:
        self.storage, self.checks = storage, storage.tiles["checks"]
        sizes = dict.fromkeys(("poison", "labels", "access", "waited_on"), TILE_STRIDE)
        sizes |= dict.fromkeys(("writers", "readers", "earlier_readers"), 2 * TILE_STRIDE)
        sizes["origins"] = layout.ORIGIN_SLOTS * layout.ORIGIN.itemsize
        sizes["traffic"] = layout.MAX_TRAFFIC * layout.TRAFFIC.itemsize
        self.planes = {name: storage.attach(self.checks[name], size) for name, size in sizes.items()}
        storage.poison = self.planes["poison"]
        for kind in ("load", "store"):
            self.checks[kind] = accesses.functions(kind)

    def origin(self, tile: int, label: int) -> Any:
        origins = self.planes["origins"].view(layout.ORIGIN, len(self.checks) * layout.ORIGIN_SLOTS)
        return origins[tile * layout.ORIGIN_SLOTS + accesses.origin_index(label)].copy()

    def last_store(self, tile: int, address: int) -> int:
        """Its stamp."""
        return int(self.planes["writers"].view(np.uint64, 1, offset=2 * (tile * TILE_STRIDE + address))[0])

    def take_traffic(self, tile: int) -> NDArray[np.void]:
        count, self.checks["traffic_count"][tile] = int(self.checks["traffic_count"][tile]), 0
        start = tile * layout.MAX_TRAFFIC * layout.TRAFFIC.itemsize
        return self.planes["traffic"].view(layout.TRAFFIC, count, offset=start).copy()
