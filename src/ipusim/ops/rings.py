"""Groups of replicas as rings, and the steps that pass rows round them. sdk/gcl does the same for C++.

Each replica turns its rows by its place in the ring, so that all can then send and add the same rows.
"""

import numbers
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ipusim.arrays import Ints, ints
from ipusim.errors import GraphError
from ipusim.graph import Tensor, concat
from ipusim.graph.built_in import NAMESPACE
from ipusim.graph.program import Copy, CrossReplicaCopy
from ipusim.ops.arguments import CXX_NAMES, UNSIGNED, DType
from ipusim.ops.draft import OperatorDraft
from ipusim.ops.partition import divide_up

_WORD = 8  # Bytes.
_LEAST_WORDS = 6  # Of a row on a tile: one for each worker.
_NAMES = CXX_NAMES | {np.dtype("int64"): "long long", np.dtype("uint64"): "unsigned long long"}


class Operation(IntEnum):
    """As device/built_in/collectives.cpp has them."""

    ADD = 0
    MULTIPLY = 1
    MINIMUM = 2
    MAXIMUM = 3
    SQUARE = 4
    DIVIDE = 5


@dataclass(frozen=True)
class Group:
    """`size` replicas that are neighbours, or with "orthogonal", as far apart as there are groups."""

    kind: str = "all"  # Or "consecutive", or "orthogonal".
    size: int = 0


def members_of(name: str, group: Any, replicas: int) -> Ints:
    """A row for each group."""
    if group is None or isinstance(group, numbers.Integral | str):
        group = (
            Group("consecutive", int(group)) if isinstance(group, numbers.Integral) else Group(group or "all")
        )
    elif isinstance(group, tuple | list) and len(group) == 2 and isinstance(group[0], str):
        group = Group(*group)
    if isinstance(group, Group):
        size = replicas if group.kind == "all" else group.size
        if isinstance(size, numbers.Integral) and size > 0 and replicas % size == 0:
            if group.kind in ("all", "consecutive"):
                return np.arange(replicas).reshape(-1, size)
            if group.kind == "orthogonal":
                return np.arange(replicas).reshape(size, -1).T
    else:
        members = np.asarray(group, object)
        if members.ndim == 2 and members.size == replicas and set(members.flat) == set(range(replicas)):
            return ints(members.tolist())
    raise GraphError(
        f"{name} cannot part {replicas} replicas by {group!r}: give a size that divides them, "
        'an ops.Group of the kind "consecutive" or "orthogonal", or lists of equally many that name each once'
    )


class Lane(NamedTuple):
    """What one chip passes round: a row for each member of the group."""

    rows: Tensor
    tiles: Ints


