"""What lies beyond a chip: the host, and the links to other chips. docs/fidelity.md has the sources."""

import math
import numbers
from dataclasses import dataclass, fields

from ipusim.errors import GraphError


@dataclass(frozen=True, kw_only=True)
class Links:
    """These belong to a machine, not to the chip. Times are in tile cycles, and rates are for one chip.

    A stream copy waits for the host, moves its bytes, and ends with a handshake. The host keeps up only
    `host_bytes_per_cycle`, so the wait grows with the size; the bytes then arrive in a burst.
    """

    host_wait: int = 80_600
    host_transfer: int = 1_630
    host_handshake: int = 81_850
    host_bytes_per_cycle: float = 2.5
    host_burst_bytes_per_cycle: float = 15.2
    link_bytes_per_cycle: float = 19.9  # Each way, between neighbouring chips.
    link_latency: int = 200
    hop_latency: int = 20
    gateway_bytes_per_cycle: float = 18.8  # From a machine of four chips to another 64.
    gateway_latency: int = 2_000

    def __post_init__(self) -> None:
        for field in fields(self):
            value, is_rate = getattr(self, field.name), field.type is float
            kind, least = (numbers.Real, 0.001) if is_rate else (numbers.Integral, 0)
            if not isinstance(value, kind) or not least <= float(value) < 1e12:
                noun = "a number" if is_rate else "an integer"
                raise GraphError(f"{field.name} must be {noun} from {least} to 1e12, not {value!r}")

    def barrier_across(self, chips: int) -> int:
        """What a barrier costs beyond those on each chip. It goes to the middle of the ladder and back."""
        return 2 * self.hop_latency * (1 + chips // 4)

    def latency(self, hops: int, gateway_bytes: int) -> int:
        """Of the longest route."""
        return self.link_latency + hops * self.hop_latency + self.gateway_latency * (gateway_bytes > 0)

    def duration(self, link_bytes: int, gateway_bytes: int) -> int:
        """Given the bytes on the busiest of each."""
        return math.ceil(
            max(link_bytes / self.link_bytes_per_cycle, gateway_bytes / self.gateway_bytes_per_cycle)
        )
