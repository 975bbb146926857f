"""What a runner says when it stops, and what it is told. All are plain data, fit for another process.

Chips are numbered through all replicas here.
"""

from dataclasses import dataclass, field

from ipusim.arrays import Bytes
from ipusim.errors import Error
from ipusim.runtime.clocks import Cost


@dataclass(frozen=True)
class Parcel:
    data: Bytes
    poison: Bytes | None = None  # Under the sanitizer: a bit for each bit that has no proper value.


@dataclass(frozen=True)
class Meeting:
    """All chips of a replica come to it. Each gets its parcels, and the greatest readings."""

    parcels: dict[int, Parcel] = field(default_factory=dict)  # By receiver; in the reply, by sender.
    readings: list[int] = field(default_factory=list)  # Of clocks.
    shared_step: int | None = None  # If all replicas must come: the step at which they meet.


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
    fault: Error


Outcome = Done | Faulted | NeedsHost | Meeting
Reply = Meeting | list[Bytes] | None
