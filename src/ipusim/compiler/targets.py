"""The value of popc's `--target`: names between commas, or a JSON list."""

import json
from typing import NamedTuple

from ipusim.errors import CompileError

SDK_VERSION = "3.4.0"  # The release of Poplar whose interface we offer.
UNSIMULATED = ("cpu", "ipu1")  # Builds list these beside the IPUs that we simulate.


class Target(NamedTuple):
    arch: str
    flags: tuple[str, ...] = ()
    variant: str = ""  # As in PopLibs' "ipu2:cpp": a second build for one architecture.

    @property
    def name(self) -> str:
        return f"{self.arch}:{self.variant}" if self.variant else self.arch


def parse_targets(text: str) -> list[Target]:
    """In JSON, an item is a name or an object with "arch" (or "name") and perhaps "compile-flags"."""
    listed = text.strip("' ")  # CMake leaves the quotes on when no shell runs the command.
    if not listed.startswith("["):
        return [_target(name.strip()) for name in listed.split(",")]
    try:
        return [_target(item) for item in json.loads(listed)]
    except (ValueError, KeyError, AttributeError, TypeError, RecursionError):
        raise CompileError(f'expected a list of targets such as ["ipu2"], not {text[:200]!r}') from None


def _target(item: str | dict[str, str]) -> Target:
    if isinstance(item, str):
        item = {"name": item}
    arch, _, variant = str(item.get("name") or item["arch"]).partition(":")
    return Target(str(item.get("arch") or arch), tuple(map(str, item.get("compile-flags", ()))), variant)


def flags_for(arch: str, targets: list[Target]) -> list[str] | None:
    """The flags of the first target with that architecture, or None if there is none."""
    return next((list(target.flags) for target in targets if target.arch == arch), None)
