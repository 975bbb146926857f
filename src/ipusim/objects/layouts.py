"""How the vertex state refers to a field's data, in each of Poplar's layouts."""

from typing import NamedTuple

from ipusim.arch import memory


class Scale(NamedTuple):
    """Of a 16-bit pointer."""

    unit: int
    origin: int  # The address that zero stands for.


SCALES = {"SCALED_PTR32": Scale(4, memory.BASE), "SCALED_PTR64": Scale(8, 0), "SCALED_PTR128": Scale(16, 0)}


def unit_of(layout: str) -> int:
    """The alignment that a pointer of this layout needs."""
    return SCALES[layout].unit if layout in SCALES else 1


def reach_of(layout: str) -> int:
    """The end of the memory that a pointer of this layout reaches."""
    if layout not in SCALES:
        return memory.END
    return min(SCALES[layout].origin + (SCALES[layout].unit << 16), memory.END)


def descriptor_size(layout: str | None) -> int:
    """Of one row in a nested field's table."""
    if layout == "SPAN":
        return 8
    return 2 if layout in SCALES else 4
