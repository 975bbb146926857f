"""What each tile holds, and when, as a profile lists it."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ipusim.executable.lifetimes import ALWAYS, Lifetimes
from ipusim.executable.memory_map import MemoryMap
from ipusim.objects.vertices import Vertex
from ipusim.profile import Profile
from ipusim.profile.records import Allocation, Layout, Moment, Recording, Stacks, Timeline
from ipusim.profiler.titles import title


class MemoryRecords(NamedTuple):
    layouts: list[Layout]
    moments: list[Moment]
    lifetimes: list[list[int]]
    titles: list[list[str]]


def _layouts(memory: MemoryMap) -> list[Layout]:
    alike: dict[object, list[int]] = {}
    for tile in range(memory.target.num_tiles):
        alike.setdefault(memory.layout_key(tile), []).append(tile)
    # Tiles may hold different things under the same names, such as a constant each.
    listed: dict[tuple[tuple[Allocation, ...], tuple[int, ...]], list[int]] = {}
    for tiles in alike.values():
        allocations = memory.allocations(tiles[0])
        records = (
            Allocation(
                each.name, each.use.label, -1 if each.address is None else each.address, each.size, at_peak
            )
            for each, at_peak in zip(allocations, memory.at_peak(allocations).tolist(), strict=True)
        )
        listed.setdefault((tuple(records), tuple(each.lifetime for each in allocations)), []).extend(tiles)
    return [Layout(sorted(tiles), list(records), list(lives)) for (records, lives), tiles in listed.items()]


def _spells(lifetimes: Lifetimes, moments: int) -> list[list[int]]:
    """Points count backwards, and moments forwards."""
    bounds = np.clip(moments - np.column_stack([lifetimes.starts, lifetimes.stops]).ravel(), 0, None).tolist()
    spells = [
        bounds[2 * first : 2 * stop][::-1] for first, stop in itertools.pairwise(lifetimes.edges.tolist())
    ]
    spells[ALWAYS] = [0, moments]
    return spells


def memory_records(
    memory: MemoryMap, moments: list[Moment], vertices: Iterable[Vertex] = ()
) -> MemoryRecords:
    moments = moments or [Moment("at all times", [])]
    entries = {each.entry: each.name for each in vertices}
    parts = (part for each in memory.images for part in (*each.image.code, *each.image.variables))
    symbols = dict.fromkeys(part.symbol_at(0)[0] for part in parts)
    titles = [[symbol, title(symbol, symbol, entries)] for symbol in symbols]
    return MemoryRecords(_layouts(memory), moments, _spells(memory.lifetimes, len(moments)), titles)


def memory_profile(memory: MemoryMap) -> Profile:
    """Of a graph that has not run, and need not fit."""

    def recording() -> Recording:
        names, steps = memory.step_names, memory.lifetimes.steps[::-1].tolist()
        moments = [Moment(names[step] if names else f"step {at}", []) for at, step in enumerate(steps, 1)]
        return Recording(
            arch=memory.target.arch,
            tile_count=memory.target.num_tiles,
            fits=not memory.unplaced,
            steps=[],
            vertices=[],
            instructions=[],
            counts=[],
            sources=[],
            stacks=Stacks([], [], [], [], []),
            timeline=Timeline([], [], True),
            tiles_per_chip=memory.target.tiles,
            loops=[],
            **memory_records(memory, moments)._asdict(),
        )

    return Profile(recording)
