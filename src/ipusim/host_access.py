"""Reading and writing tensors from the host: by name, or by a view of the graph that was compiled."""

import functools
from typing import Any, Literal, NamedTuple

import numpy as np

from ipusim.arrays import Ints, join, union
from ipusim.declarations import HostTensor
from ipusim.errors import GraphError, suggestion
from ipusim.executable.model import Executable
from ipusim.executable.pieces import Pieces
from ipusim.graph.flatten import host_tensor
from ipusim.graph.tensor import Tensor, Variable, Variables, elements_of, variables_of
from ipusim.runtime.pod import Pod
from ipusim.values import Array, as_bytes, fit

Verb = Literal["read", "write"]
_REMEMBERED = 256


class _Found(NamedTuple):
    tensor: HostTensor
    pieces: Pieces


class HostAccess:
    def __init__(self, executable: Executable, variables: Variables | None = None) -> None:
        """`variables` are those of the graph, if it is at hand."""
        self.executable = executable
        self._variables = variables
        self._declared = {
            "write": {each.name: each for each in executable.host_writes},
            "read": {each.name: each for each in executable.host_reads},
        }
        self._found: dict[object, _Found] = {}

    def write(self, pod: Pod, wanted: Tensor | str, values: Any) -> None:
        tensor, pieces = self._find(wanted, "write")
        what = f"host tensor {wanted!r}" if isinstance(wanted, str) else repr(wanted)
        pod.write(pieces, as_bytes(fit(values, tensor.dtype, tensor.shape, what).transpose(tensor.order)))

    def read(self, pod: Pod, wanted: Tensor | str) -> Array:
        tensor, pieces = self._find(wanted, "read")
        stored = pod.read(pieces).view(tensor.dtype).reshape([tensor.shape[axis] for axis in tensor.order])
        return np.asarray(stored.transpose(np.argsort(tensor.order)), order="C")

    def _find(self, wanted: Tensor | str, verb: Verb) -> _Found:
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
                f"{suggestion(name, self._declared[verb])}"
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
