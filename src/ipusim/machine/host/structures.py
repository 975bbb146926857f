"""Generated code's view of NumPy structured types, so that Python and native code share one layout."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ipusim.machine.host.ir import I64, PTR, Number, Type, Value

POINTER = np.dtype(np.uint64, metadata={"pointer": True})
Key = str | tuple[str, Value | int]


def record(**fields: DTypeLike | tuple[DTypeLike, int]) -> np.dtype[np.void]:
    """A C-like structure. Each field is a NumPy type, or a pair of type and count."""
    return np.dtype(list(fields.items()), align=True)


def type_of(dtype: np.dtype[Any]) -> Type:
    """The IR type of a field: a vector for an array."""
    if dtype.base.metadata:
        return PTR
    lane = Type("float" if dtype.base.kind == "f" else "int", 8 * dtype.base.itemsize)
    return lane.times(dtype.itemsize // dtype.base.itemsize)


class Record:
    """A structure in host memory. `record["name"]` is a field, and `record["name", i]` one element."""

    def __init__(self, pointer: Value, dtype: np.dtype[np.void]) -> None:
        self.b = pointer.b
        self.pointer = pointer
        self.dtype = dtype

    def _locate(self, key: Key) -> tuple[Value, np.dtype[Any]]:
        name, index = (key, None) if isinstance(key, str) else key
        assert self.dtype.fields is not None
        dtype, offset = self.dtype.fields[name][:2]
        pointer = self.b.offset(self.pointer, offset)
        if index is None:
            return pointer, dtype
        return self.b.offset(pointer, index * dtype.base.itemsize), dtype.base

    def address(self, key: Key) -> Value:
        return self._locate(key)[0]

    def member(self, key: Key) -> "Record":
        return Record(*self._locate(key))

    def row(self, table: str, dtype: np.dtype[np.void], index: Value) -> "Record":
        """A row of the array that a field points to."""
        return Record(self.b.offset(self[table], index.to(I64) * dtype.itemsize), dtype)

    def __getitem__(self, key: Key) -> Value:
        pointer, dtype = self._locate(key)
        return self.b.load(pointer, type_of(dtype))

    def __setitem__(self, key: Key, value: Number) -> None:
        pointer, dtype = self._locate(key)
        type = type_of(dtype)
        stored = value if isinstance(value, Value) else self.b.constant(type, value)
        assert stored.type == type, f"{key} is {type}, not {stored.type}"
        self.b.store(pointer, stored)
