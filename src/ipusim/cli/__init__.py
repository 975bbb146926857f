"""The ipusim command."""

from importlib import import_module
from typing import Any

__all__ = ["COMMANDS", "main"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(f"{__name__}.commands"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
