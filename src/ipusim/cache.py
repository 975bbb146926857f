"""The disk cache of compiled code and translations.

An entry is written under a temporary name and renamed, so readers see all of it or none, and it
starts with its own checksum, so a damaged entry is a miss. Deleting the folder is always safe.
"""

import contextlib
import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path

PACKAGE = Path(__file__).parent
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def directory() -> Path:
    if chosen := os.environ.get("IPUSIM_CACHE_DIR"):
        return Path(os.path.expanduser(chosen))  # A Dockerfile or a CI setting leaves the tilde alone.
    import platformdirs

    return platformdirs.user_cache_path("ipusim")


def digest(*parts: object) -> str:
    """A key for `parts`: bytes, or values whose `repr` is the same in every process."""
    state = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else repr(part).encode()
        state.update(len(data).to_bytes(8, "little") + data)
    return state.hexdigest()[:40]


@functools.cache
def fingerprint(*parts: str) -> str:
    """A key for the given files and folders of this package: entries depend on the code that made them."""
    roots = [PACKAGE / part for part in parts]
    paths = [path for root in roots for path in (root, *sorted(root.rglob("*")))]
    return digest(*(path.read_bytes() for path in paths if path.suffix != ".pyc" and path.is_file()))


def load(kind: str, key: str) -> bytes | None:
    try:
        entry = (directory() / kind / key).read_bytes()
    except OSError:
        return None
    checksum, data = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
    return data if hashlib.sha256(data).digest() == checksum else None


def store(kind: str, key: str, data: bytes) -> None:
    """Keep `data` if possible: a full or read-only disk costs time, never a result."""
    folder = directory() / kind
    partial = folder / f"{key}.{os.urandom(8).hex()}.partial"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(hashlib.sha256(data).digest() + data)
        partial.replace(folder / key)
    except OSError:
        with contextlib.suppress(OSError):
            partial.unlink()


def remember(kind: str, key: str, make: Callable[[], bytes]) -> bytes:
    data = load(kind, key)
    if data is None:
        data = make()
        store(kind, key, data)
    return data
