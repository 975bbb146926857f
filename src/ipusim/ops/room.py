"""How much memory the tiles of a graph have left for an operator."""

import weakref
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ipusim.arch import launcher
from ipusim.arrays import Ints, ints, segment_of, totals
from ipusim.graph import Graph, Tensor
from ipusim.graph.flat import NONE
from ipusim.graph.painting import paint
from ipusim.graph.program import Sequence
from ipusim.graph.tensor import Variable, variables_of
from ipusim.ops.lasting import LastingVariables

# For code, stacks, vertex state and the gaps that memory constraints leave.
RESERVED_BYTES = 40 * 1024
_RESERVED_FOR_STATE = 8 * 1024  # Of those.
_LAUNCH_BYTES = launcher.RECORD_BYTES + 8  # With its end and padding. An operator's vertex has its own.
_LISTED = 8  # Variables of a full tile.


class _Share(NamedTuple):
    """What a variable takes of the tiles: `amount[i]` bytes of `tile[i]`."""

    tile: Ints
    amount: Ints
    unmapped: int  # Bytes.


_Shares = dict[Variable, _Share]


class Room(NamedTuple):
    tiles: Ints  # Those worth using: a few full tiles must not hold back all the others.
    fullest: int  # Of them, as the top-level graph numbers it.
    free: int  # Bytes on that tile.
    passing: _Shares  # What counts for this operator alone.


class Ledger:
    """Running totals for one graph, so that an operator pays only for what has changed since the last.

    Without `reuse_memory` all variables count but scratch space. With it only lasting variables do, and the
    operator's operands, and vertex state, of which a long program can then have more than is reserved.
    """

    def __init__(self, graph: Graph) -> None:
        self.constants: dict[tuple[Any, ...], Tensor] = {}  # That operators share.
        self._lasting = LastingVariables() if graph.reuse_memory else None
        self._counted: _Shares = {}
        self._variable_bytes = np.zeros(graph.target.num_tiles + 1, np.int64)
        self._state_bytes = np.zeros(graph.target.num_tiles, np.int64)
        # How much has been looked at.
        self._variables = 0
        self._last_variable: Variable | None = None
        self._vertices = 0

    def is_stale(self, graph: Graph) -> bool:
        """Whether a transaction has taken back some of what it has seen."""
        if len(graph.variables) < self._variables or len(graph.vertex_log) < self._vertices:
            return True
        return self._variables > 0 and graph.variables[self._variables - 1] is not self._last_variable

    def catch_up(self, graph: Graph, prog: Sequence) -> None:
        found = self._new_variables(graph)
        if self._lasting:
            found = self._lasting.newly_found(graph, prog)
            self._count_state(graph, extra=0)
        remapped = [variable for variable in graph.tiles.changed if variable in self._counted]
        graph.tiles.changed.clear()
        self._variable_bytes -= self._sum(map(self._counted.pop, remapped))
        shares = _shares_of(
            graph, (each for each in found + remapped if each.scope is None and each not in self._counted)
        )
        self._counted.update(shares)
        self._variable_bytes += self._sum(shares.values())

    def note_operator(
        self, graph: Graph, prog: Sequence, operands: Iterable[Tensor], out: Tensor | None
    ) -> None:
        """For the operator that has been added since `catch_up`."""
        if self._lasting:
            used = [variable for operand in operands for variable in variables_of(operand)]
            results = self._new_variables(graph)
            self._count_state(graph, extra=_LAUNCH_BYTES)
            self._lasting.note_operator(
                graph, prog, read=used, written=results + ([] if out is None else variables_of(out))
            )

    def _new_variables(self, graph: Graph) -> list[Variable]:
        new = graph.variables[self._variables :]
        self._variables += len(new)
        if new:
            self._last_variable = new[-1]
        return new

    def _count_state(self, graph: Graph, extra: int) -> None:
        """Of the new vertices, with `extra` bytes for each."""
        log = graph.vertex_log
        tile = ints(log.tile[self._vertices :])
        sizes = ints([each.vertex.size for each in log.class_list]) + extra
        size = sizes[ints(log.vertex_class[self._vertices :])]
        self._state_bytes += totals(tile[tile != NONE], size[tile != NONE], len(self._state_bytes))
        self._vertices = len(log)

    def _sum(self, shares: Iterable[_Share]) -> Ints:
        """The bytes on each tile, and then those that are not mapped."""
        result = np.zeros(len(self._variable_bytes), np.int64)
        for share in shares:
            np.add.at(result, share.tile, share.amount)
            result[-1] += share.unmapped
        return result

    def room(self, graph: Graph, operands: Iterable[Tensor]) -> Room:
        """What is not mapped yet counts as spread evenly."""
        passing: _Shares = {}
        if self._lasting:
            variables = (variable for operand in operands for variable in variables_of(operand))
            passing = _shares_of(graph, (each for each in variables if each not in self._counted))
        variable_bytes = self._variable_bytes + self._sum(passing.values())
        used = variable_bytes[:-1] + variable_bytes[-1] / len(self._state_bytes)
        used += np.maximum(self._state_bytes - _RESERVED_FOR_STATE, 0)
        top_level = graph.tile_numbers.top_level
        used = used[top_level]
        free = np.maximum(graph.target.bytes_per_tile - RESERVED_BYTES - used, 0)
        tiles = np.flatnonzero(free >= free.sum() / len(free) / 2)
        fullest = int(tiles[used[tiles].argmax()])
        return Room(tiles, int(top_level[fullest]), int(free[fullest]), passing)

    def explain(self, room: Room) -> list[str]:
        """Lines that say what fills the fullest tile. Variables of one name are added up."""
        sizes: Counter[str] = Counter()
        for variable, share in (self._counted | room.passing).items():
            sizes[variable.name] += int(share.amount[share.tile == room.fullest].sum())
            sizes[f"{variable.name} (not mapped: an even share)"] += share.unmapped // len(self._state_bytes)
        sizes["vertex state of earlier steps"] += int(self._state_bytes[room.fullest])
        lines = [f"{size:>12,}  {name}" for name, size in sizes.most_common(_LISTED) if size]
        return [f"the largest on tile {room.fullest}:", *lines] if lines else []


_LEDGERS: weakref.WeakKeyDictionary[Graph, Ledger] = weakref.WeakKeyDictionary()


def ledger_of(graph: Graph, prog: Sequence) -> Ledger:
    """Up to date for an operator that is about to be added to `prog`. Virtual graphs share their top's."""
    graph = graph.get_top_level_graph()
    if graph not in _LEDGERS or _LEDGERS[graph].is_stale(graph):
        _LEDGERS[graph] = Ledger(graph)
    _LEDGERS[graph].catch_up(graph, prog)
    return _LEDGERS[graph]


def _shares_of(graph: Graph, chosen: Iterable[Variable]) -> _Shares:
    variables = sorted(set(chosen), key=lambda variable: variable.base)
    if not variables:
        return {}
    base, size, item = ints([(each.base, each.size, each.dtype.itemsize) for each in variables]).T
    edges, tile = paint(graph.tiles.strokes(variables))
    mapped = np.flatnonzero(tile != NONE)
    owner = segment_of(base, edges[mapped])
    amount = (edges[mapped + 1] - edges[mapped]) * item[owner]
    unmapped = size * item - totals(owner, amount, len(variables))
    firsts = np.searchsorted(owner, np.arange(len(variables) + 1)).tolist()
    tile = tile[mapped]
    return {
        variable: _Share(tile[first:end], amount[first:end], rest)
        for variable, first, end, rest in zip(variables, firsts, firsts[1:], unmapped.tolist(), strict=False)
    }
