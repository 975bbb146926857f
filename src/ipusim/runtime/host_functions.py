"""The Python callables behind host functions."""

import reprlib
from collections.abc import Callable, Iterable
from typing import Any

from ipusim.arrays import Bytes
from ipusim.declarations import HostFunction
from ipusim.errors import GraphError, suggestion
from ipusim.values import as_bytes, convert, expect_integer


class HostFunctionError(GraphError):
    """A host function is not connected, has failed, or has returned the wrong values."""


class HostFunctions:
    def __init__(self, functions: Iterable[HostFunction], replicas: int) -> None:
        self._functions = {function.name: function for function in functions}
        self._replicas = replicas
        self._callables: dict[tuple[HostFunction, int], Callable[..., Any]] = {}

    def connect(self, name: str | HostFunction, body: Callable[..., Any], replica: int | None) -> None:
        name = name.name if isinstance(name, HostFunction) else str(name)
        if name not in self._functions:
            raise HostFunctionError(f"there is no host function {name!r}{suggestion(name, self._functions)}")
        if not callable(body):
            raise HostFunctionError(f"host function {name!r} takes a callable, not {reprlib.repr(body)}")
        if replica is not None:
            expect_integer(f"the replica of host function {name!r}", replica, 0, self._replicas - 1)
        for each in range(self._replicas) if replica is None else [replica]:
            self._callables[self._functions[name], each] = body

    def call(self, function: HostFunction, inputs: list[Bytes], replica: int) -> list[Bytes]:
        what = f"host function {function.name!r}"
        if (function, replica) not in self._callables:
            raise HostFunctionError(f"{what} is not connected: use Engine.connect_host_function")
        arguments = [data.view(each.dtype) for data, each in zip(inputs, function.inputs, strict=True)]
        try:
            result = self._callables[function, replica](*arguments)
        except Exception as error:
            raise HostFunctionError(f"{what} raised {error!r}") from error
        results = _one_for_each(result, len(function.outputs), what)
        outputs = []
        for number, (values, (dtype, size)) in enumerate(zip(results, function.outputs, strict=True)):
            array = convert(values, dtype, f"output {number} of {what}")
            if array.size != size:
                raise HostFunctionError(f"output {number} of {what} has {size} elements, not {array.size}")
            outputs.append(as_bytes(array))
        return outputs


def _one_for_each(result: Any, outputs: int, what: str) -> list[Any]:
    if not outputs:
        return []
    if isinstance(result, tuple | list) and len(result) == outputs:
        return list(result)
    if outputs == 1 and result is not None:
        return [result]
    raise HostFunctionError(f"{what} must return its {outputs} outputs, not {reprlib.repr(result)}")
