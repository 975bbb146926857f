"""What each tile holds, as a profile lists it."""

from ipusim.executable.memory_map import MemoryMap
from ipusim.profile import Profile
from ipusim.profile.records import Allocation, Layout, Recording, Stacks, Timeline


def layouts(memory: MemoryMap) -> list[Layout]:
    alike: dict[object, list[int]] = {}
    for tile in range(memory.target.num_tiles):
        alike.setdefault(memory.layout_key(tile), []).append(tile)
    # Tiles may hold different things under the same names, such as a constant each.
    listed: dict[tuple[Allocation, ...], list[int]] = {}
    for tiles in alike.values():
        allocations = memory.allocations(tiles[0])
        records = (
            Allocation(
                each.name, each.use.label, -1 if each.address is None else each.address, each.size, at_peak
            )
            for each, at_peak in zip(allocations, memory.at_peak(allocations).tolist(), strict=True)
        )
        listed.setdefault(tuple(records), []).extend(tiles)
    return [Layout(sorted(tiles), list(records)) for records, tiles in listed.items()]


def memory_profile(memory: MemoryMap) -> Profile:
    """Of a graph that has not run, and need not fit."""

    def recording() -> Recording:
        return Recording(
            arch=memory.target.arch,
            tile_count=memory.target.num_tiles,
            fits=not memory.unplaced,
            steps=[],
            vertices=[],
            instructions=[],
            counts=[],
            sources=[],
            layouts=layouts(memory),
            stacks=Stacks([], [], [], [], []),
            timeline=Timeline([], [], True),
        )

    return Profile(recording)
