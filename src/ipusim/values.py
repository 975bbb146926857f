"""Host values as arrays of a device type."""

import math
import numbers
import reprlib
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ipusim.errors import GraphError

Array = NDArray[Any]
_LARGEST_HALF = 65504
_CXX_NAMES = {"float": "float32", "int": "int32", "unsigned": "uint32", "unsigned int": "uint32"}


def expect_integer(name: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise GraphError(f"{name} must be an integer from {low} to {high}, not {value!r}")


def element_type(dtype: DTypeLike) -> np.dtype[Any]:
    """A type that tensors may have. `float` and `int` mean what they do on the chip."""
    name = dtype.__name__ if dtype is float or dtype is int else dtype
    try:
        result = np.dtype(_CXX_NAMES.get(name, name) if isinstance(name, str) else name)
    except TypeError:
        raise GraphError(f"{dtype!r} is not a type; use one of NumPy's, such as np.float32") from None
    if dtype is None or result.kind not in "biufV" or not result.itemsize or result.hasobject:
        raise GraphError(f"a tensor cannot have the type {dtype!r}")
    return result if result.isnative else result.newbyteorder()


def is_float8(dtype: np.dtype[Any]) -> bool:
    return dtype.name.startswith("float8")


def as_array(value: Any, what: str) -> Array:
    try:
        return np.asarray(value)
    except (TypeError, ValueError):
        raise GraphError(f"{what} takes numbers in a regular array, not {reprlib.repr(value)}") from None


def refuse_beyond(limit: int, value: Any, itemsize: int, what: str, room: str) -> None:
    """Before an array is converted, which would copy it. `room` says what it would have to fit."""
    if isinstance(value, np.ndarray | range) and (count := _count(value)) * itemsize > limit:
        raise GraphError(
            f"{what} does not fit: its {count:,} values take {count * itemsize:,} bytes, and {room}"
        )


def _count(value: Array | range) -> int:
    return value.size if isinstance(value, np.ndarray) else -((value.start - value.stop) // value.step)


def _saturated(result: Array, given: Array) -> Array:
    """A finite value beyond a float type's range becomes its largest, as in the tile's own conversions."""
    lost = ~np.isfinite(result)
    if lost.any() and (lost := lost & np.isfinite(given)).any():
        import ml_dtypes

        largest = float(ml_dtypes.finfo(result.dtype).max)
        result[lost] = np.where(given[lost] < 0, -largest, largest)
    return result


def _plainly_fits(value: Any, dtype: np.dtype[Any]) -> bool:
    """Spares the commonest field values NumPy's checks, which take longer than the rest of `add_vertex`."""
    if type(value) is int and dtype.kind in "iu":
        return 0 <= value < 1 << 8 * dtype.itemsize - 1
    return type(value) in (int, float) and dtype.char in "efd" and abs(value) <= _LARGEST_HALF


def convert(value: Any, dtype: np.dtype[Any], what: str) -> Array:
    """`value` as an array of `dtype`, perhaps the same array. Integers must survive unchanged."""
    if _plainly_fits(value, dtype):
        return np.array(value, dtype)
    array = as_array(value, what)
    if dtype.kind == "u" and array.dtype == np.float64 and isinstance(value, list | tuple):
        exact = np.array(value, object)  # NumPy rounds a list of integers on both sides of 2**63.
        if all(isinstance(item, int) and 0 <= item < 2**64 for item in exact.flat):
            array = exact.astype(np.uint64)
    if array.dtype == dtype:
        return array
    if array.dtype == object and all(
        isinstance(item, int if dtype.kind in "biu" else int | float) for item in array.flat
    ):
        try:  # NumPy has no type for integers beyond 64 bits.
            array = array.astype(np.float64 if dtype.kind == "f" else dtype)
        except (OverflowError, ValueError):
            raise GraphError(f"{what} takes {dtype} values, and {reprlib.repr(value)} does not fit") from None
    if not np.can_cast(array.dtype, np.float64, "same_kind") or dtype.names:
        raise GraphError(f"{what} takes {dtype} values, not {reprlib.repr(value)}")
    with np.errstate(all="ignore"):
        result = array.astype(dtype)
    if dtype.kind in "biu" and (changed := result != array).any():
        raise GraphError(f"{what} takes {dtype} values, and {array[changed].flat[0]} does not fit")
    return result if dtype.kind in "biu" else _saturated(result, array)


def fit(value: Any, dtype: np.dtype[Any], shape: tuple[int, ...], what: str) -> Array:
    """`value` for a tensor: an array that broadcasts to its shape, or a flat one with as many elements."""
    given = value if isinstance(value, np.ndarray) else None
    # An array that is too large is refused below, without the cost of converting it.
    array = (
        given if given is not None and given.size > max(math.prod(shape), 1) else convert(value, dtype, what)
    )
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        if array.size == math.prod(shape) and min(array.squeeze().ndim, sum(n != 1 for n in shape)) <= 1:
            return array.reshape(shape)
    raise GraphError(f"{what} has the shape {shape}, but the values have the shape {array.shape}")


def as_bytes(array: Array) -> NDArray[np.uint8]:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)
