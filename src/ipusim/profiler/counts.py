"""Tallies as records: the runs and cycles of listed instructions, by step, vertex and path of calls."""

from collections.abc import Iterator, Mapping

import numpy as np

from ipusim.arch import memory, timing
from ipusim.arrays import Ints, ints
from ipusim.executable.model import Executable
from ipusim.objects.image import Image
from ipusim.profile.records import Counts
from ipusim.profiler.harvest import Harvest
from ipusim.profiler.listing import Listing
from ipusim.profiler.tallies import Rows, calls_of, stretches

_UNLISTED = "(code written at run time)"
_NO_ISSUE = -1
Owner = tuple[int, int]  # The indices of a step, and of its vertices or -1.


class _Code:
    """An image, listed as far as it has run."""

    def __init__(self, image: Image, listing: Listing) -> None:
        self._image = image
        self._listing = listing
        self._edges = ints([(each.address, each.end) for each in image.code])
        self._is_listed = np.zeros(len(self._edges), np.bool_)
        self._index = np.full((self._edges[:, 1].max() - memory.BASE) // 4 + 1, _NO_ISSUE)

    def _row(self, addresses: Ints) -> Ints:
        return np.clip((addresses - memory.BASE) // 4, 0, len(self._index) - 1)

    def issues(self, addresses: Ints) -> Ints:
        """The index of the one that starts at each of these, which ascend."""
        firsts, stops = np.searchsorted(addresses, self._edges.T)
        for number in np.flatnonzero((firsts < stops) & ~self._is_listed).tolist():
            self._is_listed[number] = True
            starts, indices = ints(self._listing.add(self._image, self._image.code[number])).reshape(-1, 2).T
            self._index[self._row(starts)] = indices
        return self._index[self._row(addresses)]

    def call_before(self, site: int) -> int:
        return int(max(self.issues(ints([site - 8, site - 4]))))


def _of_workers(rows: Rows) -> tuple[Ints, Ints, Ints]:
    """The addresses that have run, how often, and for how many cycles."""
    marked, running = ints(rows["address"]), rows["runs"].cumsum()
    lengths = np.append(np.diff(marked) // 4, 0) * (running > 0)
    firsts = np.cumsum(lengths) - lengths
    addresses = np.repeat(marked - 4 * firsts, lengths) + 4 * np.arange(lengths.sum())
    runs = np.repeat(running, lengths)
    cycles = runs * timing.SLOT
    cycles[firsts[lengths > 0]] += rows["cycles"][lengths > 0]
    return addresses, runs, cycles


class CountRecords:
    def __init__(self, executable: Executable, listing: Listing) -> None:
        self._executable = executable
        self._unlisted = listing.add_unlisted(_UNLISTED)
        self._codes = [_Code(each.image, listing) for each in executable.memory.images]

    def of(self, harvest: Harvest, launchers: Mapping[int, Owner], owners: Ints) -> Iterator[Counts]:
        """`launchers` are by path. `owners` has a row for each vertex of the executable."""
        tiles, vertices = harvest.tiles, harvest.vertices
        images = self._executable.memory.image_of_tile[tiles.start : tiles.stop]
        homes = self._executable.vertices.tile[vertices] - tiles.start
        # An entry may have the address that another has in another image.
        keys = list(zip(images[homes].tolist(), harvest.vertex_paths.tolist(), strict=True))
        roots = dict(zip(keys, map(tuple, owners[vertices].tolist()), strict=True))
        rows = harvest.tallies.summed()
        calls = calls_of(rows, [*(path for _, path in roots), *launchers])
        left: dict[Owner, Ints] = {}  # The workers' cycles on each tile that no listed instruction has.
        for key, home, cycles in zip(keys, homes.tolist(), harvest.vertex_cycles[0].tolist(), strict=True):
            if cycles:
                if roots[key] not in left:
                    left[roots[key]] = np.zeros(len(tiles), np.int64)
                left[roots[key]][home] += cycles
        for members, path, is_supervisor, own in stretches(rows, images):
            image, call = int(images[members[0]]), calls.get(path)
            # A step that was cut short has tallies, but no owner.
            if not call or not (owner := launchers.get(call.root) or roots.get((image, call.root))):
                continue
            code = self._codes[image]
            if is_supervisor:
                addresses, runs, cycles = ints(own["address"]), own["runs"], own["cycles"]
                issues = code.issues(addresses)
                issues[issues == _NO_ISSUE] = self._unlisted
            else:
                addresses, runs, cycles = _of_workers(own)
                issues = code.issues(addresses)
            kept = (issues != _NO_ISSUE) & ((runs | cycles) != 0)
            if not is_supervisor and owner in left:
                left[owner][members] -= cycles[kept].sum()
            sites = [each for each in map(code.call_before, call.sites) if each != _NO_ISSUE]
            columns: tuple[list[int], list[int], list[int]] = (
                issues[kept].tolist(),
                runs[kept].tolist(),
                cycles[kept].tolist(),
            )
            numbers = [tiles.start + each for each in members]
            yield Counts(numbers, is_supervisor, *columns, owner[0], owner[1], sites)
        for owner, cycles in left.items():
            for amount in np.unique(cycles[cycles > 0]).tolist():
                members = (tiles.start + np.flatnonzero(cycles == amount)).tolist()
                yield Counts(members, False, [self._unlisted], [0], [amount], *owner, [])
