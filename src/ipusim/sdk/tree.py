"""Files by their place in a folder, before any of them is written."""

from pathlib import Path
from typing import NamedTuple

SOURCES = Path(__file__).parent


class File(NamedTuple):
    data: bytes
    executable: bool = False


Tree = dict[str, File]


def copied(source: Path, place: str) -> Tree:
    """Every file below `source`, moved below `place`."""
    paths = (path for path in sorted(source.rglob("*")) if path.is_file())
    return {f"{place}/{path.relative_to(source).as_posix()}": File(path.read_bytes()) for path in paths}
