"""Checks of what users pass to operators, and the C++ names of element types."""

import operator
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from ipusim.errors import GraphError
from ipusim.graph import Graph, Tensor
from ipusim.graph.program import Sequence

DType = np.dtype[Any]
HALF, FLOAT, INT, UNSIGNED, BOOL = map(np.dtype, ("float16", "float32", "int32", "uint32", "bool"))
FLOATS = (HALF, FLOAT)
NUMBERS = (HALF, FLOAT, INT, UNSIGNED)
CXX_NAMES: dict[DType, str] = {
    HALF: "half",
    FLOAT: "float",
    INT: "int",
    UNSIGNED: "unsigned int",
    BOOL: "bool",
    np.dtype("int8"): "signed char",
    np.dtype("uint8"): "unsigned char",
    np.dtype("int16"): "short",
    np.dtype("uint16"): "unsigned short",
}


def bits_of(tensor: Tensor) -> Tensor:
    return tensor.reinterpret(f"u{tensor.dtype.itemsize}")


def describe(tensors: Iterable[Tensor]) -> str:
    return " and ".join(f"{tensor.name!r} ({tensor.dtype}, shape {tensor.shape})" for tensor in tensors)


def check_call(name: str, graph: Graph, prog: Sequence, *tensors: Tensor) -> None:
    if not isinstance(graph, Graph):
        raise GraphError(f"{name} takes a Graph first, not {graph!r}")
    if not isinstance(prog, Sequence):
        raise GraphError(f"{name} adds its steps to a program.Sequence, not to {prog!r}")
    for tensor in tensors:
        if not isinstance(tensor, Tensor):
            raise GraphError(f"{name} takes tensors, not {type(tensor).__name__}; see Graph.add_constant")
        graph.check(tensor)


def check_types(name: str, allowed: Collection[DType], *tensors: Tensor) -> None:
    """All of one type, which is among `allowed`."""
    if len({tensor.dtype for tensor in tensors}) > 1:
        raise GraphError(f"{name} of {describe(tensors)}: the types differ; see ops.cast")
    if tensors[0].dtype not in allowed:
        raise GraphError(f"{name} of {describe(tensors)}: the type must be {' or '.join(map(str, allowed))}")


def check_width(name: str, tensor: Tensor) -> None:
    if tensor.dtype.itemsize not in (1, 2, 4):
        raise GraphError(f"{name} of {describe([tensor])}: elements must have 1, 2 or 4 bytes")


def integers(name: str, role: str, value: Any) -> tuple[int, ...]:
    """An integer, or several."""
    try:
        return tuple(map(operator.index, value if np.ndim(value) else [value]))
    except (TypeError, ValueError):
        raise GraphError(f"{name} takes integers as its {role}, not {value!r}") from None


def pair(name: str, role: str, value: Any, least: int) -> tuple[int, int]:
    """For rows and columns, from one integer for both or one for each."""
    values = integers(name, role, value)
    if len(values) not in (1, 2) or min(values) < least:
        raise GraphError(f"{name} takes one or two integers of at least {least} as its {role}, not {value!r}")
    return values[0], values[-1]


def axes_of(name: str, tensor: Tensor, axes: Any) -> tuple[int, ...]:
    given = integers(name, "axes", axes)
    chosen = tuple(axis + tensor.ndim if axis < 0 else axis for axis in given)
    if len(set(chosen)) < len(chosen) or not all(0 <= axis < tensor.ndim for axis in chosen):
        raise GraphError(f"{name} of {describe([tensor])}: the axes {given} are repeated or out of range")
    return chosen
