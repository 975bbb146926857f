"""Views as rows of integers, noted one at a time or in bulk, and expanded together when they are needed."""

import math
from array import array

import numpy as np

from ipusim.arrays import Ints, edges_of, group_by, ints, number_distinct, ramp, scramble, signatures, spans
from ipusim.graph.flat import Views
from ipusim.graph.tensor import Axes, Tensor, in_order_of_owners, strided_runs
from ipusim.graph.windows import Windows
from ipusim.runs import Runs, Table

_Form = tuple[Table | None, Axes, int]  # With the bytes of an element.


class ViewLog:
    """View i has the form `forms[i]` and the offset `offsets[i]`."""

    def __init__(self) -> None:
        self._forms = array("q")
        self._offsets = array("q")
        self._form_numbers: dict[_Form, int] = {}

    def __len__(self) -> int:
        return len(self._forms)

    def copy(self) -> "ViewLog":
        other = ViewLog()
        other._forms = self._forms[:]
        other._offsets = self._offsets[:]
        other._form_numbers = dict(self._form_numbers)
        return other

    def truncate(self, length: int) -> None:
        del self._forms[length:]
        del self._offsets[length:]

    def _form(self, tensor: Tensor) -> int:
        form = tensor.table, tensor.axes, tensor.dtype.itemsize
        return self._form_numbers.setdefault(form, len(self._form_numbers))

    def add(self, tensor: Tensor) -> int:
        self._forms.append(self._form(tensor))
        self._offsets.append(tensor.offset)
        return len(self._forms) - 1

    def add_windows(self, windows: Windows) -> Ints:
        self._forms.extend(array("q", [self._form(windows.form)]) * len(windows))
        self._offsets.frombytes(ints(windows.offsets).tobytes())
        return np.arange(len(self) - len(windows), len(self))

    def expand(self, chosen: Ints) -> tuple[Views, Ints]:
        """The distinct views among those chosen, and the number that each of the chosen has there."""
        form, offset = ints(self._forms)[chosen], ints(self._offsets)[chosen]
        firsts, numbers = number_distinct(form, offset)
        form, offset = form[firsts], offset[firsts]
        forms = list(self._form_numbers)
        size = ints([math.prod(length for length, _ in axes) for _, axes, _ in forms])[form]
        item = ints([item for _, _, item in forms])[form]
        owner, runs = _runs(forms, form, offset, size)
        views = Views(edges_of(np.bincount(owner, minlength=len(form))), runs, size, item)
        if any(table is not None for table, _, _ in forms):
            views, same = _without_repeats(views)
            numbers = same[numbers]
        return views, numbers


def _runs(forms: list[_Form], form: Ints, offset: Ints, size: Ints) -> tuple[Ints, Runs]:
    """NumPy is called once for all views that are one run, once for all whole tables, and per other form."""
    is_one_run = np.array([table is None and len(axes) == 1 for table, axes, _ in forms], np.bool_)
    is_whole = np.array(
        [table is not None and axes == ((table.size, 1),) for table, axes, _ in forms], np.bool_
    )
    single = np.flatnonzero(is_one_run[form] & (size > 0))
    step = ints([axes[0][1] for _, axes, _ in forms])[form[single]]
    owners, parts = [single], [Runs(offset[single], size[single], step)]

    whole = np.flatnonzero(is_whole[form] & (size > 0))
    if tables := [table for number in form[whole].tolist() if (table := forms[number][0])]:
        owners.append(np.repeat(whole, [len(table.positions) for table in tables]))
        parts.append(Runs.join([table.runs for table in tables]))

    others = np.flatnonzero(~(is_one_run | is_whole)[form] & (size > 0))
    firsts, group = number_distinct(form[others])
    for first, members in zip(others[firsts], group_by(group, len(firsts)), strict=True):
        table, axes, _ = forms[form[first]]
        owner, runs = strided_runs(table, offset[others[members]], axes)
        owners.append(others[members][owner])
        parts.append(runs)
    owner, runs = in_order_of_owners(owners, parts)
    return runs.merged_within(owner)


def _without_repeats(views: Views) -> tuple[Views, Ints]:
    """Tables that were made apart may list the same elements."""
    counts = np.diff(views.edges)
    owner, place = ramp(counts)
    mixed = place
    for column in views.runs:
        mixed = scramble(mixed + column + 1).view(np.int64)
    firsts, numbers = number_distinct(views.item, signatures(owner, mixed, len(counts)))
    if len(firsts) == len(counts):
        return views, np.arange(len(counts))
    runs = views.runs.take(spans(views.edges, firsts)[1])
    return Views(edges_of(counts[firsts]), runs, views.size[firsts], views.item[firsts]), numbers
