"""The headers and the runtime that run on tiles."""

from pathlib import Path

from ipusim import clang

RUNTIME = Path(__file__).parent / "runtime"


def is_system_file(path: str) -> bool:
    """Whether `path` is one of our headers, our runtime or the bundled C and C++ library."""
    return clang.is_bundled(path)
