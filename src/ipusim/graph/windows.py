"""Many views of one form, which differ only in where they start. They cost one integer each."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ipusim.arrays import Ints, ints
from ipusim.graph.tensor import Shape, Tensor, Variable, strided_runs


@dataclass(frozen=True, eq=False)
class Windows:
    """Window i is `form` with the offset `offsets[i]`. Windows may overlap, or be the same."""

    form: Tensor
    offsets: Ints

    @staticmethod
    def along_first_axis(tensor: Tensor) -> "Windows":
        form = tensor.with_strides(tensor.shape[1:], tensor.strides[1:])
        return Windows(form, tensor.offset + np.arange(tensor.shape[0]) * tensor.strides[0])

    @staticmethod
    def at(tensor: Tensor, corners: Any, shape: Shape) -> "Windows":
        """Boxes of one shape, along the last axes. `corners` has a row of indices for each.

        Nothing checks that the boxes lie inside.
        """
        offsets = tensor.offset + ints(corners).reshape(-1, tensor.ndim).dot(ints(tensor.strides))
        return Windows(tensor.with_strides(shape, tensor.strides[tensor.ndim - len(shape) :]), offsets)

    @staticmethod
    def repeated(tensor: Tensor, count: int) -> "Windows":
        return Windows(tensor, np.full(count, tensor.offset))

    def __len__(self) -> int:
        return len(self.offsets)

    def views(self) -> list[Tensor]:
        form = self.form
        return [
            Tensor(form.variables, form.source, form.dtype, offset, form.shape, form.strides)
            for offset in self.offsets.tolist()
        ]

    def take(self, index: Any) -> "Windows":
        return Windows(self.form, self.offsets[index])

    def rows(self) -> "Windows":
        """The items along the first axis of each window, window by window."""
        first = Windows.along_first_axis(self.form)
        return Windows(first.form, np.add.outer(self.offsets - self.form.offset, first.offsets).ravel())

    def elements(self) -> tuple[Ints, Ints, Ints]:
        """As (window, start, stop) of intervals of element numbers, in any order."""
        if not self.form.size or not len(self):
            return ints(()), ints(()), ints(())
        if self.form.interval():
            return np.arange(len(self)), self.offsets, self.offsets + self.form.size
        axes = self.form.transpose(self.form.storage_order()).axes
        owner, runs = strided_runs(self.form.table, self.offsets, axes)
        run, start, stop = runs.intervals(owner)
        return owner[run], start, stop

    def variables(self) -> list[Variable]:
        if isinstance(self.form.source, Variable):
            return [self.form.source]
        return self.form.variables.holding_any(self.elements()[1])
