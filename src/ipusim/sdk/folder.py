"""The SDK's folder. A manifest marks it as ours, and tells our files from those that others put there."""

import json
from collections.abc import Iterable
from pathlib import Path

from ipusim.errors import Error
from ipusim.files import write_whole
from ipusim.sdk.tree import Tree

MANIFEST = ".ipusim-sdk"
_FORMAT = 1
_LIST_SEPARATORS = ":;\n"


def check(root: Path) -> None:
    """Refuse a folder that cannot hold the SDK, or that holds something else."""
    if separator := next((mark for mark in _LIST_SEPARATORS if mark in str(root)), None):
        raise Error(f"{root}: search paths cannot hold a name with {separator!r}. Choose another folder")
    if root.exists() and not (root / MANIFEST).is_file() and (not root.is_dir() or any(root.iterdir())):
        raise Error(f"{root} exists, and `ipusim sdk` did not make it. Name a new or an empty folder")


def _listed(root: Path) -> set[str]:
    """An empty or damaged manifest lists nothing, so nothing is deleted on its word."""
    try:
        names = [Path(name) for name in json.loads((root / MANIFEST).read_bytes())["files"]]
    except (ValueError, KeyError, TypeError):
        return set()
    return {name.as_posix() for name in names if not name.is_absolute() and ".." not in name.parts}


def _list(root: Path, names: Iterable[str]) -> None:
    _write(root / MANIFEST, json.dumps({"format": _FORMAT, "files": sorted(names)}, indent=0).encode())


def _write(path: Path, data: bytes) -> None:
    """An unchanged file keeps its time, so that what users built from it is not stale."""
    if not path.is_file() or path.read_bytes() != data:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, data)


def write_files(root: Path, tree: Tree) -> None:
    for name, file in tree.items():
        path = root / name
        _write(path, file.data)
        if file.executable:
            mode = path.stat().st_mode
            path.chmod(mode | (mode & 0o444) >> 2)


def update(root: Path, tree: Tree) -> None:
    """Make `tree` our files in `root`. Wherever this is interrupted, the next call completes it."""
    root.mkdir(parents=True, exist_ok=True)
    if not (root / MANIFEST).exists():
        (root / MANIFEST).touch()
    earlier = _listed(root)
    _list(root, earlier | tree.keys())
    for name in earlier - tree.keys():
        (root / name).unlink(missing_ok=True)
    write_files(root, tree)
    _list(root, tree)
