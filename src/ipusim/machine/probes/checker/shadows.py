"""The host memory behind the sanitizer's shadows of one chip."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipusim.arch.memory import TILE_STRIDE
from ipusim.machine.probes.checker import accesses, fields, sweeps
from ipusim.machine.state.journal import LINE_BYTES
from ipusim.machine.state.probe_records import MAX_TRAFFIC, ORIGIN, ORIGIN_SLOTS, STEP_FIELDS, TRAFFIC, Plane
from ipusim.machine.state.storage import Storage


class Shadows:
    def __init__(self, storage: Storage) -> None:
        self.checks = storage.tiles["checks"]
        self.planes = {
            plane: storage.attach(self.checks[plane], plane.scale * TILE_STRIDE) for plane in Plane
        }
        self._origins = storage.attach_table(self.checks["origins"], ORIGIN, ORIGIN_SLOTS)
        self._traffic = storage.attach_table(self.checks["traffic"], TRAFFIC, MAX_TRAFFIC)
        self._old_poison = storage.attach(self.checks["old_poison"])
        self._unwritten = storage.attach(self.checks["unwritten"], TILE_STRIDE // LINE_BYTES)
        storage.shadows += [
            (self._old_poison, 1),
            *((block, plane.scale) for plane, block in self.planes.items()),
        ]
        storage.tables.append(self._origins)
        self._windows = storage.windows
        self.step_fields = np.zeros(1, STEP_FIELDS)
        self.checks["step_fields"] = self.step_fields.ctypes.data
        self.checks["number"] = np.arange(len(self.checks))
        storage.poison = self.planes[Plane.POISON]
        functions = accesses.functions()
        self.checks["load"] = functions.loads
        self.checks["store"] = functions.stores
        self.checks["count_sweep"], self.checks["note_sweep"] = sweeps.functions()

    def close_fields(self) -> None:
        """Of the tiles that have not done so themselves."""
        for tile in np.flatnonzero(self.checks["is_open"]).tolist():
            fields.closer()(self._windows.address + tile * TILE_STRIDE)

    def origin(self, tile: int, label: int) -> Any:
        """An `ORIGIN` record."""
        return self._origins[tile, accesses.origin_index(label)].copy()

    def last_store(self, tile: int, address: int) -> int:
        """Its stamp."""
        offset = Plane.WRITERS.scale * (tile * TILE_STRIDE + address)
        return int(self.planes[Plane.WRITERS].view(np.uint64, 1, offset=offset)[0])

    def local_at(self, tile: int, address: int) -> int:
        """Its word of `Plane.LOCALS`."""
        return int(self.planes[Plane.LOCALS].view(np.uint32, 1, offset=tile * TILE_STRIDE + address)[0])

    def take_traffic(self, tile: int) -> NDArray[np.void]:
        count = int(self.checks["traffic_count"][tile])
        self.checks["traffic_count"][tile] = 0
        return self._traffic[tile, :count].copy()
