"""Profile files: gzip around one JSON object with `format`, `version` and `recording`."""

import gzip
import json
import os
import typing
import zlib
from typing import Any

from ipusim.errors import Error
from ipusim.files import write_whole
from ipusim.profile.paths import Entry, distinct_paths
from ipusim.profile.records import Recording

FORMAT, VERSION = "ipusim profile", 2
MAX_BYTES = 1 << 30  # Unpacked.
_TILES_OF_A_CHIP = 1472


class ProfileError(Error):
    """A file is no profile that this release can read."""


def _plain(value: Any) -> Any:
    if hasattr(value, "_fields"):
        return {name: _plain(item) for name, item in zip(value._fields, value, strict=True)}
    return (
        [_plain(item) for item in value]
        if isinstance(value, list) and value and type(value[0]) is not int
        else value
    )


def _typed(value: Any, kind: Any) -> Any:
    if hasattr(kind, "_fields"):
        return kind(**{name: _typed(value[name], item) for name, item in kind.__annotations__.items()})
    if type(value) is not (typing.get_origin(kind) or kind):
        raise TypeError(value)
    return [_typed(item, *typing.get_args(kind)) for item in value] if type(value) is list else value


def pack(recording: Recording) -> bytes:
    document = {"format": FORMAT, "version": VERSION, "recording": _plain(recording)}
    return gzip.compress(json.dumps(document, separators=(",", ":")).encode(), 6, mtime=0)


def write(path: str | os.PathLike[str], data: bytes) -> None:
    try:
        write_whole(path, data)
    except OSError as error:
        raise ProfileError(f"cannot write {os.fspath(path)}: {error.strerror}") from None


def damaged(path: str | os.PathLike[str]) -> ProfileError:
    return ProfileError(f"{os.fspath(path)} is damaged, or is no ipusim profile")


def _add_version_2(recording: Any) -> None:
    """Version 1 has no calls, loops, chips or lifetimes, and counts instructions over the whole run."""
    recording.update(
        tiles_per_chip=min(recording["tile_count"], _TILES_OF_A_CHIP),
        loops=[],
        titles=[],
        moments=[{"name": "when each tile is fullest", "steps": []}],
        lifetimes=[[], [0, 1]],
    )
    for instruction in recording["instructions"]:
        instruction.update(title=instruction["function"], inlined_at=[])
    for counts in recording["counts"]:
        counts.update(step=-1, vertices=-1, calls=[])
    for layout in recording["layouts"]:
        layout["lifetimes"] = [int(each["at_peak"]) for each in layout["allocations"]]
    paths = distinct_paths([Entry((), str(step["name"])) for step in recording["steps"]])
    for step, path in zip(recording["steps"], paths, strict=True):
        idle, is_stream = [0] * len(step["busy"]), step["kind"] == "stream"
        step.update(
            host=step["exchange"] * is_stream,
            computing=idle if step["exchange"] else step["busy"],
            hosting=step["busy"] if is_stream else idle,
            nbytes=0,
            tensors=[],
            is_estimated=step["kind"] != "compute set",
            path=path,
            link=0,
            linking=idle,
        )


def read(path: str | os.PathLike[str]) -> Recording:
    try:
        with gzip.open(path) as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ProfileError(f"{os.fspath(path)} unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
        document = json.loads(data)
        if document["format"] != FORMAT:
            raise damaged(path)
        if document["version"] > VERSION:
            raise ProfileError(
                f"{os.fspath(path)} has version {document['version']} of the profile format, "
                f"and this release reads up to version {VERSION}: upgrade ipusim"
            )
        if document["version"] == 1:
            _add_version_2(document["recording"])
        recording: Recording = _typed(document["recording"], Recording)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, LookupError, TypeError, RecursionError):
        raise damaged(path) from None
    except OSError as error:
        raise ProfileError(f"cannot read {os.fspath(path)}: {error.strerror}") from None
    return recording
