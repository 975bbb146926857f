"""The graph: variables, where they live, and the vertices that use them."""

import bisect
import contextlib
import copy
import dataclasses
import functools
import math
import operator
import os
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import DTypeLike

from ipusim.arch import memory
from ipusim.arch.target import MAX_IPUS, Target
from ipusim.arrays import Ints, ints, starts_of
from ipusim.declarations import HostArgument, HostFunction, RemoteBuffer, StreamDirection
from ipusim.errors import BadMapping, CompileError, GraphError
from ipusim.graph.built_in import find_vertex
from ipusim.graph.compute import ComputeSet, VertexClass, VertexInstance, VertexList, VertexLog
from ipusim.graph.connector import Connector
from ipusim.graph.fields import expect_dict
from ipusim.graph.labels import NONE, Labels
from ipusim.graph.painting import linear_mapping
from ipusim.graph.program import Function, Program, Stream
from ipusim.graph.tensor import BadShape, Tensor, Variable, Variables, as_shape, variables_of
from ipusim.graph.tile_numbers import ELSEWHERE, TileNumbers
from ipusim.graph.windows import Windows
from ipusim.objects.codelets import Codelets
from ipusim.objects.vertices import Field, Vertex
from ipusim.values import Array, as_array, convert, element_type, expect_integer, fit, refuse_beyond

MAX_ELEMENTS = 2**40  # Far beyond the memory of any target, and far within 64-bit element numbers.
_ALWAYS_AFFORDABLE = 1 << 26  # Bytes of values that the host converts or maps without a second thought.


class HasCodelets(Protocol):
    @property
    def codelets(self) -> Codelets: ...


def _add_constant(
    variables: Variables, initial_values: list[tuple[Tensor, Array]], name: str, values: Array
) -> Tensor:
    tensor = variables.add(name, values.dtype, values.shape, constant=True)
    initial_values.append((tensor, values.copy()))
    return tensor


