"""Remember what preprocessing a file gave, for as long as no file that it could have read changes."""

import json
import os
import re
import time
from collections.abc import Callable
from pathlib import Path

from ipusim import cache, clang
from ipusim.compiler.flags import Options
from ipusim.compiler.preprocessing import Source, preprocess

_NAMED_HEADER = re.compile(rb'(?:include|include_next|import|embed)\s*\(?\s*[<"]([^>"\n\0]+)[>"]')

Product = Callable[[Source], bytes]


def from_preprocessed(
    path: Path, language: clang.Language, options: Options, version: str, make: Product
) -> tuple[str, bytes]:
    """What `make` gives for the preprocessed file, and a key for it. `version` identifies `make`."""
    recipe = (
        str(path),
        language,
        clang.identity(),
        cache.fingerprint("clang.py", "compiler/flags.py", "compiler/preprocessing.py"),
        version,
    )
    request = cache.digest(*recipe, options, cache.fingerprint("device/include"))
    if stored := cache.load("requests", request):
        key, contents, presence = json.loads(stored)
        if _unchanged(contents, presence) and (product := cache.load("products", key)) is not None:
            return key, product
    started = time.time_ns()
    source = preprocess(path, language, options)
    named = [value for value in options.preprocessor if os.path.isabs(value)]
    read = {str(path), *filter(os.path.isfile, [*clang.included_files(source.text), *named])}
    presence = _presence(read, [*options.folders, *map(str, clang.system_includes(language))])
    read |= {name for name, present in presence.items() if present and os.path.isfile(name)}
    fixed = (f"{clang.home()}{os.sep}", f"{clang.DEVICE_INCLUDE}{os.sep}")  # The request covers these.
    contents = {name: _digest(name) for name in read if not name.startswith(fixed)}
    settled = not any(_changed_since(name, started) for name in contents)
    flags = (
        options.arch,
        options.for_language(language),
        options.warnings,
        options.llvm,
        options.has_variables,
    )
    # Diagnostics depend on how the files were written, and not only on what they expand to.
    key = cache.digest(*recipe, flags, source.text, sorted(contents.items()))
    product = cache.remember("products", key, lambda: make(source))
    if settled:
        cache.store("requests", request, json.dumps([key, contents, presence]).encode())
    return key, product


def _unchanged(contents: dict[str, str | None], presence: dict[str, bool]) -> bool:
    return all(_digest(name) == digest for name, digest in contents.items()) and all(
        os.access(name, os.F_OK) == present for name, present in presence.items()
    )


def _digest(name: str) -> str | None:
    try:
        with open(name, "rb") as file:
            return cache.digest(file.read())
    except OSError:
        return None


def _changed_since(name: str, moment: int) -> bool:
    """A file saved while clang ran may not be the one that clang read."""
    try:
        return moment <= os.stat(name).st_ctime_ns <= time.time_ns()
    except OSError:
        return True


def _presence(read: set[str], search: list[str]) -> dict[str, bool]:
    """Which of the places exist where a new header would hide one that was read, or be found at last.

    One missing folder stands for everything in it.
    """
    prefixes = [os.path.join(folder, "") for folder in search]
    found = {name.removeprefix(prefix) for name in read for prefix in prefixes if name.startswith(prefix)}
    wanted = {folder: set(found) for folder in search if not clang.is_bundled(folder)}
    for name in read:
        if not clang.is_bundled(name):
            named = {os.fsdecode(header) for header in _NAMED_HEADER.findall(Path(name).read_bytes())}
            for folder in (os.path.dirname(name), *search):
                if not clang.is_bundled(folder):
                    wanted.setdefault(folder, set(found)).update(named)
    presence: dict[str, bool] = {}
    for folder, headers in wanted.items():
        for header in headers:
            place = folder
            for part in Path(header).parts:
                place = os.path.join(place, part)
                if place not in presence:
                    presence[place] = os.access(place, os.F_OK)
                if not presence[place]:
                    break
    return presence
