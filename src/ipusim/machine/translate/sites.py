"""A chip's table of the places where blocks start, with their counts and the translations that they lead to.

Tiles share the site at an address until they are found to hold different code there. Then it is split: a
partition gives each tile a group, and each group has a site of its own. So one tile's code neither warms nor
crowds out another's, and tiles that all hold the same code pay nothing.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ipusim.machine.state.codes import Variant
from ipusim.machine.state.records import CODE_WORDS, MAX_LINKS, MAX_PARTITIONS
from ipusim.machine.state.storage import Storage

Indices = NDArray[np.int64]


class Sites:
    def __init__(self, storage: Storage) -> None:
        self.table: NDArray[Any] = storage.chip["sites"]
        self._links = storage.chip["links"]
        self._groups = storage.tiles["groups"]
        self._tiles = np.arange(storage.tile_count)
        self._used = len(Variant) * CODE_WORDS
        self._partitions: dict[bytes, int] = {}  # Partition 0 has every tile in one group.
        self._link_numbers: dict[tuple[int, int], int] = {}  # Link 0 ends a chain.

    def find(self, tiles: ArrayLike, variants: ArrayLike, rows: ArrayLike) -> Indices:
        """The index in `table` of each site, as the interpreter finds it. The arguments broadcast."""
        shared = np.asarray(variants, np.int64) * CODE_WORDS + np.asarray(rows, np.int64)
        partitions = self.table["partition"][shared]
        own = self.table["first_group"][shared] + self._groups[np.asarray(tiles), partitions]
        return np.where(partitions != 0, own, shared)

    def seen_by(self, tile: int, variant: Variant) -> NDArray[np.void]:
        """A tile's site for each word of code, only to be read."""
        if self._partitions:
            return self.table.take(self.find(tile, variant, np.arange(CODE_WORDS)))
        return self.table[variant * CODE_WORDS :][:CODE_WORDS]

    def of_tiles(self, tiles: Indices, variant: Variant, rows: Indices) -> Indices:
        """Every site that any of `tiles` has in any of `rows`."""
        is_split = self.table["partition"][variant * CODE_WORDS + rows] != 0
        split = np.unique(self.find(tiles[:, None], variant, rows[is_split]))
        return np.concatenate([variant * CODE_WORDS + rows[~is_split], split])

    # Chains of translations

    @property
    def spare_links(self) -> int:
        return MAX_LINKS - 1 - len(self._link_numbers)

    def regions_at(self, site: int) -> list[int]:
        """The newest comes first."""
        regions = []
        link = self.table["link"][site]
        while link:
            regions.append(int(self._links["region"][link]))
            link = self._links["next"][link]
        return regions

    def link(self, site: int, region: int) -> None:
        """Let a site lead to a region, if there is room. Equal chains share their links."""
        key = region, int(self.table["link"][site])
        if region in self.regions_at(site) or (key not in self._link_numbers and not self.spare_links):
            return
        number = self._link_numbers.setdefault(key, len(self._link_numbers) + 1)
        self._links[number] = key
        self.table["link"][site] = number

    # Splitting

    def split(
        self, tile: int, variant: Variant, row: int, kinds: Indices, holds: Callable[[int, int], bool]
    ) -> bool:
        """Give a site to each kind among the tiles that share one with `tile`. Returns whether any differ.

        A negative kind is that of tiles which have run nothing, and so are no reason to split. The new sites
        start cold. Each keeps the regions for which `holds(a tile of its group, region)`.
        """
        before = self.find(self._tiles, variant, row)
        sharing = before == before[tile]
        if not (sharing & (kinds >= 0) & (kinds != kinds[tile])).any():
            return False
        keys = np.where(sharing, len(self.table) + 1 + kinds, before)
        _, members, groups = np.unique(keys, return_index=True, return_inverse=True)
        partition = self._partition(groups) if self._used + len(members) <= len(self.table) else None
        if partition is None:
            return False
        sites = self._used + np.arange(len(members))
        is_new = sharing[members]
        self.table[sites[~is_new]] = self.table[before[members[~is_new]]]
        for region in reversed(self.regions_at(before[tile])):
            for site, member in zip(sites[is_new].tolist(), members[is_new].tolist(), strict=True):
                if holds(member, region):
                    self.link(site, region)
        shared = self.table[variant * CODE_WORDS + row]
        shared["partition"] = partition
        shared["first_group"] = self._used
        self._used += len(members)
        return True

    def _partition(self, groups: Indices) -> int | None:
        """The number of the partition that puts each tile in the given group, if there is room for it."""
        key = groups.astype(np.uint16).tobytes()
        if key not in self._partitions and len(self._partitions) + 1 < MAX_PARTITIONS:
            self._partitions[key] = len(self._partitions) + 1
            self._groups[self._tiles, self._partitions[key]] = groups
        return self._partitions.get(key)