class Rings:
    """A ring goes up a group's even members and down its odd ones, so no step of it is long."""

    def __init__(self, draft: OperatorDraft, members: Ints, lanes: list[Lane]) -> None:
        self._draft, self._size = draft, members.shape[1]
        self._order = np.concatenate([np.arange(0, self._size, 2), np.arange(1, self._size, 2)[::-1]])
        self._rings = members[:, self._order]
        self._dtype: DType = lanes[0].rows.dtype
        self._lengths = [lane.rows.shape[1] for lane in lanes]
        self._tiles, self._widths = zip(*map(self._spread, lanes), strict=True)
        self._plain, self._turned = (self._buffers(self._size, role) for role in ("rows", "turned rows"))
        self._place = self._own_place()
        for lane, buffer in zip(lanes, self._plain, strict=True):
            rows = _as_rows(buffer)
            zero = draft.constant(0, self._dtype, "padding")
            padding = zero.broadcast_to(self._size, rows.shape[1] - lane.rows.shape[1])
            draft.steps.add(Copy(concat([lane.rows[self._order], padding], 1), rows))
        self._rotate(self._plain, self._turned, is_undone=False)

    def _spread(self, lane: Lane) -> tuple[Ints, int]:
        """The tiles that it uses, and the elements of a row on each."""
        words = divide_up(lane.rows.shape[1] * self._dtype.itemsize, _WORD)
        each = max(divide_up(words, len(lane.tiles)), min(words, _LEAST_WORDS))
        return lane.tiles[: divide_up(words, each)], each * _WORD // self._dtype.itemsize

    def _buffers(self, rows: int, role: str) -> list[Tensor]:
        buffers = []
        for tiles, width in zip(self._tiles, self._widths, strict=True):
            buffers.append(self._draft.variable(self._dtype, (len(tiles), rows, width), role))
            self._draft.map_rows(buffers[-1], tiles)
        return buffers

    def _own_place(self) -> Tensor:
        draft, graph, tile = self._draft, self._draft.graph, int(self._tiles[0][0])
        index = graph.add_replication_index_constant(f"{draft.name}/replica")
        place = draft.variable(UNSIGNED, (), "place")
        graph.set_tile_mapping(place, tile)
        table = draft.constant(np.argsort(self._rings, axis=None) % self._size, UNSIGNED, "places")
        fields = {"table": table, "replica": index, "entry": place}
        graph.add_vertex(draft.step("find place"), NAMESPACE + "OwnEntry", fields, tile)
        return place

    def _step(self, role: str, template: str, tensors: dict[str, list[Tensor]], **shared: Any) -> None:
        compute_set, name = self._draft.step(role), f"{NAMESPACE}{template}<{_NAMES[self._dtype]}>"
        for lane, (tiles, width) in enumerate(zip(self._tiles, self._widths, strict=True)):
            fields = {field: each[lane] for field, each in tensors.items()}
            words = width * self._dtype.itemsize // _WORD * shared.get("span", 1)
            others = {field: value for field, value in shared.items() if field != "span"}
            self._draft.graph.add_vertices(compute_set, name, fields | others | {"words": words}, tiles)

    def _rotate(self, source: list[Tensor], destination: list[Tensor], is_undone: bool) -> None:
        tensors = {"in": source, "out": destination}
        self._step("turn", "RotateRows", tensors, shift=self._place, rows=self._size, isUndone=is_undone)

    def _combine(self, operation: Operation, other: list[Tensor], own: list[Tensor]) -> None:
        tensors, span = {"other": other, "own": own}, own[0].shape[1]
        self._step(
            operation.name.lower(),
            "CombineRows",
            tensors,
            operation=int(operation),
            divisor=self._size,
            span=span,
        )

    def _row(self, row: int, buffers: list[Tensor] | None = None) -> list[Tensor]:
        return [each[:, row % self._size, None] for each in buffers or self._turned]

    def _send(self, source: list[Tensor], destination: list[Tensor], distance: int = 1) -> None:
        receivers = dict(
            zip(
                self._rings.ravel().tolist(), np.roll(self._rings, -distance, 1).ravel().tolist(), strict=True
            )
        )
        ends = (concat([each.flatten() for each in end]) for end in (source, destination))
        self._draft.steps.add(CrossReplicaCopy(next(ends), next(ends), receivers, f"{self._draft.name}/send"))

    def square(self) -> None:
        self._combine(Operation.SQUARE, self._turned, self._turned)

    def reduce(self, operation: Operation) -> None:
        """Each replica's own row becomes the group's. It starts at the next in the ring, and goes round."""
        received = self._buffers(1, "received") if self._size > 1 else []
        for row in range(self._size - 1, 0, -1):
            self._send(self._row(row), received)
            self._combine(operation, received, self._row(row - 1))

    def divide(self) -> None:
        self._combine(Operation.DIVIDE, self._row(0), self._row(0))

    def gather(self) -> None:
        """Every row becomes that of the replica that owns it."""
        for row in range(self._size, 1, -1):
            self._send(self._row(row), self._row(row - 1))

    def swap(self) -> None:
        """Every row goes to the replica that owns it, into the sender's row."""
        self._draft.steps.add(map(Copy, self._row(0), self._row(0, self._plain)))
        for row in range(1, self._size):
            self._send(self._row(row), self._row(-row, self._plain), row)
        self._plain, self._turned = self._turned, self._plain

    def own_rows(self) -> list[Tensor]:
        return [each.flatten()[:length] for each, length in zip(self._row(0), self._lengths, strict=True)]

    def all_rows(self) -> list[Tensor]:
        """As the lanes had them."""
        self._rotate(self._turned, self._plain, is_undone=True)
        back = np.argsort(self._order)
        return [
            _as_rows(each)[back][:, :length] for each, length in zip(self._plain, self._lengths, strict=True)
        ]


def _as_rows(buffer: Tensor) -> Tensor:
    return buffer.transpose(1, 0, 2).reshape(buffer.shape[1], -1)
