"""What may be connected to a vertex's field."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ipusim.arch import memory
from ipusim.errors import BadConnection, GraphError, TypeMismatch, UnknownField, suggestion
from ipusim.graph.tensor import Tensor
from ipusim.objects.vertices import Field, Vertex
from ipusim.values import Array, as_array, as_bytes, convert, is_float8, refuse_beyond

FORMAT_143 = 0x80
_SHORT_SPAN_LIMIT = 2**11 - 1
_MOST_ROWS = {"DELTANELEMENTS": 2**16 - 1, "SHORT_SPAN": _SHORT_SPAN_LIMIT}
_MOST_BYTES = 16 * memory.SIZE  # Up to here, a full report on the tile is worth its cost.
_BYTE_TYPES = ("unsigned char", "uchar", "uint8_t", "quarter")


def describe(vertex: Vertex, field: Field) -> str:
    return f"field {field.name!r} of {vertex.name}"


def find(vertex: Vertex, fields: dict[str, Field], name: str) -> Field:
    if name not in fields:
        raise UnknownField(f"{vertex.name} has no field {name!r}{suggestion(str(name), fields)}")
    return fields[name]


def expect_dict(vertex: Vertex, values: object) -> None:
    if not isinstance(values, Mapping):
        raise GraphError(f"the fields of {vertex.name} are given as a dict, not as {type(values).__name__}")


def default_metadata(value: Any) -> int:
    """A scale of one, and the format that the data's type implies: 1-5-2 unless it says 1-4-3."""
    sample = value[0] if isinstance(value, list | tuple) and value else value
    return FORMAT_143 if "e4m3" in str(getattr(sample, "dtype", "")) else 0


def is_struct(field: Field) -> bool:
    return field.dtype == "uint8" and not any(name in field.type for name in _BYTE_TYPES)


def _takes_bits_of(field: Field, dtype: np.dtype[Any]) -> bool:
    return is_struct(field) or ("quarter" in field.type and is_float8(dtype))


def _refuse_oversized(vertex: Vertex, field: Field, value: Any) -> None:
    if isinstance(value, np.ndarray | range):
        room = f"a tile has {memory.SIZE:,} bytes of memory"
        refuse_beyond(_MOST_BYTES, value, np.dtype(field.dtype).itemsize, describe(vertex, field), room)


def rows_of(vertex: Vertex, field: Field, value: Any) -> Sequence[Any]:
    """The rows of a nested field's value, or the one value of any other field."""
    if not field.nested:
        return (value,)
    _refuse_oversized(vertex, field, value)
    least = 1 if field.row_layout == "POINTER" else 2
    if isinstance(value, list | tuple) or (isinstance(value, Tensor | np.ndarray) and value.ndim >= least):
        return list(value)
    raise BadConnection(f"{describe(vertex, field)} is nested: it takes a list of rows, or two dimensions")


def host_values(vertex: Vertex, field: Field, value: Any) -> Array:
    """Host values in the field's type. Structs and FP8 come as arrays whose bytes are taken as they are."""
    if isinstance(value, bytes | bytearray):
        value = np.frombuffer(value, np.uint8)
    if isinstance(value, np.ndarray | np.generic) and _takes_bits_of(field, value.dtype):
        return as_array(value, describe(vertex, field))
    return convert(value, np.dtype(field.dtype), describe(vertex, field))


def host_row(vertex: Vertex, field: Field, value: Any) -> Array:
    """What one vertex gets for a field, or for one row of a nested field."""
    _refuse_oversized(vertex, field, value)
    array = host_values(vertex, field, value)
    if not array.ndim and (field.row_layout or field.layout) not in ("INLINE", "POINTER"):
        rows = "a list of rows, each an array" if field.nested else "an array"
        raise BadConnection(f"{describe(vertex, field)} takes {rows}, not the single number {value}")
    return array


def inline_bytes(vertex: Vertex, field: Field, value: Any) -> bytes:
    if isinstance(value, Tensor):
        raise BadConnection(f"{describe(vertex, field)} is a plain member: it takes a value, not a tensor")
    array = host_row(vertex, field, value)
    size = field.element_size * math.prod(field.shape)
    if array.nbytes != size:
        raise BadConnection(
            f"{describe(vertex, field)} takes {size // array.itemsize} values, not {array.size}"
        )
    return as_bytes(array).tobytes()


def row_limit(field: Field) -> float:
    if field.layout == "DELTANELEMENTS":
        return (_SHORT_SPAN_LIMIT + 1) * field.alignment - 1
    return _SHORT_SPAN_LIMIT if (field.row_layout or field.layout) == "SHORT_SPAN" else math.inf


def most_rows(field: Field) -> float:
    return _MOST_ROWS.get(field.layout, math.inf) if field.nested else 1


def check_row_count(vertex: Vertex, field: Field, count: int) -> None:
    if count > (most := most_rows(field)):
        raise BadConnection(
            f"{describe(vertex, field)} has {count} rows, but its {field.layout} layout holds {most}"
        )


def check_row(vertex: Vertex, field: Field, row: Tensor) -> None:
    """Refuse a wrong type, and a count that the field's layout cannot hold."""
    layout = field.row_layout or field.layout
    count, excess = divmod(row.nbytes, field.element_size)
    if row.dtype != field.dtype and not _takes_bits_of(field, row.dtype):
        problem = f"holds {field.type} ({field.dtype}), but {row.name!r} is {row.dtype}"
        raise TypeMismatch(f"{describe(vertex, field)} {problem}")
    if layout == "POINTER" and (count, excess) != (1, 0):
        problem = f"is a single {field.type}, but its value has the shape {row.shape}"
    elif excess:
        problem = f"holds {field.type} of {field.element_size} bytes each, but its value has {row.nbytes}"
    elif count > row_limit(field):
        problem = f"has {count} elements, but its {layout} layout holds {row_limit(field)}"
    else:
        return
    raise BadConnection(f"{describe(vertex, field)} {problem}")
