"""Variables, and the views of them that users handle."""

import bisect
import functools
import math
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ipusim.arrays import Ints, ints, segment_of, starts_of
from ipusim.errors import GraphError, TypeMismatch
from ipusim.runs import Runs, Table
from ipusim.values import element_type

Shape = tuple[int, ...]
Axes = tuple[tuple[int, int], ...]  # Lengths and strides.


class BadIndex(GraphError, IndexError):
    """An index that NumPy would refuse too."""


class BadShape(GraphError, ValueError):
    """A shape or axis that NumPy would refuse too."""


@dataclass(eq=False, slots=True)
class Variable:
    """Storage. Its elements are numbered from `base`, in row-major order."""

    name: str
    dtype: np.dtype[Any]
    shape: Shape
    size: int
    base: int
    constant: bool
    scope: object = None  # The program during which alone it holds values, if it is scratch space.


class Variables(list[Variable]):
    """The variables of one graph, in the order of their element numbers."""

    def __repr__(self) -> str:
        return f"<{len(self)} variables>"

    def add(
        self, name: str, dtype: np.dtype[Any], shape: Shape, constant: bool, scope: object = None
    ) -> "Tensor":
        # An unused number between variables keeps runs from being joined across them.
        base = self[-1].base + self[-1].size + 1 if self else 0
        variable = Variable(
            name or f"variable {len(self)}", dtype, shape, math.prod(shape), base, constant, scope
        )
        self.append(variable)
        return self.whole(variable)

    def whole(self, variable: Variable) -> "Tensor":
        return Tensor(
            self, variable, variable.dtype, variable.base, variable.shape, _row_major(variable.shape)
        )

    def holding(self, number: int) -> Variable:
        return self[bisect.bisect_right(self, number, key=lambda variable: variable.base) - 1]

    def holding_any(self, numbers: Ints) -> list[Variable]:
        ordered = np.sort(numbers)
        found, index = [], 0
        while index < len(ordered):
            found.append(self.holding(int(ordered[index])))
            index = int(segment_of(ordered, found[-1].base + found[-1].size)) + 1
        return found


