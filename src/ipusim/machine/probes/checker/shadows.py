"""The host memory behind the sanitizer's shadows of one chip."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipusim.arch.memory import TILE_STRIDE
from ipusim.machine.probes.checker import accesses
from ipusim.machine.state import probe_records
from ipusim.machine.state.storage import Storage


class Shadows:
    def __init__(self, storage: Storage) -> None:
        self.storage, self.checks = storage, storage.tiles["checks"]
        sizes = dict.fromkeys(("poison", "labels", "access", "waited_on"), TILE_STRIDE)
        sizes |= dict.fromkeys(("writers", "readers", "earlier_readers"), 2 * TILE_STRIDE)
        sizes["origins"] = probe_records.ORIGIN_SLOTS * probe_records.ORIGIN.itemsize
        sizes["traffic"] = probe_records.MAX_TRAFFIC * probe_records.TRAFFIC.itemsize
        self.planes = {name: storage.attach(self.checks[name], size) for name, size in sizes.items()}
        storage.poison = self.planes["poison"]
        for kind in ("load", "store"):
            self.checks[kind] = accesses.functions(kind)

    def origin(self, tile: int, label: int) -> Any:
        origins = self.planes["origins"].view(
            probe_records.ORIGIN, len(self.checks) * probe_records.ORIGIN_SLOTS
        )
        return origins[tile * probe_records.ORIGIN_SLOTS + accesses.origin_index(label)].copy()

    def last_store(self, tile: int, address: int) -> int:
        """Its stamp."""
        return int(self.planes["writers"].view(np.uint64, 1, offset=2 * (tile * TILE_STRIDE + address))[0])

    def take_traffic(self, tile: int) -> NDArray[np.void]:
        count, self.checks["traffic_count"][tile] = int(self.checks["traffic_count"][tile]), 0
        start = tile * probe_records.MAX_TRAFFIC * probe_records.TRAFFIC.itemsize
        return self.planes["traffic"].view(probe_records.TRAFFIC, count, offset=start).copy()
