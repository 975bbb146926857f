"""From source and object files to `Codelets`."""

from importlib import import_module
from typing import Any

__all__ = [
    "compile_files",
    "compile_to_assembly",
    "compile_to_ir",
    "compile_to_object",
    "headers_of",
    "preprocess_files",
    "runtime",
]


def __getattr__(name: str) -> Any:
    """The driver loads on first use, so that importing one module does not import them all."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.driver"), name)
