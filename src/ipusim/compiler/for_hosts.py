"""Codelets as a C++ host program adds them: with popc's flags in one string, and from its own folder.

Several threads may call these at once.
"""

import atexit
import functools
import os
import shlex
from pathlib import Path

from ipusim import cache, clang
from ipusim.compiler.driver import Paths, gather
from ipusim.compiler.flags import Options, environment_flags, parse_flags
from ipusim.compiler.inputs import Kind
from ipusim.errors import CompileError
from ipusim.files import write_whole
from ipusim.objects.codelets import Codelets

_SUFFIXES = {"c++": ".cpp", "c": ".c", "assembly": ".S", "plain assembly": ".s", "ir": ".ll"}


def load_codelets(
    paths: Paths, flags: str, arch: str, directory: str | os.PathLike[str] = ".", kind: Kind | None = None
) -> Codelets:
    """Relative paths, in the flags too, start from `directory`. `kind` overrides what the suffixes say."""
    return gather([Path(directory, path) for path in paths], _options(flags, arch, directory), kind)


def compile_text(
    text: str, flags: str, arch: str, kind: Kind = "c++", directory: str | os.PathLike[str] = "."
) -> Codelets:
    """The text is kept as a file named by its content, which messages and the debugger then refer to."""
    if kind not in _SUFFIXES:
        raise CompileError(f"text may be {', '.join(_SUFFIXES)}, but not {kind}")
    data = clang.encode(text)
    name = cache.digest(data) + _SUFFIXES[kind]
    try:
        path = _keep(cache.directory() / "texts" / name, data)
    except OSError:
        path = _keep(_temporary_folder() / name, data)
    return gather([path], _options(f"-iquote . {flags}", arch, directory), kind)


def _options(flags: str, arch: str, directory: str | os.PathLike[str]) -> Options:
    try:
        words = shlex.split(flags)
    except ValueError as error:
        raise CompileError(f"cannot split the flags {flags!r}: {error}") from None
    return parse_flags([*words, *environment_flags()], arch, os.fspath(directory))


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
