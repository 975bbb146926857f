"""A profile: the sums of a run, and the reports made from them."""

import html
import os

from ipusim.profile import storage
from ipusim.profile.advice import Advice, advise
from ipusim.profile.page import render
from ipusim.profile.perfetto import trace_events
from ipusim.profile.records import Recording
from ipusim.profile.summary import summarise
from ipusim.profile.sums import Sums


class Profile(Sums):
    def __reduce__(self) -> tuple[type["Profile"], tuple[Recording]]:
        return Profile, (self.recording,)

    @property
    def advice(self) -> list[Advice]:
        return advise(self)

    def summary(self, rows: int = 8) -> str:
        return summarise(self, rows)

    def html(self) -> str:
        """One page that needs nothing else."""
        return render(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        storage.write(path, storage.pack(self.recording))

    def save_html(self, path: str | os.PathLike[str]) -> None:
        storage.write(path, self.html().encode(errors="replace"))

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """In the Trace Event format, which Perfetto opens. A cycle shows as a microsecond."""
        storage.write(path, trace_events(self.recording).encode())

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        return f"<Profile of {self.cycles:,} cycles on {self.recording.tile_count} tiles>"

    def _repr_html_(self) -> str:
        page, style = html.escape(self.html()), "width:100%;height:720px;border:0"
        return f'<iframe sandbox="allow-scripts" srcdoc="{page}" style="{style}"></iframe>'


def load(path: str | os.PathLike[str]) -> Profile:
    """A profile that `Profile.save` wrote, in this release or an earlier one."""
    profile = Profile(storage.read(path))
    try:
        profile.summary()  # This follows every reference between the records.
    except (LookupError, ValueError, OverflowError, MemoryError):
        raise storage.damaged(path) from None
    return profile
