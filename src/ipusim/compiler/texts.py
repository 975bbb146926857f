"""Source that comes as a string. It is kept as a file, which messages and the debugger then refer to."""

import atexit
import functools
from pathlib import Path

from ipusim import cache, clang
from ipusim.errors import CompileError
from ipusim.files import write_whole

_SUFFIXES = {"c++": ".cpp", "c": ".c", "assembly": ".S", "plain assembly": ".s", "ir": ".ll"}


def file_of(text: str, language: str) -> Path:
    """Its folder is named by its content."""
    if language not in _SUFFIXES:
        raise CompileError(f"text may be {', '.join(_SUFFIXES)}, but not {language}")
    data = clang.encode(text)
    name = Path(cache.digest(data), f"source{_SUFFIXES[language]}")
    try:
        return _keep(cache.directory() / "texts" / name, data)
    except OSError:
        return _keep(_temporary_folder() / name, data)


def _keep(path: Path, data: bytes) -> Path:
    if not path.is_file() or path.read_bytes() != data:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, data)
    return path


@functools.cache
def _temporary_folder() -> Path:
    """Stands in for a cache that cannot be written."""
    import shutil
    import tempfile

    folder = tempfile.mkdtemp(prefix="ipusim-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
