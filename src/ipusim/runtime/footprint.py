"""Whether the host has the memory for a pod."""

import os
from collections.abc import Sequence
from pathlib import Path

from ipusim.arch import memory
from ipusim.arrays import greatest, totals
from ipusim.errors import GraphError
from ipusim.executable.model import Executable
from ipusim.runtime.instrument import Tool

_TILE_BYTES = 20_000  # Measured: the records of a tile, and the pages of its code and stacks.
_PROCESS_BYTES = 190_000_000
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


class PodTooLarge(GraphError):
    """The chips would not fit in the host's memory."""


def host_bytes() -> int:
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(physical, int(limit)) if limit.isdigit() else physical


def chip_bytes(executable: Executable, tools: Sequence[Tool]) -> int:
    """On average, once all variables have been written."""
    blocks, tiles = executable.memory.blocks, executable.target.num_tiles
    # Blocks may share memory, and may leave gaps.
    reach = greatest(blocks.tile, blocks.address + blocks.size, tiles, memory.BASE) - memory.BASE
    used = int(totals(blocks.tile, blocks.size, tiles).clip(max=reach).sum())
    return (tiles * _TILE_BYTES + used * (1 + sum(tool.shadows for tool in tools))) // executable.target.ipus


def check_room(executable: Executable, tools: Sequence[Tool], chips_here: int) -> None:
    """Given the chips of all the processes on this host."""
    if chips_here < 2:
        return
    each, room = chip_bytes(executable, tools), host_bytes()
    if chips_here > (held := max(1, (room - _PROCESS_BYTES) // each)):
        ranks = -(-executable.chips // held)
        raise PodTooLarge(
            f"{chips_here} chips need about {chips_here * each / 1e9:,.1f} GB, "
            f"and this host has {room / 1e9:,.1f} GB. "
            f"The pod would fit {ranks} ranks, each on such a host: mpiexec -n {ranks} ipusim pod COMMAND..."
        )