@functools.lru_cache(4096)
def _row_major(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


@functools.lru_cache(4096)
def _collapse(shape: Shape, strides: Shape) -> Axes:
    """The fewest (length, stride) pairs, at least one, that visit the same numbers in the same order."""
    axes: list[tuple[int, int]] = []
    for length, stride in zip(shape, strides, strict=True):
        if axes and axes[-1][1] == length * stride:
            axes[-1] = (axes[-1][0] * length, stride)
        elif length != 1:
            axes.append((length, stride))
    return tuple(axes) or ((1, 1),)


def _strided_runs(offsets: Ints, axes: Sequence[tuple[int, int]]) -> Runs:
    *outer, (length, step) = axes
    for count, stride in outer:
        offsets = np.add.outer(offsets, np.arange(count) * stride)
    return Runs(offsets.ravel(), np.full(offsets.size, length), np.full(offsets.size, step))


def as_shape(shape: Any) -> Shape:
    try:
        return tuple(map(operator.index, shape if isinstance(shape, Iterable) else (shape,)))
    except TypeError:
        raise BadShape(f"a shape is made of integers, not {shape!r}") from None


def _axis(axis: int, rank: int) -> int:
    if not isinstance(axis, int | np.integer) or not -rank <= axis < rank:
        raise BadShape(f"axis {axis!r} is out of range for {rank} dimensions")
    return axis % rank


class Tensor:
    """A view of elements of a graph's variables. Making a view never copies or allocates tile memory.

    `offset` and `strides` count element numbers if `source` is a variable, and positions if it is a table.
    """

    __slots__ = ("dtype", "offset", "shape", "size", "source", "strides", "variables")

    def __init__(
        self,
        variables: Variables,
        source: Variable | Table,
        dtype: np.dtype[Any],
        offset: int,
        shape: Shape,
        strides: Shape,
    ) -> None:
        self.variables, self.source, self.dtype = variables, source, dtype
        self.offset, self.shape, self.strides = offset, shape, strides
        self.size: int = math.prod(shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def axes(self) -> Axes:
        """The fewest that visit the same elements in the same order."""
        return _collapse(self.shape, self.strides)

    @property
    def table(self) -> Table | None:
        return self.source if isinstance(self.source, Table) else None

    @property
    def name(self) -> str:
        """Of the variable that the view starts in."""
        if isinstance(self.source, Variable):
            return self.source.name
        return self.variables.holding(int(self.runs().start[0])).name if self.size else "empty"

    def __repr__(self) -> str:
        return f"<Tensor {self.name!r} {self.dtype} {self.shape}>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a scalar tensor has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        if not self.shape:
            raise TypeError(f"{self!r} holds no value on the host: branch on it with program.If")
        return len(self) > 0

    def __iter__(self) -> Iterator["Tensor"]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        raise TypeError(f"{self!r} holds no values on the host; use Engine.read")

    def _view(self, offset: int, shape: Iterable[int], strides: Iterable[int]) -> "Tensor":
        return Tensor(self.variables, self.source, self.dtype, offset, tuple(shape), tuple(strides))

    def with_strides(self, shape: Shape, strides: Shape) -> "Tensor":
        """Another view from the same first element. Nothing checks that it stays inside."""
        return self._view(self.offset, shape, strides)

    def _listing(self, runs: Runs, shape: Shape) -> "Tensor":
        return Tensor(self.variables, Table(runs), self.dtype, 0, shape, _row_major(shape))

    def runs(self) -> Runs:
        """The numbers of the elements, in row-major order."""
        return runs_of([self])[1]

    def interval(self) -> tuple[int, int] | None:
        """The first element's number and the one after the last, if the view is plainly that interval."""
        axes = _collapse(self.shape, self.strides)
        if isinstance(self.source, Variable) and len(axes) == 1 and axes[0][1] == 1:
            return self.offset, self.offset + self.size
        return None

    def key(self) -> tuple[Any, ...]:
        """Views with the same key have the same elements in the same order."""
        return self.source, self.offset, _collapse(self.shape, self.strides)

    def storage_order(self) -> list[int]:
        """The order of axes that visits the elements in the longest runs."""
        return sorted(range(self.ndim), key=lambda axis: -abs(self.strides[axis]) or -math.inf)

    def __getitem__(self, key: Any) -> "Tensor":
        if type(key) is int and self.shape and 0 <= key < self.shape[0]:
            return self._view(self.offset + key * self.strides[0], self.shape[1:], self.strides[1:])
        offset, axis = self.offset, 0
        shape: list[int] = []
        strides: list[int] = []
        picks: list[Ints] = []
        # Of each integer or array: its place in the key and in the result.
        picked_at: list[tuple[int, int]] = []
        items, skipped = self._parse(key)
        for place, item in enumerate(items):
            if item is None:
                shape.append(1)
                strides.append(0)
            elif item is ...:
                shape += self.shape[axis : axis + skipped]
                strides += self.strides[axis : axis + skipped]
                axis += skipped
            elif isinstance(item, slice):
                try:
                    chosen = range(*item.indices(self.shape[axis]))
                except (TypeError, ValueError) as error:
                    raise BadIndex(f"cannot index {self!r} with {item}: {error}") from None
                offset += chosen.start * self.strides[axis]
                shape.append(len(chosen))
                strides.append(chosen.step * self.strides[axis])
                axis += 1
            else:
                picked_at.append((place, len(shape)))
                for index in self._indices(item, axis):
                    if isinstance(index, int):
                        offset += index * self.strides[axis]
                    else:
                        picks.append(index * self.strides[axis])
                    axis += 1
        rest = self._view(offset, shape, strides)
        if not picks:
            return rest
        # As in NumPy, the picked axes stay in place if they were neighbours, and otherwise come first.
        together = picked_at[-1][0] - picked_at[0][0] == len(picked_at) - 1
        return rest._gather(picks, picked_at[0][1] if together else 0)

    def _parse(self, key: Any) -> tuple[list[Any], int]:
        """The items of a key, one of them an ellipsis, and the number of axes that it stands for."""
        items: list[Any] = []
        used = ellipses = 0
        for item in key if isinstance(key, tuple) else (key,):
            if item is ...:
                ellipses += 1
            elif type(item) is int or isinstance(item, slice):
                used += 1
            elif isinstance(item, Tensor):
                raise BadIndex("a tensor cannot be an index: see ipusim.ops.dynamic_slice")
            elif item is not None:
                try:
                    array = np.asarray(item)
                except (TypeError, ValueError):
                    raise BadIndex(f"cannot index {self!r} with {item!r}") from None
                is_mask = array.dtype == np.bool_ and array.ndim > 0
                if array.size and array.dtype.kind not in "iu" and not is_mask:
                    raise BadIndex(f"cannot index {self!r} with {item!r}")
                used += array.ndim if is_mask else 1
                item = array if is_mask else ints(array) if array.ndim else int(array)
            items.append(item)
        if used > self.ndim or ellipses > 1:
            raise BadIndex(f"too many indices for {self!r}")
        return items if ellipses else [*items, ...], self.ndim - used

    def _indices(self, item: Any, axis: int) -> Sequence[Any]:
        """An integer, array or mask as non-negative indices, for each axis that it covers."""
        length = self.shape[axis]
        if isinstance(item, int):
            outside = [] if -length <= item < length else [item]
        elif item.dtype == np.bool_:
            if item.shape != self.shape[axis : axis + item.ndim]:
                raise BadIndex(f"a mask of shape {item.shape} does not match axis {axis} of {self!r}")
            return np.nonzero(item)
        else:
            outside = item[(item < -length) | (item >= length)]
        if len(outside):
            raise BadIndex(f"index {outside[0]} is out of range for axis {axis} of {self!r}")
        return [item % max(length, 1)]

    def _gather(self, picks: list[Ints], place: int) -> "Tensor":
        """Copies of this view, moved by the sum of `picks`, whose axes go in at `place`."""
        try:
            offsets = functools.reduce(np.add, picks) + self.offset
        except ValueError:
            raise BadIndex(f"index arrays of shapes {[pick.shape for pick in picks]} do not match") from None
        runs = _strided_runs(offsets, _collapse(self.shape, self.strides))
        if not self.size * offsets.size:
            runs = runs.take(slice(0))
        elif isinstance(self.source, Table):
            runs = self.source.look_up(runs)[1]
        own = list(range(offsets.ndim, offsets.ndim + self.ndim))
        gathered = self._listing(runs.merged(), offsets.shape + self.shape)
        return gathered.transpose([*own[:place], *range(offsets.ndim), *own[place:]])

    def reshape(self, *shape: Any) -> "Tensor":
        wanted = asked = as_shape(shape[0] if len(shape) == 1 else shape)
        if wanted.count(-1) == 1 and (known := -math.prod(wanted)) > 0:
            wanted = tuple(self.size // known if length == -1 else length for length in wanted)
        if math.prod(wanted) != self.size or min(wanted, default=0) < 0:
            raise BadShape(f"cannot reshape {self!r} to {asked}")
        if not self.size:
            return self._view(self.offset, wanted, _row_major(wanted))

        # Strides will do if each new axis divides one of the collapsed old ones.
        axes = list(_collapse(self.shape, self.strides))
        left, stride = axes.pop()
        strides = []
        for length in reversed(wanted):
            if left == 1 and axes:
                left, stride = axes.pop()
            if left % length:
                return self._listing(self.runs().merged(), wanted)
            strides.append(stride)
            left, stride = left // length, stride * length
        return self._view(self.offset, wanted, reversed(strides))

    def flatten(self) -> "Tensor":
        return self.reshape(self.size)

    def transpose(self, *axes: Any) -> "Tensor":
        given = axes[0] if len(axes) == 1 else axes or None
        order = range(self.ndim)[::-1] if given is None else [_axis(a, self.ndim) for a in as_shape(given)]
        if sorted(order) != list(range(self.ndim)):
            raise BadShape(f"{given} is not an order of the axes of {self!r}")
        return self._view(self.offset, (self.shape[a] for a in order), (self.strides[a] for a in order))

    @property
    def T(self) -> "Tensor":
        return self.transpose()

    def squeeze(self, axis: int | Sequence[int] | None = None) -> "Tensor":
        ones = {a for a, length in enumerate(self.shape) if length == 1}
        dropped = ones if axis is None else {_axis(a, self.ndim) for a in as_shape(axis)}
        if dropped - ones:
            raise BadShape(f"axis {axis} of {self!r} does not have length 1")
        return self.reshape([length for a, length in enumerate(self.shape) if a not in dropped])

    def broadcast_to(self, *shape: Any) -> "Tensor":
        wanted = as_shape(shape[0] if len(shape) == 1 else shape)
        added = len(wanted) - self.ndim
        axes = list(zip(self.shape, self.strides, wanted[added:], strict=False))
        if added < 0 or min(wanted, default=0) < 0 or any(old not in (1, new) for old, _, new in axes):
            raise BadShape(f"cannot broadcast {self!r} to {wanted}")
        return self._view(self.offset, wanted, [0] * added + [s if old == new else 0 for old, s, new in axes])

    def reinterpret(self, dtype: DTypeLike) -> "Tensor":
        """The same bits as another type of the same size."""
        other = element_type(dtype)
        if other.itemsize != self.dtype.itemsize:
            raise TypeMismatch(f"cannot reinterpret {self!r} as {other}, whose size differs")
        return Tensor(self.variables, self.source, other, self.offset, self.shape, self.strides)


def strided_runs(table: Table | None, offsets: Ints, axes: Axes) -> tuple[Ints, Runs]:
    """The element numbers of views of one form, and for each run the index of its view's offset."""
    runs = _strided_runs(offsets, axes)
    owner = np.repeat(np.arange(len(offsets)), len(runs.start) // len(offsets))
    if table is None:
        return owner, runs
    origin, runs = table.look_up(runs)
    return owner[origin], runs


def runs_of(tensors: Sequence[Tensor]) -> tuple[Ints, Runs]:
    """The element numbers of many views end to end, and the view that each run belongs to.

    Views of one form are expanded together, so NumPy is called per form and not per view.
    """
    single: list[int] = []
    forms: defaultdict[tuple[Table | None, Axes], list[int]] = defaultdict(list)
    owners: list[Ints] = []
    parts: list[Runs] = []
    for index, tensor in enumerate(tensors):
        if not tensor.size:
            continue
        axes, table = tensor.axes, tensor.table
        if table is None and len(axes) == 1:
            single += (index, tensor.offset, *axes[0])
        elif table is not None and axes == ((table.size, 1),):
            owners.append(np.full(len(table.positions), index))
            parts.append(table.runs)
        else:
            forms[table, axes].append(index)
    for (table, axes), members in forms.items():
        owner, runs = strided_runs(table, ints([tensors[index].offset for index in members]), axes)
        owners.append(ints(members)[owner])
        parts.append(runs)
    if single or not parts:
        owner, *columns = ints(single).reshape(-1, 4).T
        owners.append(owner)
        parts.append(Runs(*columns))
    return in_order_of_owners(owners, parts)


def in_order_of_owners(owners: Sequence[Ints], parts: Sequence[Runs]) -> tuple[Ints, Runs]:
    """Lists of runs, each sorted by owner, as one such list."""
    if len(parts) == 1:
        return owners[0], parts[0]
    owner = np.concatenate(owners)
    order = np.argsort(owner, kind="stable")
    return owner[order], Runs.join(parts).take(order)


def elements_of(tensors: Sequence[Tensor]) -> tuple[Ints, Ints, Ints]:
    """The elements that views cover, in any order, as (view, start, stop) of intervals of their numbers."""
    compact = []
    for tensor in tensors:
        if tensor.ndim > 1 and tensor.size and not tensor.interval():
            kept = [axis for axis in tensor.storage_order() if tensor.strides[axis]]
            tensor = tensor._view(
                tensor.offset, (tensor.shape[a] for a in kept), (tensor.strides[a] for a in kept)
            )
        compact.append(tensor)
    owner, runs = runs_of(compact)
    run, start, stop = runs.intervals()
    return owner[run], start, stop


def repeats_elements(tensor: Tensor) -> bool:
    if not tensor.size:
        return False
    if any(stride == 0 for _, stride in _collapse(tensor.shape, tensor.strides)):
        return True
    if isinstance(tensor.source, Variable):
        return False
    _, start, stop = elements_of([tensor])
    order = np.argsort(start, kind="stable")
    return bool((stop - start).sum() < tensor.size or (start[order][1:] < stop[order][:-1]).any())


def variables_of(tensor: Tensor) -> list[Variable]:
    """The variables that a view has elements of."""
    if isinstance(tensor.source, Variable):
        return [tensor.source]
    return tensor.variables.holding_any(tensor.runs().start)


def concat(tensors: Iterable[Tensor], axis: int = 0) -> Tensor:
    """Views joined along an axis, as by `np.concatenate`. Scalars count as vectors of one element."""
    given = list(tensors)
    if not given or not all(isinstance(tensor, Tensor) for tensor in given):
        raise GraphError("concat takes a list of one or more tensors")
    parts = [tensor if tensor.shape else tensor.reshape(1) for tensor in given]
    first = parts[0]
    axis = _axis(axis, first.ndim)
    before, after = first.shape[:axis], first.shape[axis + 1 :]
    for part in parts:
        if part.variables is not first.variables:
            raise GraphError(f"cannot join {first!r} and {part!r}: they belong to different graphs")
        if part.dtype != first.dtype:
            raise TypeMismatch(f"cannot join {first!r} and {part!r}: their types differ")
        if part.ndim != first.ndim or (part.shape[:axis], part.shape[axis + 1 :]) != (before, after):
            raise BadShape(f"cannot join {first!r} and {part!r} along axis {axis}: their shapes differ")
    if len(parts) == 1:
        return first

    runs = runs_of(parts)[1]
    rows = math.prod(before)
    if rows > 1 and len(runs.start):
        sizes = ints([part.size for part in parts if part.size])
        starts = (starts_of(sizes) + np.arange(rows)[:, None] * (sizes // rows)).ravel()
        runs = Table(runs).look_up(Runs(starts, np.tile(sizes // rows, rows), np.ones_like(starts)))[1]
    shape = (*before, sum(part.shape[axis] for part in parts), *after)
    return first._listing(runs.merged() if len(runs.start) > 8 else runs, shape)
