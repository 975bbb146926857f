"""From source and object files to `Codelets`."""

from importlib import import_module
from typing import Any

_HOMES = {
    "compile_files": "driver",
    "compile_text": "for_hosts",
    "compile_to_assembly": "driver",
    "compile_to_ir": "driver",
    "compile_to_object": "driver",
    "headers_of": "driver",
    "load_codelets": "for_hosts",
    "preprocess_files": "driver",
    "runtime": "driver",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Names load on first use, so that importing one module does not import them all."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
