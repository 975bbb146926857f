"""Compile, run, debug and profile Graphcore IPU code on any computer."""

from importlib import import_module
from typing import Any

# Names load on first use, so that a command pays only for the floors that it needs.
_HOMES = {
    "Chip": "machine.chip",
    "CompileError": "errors",
    "Engine": "engine",
    "Error": "errors",
    "FloatingPoint": "arch.floating_point",
    "Graph": "graph",
    "GraphError": "errors",
    "Library": "library",
    "Sanitizer": "engine.sanitizer.settings",
    "Target": "arch.target",
    "Tensor": "graph",
    "TileFault": "errors",
    "assemble": "assembler",
    "compile": "library",
    "concat": "graph",
    "disassemble": "assembler",
}
_MODULES = {
    "debug": "debug",
    "exchange": "exchange",
    "ops": "ops",
    "profile": "profile",
    "program": "program",
}
__all__ = sorted([*_HOMES, *_MODULES])


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"{__name__}.{_MODULES[name]}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
