"""Reading and writing tensors and remote buffers from the host: by name, or as the graph had them."""

import functools
import reprlib
from typing import Any, Literal, NamedTuple

import numpy as np

from ipusim.arrays import Ints, join, union
from ipusim.declarations import HostTensor, RemoteBuffer
from ipusim.errors import BadRow, GraphError, suggestion
from ipusim.executable.model import Executable
from ipusim.executable.pieces import Pieces
from ipusim.graph.flatten import host_tensor
from ipusim.graph.tensor import Tensor, Variable, Variables, elements_of, variables_of
from ipusim.runtime.pod import Pod
from ipusim.values import Array, as_array, as_bytes, fit

Verb = Literal["read", "write"]
_REMEMBERED = 256


class _Found(NamedTuple):
    tensor: HostTensor
    pieces: Pieces


def _rows_of(buffer: RemoteBuffer, index: Any) -> Ints:
    if index is None or isinstance(index, slice):
        return np.arange(*(index or slice(None)).indices(buffer.rows))
    rows = as_array(index, f"the rows of {buffer.name!r}")
    if rows.size and (rows.dtype.kind not in "iu" or rows.min() < -buffer.rows or rows.max() >= buffer.rows):
        raise BadRow(
            f"remote buffer {buffer.name!r} has rows 0 to {buffer.rows - 1}, not {reprlib.repr(index)}"
        )
    return np.asarray(rows.astype(np.int64) % buffer.rows)


