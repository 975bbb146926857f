"""Writing a file that users keep."""

import os
from pathlib import Path


def write_whole(path: str | os.PathLike[str], data: bytes) -> None:
    """The name never stands for half a file: an earlier one stays until the new one is complete."""
    partial = Path(f"{os.fspath(path)}.{os.urandom(8).hex()}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
