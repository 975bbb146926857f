"""The runtime: every source file under device/runtime, each compiled only when a program needs it."""

import functools
import re
from pathlib import Path

from ipusim import cache, clang, device
from ipusim.compiler import inputs
from ipusim.compiler.flags import Options
from ipusim.objects.model import SUPERVISOR_SUFFIX, ObjectFile

# Without builtins, so that the loop in `strlen` does not become a call to `strlen`.
_DIALECT = ("-fno-builtin",)


class Runtime:
    """A `Provider`."""

    def __init__(self, arch: str) -> None:
        self._options = Options(arch, dialect=_DIALECT, repeats_any_count=True)
        self._loaded: dict[Path, inputs.Contents] = {}

    def provide(self, symbol: str) -> ObjectFile | None:
        plain = symbol.removesuffix(SUPERVISOR_SUFFIX)
        key = cache.digest(
            plain, self._options.arch, cache.fingerprint("device", "compiler/runtime_library.py")
        )
        home = cache.remember("runtime", key, lambda: self._search(plain).encode()).decode()
        if not home:
            return None
        objects, units, *_ = self._load(device.RUNTIME / home)
        found = (obj for obj in objects if _exports(obj, symbol))
        return units[0].provide(symbol) if units else next(found, None)

    def _load(self, path: Path) -> inputs.Contents:
        if path not in self._loaded:
            self._loaded.setdefault(path, inputs.load(path, self._options))  # Threads may race.
        return self._loaded[path]

    def _defines(self, path: Path, symbol: str) -> bool:
        objects, units, *_ = self._load(path)
        return any(_exports(obj, symbol) for obj in objects) or any(symbol in unit.symbols for unit in units)

    def _search(self, symbol: str) -> str:
        """The file that defines `symbol`, or nothing. The likeliest files are compiled first."""
        for path in [*self._loaded, *_likely_files(symbol)]:
            if self._defines(path, symbol):
                return str(path.relative_to(device.RUNTIME))
        for path in _sources():
            if self._may_define(path, symbol) and self._defines(path, symbol):
                return str(path.relative_to(device.RUNTIME))
        return ""

    def _may_define(self, path: Path, symbol: str) -> bool:
        """Macros can build a name from parts: assembler macros any name, the preprocessor's a visible one."""
        if inputs.language_of(path) == inputs.ASSEMBLY:
            return True
        return _source_name(symbol) in _words(path, self._options.arch)


@functools.cache
def runtime_for(arch: str) -> Runtime:
    return Runtime(arch)


def _exports(obj: ObjectFile, symbol: str) -> bool:
    return symbol in obj.symbols and obj.symbols[symbol].binding != "local"


@functools.cache
def _sources() -> dict[Path, str]:
    paths = [path for suffix in ("S", "cpp") for path in sorted(device.RUNTIME.rglob(f"*.{suffix}"))]
    return {path: path.read_text(encoding="utf-8") for path in paths}


@functools.cache
def _words(path: Path, arch: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", clang.preprocess(path, "c++", arch=arch).text))


def _source_name(symbol: str) -> str:
    """A word that the definition of `symbol` must contain: the first identifier in a mangled name."""
    if not symbol.startswith("_Z"):
        return symbol
    match = re.match(r"_Z\D*(?:3__1\D*)?(\d+)", symbol)
    return symbol[match.end() :][: int(match[1])] if match else "operator"


def _likely_files(symbol: str) -> list[Path]:
    """Files that name `symbol` at the start of a definition. C's `sinf` may come from a macro on `sin`."""
    name = _source_name(symbol)
    stems = "|".join(map(re.escape, {name, name.removesuffix("f"), name.removesuffix("l")}))
    definition = re.compile(rf"^(?:[\w.][^\n{{=;()]*?(?:\([\w *,]*?)?)?\b(?:{stems})\b", re.MULTILINE)
    return [path for path, text in _sources().items() if definition.search(text)]
