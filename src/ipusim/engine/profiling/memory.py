"""What each tile holds, as a profile lists it."""

from ipusim.engine.build import Build
from ipusim.profile import Profile
from ipusim.profile.records import Allocation, Layout, Recording, Stacks, Timeline


def layouts(build: Build) -> list[Layout]:
    tiles: dict[tuple[Allocation, ...], list[int]] = {}
    for number in range(build.target.num_tiles):
        record = build.tile(number)
        peak = set(map(id, record.peak))
        allocations = (
            Allocation(
                each.name,
                each.kind,
                -1 if each.address is None else each.address,
                each.size,
                id(each) in peak,
            )
            for each in record.allocations
        )
        tiles.setdefault(tuple(allocations), []).append(number)
    return [Layout(numbers, list(allocations)) for allocations, numbers in tiles.items()]


def memory_profile(build: Build) -> Profile:
    """Of a graph that has not run, and need not fit."""
    target, stacks, timeline = build.target, Stacks([], [], [], [], []), Timeline([], [], True)
    return Profile(
        lambda: Recording(
            target.arch, target.num_tiles, build.fits, [], [], [], [], [], layouts(build), stacks, timeline
        )
    )
