"""Steps that read and set what tiles hold besides memory: cycle counters, floating-point control and seeds.

Each adds built-in vertices to a `Sequence`. In a virtual graph, "every tile" means those that it has.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ipusim.arch import floating_point
from ipusim.arch.floating_point import FloatingPoint
from ipusim.arch.target import WORKERS
from ipusim.errors import BadProgram, GraphError, TypeMismatch
from ipusim.graph.built_in import NAMESPACE
from ipusim.graph.graph import Graph
from ipusim.graph.program import Execute, Sequence, Sync
from ipusim.graph.tensor import Tensor
from ipusim.graph.windows import Windows

_COUNTER = (2,)  # The shape of a cycle count.
_SEEDS = (WORKERS, 4)
_EVERY_SETTING = FloatingPoint(invalid=True, divide=True, overflow=True, stochastic=True, nanoo=True)


def _check_call(function: str, graph: Graph, prog: Sequence) -> None:
    if not isinstance(graph, Graph):
        raise GraphError(f"{function} takes a Graph first, not {graph!r}")
    if not isinstance(prog, Sequence):
        raise BadProgram(f"{function} adds its steps to a program.Sequence, not to {prog!r}")


def _every_tile(graph: Graph) -> range:
    return range(graph.target.num_tiles)


def _step(graph: Graph, name: str, vertex: str, tiles: Any, **fields: Any) -> Execute:
    compute_set = graph.add_compute_set(name)
    graph.add_vertices(compute_set, NAMESPACE + vertex, fields, tiles)
    return Execute(compute_set)


def _words(graph: Graph, name: str, tiles: Any, shape: tuple[int, ...]) -> Tensor:
    """A variable with one item of this shape on each of the tiles."""
    words = graph.add_variable(np.uint32, (len(tiles), *shape), name)
    graph.map_windows(Windows.along_first_axis(words), tiles)
    return words


def _given_words(function: str, graph: Graph, tensor: Tensor, shape: tuple[int, ...]) -> Tensor:
    graph.check(tensor)
    whole = (graph.target.num_tiles, *shape)
    if tensor.dtype != np.uint32 or tensor.size != np.prod(whole):
        raise TypeMismatch(f"{function} takes a uint32 tensor of shape {whole}, not {tensor!r}")
    return tensor.reshape(whole)


def cycle_stamp(
    graph: Graph, prog: Sequence, tile: int | Iterable[int] = 0, *, sync: bool = True, name: str = ""
) -> Tensor:
    """Read a tile's cycle counter, as two words with the low one first. Several tiles give a row each.

    With `sync`, all tiles first meet at a barrier, so that the work of the others counts too.
    """
    _check_call("cycle_stamp", graph, prog)
    name = name or "cycle stamp"
    tiles = list(tile) if isinstance(tile, Iterable) else [tile]
    with graph.transaction():
        stamps = _words(graph, name, tiles, _COUNTER)
        prog.add(*[Sync()] * sync, _step(graph, name, "CycleStamp", tiles, stamp=stamps))
    return stamps if isinstance(tile, Iterable) else stamps[0]


def cycle_count(graph: Graph, prog: Sequence, tile: int = 0, *, sync: bool = True, name: str = "") -> Tensor:
    """Time all that `prog` holds so far. The result is as of `cycle_stamp`."""
    _check_call("cycle_count", graph, prog)
    name = name or "cycle count"
    with graph.transaction():
        start = _words(graph, f"{name}/start", [tile], _COUNTER)
        cycles = _words(graph, name, [tile], _COUNTER)
        first = _step(graph, f"{name}/start", "CycleStamp", [tile], stamp=start)
        last = _step(graph, f"{name}/end", "CyclesSince", [tile], start=start, cycles=cycles)
    barrier = [Sync()] * sync
    prog.programs[:] = [*barrier, first, *prog.programs, *barrier, last]
    return cycles[0]


def _control_word(function: str, behaviour: FloatingPoint | None) -> int:
    if not isinstance(behaviour, FloatingPoint | None):
        raise GraphError(f"{function} takes an ipusim.FloatingPoint, not {behaviour!r}")
    return behaviour.control_word if behaviour else 0


def _modify(graph: Graph, prog: Sequence, name: str, cleared: int, added: int) -> None:
    prog.add(_step(graph, name, "ModifyFloatingPoint", _every_tile(graph), clear=cleared, set=added))


def set_floating_point_behaviour(
    graph: Graph, prog: Sequence, behaviour: FloatingPoint | Tensor, name: str = ""
) -> None:
    """On every tile, for later steps and runs. A tensor is what `get_and_modify_...` returned."""
    function, name = "set_floating_point_behaviour", name or "set floating point"
    _check_call(function, graph, prog)
    if isinstance(behaviour, Tensor):
        saved = _given_words(function, graph, behaviour, ())
        prog.add(_step(graph, name, "RestoreFloatingPoint", _every_tile(graph), saved=saved))
    else:
        _modify(graph, prog, name, _EVERY_SETTING.control_word, _control_word(function, behaviour))


def set_stochastic_rounding(graph: Graph, prog: Sequence, enable: bool = True, name: str = "") -> None:
    """On every tile, for later steps and runs. The other settings stay."""
    _check_call("set_stochastic_rounding", graph, prog)
    bit = floating_point.STOCHASTIC
    _modify(graph, prog, name or "set stochastic rounding", bit, bit if enable else 0)


def get_and_modify_floating_point_behaviour(
    graph: Graph,
    prog: Sequence,
    clear: FloatingPoint | None = None,
    set: FloatingPoint | None = None,
    name: str = "",
) -> Tensor:
    """Turn off what `clear` has, and then turn on what `set` has. Returns each tile's earlier `$FP_ICTL`."""
    function, name = "get_and_modify_floating_point_behaviour", name or "modify floating point"
    _check_call(function, graph, prog)
    masks = {"clear": _control_word(function, clear), "set": _control_word(function, set)}
    old = _words(graph, name, _every_tile(graph), ())
    prog.add(_step(graph, name, "SwapFloatingPoint", _every_tile(graph), old=old, **masks))
    return old


def get_hw_seeds(graph: Graph, prog: Sequence, name: str = "") -> Tensor:
    """The state of every worker's random generator, of shape (tiles, 6, 4)."""
    _check_call("get_hw_seeds", graph, prog)
    name = name or "seeds"
    seeds = _words(graph, name, _every_tile(graph), _SEEDS)
    prog.add(_step(graph, name, "GetSeeds", _every_tile(graph), seeds=seeds))
    return seeds


def set_hw_seeds(graph: Graph, seeds: Tensor, prog: Sequence, name: str = "") -> None:
    """The reverse of `get_hw_seeds`."""
    _check_call("set_hw_seeds", graph, prog)
    words = _given_words("set_hw_seeds", graph, seeds, _SEEDS)
    prog.add(_step(graph, name or "set seeds", "SetSeeds", _every_tile(graph), seeds=words))
