"""What users ask of the sanitizer."""

import fnmatch
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ipusim.errors import GraphError, suggestion

KINDS = (
    "out-of-bounds",
    "uninitialised",
    "race",
    "stack-overflow",
    "calling-convention",
    "exchange",
    "floating-point",
)


@dataclass(frozen=True, kw_only=True)
class Sanitizer:
    """A value for `sanitize=`. `True` stands for the defaults.

    `collect`: go on after a finding, and list one for each place in `run.findings`.
    `suppress`: findings to ignore, as "KIND" or "KIND:PLACE". A place is a file, `file:line`, a function or a
    vertex, and may have shell wildcards.
    `log_floating_point`: also list the first invalid operation, division by zero and overflow of a run.
    `strict`: excuse nothing, neither waiting on a flag nor reading ahead. See `run.excused`.
    """

    collect: bool = False
    suppress: Sequence[str] = ()
    log_floating_point: bool = False
    strict: bool = False

    def __post_init__(self) -> None:
        rules = (self.suppress,) if isinstance(self.suppress, str) else tuple(self.suppress)
        object.__setattr__(self, "suppress", rules)
        for rule in rules:
            if (kind := str(rule).partition(":")[0]) not in (*KINDS, "*"):
                raise GraphError(
                    f"cannot suppress {rule!r}: {kind!r} is no kind of finding{suggestion(kind, KINDS)}"
                )

    def suppresses(self, kind: str, locations: Iterable[str], names: Iterable[str]) -> bool:
        """`locations` are `file:line`, and `names` those of functions and vertices."""
        places = {"", *names}
        for location in locations:
            for place in (location, location.rpartition(":")[0]):
                places |= {place, os.path.basename(place), os.path.relpath(place)}
        return any(
            wanted in (kind, "*") and (pattern in places or fnmatch.filter(places, pattern))
            for wanted, _, pattern in (rule.partition(":") for rule in self.suppress)
        )
