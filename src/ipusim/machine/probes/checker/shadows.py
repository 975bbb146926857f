"""The host memory behind the sanitizer's shadows of one chip."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipusim.arch.memory import TILE_STRIDE
from ipusim.machine.probes.checker import accesses
from ipusim.machine.state.probe_records import MAX_TRAFFIC, ORIGIN, ORIGIN_SLOTS, TRAFFIC, Plane
from ipusim.machine.state.storage import Storage


class Shadows:
    def __init__(self, storage: Storage) -> None:
        self.checks = storage.tiles["checks"]
        self.planes = {
            plane: storage.attach(self.checks[plane], plane.scale * TILE_STRIDE) for plane in Plane
        }
        self._origins = storage.attach_table(self.checks["origins"], ORIGIN, ORIGIN_SLOTS)
        self._traffic = storage.attach_table(self.checks["traffic"], TRAFFIC, MAX_TRAFFIC)
        storage.poison = self.planes[Plane.POISON]
        functions = accesses.functions()
        self.checks["load"] = functions.loads
        self.checks["store"] = functions.stores

    def origin(self, tile: int, label: int) -> Any:
        """An `ORIGIN` record."""
        return self._origins[tile, accesses.origin_index(label)].copy()

    def last_store(self, tile: int, address: int) -> int:
        """Its stamp."""
        offset = Plane.WRITERS.scale * (tile * TILE_STRIDE + address)
        return int(self.planes[Plane.WRITERS].view(np.uint64, 1, offset=offset)[0])

    def take_traffic(self, tile: int) -> NDArray[np.void]:
        count = int(self.checks["traffic_count"][tile])
        self.checks["traffic_count"][tile] = 0
        return self._traffic[tile, :count].copy()
