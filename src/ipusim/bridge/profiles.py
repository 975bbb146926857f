"""The profile of all of an engine's runs, which a C++ program can pause, reset, print and have saved."""

import collections
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

from ipusim.engine import Engine
from ipusim.errors import Error
from ipusim.profile import Profile
from ipusim.profiler.harvest import Harvest
from ipusim.profiler.recording import profile_of

# The engines of one program that are given one path get a file each.
_claims: collections.defaultdict[Path, Iterator[int]] = collections.defaultdict(lambda: itertools.count(1))


class RunningProfile:
    def __init__(self) -> None:
        self._harvests: list[Harvest] = []  # One for each chip, once anything is kept.
        self._is_kept = True

    def gather(self, engine: Engine) -> None:
        """Take what the chips have counted since the last call."""
        by_chip = sorted(engine.pod.chips.collect().items())
        fresh = [each for _, reports in by_chip for each in reports if isinstance(each, Harvest)]
        if self._is_kept and self._harvests and fresh:
            for harvest, more in zip(self._harvests, fresh, strict=True):
                harvest.add(more)
        elif self._is_kept and fresh:
            self._harvests = fresh

    def keep(self, is_kept: bool) -> None:
        self._is_kept = is_kept

    def reset(self) -> None:
        self._harvests = []

    def profile(self, engine: Engine) -> Profile | None:
        """That of the slowest replica."""
        if not self._harvests:
            return None
        ipus = engine.executable.target.ipus
        first = max(range(0, len(self._harvests), ipus), key=lambda chip: self._harvests[chip].cycles)
        return profile_of(engine.executable, self._harvests[first : first + ipus])


def save(profile: Profile, path: Path) -> None:
    """The host may be gone by now, so a failure can only be printed."""
    if (count := next(_claims[path])) > 1:
        path = path.with_stem(f"{path.stem}.{count}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        (profile.save_html if path.suffix == ".html" else profile.save)(path)
    except (Error, OSError) as error:
        print(f"ipusim: {error}", file=sys.stderr)
