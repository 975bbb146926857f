"""Inline functions and template instances that only assembly calls by name, and clang therefore dropped."""

import os

from ipusim.compiler import inputs
from ipusim.compiler.flags import Options
from ipusim.compiler.unit import Unit
from ipusim.errors import CompileError
from ipusim.objects.model import SUPERVISOR_SUFFIX, ObjectFile


class InlinedFunctions:
    """A `Provider` of last resort: it compiles its C++ file again, keeping the function that is missing."""

    def __init__(self, path: str | os.PathLike[str], options: Options) -> None:
        self._path = os.path.abspath(path)
        self._options = options
        self._units: dict[str, Unit] = {}

    def provide(self, symbol: str) -> ObjectFile | None:
        for unit in self._units.values():
            if symbol in unit.symbols:
                return unit.provide(symbol)
        plain = symbol.removesuffix(SUPERVISOR_SUFFIX)
        if not (plain.startswith("_Z") and plain.isidentifier()) or plain in self._units:
            return None
        try:
            self._units[plain] = inputs.load_keeping(self._path, self._options, plain)
        except CompileError:  # The file has changed or gone. The linker names what is missing.
            return None
        return self._units[plain].provide(symbol)
