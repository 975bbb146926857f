"""What the counter has tallied, summed; and from that, the runs of each instruction on each path of calls."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipusim.arch import memory
from ipusim.arrays import Ints
from ipusim.executable.steps import Compute
from ipusim.machine.state.probe_records import BY_SUPERVISOR, JUMP, PATH_FACTOR, PATH_SHIFT, TALLY

Rows = NDArray[Any]  # Of `TALLY`.
Hashes = NDArray[np.uint64]
_FEWEST_SUMMED = 1 << 20


def extended(paths: Hashes, addresses: NDArray[Any]) -> Hashes:
    """As the generated code extends a path."""
    product = (paths + addresses.astype(np.uint64)) * np.uint64(PATH_FACTOR)
    mixed: Hashes = product ^ product >> np.uint64(PATH_SHIFT) | np.uint64(1)
    return mixed


def path_of_step(step: Compute) -> int:
    """That of its launcher."""
    return (step.vertices.start + 1) * PATH_FACTOR % 2**64 | 1


def _starts(*columns: NDArray[Any]) -> Ints:
    """Of the stretches in which no column changes."""
    changes = np.zeros(len(columns[0]), np.bool_)
    changes[:1] = True
    for column in columns:
        changes[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(changes)


def _joined(parts: list[Rows]) -> Rows:
    """NumPy is slow to join records."""
    return np.concatenate([np.zeros(0, np.uint64), *(part.view(np.uint64) for part in parts)]).view(TALLY)


def _decoded(rows: Rows) -> tuple[Rows, Rows]:
    """A jump becomes one run less from its address on, and one more from its target on."""
    jumps = np.flatnonzero(rows["address"] & JUMP)
    rows["is_supervisor"] = rows["address"] & BY_SUPERVISOR
    rows["address"] -= rows["address"] % 4
    arrivals = rows.take(jumps)
    arrivals["address"], arrivals["cycles"] = arrivals["cycles"], 0
    rows["runs"][jumps] *= -1
    rows["cycles"][jumps] = 0
    return rows, arrivals


class Tallies:
    def __init__(self) -> None:
        self._parts = [np.zeros(0, TALLY)]
        self._raw_parts: list[Rows] = []
        self._unsummed = 0

    def add_raw(self, rows: Rows) -> None:
        """As generated code has left them."""
        self._raw_parts.append(rows)
        self._count(rows)

    def add(self, rows: Rows) -> None:
        self._parts.append(rows)
        self._count(rows)

    def _count(self, rows: Rows) -> None:
        self._unsummed += len(rows)
        if self._unsummed > max(_FEWEST_SUMMED, len(self._parts[0])):
            self.summed()

    def summed(self) -> Rows:
        """Those of one tile, path and kind of context come together, in the order of their addresses."""
        rows = _joined([*self._parts, *_decoded(_joined(self._raw_parts))])
        if self._unsummed:
            _, path = np.unique(rows["path"], return_inverse=True)
            key = ((path << 16 | rows["tile"]) << 1 | rows["is_supervisor"]) * memory.TILE_STRIDE
            order = np.argsort(key := key + rows["address"])
            starts = _starts(key[order])
            sums = {name: np.add.reduceat(rows[name][order], starts) for name in ("runs", "cycles")}
            rows = rows.take(order[starts])
            for name, column in sums.items():
                rows[name] = column
        self._parts, self._raw_parts, self._unsummed = [rows], [], 0
        return rows


class Call(NamedTuple):
    root: int  # The path where it began.
    sites: tuple[int, ...]  # The addresses that the open calls return to, outermost first.


def calls_of(rows: Rows, roots: Iterable[int]) -> dict[int, Call]:
    """For each path that leads back to a root. A caller has a tally at a call, or just after it."""
    known = {root: Call(root, ()) for root in roots}
    _, firsts = np.unique(extended(rows["path"], rows["address"]), return_index=True)
    callers = np.tile(rows["path"][firsts], 3)
    sites = np.concatenate([rows["address"][firsts] + distance for distance in (0, 4, 8)])
    paths = extended(callers, sites)
    is_call = np.isin(paths, np.unique(rows["path"]))
    callees: dict[int, list[tuple[int, int]]] = {}
    for caller, site, path in zip(*(each[is_call].tolist() for each in (callers, sites, paths)), strict=True):
        callees.setdefault(caller, []).append((site, path))
    for caller in (pending := list(known)):
        for site, path in callees.get(caller, ()):
            if path not in known:
                known[path] = Call(known[caller].root, (*known[caller].sites, site))
                pending.append(path)
    return known


class Stretch(NamedTuple):
    """The tallies of one path and kind of context, which are the same on several tiles."""

    tiles: list[int]  # Counted from the chip's first.
    path: int
    is_supervisor: bool
    rows: Rows


def stretches(rows: Rows, image_of_tile: Ints) -> Iterator[Stretch]:
    """`rows` are summed."""
    if not len(rows):
        return
    starts = _starts(rows["path"], rows["tile"], rows["is_supervisor"])
    marks = extended(extended(extended(rows["path"], rows["address"]), rows["runs"]), rows["cycles"])
    heads, stops = rows.take(starts), np.append(starts[1:], len(rows))
    kinds = extended(
        np.add.reduceat(marks, starts), 2 * image_of_tile[heads["tile"]] + heads["is_supervisor"]
    )
    order = np.argsort(kinds, kind="stable")
    for members in np.split(order, _starts(kinds[order])[1:]):
        first, head = members[0], heads[members[0]]
        own = rows[starts[first] : stops[first]]
        yield Stretch(heads["tile"][members].tolist(), int(head["path"]), bool(head["is_supervisor"]), own)
