"""Codelets as a C++ host program adds them: with popc's flags in one string, and from its own folder.

Several threads may call these at once.
"""

import os
import shlex
from pathlib import Path

from ipusim.compiler.driver import Paths, gather
from ipusim.compiler.flags import Options, environment_flags, parse_flags
from ipusim.compiler.inputs import Kind
from ipusim.compiler.texts import file_of
from ipusim.errors import CompileError
from ipusim.objects.codelets import Codelets


def load_codelets(
    paths: Paths, flags: str, arch: str, directory: str | os.PathLike[str] = ".", kind: Kind | None = None
) -> Codelets:
    """Relative paths, in the flags too, start from `directory`. `kind` overrides what the suffixes say."""
    return gather([Path(directory, path) for path in paths], _options(flags, arch, directory), kind)


def compile_text(
    text: str, flags: str, arch: str, kind: Kind = "c++", directory: str | os.PathLike[str] = "."
) -> Codelets:
    return gather([file_of(text, kind)], _options(f"-iquote . {flags}", arch, directory), kind)


def _options(flags: str, arch: str, directory: str | os.PathLike[str]) -> Options:
    try:
        words = shlex.split(flags)
    except ValueError as error:
        raise CompileError(f"cannot split the flags {flags!r}: {error}") from None
    return parse_flags([*words, *environment_flags()], arch, os.fspath(directory))
