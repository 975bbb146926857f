"""Many boxes of an index space as two arrays, so that no operator handles its vertices one by one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ipusim.arrays import Ints, group_by, ints, number_distinct
from ipusim.graph.tensor import Shape, Tensor
from ipusim.graph.windows import Windows
from ipusim.ops.partition import divide_up


@dataclass(frozen=True, eq=False)
class Boxes:
    """Each array has a row for each box, and a column for each axis."""

    starts: Ints
    lengths: Ints

    @staticmethod
    def covering(shape: Shape, box: Shape) -> "Boxes":
        """In row-major order. Those at the far edges may be smaller than `box`."""
        counts = tuple(map(divide_up, shape, box))
        starts = np.indices(counts).reshape(len(shape), -1).T * ints(box)
        return Boxes(starts, np.minimum(box, shape - starts))

    @staticmethod
    def between(starts: Ints, stops: Ints) -> "Boxes":
        """Of one axis."""
        return Boxes(starts[:, None], np.maximum(stops - starts, 0)[:, None])

    @staticmethod
    def leading(count: int, *shape: int) -> "Boxes":
        """`count` times the box of this shape that starts at zero."""
        lengths = np.full((count, len(shape)), shape)
        return Boxes(np.zeros_like(lengths), lengths)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def sizes(self) -> Ints:
        return ints(self.lengths.prod(axis=1))

    def shape(self, box: int) -> Shape:
        return tuple(self.lengths[box].tolist())

    def span(self, axis: int) -> tuple[Ints, Ints]:
        """Where each box starts and stops along an axis."""
        return self.starts[:, axis], self.starts[:, axis] + self.lengths[:, axis]

    def take(self, boxes: Any) -> "Boxes":
        return Boxes(self.starts[boxes], self.lengths[boxes])

    def axes(self, *axes: int) -> "Boxes":
        return Boxes(self.starts[:, axes], self.lengths[:, axes])

    def scaled(self, axis: int, factor: int, limit: int) -> "Boxes":
        """Of one axis, whose indices each stand for `factor` of the `limit` elements."""
        starts, stops = self.span(axis)
        return Boxes.between(starts * factor, np.minimum(stops * factor, limit))

    def by(self, *later: "Boxes") -> "Boxes":
        """Each box with the further axes of its partners."""
        parts = self, *later
        return Boxes(
            np.concatenate([each.starts for each in parts], axis=1),
            np.concatenate([each.lengths for each in parts], axis=1),
        )

    def of(self, tensor: Tensor) -> "Crops":
        return Crops(tensor, self.starts, self.lengths)

    def in_rows(self, tensor: Tensor, rows: Ints) -> "Crops":
        """Box i of `tensor[rows[i]]`."""
        return Crops(tensor, np.concatenate([rows[:, None], self.starts], axis=1), self.lengths)


@dataclass(frozen=True, eq=False)
class Crops:
    """Boxes of one tensor. Unlike `Windows`, they may differ in shape."""

    tensor: Tensor
    corners: Ints
    lengths: Ints

    @property
    def sizes(self) -> Ints:
        return ints(self.lengths.prod(axis=1))

    def windows(self, chosen: Ints) -> Windows:
        """Of crops that have one shape."""
        return Windows.at(self.tensor, self.corners[chosen], tuple(self.lengths[chosen[0]].tolist()))


def alike(*keys: Ints) -> list[Ints]:
    """The indices of each group of items that agree in all keys, which have a number or a row for each."""
    count = len(keys[0])
    if count > 1:
        table = np.column_stack(keys)
        if (varying := table[:, (table != table[0]).any(axis=0)]).size:
            firsts, group = number_distinct(*varying.T)
            return group_by(group, len(firsts))
    return [np.arange(count)] if count else []
