"""An integer for each element, such as its tile, held as intervals."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ipusim.arrays import Ints, changes, ints, starts_of
from ipusim.graph.flat import NONE as NONE
from ipusim.graph.painting import paint, stretches_within
from ipusim.graph.tensor import Tensor, Variable, elements_of, variables_of
from ipusim.graph.windows import Windows
from ipusim.runs import Runs, Table


class Labels:
    """Labels are noted as they are given, and worked out only when they are asked for."""

    def __init__(self) -> None:
        self._earlier: defaultdict[Variable, list[Ints]] = defaultdict(list)
        self._recent: defaultdict[Variable, list[int]] = defaultdict(list)  # Flat rows, to spare NumPy calls.
        self.changed: set[Variable] = set()  # Since whoever keeps totals of them last cleared it.

    def set(self, tensor: Tensor, label: int) -> None:
        if not tensor.size:
            return
        if (interval := tensor.interval()) and isinstance(tensor.source, Variable):
            self._recent[tensor.source] += (*interval, label)
            self.changed.add(tensor.source)
        else:
            _, start, stop = elements_of([tensor])
            self.set_intervals(tensor, np.column_stack([start, stop, np.full(len(start), label)]))

    def set_windows(self, windows: Windows, labels: Ints) -> None:
        """One label for each window."""
        owner, start, stop = windows.elements()
        self._add(windows.variables(), np.column_stack([start, stop, labels[owner]]))

    def set_intervals(self, tensor: Tensor, strokes: Ints) -> None:
        """Rows (start, stop, label), all within the variables of `tensor`."""
        self._add(variables_of(tensor), strokes)

    def _add(self, variables: list[Variable], strokes: Ints) -> None:
        self.changed.update(variables)
        parts = [strokes]
        if len(variables) != 1:
            strokes = strokes[np.argsort(strokes[:, 0], kind="stable")]
            parts = np.split(strokes, np.searchsorted(strokes[:, 0], [v.base for v in variables[1:]]))
        for variable, part in zip(variables, parts, strict=False):
            if recent := self._recent.pop(variable, None):
                self._earlier[variable].append(ints(recent).reshape(-1, 3))
            self._earlier[variable].append(part)

    def strokes(self, variables: Iterable[Variable]) -> Ints:
        earlier: list[Ints] = []
        recent: list[int] = []
        for variable in variables:
            earlier += self._earlier.get(variable, ())
            recent += self._recent.get(variable, ())
        return np.concatenate([*earlier, ints(recent).reshape(-1, 3)])

    def _gathered(self, variable: Variable) -> Ints:
        if variable in self._recent or len(self._earlier[variable]) != 1:
            self._earlier[variable] = [self.strokes([variable])]
            self._recent.pop(variable, None)
        return self._earlier[variable][0]

    def of(self, tensor: Tensor) -> tuple[Ints, Ints]:
        """The labels of a view in row-major order, as (lengths, labels) of stretches that share one."""
        variables = variables_of(tensor)
        strokes = self._gathered(variables[0]) if len(variables) == 1 else self.strokes(variables)
        if tensor.size and (interval := tensor.interval()):
            return stretches_within(strokes, *interval)
        runs = tensor.runs()
        if tensor.size:  # A small view of a large variable pays for few of its strokes.
            ends = np.concatenate([runs.start, runs.last])
            strokes = strokes[(strokes[:, 0] <= ends.max()) & (strokes[:, 1] > ends.min())]
        painted = paint(strokes)
        _, segment, pieces = runs.split(painted.edges)
        labels = painted.labels[segment]
        firsts = np.flatnonzero(changes(labels))
        return np.add.reduceat(pieces.length, firsts), labels[firsts]

    def set_stretches(self, tensor: Tensor, lengths: Ints, labels: Ints) -> None:
        """The reverse of `of`."""
        if tensor.size:
            stretch, runs = Table(tensor.runs()).look_up(Runs(starts_of(lengths), lengths, lengths * 0 + 1))
            run, start, stop = runs.intervals()
            self.set_intervals(tensor, np.column_stack([start, stop, labels[stretch[run]]]))
