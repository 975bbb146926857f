"""Compile, run, debug and profile Graphcore IPU code on any computer."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ipusim.environment import DEBUGGER_VARIABLE

if TYPE_CHECKING:  # For editors and type checkers.
    from ipusim import debug as debug
    from ipusim import exchange as exchange
    from ipusim import ops as ops
    from ipusim import profile as profile
    from ipusim import program as program
    from ipusim.arch.floating_point import FloatingPoint as FloatingPoint
    from ipusim.arch.links import Links as Links
    from ipusim.arch.target import Target as Target
    from ipusim.assembler import assemble as assemble
    from ipusim.assembler import disassemble as disassemble
    from ipusim.engine import Engine as Engine
    from ipusim.engine import compile_graph as compile_graph
    from ipusim.errors import Aborted as Aborted
    from ipusim.errors import CompileError as CompileError
    from ipusim.errors import Error as Error
    from ipusim.errors import GraphError as GraphError
    from ipusim.errors import GraphWarning as GraphWarning
    from ipusim.errors import Stopped as Stopped
    from ipusim.errors import TileFault as TileFault
    from ipusim.executable.model import Executable as Executable
    from ipusim.graph import Graph as Graph
    from ipusim.graph import Tensor as Tensor
    from ipusim.graph import concat as concat
    from ipusim.graph.tile_state import cycle_count as cycle_count
    from ipusim.graph.tile_state import cycle_stamp as cycle_stamp
    from ipusim.graph.tile_state import (
        get_and_modify_floating_point_behaviour as get_and_modify_floating_point_behaviour,
    )
    from ipusim.graph.tile_state import get_hw_seeds as get_hw_seeds
    from ipusim.graph.tile_state import set_floating_point_behaviour as set_floating_point_behaviour
    from ipusim.graph.tile_state import set_hw_seeds as set_hw_seeds
    from ipusim.graph.tile_state import set_stochastic_rounding as set_stochastic_rounding
    from ipusim.library import Library as Library
    from ipusim.library import compile as compile
    from ipusim.machine.chip import Chip as Chip
    from ipusim.machine.translate.fallback import TranslationWarning as TranslationWarning
    from ipusim.sanitizer.settings import Sanitizer as Sanitizer

# Names load on first use, so that a command pays only for the floors that it needs.
_HOMES = {
    "Aborted": "errors",
    "Chip": "machine.chip",
    "CompileError": "errors",
    "Engine": "engine",
    "Error": "errors",
    "Executable": "executable.model",
    "FloatingPoint": "arch.floating_point",
    "Links": "arch.links",
    "Graph": "graph",
    "GraphError": "errors",
    "GraphWarning": "errors",
    "Library": "library",
    "Sanitizer": "sanitizer.settings",
    "Stopped": "errors",
    "Target": "arch.target",
    "Tensor": "graph",
    "TileFault": "errors",
    "TranslationWarning": "machine.translate.fallback",
    "assemble": "assembler",
    "compile": "library",
    "compile_graph": "engine",
    "concat": "graph",
    "cycle_count": "graph.tile_state",
    "cycle_stamp": "graph.tile_state",
    "disassemble": "assembler",
    "get_and_modify_floating_point_behaviour": "graph.tile_state",
    "get_hw_seeds": "graph.tile_state",
    "set_floating_point_behaviour": "graph.tile_state",
    "set_hw_seeds": "graph.tile_state",
    "set_stochastic_rounding": "graph.tile_state",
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


if DEBUGGER_VARIABLE in os.environ:
    __getattr__("Engine").attendant = import_module(f"{__name__}.debug.dap.attendant").attend
