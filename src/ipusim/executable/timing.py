"""The time of an action that runs no code: phases that follow one another, each on some tiles."""

from dataclasses import dataclass

from ipusim.arrays import Ints


@dataclass(frozen=True, eq=False)
class OnTile:
    """Each tile works by itself, as copy vertices do."""

    tiles: Ints  # Ascending, in every phase.
    cycles: Ints


@dataclass(frozen=True, eq=False)
class Crossing:
    """The part of an exchange that goes between chips. Links and tiles work at once."""

    tiles: Ints  # Those that wait for the links.
    link_bytes: int  # On the busiest link.
    hops: int  # Of the longest route.
    chips: int  # From the first that takes part to the last.
    gateway_bytes: int = 0  # From the busiest machine to other domains of links.


@dataclass(frozen=True, eq=False)
class Exchange:
    """A barrier of these tiles, on each chip apart unless there is a crossing, and then each one's row."""

    tiles: Ints
    cycles: Ints
    crossing: Crossing | None = None


@dataclass(frozen=True, eq=False)
class HostTrip:
    """Bytes go to or from these tiles, over each chip's link to the host."""

    tiles: Ints
    sizes: Ints
    waits_for_host: bool  # A remote buffer is only memory, and does not.


Phase = OnTile | Exchange | HostTrip


@dataclass(frozen=True, eq=False)
class Timing:
    phases: tuple[Phase, ...] = ()
    is_estimated: bool = False  # Whether a formula stands in for a plan, or the host or a link takes part.
    nbytes: int = 0  # That arrive, at all receivers together.
    tensors: tuple[str, ...] = ()  # The first few that it moves.
