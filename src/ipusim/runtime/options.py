"""The options that shape a run, and not the executable."""

from dataclasses import dataclass

from ipusim.arch.floating_point import FloatingPoint
from ipusim.arch.links import Links
from ipusim.errors import GraphError
from ipusim.machine.translate.policy import Translate, policy_of
from ipusim.values import expect_integer

_MOST_THREADS = 4096


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    threads: int | None = None
    seed: int | None = None
    floating_point: FloatingPoint | None = None
    translate: Translate = True
    links: Links | None = None

    def __post_init__(self) -> None:
        if self.threads is not None:
            expect_integer("threads", self.threads, 1, _MOST_THREADS)
        if self.seed is not None:
            expect_integer("seed", self.seed, 0, 2**64 - 1)
        if not isinstance(self.floating_point, FloatingPoint | None):
            raise GraphError(f"floating_point must be an ipusim.FloatingPoint, not {self.floating_point!r}")
        if not isinstance(self.links, Links | None):
            raise GraphError(f"links must be an ipusim.Links, not {self.links!r}")
        policy_of(self.translate)
