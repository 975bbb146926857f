"""The graph: variables, where they live, and the vertices that use them."""

import math
import operator
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import DTypeLike

from ipusim.arch import memory
from ipusim.arch.target import Target
from ipusim.errors import CompileError, GraphError
from ipusim.graph import fields as wiring
from ipusim.graph.compute import ComputeSet, VertexInstance
from ipusim.graph.labels import NONE, Labels
from ipusim.graph.program import Function, Program, Stream
from ipusim.graph.runs import Ints, ints, starts_of
from ipusim.graph.tensor import BadShape, Tensor, Variable, Variables, as_shape
from ipusim.graph.values import Array, as_array, convert, element_type, fit
from ipusim.objects.codelets import Codelets
from ipusim.objects.vertices import Field, Vertex

MAX_ELEMENTS = 2**40  # Far beyond the memory of any target, and far within 64-bit element numbers.


class HasCodelets(Protocol):
    @property
    def codelets(self) -> Codelets: ...


def linear_mapping(size: int, tiles: int, grain: int = 1, at_least: int = 0) -> tuple[Ints, Ints]:
    """(lengths, tiles) that spread whole grains evenly over the first tiles, in order."""
    grains = -(-size // grain)
    used = max(1, min(tiles, grains // max(1, -(-at_least // grain))))
    edges = np.minimum(-(-np.arange(used + 1) * grains // used) * grain, size)
    return np.diff(edges), np.arange(used)


class Graph:
    """A description of a computation. `Engine` runs it."""

    def __init__(self, target: Target | None = None) -> None:
        self.target = Target() if target is None else target
        if not isinstance(self.target, Target):
            raise GraphError(f"a Graph takes an ipusim.Target, not {target!r}")
        self.codelets = Codelets(self.target.arch)
        self.variables = Variables()
        self.compute_sets: list[ComputeSet] = []
        self.streams: dict[str, Stream] = {}
        self.initial_values: list[tuple[Tensor, Array]] = []
        self.tiles = Labels()
        self.places = Labels()  # Values of `address_ranges`.
        self.address_ranges: dict[range, int] = {}
        self._classes: dict[str, tuple[Vertex, dict[str, Field]]] = {}
        self._literals: dict[tuple[Any, ...], Tensor] = {}

    def add_codelets(
        self,
        *sources: "str | os.PathLike[str] | HasCodelets | Sequence[Any]",
        flags: Sequence[str] | str = (),
    ) -> None:
        """Make the vertices of source files, object files or a `Library` available."""
        items = [item for s in sources for item in (s if isinstance(s, list | tuple) else [s])]
        for item in items:
            if isinstance(item, str | os.PathLike):
                continue
            codelets = getattr(item, "codelets", None)
            if not isinstance(codelets, Codelets):
                raise GraphError(f"add_codelets takes paths or a Library, not {item!r}")
            if codelets.arch != self.target.arch:
                raise GraphError(f"the library is for {codelets.arch}, but the target is {self.target.arch}")
            self.codelets.merge(codelets)
        if paths := [item for item in items if isinstance(item, str | os.PathLike)]:
            self.codelets.merge(compile_codelets(paths, self.target.arch, flags))
        self._classes.clear()

    # Tensors

    def add_variable(
        self,
        dtype: DTypeLike,
        shape: int | Sequence[int] = (),
        name: str = "",
        *,
        scope: Program | None = None,
    ) -> Tensor:
        """With a `scope`, it holds values only while that program runs, and others then use its memory."""
        if not isinstance(scope, Program | None):
            raise GraphError(f"the scope of variable {name!r} must be a program, not {scope!r}")
        lengths = as_shape(shape)
        if min(lengths, default=0) < 0 or math.prod(lengths) > MAX_ELEMENTS:
            raise BadShape(f"variable {name!r} cannot have the shape {lengths}")
        return self.variables.add(name, element_type(dtype), lengths, constant=False, scope=scope)

    def add_constant(self, values: Any, name: str = "", *, dtype: DTypeLike | None = None) -> Tensor:
        """Python numbers become `float32` and `int32`. Left unmapped, it lives with its first reader."""
        what = f"constant {name!r}"
        array = as_array(values, what)
        if dtype is None:
            plain = not isinstance(values, np.ndarray | np.generic) and array.dtype.itemsize == 8
            dtype = (np.float32 if array.dtype.kind == "f" else np.int32) if plain else array.dtype
        return self._initialised(name, convert(values, element_type(dtype), what), constant=True)

    def _initialised(self, name: str, array: Array, constant: bool) -> Tensor:
        tensor = self.variables.add(name, array.dtype, array.shape, constant)
        self.initial_values.append((tensor, array.copy()))
        return tensor

    def clone(self, tensor: Tensor, name: str = "", *, dtype: DTypeLike | None = None) -> Tensor:
        """A new variable with the shape and tile mapping of a view, and by default its type."""
        self.check(tensor)
        copy = self.add_variable(tensor.dtype if dtype is None else dtype, tensor.shape, name or tensor.name)
        self.tiles.set_stretches(copy, *self.tiles.of(tensor))
        return copy

    def set_initial_value(self, tensor: Tensor | tuple[VertexInstance, str], values: Any) -> None:
        """What a tensor holds when the engine starts. Elements without a value start as zero."""
        if isinstance(tensor, tuple):
            self.connect(tensor, values)
        else:
            self.check(tensor)
            array = np.array(convert(values, tensor.dtype, repr(tensor)))
            self.initial_values.append((tensor, fit(array, tensor.dtype, tensor.shape, repr(tensor))))

    def check(self, tensor: object) -> None:
        """Refuse anything but a tensor of this graph."""
        if not isinstance(tensor, Tensor):
            raise GraphError(f"expected a tensor, not {type(tensor).__name__}")
        if tensor.variables is not self.variables:
            raise GraphError(f"{tensor!r} belongs to another graph")

    # Where things live

    def _tile(self, tile: Any, subject: object) -> int:
        try:
            if 0 <= (number := operator.index(tile)) < self.target.num_tiles:
                return number
        except TypeError:
            pass
        last = self.target.num_tiles - 1
        raise GraphError(f"cannot put {subject} on tile {tile!r}: the target has tiles 0 to {last}")

    def set_tile_mapping(
        self, tensor: Tensor | VertexInstance, tile: int | Sequence[Sequence[range]] | Array
    ) -> None:
        """Put a view or a vertex on a tile. A later mapping replaces an earlier one.

        For a view, `tile` may also be a result of `get_tile_mapping`, or an array with a tile per element.
        """
        if isinstance(tensor, VertexInstance):
            tensor.tile = self._tile(tile, tensor.vertex.name)
            return
        self.check(tensor)
        if isinstance(tile, np.ndarray) and tile.ndim:
            tiles = fit(tile, np.dtype(np.int64), tensor.shape, f"the tile mapping of {tensor!r}").ravel()
            firsts = np.flatnonzero(np.diff(tiles, prepend=tiles[:1] - 1))
            for extreme in (tiles.min(initial=0), tiles.max(initial=0)):
                self._tile(int(extreme), tensor)
            self.tiles.set_stretches(tensor, np.diff(firsts, append=tiles.size), tiles[firsts])
        elif isinstance(tile, list | tuple):
            if not all(
                isinstance(row, list | tuple) and all(isinstance(r, range) for r in row) for row in tile
            ):
                raise GraphError(f"a mapping of {tensor!r} must have a list of ranges for each tile")
            flat = tensor.flatten()
            for number, intervals in enumerate(tile):
                for interval in intervals:
                    self.tiles.set(
                        flat[interval.start : interval.stop : interval.step], self._tile(number, tensor)
                    )
        else:
            self.tiles.set(tensor, self._tile(tile, tensor))

    def map_linearly(self, tensor: Tensor, min_elements_per_tile: int = 0, grain_size: int = 1) -> None:
        """Spread a view evenly over the tiles in row-major order, in whole grains."""
        self.check(tensor)
        if not isinstance(grain_size, int | np.integer) or grain_size < 1:
            raise GraphError(f"cannot map {tensor!r} in grains of {grain_size!r}")
        if not isinstance(min_elements_per_tile, int | np.integer):
            raise GraphError(
                f"cannot map at least {min_elements_per_tile!r} elements of {tensor!r} to a tile"
            )
        lengths, tiles = linear_mapping(tensor.size, self.target.num_tiles, grain_size, min_elements_per_tile)
        self.tiles.set_stretches(tensor, lengths, tiles)

    def get_tile_mapping(self, tensor: Tensor) -> list[list[range]]:
        """For each tile, the ranges of the flattened view that lie on it."""
        self.check(tensor)
        lengths, tiles = self.tiles.of(tensor)
        mapping: list[list[range]] = [[] for _ in range(self.target.num_tiles)]
        for start, length, tile in ints([starts_of(lengths), lengths, tiles]).T.tolist():
            if tile != NONE:
                mapping[tile].append(range(start, start + length))
        return mapping

    def tiles_of(self, tensor: Tensor) -> Ints:
        """The tile of each element, or -1, as an array of the view's shape."""
        self.check(tensor)
        lengths, tiles = self.tiles.of(tensor)
        return np.repeat(tiles, lengths).reshape(tensor.shape)

    def place(self, tensor: Tensor, within: range) -> None:
        """Keep a view's elements inside a range of byte addresses, on whichever tiles they lie."""
        self.check(tensor)
        if not isinstance(within, range) or within.step != 1:
            raise GraphError(f"cannot place {tensor!r} within {within!r}: give a range of byte addresses")
        usable = range(max(within.start, memory.BASE), min(within.stop, memory.END))
        if not usable:
            raise GraphError(
                f"cannot place {tensor!r} within {within.start:#x} to {within.stop:#x}: "
                f"tile memory is {memory.BASE:#x} to {memory.END:#x}"
            )
        self.places.set(tensor, self.address_ranges.setdefault(usable, len(self.address_ranges)))

    # Vertices

    def add_compute_set(self, name: str = "") -> ComputeSet:
        self.compute_sets.append(ComputeSet(name or f"compute set {len(self.compute_sets)}", self.variables))
        return self.compute_sets[-1]

    def vertex_class(self, name: str) -> tuple[Vertex, dict[str, Field]]:
        """The vertex of that name, and all that can be connected to it."""
        if not isinstance(name, str):
            raise GraphError(f"a vertex is named by a string, not by {name!r}")
        if name not in self._classes:
            vertex = self.codelets.find_vertex(name)
            self._classes[name] = vertex, wiring.connectable(vertex)
        return self._classes[name]

    def add_vertex(
        self,
        compute_set: ComputeSet,
        name: str,
        fields: Mapping[str, Any] | None = None,
        tile: int | None = None,
    ) -> VertexInstance:
        """A field takes any view, or a list of them if it is nested. A number or array becomes a constant."""
        if not isinstance(compute_set, ComputeSet) or compute_set.variables is not self.variables:
            raise GraphError(f"cannot add {name} to {compute_set!r}: it is not a compute set of this graph")
        vertex, known = self.vertex_class(name)
        wiring.expect_dict(vertex, {} if fields is None else fields)
        instance = VertexInstance(vertex, compute_set, len(compute_set.vertices))
        if tile is not None:
            instance.tile = self._tile(tile, vertex.name)
        counts = len(self.variables), len(self.initial_values)
        try:
            for field_name, value in (fields or {}).items():
                self._connect(instance, known, field_name, value)
        except GraphError:
            # A refused vertex leaves none of its constants behind.
            del self.variables[counts[0] :], self.initial_values[counts[1] :]
            self._literals.clear()
            raise
        compute_set.vertices.append(instance)
        return instance

    def connect(self, field: tuple[VertexInstance, str], value: Any) -> None:
        """`graph.connect(vertex["in"], x)`, for a field that `add_vertex` was not given."""
        if not isinstance(field, tuple) or not isinstance(field[0], VertexInstance):
            raise GraphError(f'expected a field, such as vertex["in"], not {field!r}')
        instance, name = field
        self._connect(instance, self.vertex_class(instance.vertex.name)[1], name, value)

    def _connect(self, instance: VertexInstance, known: dict[str, Field], name: str, value: Any) -> None:
        vertex = instance.vertex
        field = wiring.find(vertex, known, name)
        if field.layout == "INLINE":
            instance.inline[name] = wiring.inline_bytes(vertex, field, value)
            return
        rows = tuple(self._row(instance, field, row) for row in wiring.rows_of(vertex, field, value))
        wiring.check_rows(vertex, field, rows)
        instance.rows[name] = rows
        if field.metadata_offset is not None and name + wiring.METADATA not in instance.rows:
            self._connect(instance, known, name + wiring.METADATA, wiring.default_metadata(value))

    def _row(self, instance: VertexInstance, field: Field, value: Any) -> Tensor:
        vertex = instance.vertex
        written = field.direction in ("output", "inout")
        if isinstance(value, Tensor):
            if value.variables is not self.variables:
                raise GraphError(f"{wiring.describe(vertex, field)} is given {value!r} of another graph")
            if written and isinstance(value.source, Variable) and value.source.constant:
                raise GraphError(f"{wiring.describe(vertex, field)} would write the constant {value.name!r}")
            return value
        if isinstance(value, list | tuple) and value and isinstance(value[0], Tensor):
            raise GraphError(f"{wiring.describe(vertex, field)} takes one view: join them with ipusim.concat")
        if written:
            raise GraphError(
                f"{wiring.describe(vertex, field)} is written, so it takes a tensor, not a constant"
            )
        array = wiring.host_row(vertex, field, value)
        name = f"{vertex.name}.{field.name}"
        if field.direction == "plain" or instance.tile is None:
            return self._initialised(name, array, constant=True)
        key = (instance.tile, name, array.dtype, array.tobytes())
        if key not in self._literals:
            self._literals[key] = self._initialised(name, array, constant=True)
        return self._literals[key]

    def set_perf_estimate(self, vertex: VertexInstance, cycles: Any = 0, flops: Any = 0) -> None:
        """Accepted and ignored: cycles are counted, not estimated."""

    # Functions and streams

    def add_function(self, body: Program) -> Function:
        return Function(body)

    def add_host_to_device_fifo(self, name: str, dtype: DTypeLike, count: int) -> Stream:
        return self._add_stream(name, dtype, count, "host-to-device")

    def add_device_to_host_fifo(self, name: str, dtype: DTypeLike, count: int) -> Stream:
        return self._add_stream(name, dtype, count, "device-to-host")

    def _add_stream(
        self, name: str, dtype: DTypeLike, count: int, direction: Literal["host-to-device", "device-to-host"]
    ) -> Stream:
        if not isinstance(name, str):
            raise GraphError(f"a stream is named by a string, not by {name!r}")
        if name in self.streams:
            raise GraphError(f"there is already a stream named {name!r}")
        if not isinstance(count, int | np.integer) or count < 0:
            raise GraphError(f"stream {name!r} cannot carry {count!r} elements at a time")
        self.streams[name] = Stream(name, element_type(dtype), int(count), direction)
        return self.streams[name]


def compile_codelets(
    paths: Sequence["str | os.PathLike[str]"], arch: str, flags: Sequence[str] | str
) -> Codelets:
    import shlex

    from ipusim.compiler import compile_files

    try:
        words = shlex.split(flags) if isinstance(flags, str) else list(flags or ())
    except (TypeError, ValueError) as error:
        raise CompileError(f"cannot read the flags {flags!r}: {error}") from None
    return compile_files(paths, arch=arch, flags=words)