class Graph:
    """A description of a computation. `Engine` runs it.

    With `reuse_memory`, variables that are never live together share memory, and the host may use only the
    tensors that `create_host_write` and `create_host_read` declare.

    `replicas` share out the target's chips, and all run the graph. `graph.target` is then that of one.
    """

    def __init__(
        self, target: Target | None = None, *, reuse_memory: bool = False, replicas: int = 1
    ) -> None:
        self.target = Target() if target is None else target
        if not isinstance(self.target, Target):
            raise GraphError(f"a Graph takes an ipusim.Target, not {target!r}")
        expect_integer("replicas", replicas, 1, MAX_IPUS)
        if self.target.ipus % replicas:
            raise GraphError(
                f"{replicas} replicas cannot share {self.target.ipus} chips: give the Target more ipus"
            )
        self.replicas = int(replicas)
        self.target = dataclasses.replace(self.target, ipus=self.target.ipus // self.replicas)
        self.replica_indices: list[Variable] = []
        self.reuse_memory = bool(reuse_memory)
        self.codelets = Codelets(self.target.arch)
        self.variables = Variables()
        self.compute_sets: list[ComputeSet] = []
        self.streams: dict[str, Stream] = {}
        self.remote_buffers: dict[str, RemoteBuffer] = {}
        self.host_functions: dict[str, HostFunction] = {}
        self.initial_values: list[tuple[Tensor, Array]] = []
        self.tile_numbers = TileNumbers.of(self.target)
        self._top_level: Self | None = None
        self.tiles = Labels()  # As the top-level graph numbers them, like those of `vertex_log`.
        self.places = Labels()  # Values of `address_ranges`.
        self.address_ranges: dict[range, int] = {}
        self.host_writes: dict[str, Tensor] = {}
        self.host_reads: dict[str, Tensor] = {}
        self.vertex_log = VertexLog()
        self._classes: dict[str, VertexClass] = {}  # By each spelling that has been used.
        self._capacity = self.target.num_tiles * memory.SIZE
        add_constant = functools.partial(_add_constant, self.variables, self.initial_values)
        self._connector = Connector(self.vertex_log, self.variables, add_constant, self._capacity)

    def __repr__(self) -> str:
        contents = f"{len(self.variables):,} variables, {len(self.vertex_log):,} vertices"
        sets = f"{len(self.compute_sets):,} compute sets"
        return f"<Graph of {contents} and {sets} on {self.target.num_tiles:,} {self.target.arch} tiles>"

    def _lengths(self) -> tuple[int, ...]:
        return (
            len(self.variables),
            len(self.initial_values),
            len(self.compute_sets),
            len(self.replica_indices),
            *self.vertex_log.lengths(),
        )

    def _truncate(
        self, variables: int, initial_values: int, compute_sets: int, indices: int, *log: int
    ) -> None:
        del self.variables[variables:]
        del self.initial_values[initial_values:]
        del self.compute_sets[compute_sets:]
        del self.replica_indices[indices:]
        self.vertex_log.truncate(*log)
        self._connector.literals.clear()
        for compute_set in self.compute_sets:
            del compute_set.numbers[bisect.bisect_left(compute_set.numbers, len(self.vertex_log)) :]

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """If the body fails, the variables, compute sets and vertices that it added are taken away again."""
        lengths = self._lengths()
        try:
            yield
        except BaseException:
            self._truncate(*lengths)
            raise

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
        self._refuse_oversized(values, 1, what)
        array = as_array(values, what)
        if dtype is None:
            plain = not isinstance(values, np.ndarray | np.generic) and array.dtype.itemsize == 8
            dtype = (np.float32 if array.dtype.kind == "f" else np.int32) if plain else array.dtype
        converted = convert(values, element_type(dtype), what)
        return _add_constant(self.variables, self.initial_values, name, converted)

    def add_replication_index_constant(self, name: str = "replica") -> Tensor:
        """A `uint32` scalar that holds the number of its replica."""
        index = self.add_constant(np.uint32(0), name)
        self.replica_indices.append(self.variables[-1])
        return index

    def _refuse_oversized(self, values: Any, itemsize: int, what: str) -> None:
        """Anything less is worth the report that the engine gives on a full tile."""
        room = f"the target has {self._capacity:,} bytes of memory"
        refuse_beyond(max(self._capacity, _ALWAYS_AFFORDABLE), values, itemsize, what, room)

    def _check_mappable(self, tensor: Tensor) -> None:
        """A view that is not one interval may cost the host some bytes for each element."""
        self.check(tensor)
        if tensor.nbytes > max(self._capacity, _ALWAYS_AFFORDABLE) and not tensor.interval():
            raise GraphError(
                f"{tensor!r} does not fit: it takes {tensor.nbytes:,} bytes, "
                f"and the target has {self._capacity:,} bytes of memory"
            )

    def clone(self, tensor: Tensor, name: str = "", *, dtype: DTypeLike | None = None) -> Tensor:
        """A new variable with the shape and tile mapping of a view, and by default its type."""
        self._check_mappable(tensor)
        twin = self.add_variable(tensor.dtype if dtype is None else dtype, tensor.shape, name or tensor.name)
        self.tiles.set_stretches(twin, *self.tiles.of(tensor))
        return twin

    def set_initial_value(self, tensor: Tensor | tuple[VertexInstance, str], values: Any) -> None:
        """What a tensor holds when the engine starts. Elements without a value start as zero."""
        if isinstance(tensor, tuple):
            self.connect(tensor, values)
        else:
            self.check(tensor)
            self._refuse_oversized(values, tensor.dtype.itemsize, f"the initial value of {tensor!r}")
            array = np.array(convert(values, tensor.dtype, repr(tensor)))
            self.initial_values.append((tensor, fit(array, tensor.dtype, tensor.shape, repr(tensor))))

    def check(self, tensor: object) -> None:
        """Refuse anything but a tensor of this graph."""
        if not isinstance(tensor, Tensor):
            raise GraphError(f"expected a tensor, not {type(tensor).__name__}")
        if tensor.variables is not self.variables:
            raise GraphError(f"{tensor!r} belongs to another graph")

    # Where things live

    def create_virtual_graph(self, tiles: int | Sequence[int] | Array, upper: int | None = None) -> Self:
        """The same graph, seen through some of its tiles, which it numbers from 0.

        They are the first `tiles` of each IPU, those listed of each IPU, or those from `tiles` up to `upper`.
        """
        numbers = self.tile_numbers
        virtual = copy.copy(self)  # All that calls change is held in containers, which the two then share.
        virtual.tile_numbers = numbers.on_each_chip(tiles) if upper is None else numbers.between(tiles, upper)
        virtual.target = virtual.tile_numbers.target
        virtual._top_level = self.get_top_level_graph()
        return virtual

    def get_top_level_graph(self) -> Self:
        return self if self._top_level is None else self._top_level

    def _tile(self, tile: Any, subject: object) -> int:
        """Its number in the top-level graph."""
        try:
            if 0 <= (number := operator.index(tile)) < self.target.num_tiles:
                return number if self._top_level is None else int(self.tile_numbers.top_level[number])
        except TypeError:
            pass
        last = self.target.num_tiles - 1
        raise BadMapping(f"cannot put {subject} on tile {tile!r}: the target has tiles 0 to {last}")

    def _tiles(self, tiles: Any, subject: object) -> Ints:
        numbers = as_array(tiles, f"the tiles of {subject}")
        if numbers.ndim != 1 or (numbers.size and numbers.dtype.kind not in "iu"):
            raise BadMapping(f"the tiles of {subject} must be a list of integers, not {reprlib.repr(tiles)}")
        for extreme in (numbers.min(initial=0), numbers.max(initial=0)):
            self._tile(int(extreme), subject)
        return self.tile_numbers.top_level[ints(numbers)]

    def set_tile_mapping(
        self, tensor: Tensor | VertexInstance, tile: int | Sequence[Sequence[range]] | Array
    ) -> None:
        """Put a view or a vertex on a tile. A later mapping replaces an earlier one.

        For a view, `tile` may also be a result of `get_tile_mapping`, or an array with a tile per element.
        """
        if isinstance(tensor, VertexInstance):
            tensor.compute_set.log.tile[tensor.number] = self._tile(tile, tensor.vertex.name)
            return
        self._check_mappable(tensor)
        if isinstance(tile, np.ndarray) and tile.ndim:
            tiles = fit(tile, np.dtype(np.int64), tensor.shape, f"the tile mapping of {tensor!r}").ravel()
            firsts = np.flatnonzero(np.diff(tiles, prepend=tiles[:1] - 1))
            self.tiles.set_stretches(
                tensor, np.diff(firsts, append=tiles.size), self._tiles(tiles[firsts], tensor)
            )
        elif isinstance(tile, list | tuple):
            if not all(
                isinstance(row, list | tuple) and all(isinstance(r, range) for r in row) for row in tile
            ):
                raise BadMapping(f"a mapping of {tensor!r} must have a list of ranges for each tile")
            flat = tensor.flatten()
            for number, intervals in enumerate(tile):
                for interval in intervals:
                    self.tiles.set(
                        flat[interval.start : interval.stop : interval.step], self._tile(number, tensor)
                    )
        else:
            self.tiles.set(tensor, self._tile(tile, tensor))

    def map_windows(self, windows: Windows, tiles: Any) -> None:
        """Put each window on a tile."""
        self.check(windows.form)
        self.tiles.set_windows(windows, self._tiles(tiles, windows.form))

    def map_linearly(self, tensor: Tensor, min_elements_per_tile: int = 0, grain_size: int = 1) -> None:
        """Spread a view evenly over the tiles in row-major order, in whole grains."""
        self._check_mappable(tensor)
        if not isinstance(grain_size, int | np.integer) or grain_size < 1:
            raise GraphError(f"cannot map {tensor!r} in grains of {grain_size!r}")
        if not isinstance(min_elements_per_tile, int | np.integer):
            raise GraphError(
                f"cannot map at least {min_elements_per_tile!r} elements of {tensor!r} to a tile"
            )
        lengths, tiles = linear_mapping(tensor.size, self.target.num_tiles, grain_size, min_elements_per_tile)
        self.tiles.set_stretches(tensor, lengths, self.tile_numbers.top_level[tiles])

    def _mapping(self, tensor: Tensor) -> tuple[Ints, Ints]:
        """The lengths and the tiles of its stretches."""
        self.check(tensor)
        lengths, top_level = self.tiles.of(tensor)
        tiles = self.tile_numbers.own(top_level)
        for tile in top_level[tiles == ELSEWHERE][:1]:
            raise BadMapping(f"{tensor!r} has elements outside this virtual graph, on top-level tile {tile}")
        return lengths, tiles

    def get_tile_mapping(self, tensor: Tensor) -> list[list[range]]:
        """For each tile, the ranges of the flattened view that lie on it."""
        lengths, tiles = self._mapping(tensor)
        mapping: list[list[range]] = [[] for _ in range(self.target.num_tiles)]
        for start, length, tile in ints([starts_of(lengths), lengths, tiles]).T.tolist():
            if tile != NONE:
                mapping[tile].append(range(start, start + length))
        return mapping

    def tiles_of(self, tensor: Tensor) -> Ints:
        """The tile of each element, or -1, as an array of the view's shape."""
        lengths, tiles = self._mapping(tensor)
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
        self.compute_sets.append(
            ComputeSet(str(name or f"compute set {len(self.compute_sets)}"), self.vertex_log)
        )
        return self.compute_sets[-1]

    def _class(self, name: str) -> VertexClass:
        if not isinstance(name, str):
            raise GraphError(f"a vertex is named by a string, not by {name!r}")
        if name not in self._classes:
            self._classes[name] = self.vertex_log.register(find_vertex(self.codelets, name))
        return self._classes[name]

    def vertex_class(self, name: str) -> tuple[Vertex, dict[str, Field]]:
        """The vertex of that name, and all that can be connected to it."""
        found = self._class(name)
        return found.vertex, found.fields

    def _class_for(self, compute_set: ComputeSet, name: str, fields: object) -> VertexClass:
        if not isinstance(compute_set, ComputeSet) or compute_set.log is not self.vertex_log:
            raise GraphError(f"cannot add {name} to {compute_set!r}: it is not a compute set of this graph")
        owner = self._class(name)
        expect_dict(owner.vertex, {} if fields is None else fields)
        return owner

    def add_vertex(
        self,
        compute_set: ComputeSet,
        name: str,
        fields: Mapping[str, Any] | None = None,
        tile: int | None = None,
    ) -> VertexInstance:
        """A field takes any view, or a list of them if it is nested. A number or array becomes a constant."""
        owner, log = self._class_for(compute_set, name, fields), self.vertex_log
        number, lengths = len(log), self._lengths()
        log.tile.append(NONE if tile is None else self._tile(tile, owner.vertex.name))
        log.vertex_class.append(owner.number)
        try:  # As `transaction`, which would double the time of this call.
            for field_name, value in (fields or {}).items():
                self._connector.connect(number, owner, field_name, value)
        except BaseException:
            self._truncate(*lengths)
            raise
        compute_set.numbers.append(number)
        return VertexInstance(compute_set, len(compute_set.numbers) - 1)

    def add_vertices(
        self, compute_set: ComputeSet, name: str, fields: Mapping[str, Any] | None = None, tiles: Any = None
    ) -> VertexList:
        """A vertex on each of `tiles`, which may repeat, in far less time and memory than one by one.

        A tensor, an array or a list has an item for each vertex along its first axis. A number or a scalar
        tensor serves all.
        """
        owner = self._class_for(compute_set, name, fields)
        homes = self._tiles(tiles, f"the vertices of {owner.vertex.name}")
        first = len(compute_set.numbers)
        if len(homes):
            with self.transaction():
                self._connector.connect_many(compute_set.add(owner, homes), homes, owner, dict(fields or {}))
        return compute_set.vertices[first:]

    def connect(self, field: tuple[VertexInstance, str], value: Any) -> None:
        """`graph.connect(vertex["in"], x)`, for a field that `add_vertex` was not given."""
        if not isinstance(field, tuple) or not isinstance(field[0], VertexInstance):
            raise GraphError(f'expected a field, such as vertex["in"], not {field!r}')
        instance, name = field
        if instance.compute_set.log is not self.vertex_log:
            raise GraphError(f"{instance!r} belongs to another graph")
        with self.transaction():
            self._connector.connect(instance.number, self._class(instance.vertex.name), name, value)

    def set_perf_estimate(self, vertex: VertexInstance, cycles: Any = 0, flops: Any = 0) -> None:
        """Accepted and ignored: cycles are counted, not estimated."""

    # Functions, and the host

    def create_host_write(self, name: str, tensor: Tensor) -> None:
        """Let the host write a view, by this name too. It then holds its values at all times."""
        self.check(tensor)
        for variable in variables_of(tensor):
            if variable.constant:
                raise GraphError(f"the host cannot write the constant {variable.name!r}")
        self._declare(self.host_writes, name, tensor)

    def create_host_read(self, name: str, tensor: Tensor) -> None:
        """Let the host read a view, by this name too. It then holds its values at all times."""
        self._declare(self.host_reads, name, tensor)

    def _declare(self, declared: dict[str, Tensor], name: str, tensor: Tensor) -> None:
        self._check_mappable(tensor)
        _check_name("host tensor", name, declared)
        for variable in variables_of(tensor):
            if variable.scope is not None:
                raise GraphError(f"the host cannot use {variable.name!r}: it holds values only in its scope")
        declared[name] = tensor

    def add_function(self, body: Program) -> Function:
        return Function(body)

    def add_host_to_device_fifo(
        self, name: str, dtype: DTypeLike, count: int, *, broadcast: bool = False
    ) -> Stream:
        """With `broadcast`, one source feeds all replicas."""
        return self._add_stream(name, dtype, count, "host-to-device", bool(broadcast))

    def add_device_to_host_fifo(self, name: str, dtype: DTypeLike, count: int) -> Stream:
        return self._add_stream(name, dtype, count, "device-to-host")

    def _add_stream(
        self, name: str, dtype: DTypeLike, count: int, direction: StreamDirection, is_broadcast: bool = False
    ) -> Stream:
        _check_name("stream", name, self.streams)
        if not isinstance(count, int | np.integer) or count < 0:
            raise GraphError(f"stream {name!r} cannot carry {count!r} elements at a time")
        self.streams[name] = Stream(name, element_type(dtype), int(count), direction, is_broadcast)
        return self.streams[name]

    def add_remote_buffer(self, name: str, dtype: DTypeLike, count: int, rows: int = 1) -> RemoteBuffer:
        """`rows` rows of `count` elements on the host, which `Copy` moves whole. They start as zeros."""
        _check_name("remote buffer", name, self.remote_buffers)
        expect_integer(f"the count of remote buffer {name!r}", count, 1, MAX_ELEMENTS)
        expect_integer(f"the rows of remote buffer {name!r}", rows, 1, MAX_ELEMENTS)
        self.remote_buffers[name] = RemoteBuffer(name, element_type(dtype), int(count), int(rows))
        return self.remote_buffers[name]

    def add_host_function(
        self, name: str, inputs: Sequence[Any] = (), outputs: Sequence[Any] = ()
    ) -> HostFunction:
        """Each argument is a pair of a type and a count, or a tensor that has them."""
        _check_name("host function", name, self.host_functions)
        function = HostFunction(name, _host_arguments(name, inputs), _host_arguments(name, outputs))
        self.host_functions[name] = function
        return function


def _check_name(kind: str, name: str, taken: Mapping[str, object]) -> None:
    if not isinstance(name, str):
        raise GraphError(f"a {kind} is named by a string, not by {name!r}")
    if name in taken:
        raise GraphError(f"there is already a {kind} named {name!r}")


def _host_arguments(function: str, given: Sequence[Any]) -> tuple[HostArgument, ...]:
    arguments = []
    for each in given if isinstance(given, list | tuple) else [given]:
        match each:
            case Tensor():
                arguments.append(HostArgument(each.dtype, each.size))
            case (dtype, int() | np.integer() as count) if count >= 0:
                arguments.append(HostArgument(element_type(dtype), int(count)))
            case _:
                raise GraphError(f"host function {function!r} takes lists of (type, count), not {given!r}")
    return tuple(arguments)


def compile_codelets(
    paths: Sequence["str | os.PathLike[str]"], arch: str, flags: Sequence[str] | str, language: str = "c++"
) -> Codelets:
    """A string that is no path but code is source in `language`."""
    import shlex

    from ipusim.compiler import compile_files
    from ipusim.compiler.texts import file_of

    try:
        words = shlex.split(flags) if isinstance(flags, str) else list(flags or ())
    except (TypeError, ValueError) as error:
        raise CompileError(f"cannot read the flags {flags!r}: {error}") from None
    texts = {each: file_of(each, language) for each in paths if isinstance(each, str) and _is_source(each)}
    files = [texts.get(each, each) if isinstance(each, str) else each for each in paths]
    return compile_files(files, arch=arch, flags=["-iquote", ".", *words] if texts else words)


def _is_source(text: str) -> bool:
    return ("\n" in text or ("{" in text and text.rstrip().endswith((";", "}")))) and not os.path.exists(text)
