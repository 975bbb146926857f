"""What a runner says when it stops, and what it is told. All are plain data, fit for another process."""

from dataclasses import dataclass, field

from ipusim.arrays import Bytes
from ipusim.errors import TileFault
from ipusim.runtime.clocks import Cost


@dataclass(frozen=True)
class Parcel:
    data: Bytes
    poison: Bytes | None = None  # Under the sanitizer: a bit for each bit that has no proper value.


@dataclass(frozen=True)
class Meeting:
    """Every chip stops for one at the same step. Each gets its parcels, and the greatest readings."""

    parcels: dict[int, Parcel] = field(default_factory=dict)  # By receiver; in the reply, by sender.
    readings: list[int] = field(default_factory=list)  # Of clocks.


@dataclass(frozen=True)
class NeedsHost:
    """At a `HostAction`. The reply has this chip's share of each thing that the host sends."""

    step: int
    data: list[Bytes]  # This chip's share of each thing that goes to the host.


@dataclass(frozen=True)
class Done:
    cost: Cost
    reports: tuple[object, ...]  # One from each instrument.


@dataclass(frozen=True)
class Faulted:
    fault: TileFault


Outcome = Done | Faulted | NeedsHost | Meeting
Reply = Meeting | list[Bytes] | None
