"""Names of functions as the source would spell them."""

import ctypes
import functools
import re
from collections.abc import Callable, Mapping

_ENTRY = "__runCodelet_"
_CLUTTER = re.compile(r"\[abi:\w+\]|(?<=std::)__1::|\(anonymous namespace\)::")
_VECTOR = re.compile(r"(\w+) (?:__vector\(|vector\[)(\d+)[\])]")
_LONGEST_SYMBOL = 4096  # The demangler recurses.


@functools.cache
def _demangler() -> Callable[[bytes], bytes | None]:
    """That of the C++ runtime, which LLVM has brought into the process."""
    from llvmlite.binding import ffi

    function = ctypes.CDLL(ffi.lib._name)["__cxa_demangle"]
    function.restype = ctypes.c_char_p  # Its few bytes are never freed.
    return lambda symbol: function(symbol, None, None, None)


@functools.cache
def _demangled(symbol: str) -> str | None:
    text = _demangler()(symbol.encode()) if len(symbol) <= _LONGEST_SYMBOL else None
    return _VECTOR.sub(r"\1\2", _CLUTTER.sub("", text.decode())) if text else None


def short_name(symbol: str, source_name: str) -> str:
    return source_name if symbol.startswith("_Z") else symbol.removeprefix(_ENTRY)


def title(symbol: str, source_name: str, vertices: Mapping[str, str]) -> str:
    """`vertices` has the name of each by its entry. A label of assembly may follow an entry, after a dot."""
    if symbol.startswith("_Z"):
        return _demangled(symbol) or source_name
    entry, dot, label = symbol.partition(".")
    if vertex := vertices.get(entry) or vertices.get(_ENTRY + entry):
        return f"{vertex}::compute{dot}{label}"
    return symbol.removeprefix(_ENTRY)