class HostAccess:
    def __init__(self, executable: Executable, variables: Variables | None = None) -> None:
        """`variables` are those of the graph, if it is at hand."""
        self.executable = executable
        self._variables = variables
        self._declared = {
            "write": {each.name: each for each in executable.host_writes},
            "read": {each.name: each for each in executable.host_reads},
        }
        self._buffers = {each.name: each for each in executable.remote_buffers}
        self._found: dict[object, _Found] = {}

    def write(self, pod: Pod, wanted: Tensor | RemoteBuffer | str, values: Any, rows: Any = None) -> None:
        if buffer := self._buffer(wanted, "write", rows):
            chosen = _rows_of(buffer, rows)
            parts = self._parts(
                values, buffer.dtype, (*chosen.shape, buffer.size), f"remote buffer {buffer.name!r}"
            )
            for replica, part in enumerate(parts):
                pod.host.store(buffer, chosen.ravel(), as_bytes(part), replica)
            return
        tensor, pieces = self._find(wanted, "write")
        what = f"host tensor {wanted!r}" if isinstance(wanted, str) else repr(wanted)
        for replica, part in enumerate(self._parts(values, tensor.dtype, tensor.shape, what)):
            pod.write(pieces, as_bytes(part.transpose(tensor.order)), replica)

    def _parts(self, values: Any, dtype: np.dtype[Any], shape: tuple[int, ...], what: str) -> list[Array]:
        """One for each replica."""
        if (replicas := self.executable.replicas) == 1:
            return [fit(values, dtype, shape, what)]
        whole = fit(values, dtype, (replicas, *shape), what)
        return [whole[replica, ...] for replica in range(replicas)]

    def read(self, pod: Pod, wanted: Tensor | RemoteBuffer | str, rows: Any = None) -> Array:
        parts = [self._read(pod, wanted, rows, replica) for replica in range(self.executable.replicas)]
        return parts[0] if len(parts) == 1 else np.stack(parts)

    def _read(self, pod: Pod, wanted: Tensor | RemoteBuffer | str, rows: Any, replica: int) -> Array:
        if buffer := self._buffer(wanted, "read", rows):
            chosen = _rows_of(buffer, rows)
            return (
                pod.host.fetch(buffer, chosen.ravel(), replica)
                .view(buffer.dtype)
                .reshape(*chosen.shape, buffer.size)
            )
        tensor, pieces = self._find(wanted, "read")
        stored = (
            pod.read(pieces, replica)
            .view(tensor.dtype)
            .reshape([tensor.shape[axis] for axis in tensor.order])
        )
        return np.asarray(stored.transpose(np.argsort(tensor.order)), order="C")

    def _buffer(self, wanted: object, verb: Verb, rows: Any) -> RemoteBuffer | None:
        """A name means a host tensor first. A buffer is known by its name, so it outlives saving."""
        if isinstance(wanted, RemoteBuffer):
            known = self._buffers.get(wanted.name)
            if not known or (known.dtype, known.shape) != (wanted.dtype, wanted.shape):
                raise GraphError(
                    f"remote buffer {wanted.name!r} is another graph's, or newer than the engine"
                )
            return known
        if isinstance(wanted, str) and wanted in self._buffers and wanted not in self._declared[verb]:
            return self._buffers[wanted]
        if rows is not None:
            raise GraphError(f"cannot {verb} rows of {wanted!r}: it is no remote buffer")
        return None

    def _find(self, wanted: object, verb: Verb) -> _Found:
        if not isinstance(wanted, Tensor | str):
            raise GraphError(f"expected a tensor or the name of a host tensor, not {type(wanted).__name__}")
        key = verb, wanted if isinstance(wanted, str) else (wanted.key(), wanted.shape, wanted.dtype)
        if key not in self._found:
            tensor = self._by_name(wanted, verb) if isinstance(wanted, str) else self._by_view(wanted, verb)
            if len(self._found) >= _REMEMBERED:
                self._found.clear()
            self._found[key] = _Found(tensor, self.executable.addresses.pieces(tensor.elements))
        return self._found[key]

    def _by_name(self, name: str, verb: Verb) -> HostTensor:
        if name not in self._declared[verb]:
            raise GraphError(
                f"cannot {verb} {name!r}: no such host tensor was declared with graph.create_host_{verb}"
                f"{suggestion(name, [*self._declared[verb], *self._buffers])}"
            )
        return self._declared[verb][name]

    def _by_view(self, view: Tensor, verb: Verb) -> HostTensor:
        if self._variables is not None and view.variables is not self._variables:
            raise GraphError(f"{view!r} belongs to another graph")
        for variable in variables_of(view):
            self._check_variable(variable, verb)
        if self.executable.reuse_memory and not self._is_declared(view):
            raise GraphError(
                f"cannot {verb} {view!r}: with reuse_memory, only declared tensors keep their values. "
                f'Call graph.create_host_{verb}("name", tensor) before the graph is compiled'
            )
        return host_tensor("", view)

    def _check_variable(self, variable: Variable, verb: Verb) -> None:
        known = self.executable.memory.variables
        if variable.base >= known.end:
            raise GraphError(f"cannot {verb} {variable.name!r}: it is newer than the engine")
        number = int(known.holding(variable.base))
        theirs = known.base[number], known.names[number], known.shapes[number], known.item[number]
        if theirs != (variable.base, str(variable.name), variable.shape, variable.dtype.itemsize):
            raise GraphError(f"cannot {verb} {variable.name!r}: it belongs to another graph")
        if known.is_scoped[number]:
            raise GraphError(f"cannot {verb} {variable.name!r}: it holds values only in its scope")
        if verb == "write" and known.is_constant[number]:
            raise GraphError(f"cannot write the constant {variable.name!r}")

    @functools.cached_property
    def _declared_elements(self) -> tuple[Ints, Ints]:
        """Whichever way they were declared, they hold their values at all times."""
        declared = (*self.executable.host_writes, *self.executable.host_reads)
        intervals = [each.elements.intervals(np.zeros_like(each.elements.start)) for each in declared]
        return union(
            join([[-1], *(start for _, start, _ in intervals)]),
            join([[-1], *(stop for _, _, stop in intervals)]),
        )

    def _is_declared(self, view: Tensor) -> bool:
        starts, stops = self._declared_elements
        _, start, stop = elements_of([view])
        return bool((stop <= stops[np.searchsorted(starts, start, "right") - 1]).all())
