"""Trace a function of NumPy's ufuncs into a graph of nodes. Types follow NumPy's, narrowed to 32 bits."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ipusim.errors import GraphError
from ipusim.ops.arguments import BOOL, CXX_NAMES, FLOAT, INT, UNSIGNED, DType
from ipusim.values import convert, element_type


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# codelets/ufuncs.hpp has a function of each name.
COMPARISONS = frozenset(("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"))
VECTOR_UFUNCS = _names("""
    add subtract multiply divide negative positive square reciprocal absolute fabs maximum minimum fmax
    fmin exp exp2 log log2 tanh sqrt copysign
""")
_SCALAR_UFUNCS = _names("""
    floor_divide remainder fmod power sign floor ceil trunc rint expm1 log1p log10 logaddexp cbrt hypot
    sin cos tan arcsin arccos arctan arctan2 sinh cosh arcsinh arccosh arctanh erf erfc heaviside deg2rad
    rad2deg radians degrees isnan isinf isfinite signbit logical_and logical_or logical_xor logical_not
    bitwise_and bitwise_or bitwise_xor invert left_shift right_shift
""")
_UFUNCS = COMPARISONS | VECTOR_UFUNCS | _SCALAR_UFUNCS
LONG = np.dtype("int64")  # Only between nodes, where `int32` meets `uint32`.
_POWERS: dict[float, Callable[[Any], Any]] = {
    1: np.positive,
    2: np.square,
    3: lambda x: x * x * x,
    0.5: np.sqrt,
    -1: np.reciprocal,
}


@dataclass(frozen=True, eq=False, repr=False)
class Traced(NDArrayOperatorsMixin):
    """Stands for each element of a tensor in turn."""

    operation: str  # A ufunc, or "input", "number", "cast", "where", "uniform" or "normal".
    dtype: DType
    arguments: tuple["Traced", ...] = ()
    value: Any = None  # A number, or the place of an input.

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<traced {self.dtype}>"

    def astype(self, dtype: Any) -> "Traced":
        wanted = {float: FLOAT, int: INT}.get(dtype) or element_type(dtype)
        return _typed(self, wanted) if wanted in CXX_NAMES else _refuse(f"astype({wanted})")

    def clip(self, min: Any = None, max: Any = None) -> Any:
        raised = self if min is None else np.maximum(self, min)
        return raised if max is None else np.minimum(raised, max)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        name = ufunc.__name__
        if options.get("out", (None,))[0] is inputs[0]:  # As in `x += y`, which binds the name anew.
            return _typed(self.__array_ufunc__(ufunc, method, *inputs), inputs[0].dtype)
        if method != "__call__" or options or name not in _UFUNCS:
            called = name if method == "__call__" else f"{name}.{method}"
            _refuse(called + "".join(f" with {each}=" for each in options))
        if (
            name == "power"
            and self.dtype.kind == "f"
            and type(inputs[1]) in (int, float)
            and inputs[1] in _POWERS
        ):
            return _POWERS[inputs[1]](self)
        try:
            *wanted, result = ufunc.resolve_dtypes((*map(_type_of, inputs), None))
        except TypeError:
            _refuse(f"{name} of {' and '.join(str(np.dtype(_type_of(each))) for each in inputs)}")
        arguments = (
            _typed(each, _narrowed(dtype, inputs)) for each, dtype in zip(inputs, wanted, strict=True)
        )
        return Traced(name, _narrowed(result, inputs), tuple(arguments))

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.where and len(arguments) == 3:
            return where(*arguments)
        if function is np.clip and arguments[0] is self and "out" not in options:
            return self.clip(
                *arguments[1:], **{name.removeprefix("a_"): each for name, each in options.items()}
            )
        if function is np.round and len(arguments) == 1 and not options:
            return np.rint(self) if self.dtype.kind == "f" else self
        if function in (np.zeros_like, np.ones_like) and not options:
            return _typed(int(function is np.ones_like), self.dtype)
        _refuse(f"np.{function.__name__}")

    def __bool__(self) -> NoReturn:
        _refuse(
            "`if`, `and`, `or`, `min` or `max` on an element: use np.where, &, |, np.minimum or np.maximum"
        )

    def __float__(self) -> NoReturn:
        _refuse("a call that needs a Python number, as those of `math` do")

    __int__ = __index__ = __float__

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        _refuse("a conversion to an array, or a call such as np.float32(x): use x.astype")

    def __getitem__(self, key: Any) -> NoReturn:
        _refuse("indexing")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        _refuse(f".{name}")


def _refuse(call: str) -> NoReturn:
    ours = tuple(str(Path(each).parent) for each in (__file__, np.__file__))
    frame = next(each for each in reversed(traceback.extract_stack()) if not each.filename.startswith(ours))
    raise GraphError(f"map cannot trace {call}\n  at {frame.filename}:{frame.lineno}: {frame.line}")


def _type_of(value: Any) -> Any:
    """Python's types for numbers that yield to the other operand. Those of 64 bits count among them."""
    if isinstance(value, Traced):
        return value.dtype
    if not isinstance(value, int | float | np.generic | np.ndarray) or np.ndim(value):
        _refuse(f"a {type(value).__name__} that the function holds: pass it among the inputs, as a tensor")
    dtype = np.asarray(value).dtype
    return dtype if dtype in CXX_NAMES else float if dtype.kind == "f" else int


def _narrowed(dtype: DType, inputs: Sequence[Any]) -> DType:
    if dtype in CXX_NAMES:
        return dtype
    is_wide = any(isinstance(each, Traced) and each.dtype in (UNSIGNED, LONG) for each in inputs)
    return FLOAT if dtype.kind == "f" else LONG if is_wide else INT


def _typed(value: Any, dtype: DType) -> Traced:
    if not isinstance(value, Traced):
        _type_of(value)
        return Traced("number", dtype, value=convert(value, dtype, f"the number {value!r}"))
    return value if value.dtype == dtype else Traced("cast", dtype, (value,))


def where(condition: Any, a: Any, b: Any) -> Traced:
    samples = (each() if each is int or each is float else each for each in map(_type_of, (a, b)))
    dtype = _narrowed(np.result_type(*samples), (a, b))
    return Traced("where", dtype, (_typed(condition, BOOL), _typed(a, dtype), _typed(b, dtype)))


def erfc(x: Traced) -> Traced:
    """NumPy lacks it."""
    return Traced("erfc", x.dtype, (x,))


def trace(function: Callable[..., Any], arguments: Sequence[Any]) -> Traced:
    if isinstance(result := function(*arguments), tuple | list | None):
        raise GraphError(f"map needs a function that returns one value, not {result!r}")
    return _typed(result, _narrowed(np.dtype(_type_of(result)), ()))


def in_order(result: Traced) -> list[Traced]:
    """All the nodes that it needs, each after its arguments."""
    done: dict[int, Traced] = {}
    pending = [result]
    while pending:
        if waiting := [each for each in pending[-1].arguments if id(each) not in done]:
            pending += reversed(waiting)
        else:
            node = pending.pop()
            done[id(node)] = node
    return list(done.values())
