"""Typed plain data to and from JSON, with arrays beside it. The annotations are the schema.

Reading builds only what the annotations name, so a file cannot make it run anything. An object that is shared
is stored once. A field that a file lacks takes its default, so adding one needs no migration.
"""

import dataclasses
import enum
import functools
import types
import typing
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

_ARRAY_TYPES = {dtype.str: dtype for dtype in map(np.dtype, ("<i8", "u1", "?"))}
_ALIGNMENT = 8


@functools.cache
def _fields(kind: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(kind)
    return (
        {field.name: hints[field.name] for field in dataclasses.fields(kind)}
        if dataclasses.is_dataclass(kind)
        else hints
    )


class Writer:
    def __init__(self) -> None:
        self.objects: list[Any] = []  # The dataclasses, each as its name and its fields.
        self.chunks: list[Any] = []  # Of the bytes beside the JSON.
        self._size = 0
        self._written: dict[int, tuple[object, Any]] = {}  # Holding each keeps its identity its own.

    def _chunk(self, array: np.ndarray) -> list[Any]:
        assert array.ndim == 1 and array.dtype.str in _ARRAY_TYPES, (
            f"cannot store {array.dtype} {array.shape}"
        )
        reference = [array.dtype.str, self._size, len(array)]
        padding = -array.nbytes % _ALIGNMENT
        self.chunks += (np.ascontiguousarray(array).view(np.uint8), bytes(padding))
        self._size += array.nbytes + padding
        return reference

    def _shared(self, value: Any) -> Any:
        if isinstance(value, np.ndarray | bytes):
            return self._chunk(np.frombuffer(value, np.uint8) if isinstance(value, bytes) else value)
        fields = {name: self.write(getattr(value, name)) for name in _fields(value.__class__)}
        self.objects.append([type(value).__name__, fields])
        return len(self.objects) - 1

    def write(self, value: Any) -> Any:
        if value is None or isinstance(value, bool | str):
            return value
        if isinstance(value, int | np.integer):
            return int(value)
        if isinstance(value, tuple | list):
            return [self.write(item) for item in value]
        if isinstance(value, frozenset):
            return sorted(value)
        if isinstance(value, dict):
            return [[self.write(key), self.write(item)] for key, item in value.items()]
        if isinstance(value, range):
            return [value.start, value.stop]
        if isinstance(value, np.dtype):
            is_numpys = value.type.__module__ == "numpy"
            return (
                ["numpy", repr(np.lib.format.dtype_to_descr(value))]
                if is_numpys
                else ["ml_dtypes", value.name]
            )
        if id(value) not in self._written:
            self._written[id(value)] = value, self._shared(value)
        return self._written[id(value)][1]


class Reader:
    """Raises `ValueError`, `TypeError` or `LookupError` for whatever does not match the annotations."""

    def __init__(self, objects: list[Any], chunks: memoryview) -> None:
        self._objects = objects
        self._chunks = chunks
        self._built: dict[int, Any] = {}
        self._arrays: dict[tuple[str, int, int], np.ndarray] = {}
        self._readers: dict[Any, Callable[[Any], Any]] = {}

    def reader(self, kind: Any) -> Callable[[Any], Any]:
        if kind not in self._readers:
            self._readers[kind] = self._make_reader(kind)
        return self._readers[kind]

    def _make_reader(self, kind: Any) -> Callable[[Any], Any]:
        origin, arguments = typing.get_origin(kind) or kind, typing.get_args(kind)
        if hasattr(origin, "__value__"):  # An alias, such as NumPy's NDArray.
            return self.reader(origin.__value__[arguments])
        if origin in (int, bool, str):
            return functools.partial(_expect, origin)
        if origin is Literal:
            return {choice: choice for choice in arguments}.__getitem__
        if origin in (types.UnionType, typing.Union):
            return self._union(
                [each for each in arguments if each is not types.NoneType], types.NoneType in arguments
            )
        if origin in (list, frozenset) or arguments[-1:] == (...,):
            item = self.reader(arguments[0])
            return lambda stored: origin(map(item, _expect(list, stored)))
        if origin is dict:
            pair = self._fixed(arguments)
            return lambda stored: dict(map(pair, stored))
        if origin is tuple:
            return self._fixed(arguments)
        if origin is range:
            return lambda stored: range(*stored)
        if origin is np.ndarray:
            return self._array
        if origin is bytes:
            return lambda stored: self._array(stored).tobytes()
        if origin is np.dtype:
            return _dtype
        if issubclass(origin, enum.Enum):
            return typing.cast(Callable[[Any], Any], origin)
        if issubclass(origin, tuple):
            readers = [self.reader(each) for each in _fields(origin).values()]
            return lambda stored: origin(*[read(item) for read, item in zip(readers, stored, strict=False)])
        return self._union([origin], may_be_none=False)

    def _fixed(self, kinds: tuple[Any, ...]) -> Callable[[Any], Any]:
        readers = [self.reader(kind) for kind in kinds]
        return lambda stored: tuple(read(item) for read, item in zip(readers, stored, strict=True))

    def _union(self, kinds: list[Any], may_be_none: bool) -> Callable[[Any], Any]:
        """Of several dataclasses, or of anything and None."""
        if all(map(dataclasses.is_dataclass, kinds)):
            read: Callable[[Any], Any] = functools.partial(
                self._object, {kind.__name__: kind for kind in kinds}
            )
        else:
            (kind,) = kinds
            read = self.reader(kind)
        return lambda stored: None if may_be_none and stored is None else read(stored)

    def _object(self, kinds: dict[str, type], number: int) -> Any:
        name, stored = self._objects[number]
        kind = kinds[name]
        if number not in self._built:
            hints = _fields(kind)
            self._built[number] = kind(
                **{name: self.reader(hints[name])(item) for name, item in stored.items()}
            )
        return self._built[number]

    def _array(self, stored: Any) -> np.ndarray:
        dtype, offset, count = stored
        return self._arrays.setdefault(
            (dtype, offset, count), np.frombuffer(self._chunks, _ARRAY_TYPES[dtype], count, offset)
        )


def _expect(kind: type, stored: Any) -> Any:
    if type(stored) is not kind:
        raise TypeError(f"expected {kind.__name__}")
    return stored


def _dtype(stored: Any) -> np.dtype[Any]:
    package, name = stored
    if package == "ml_dtypes":
        import ml_dtypes  # noqa: F401  Importing it tells NumPy the names of its types.

        return np.dtype(str(name))
    import ast

    dtype: np.dtype[Any] = np.lib.format.descr_to_dtype(ast.literal_eval(name))
    if dtype.hasobject:
        raise TypeError("a tensor cannot hold objects")
    return dtype
