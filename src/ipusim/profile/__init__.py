"""Where the cycles and the memory of a run went: `run.profile`, with `profile=True`."""

from ipusim.profile.model import Profile, load
from ipusim.profile.storage import ProfileError
from ipusim.profile.summary import compare

__all__ = ["Profile", "ProfileError", "compare", "load"]
