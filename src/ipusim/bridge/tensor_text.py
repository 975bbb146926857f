"""A tensor as Poplar's PrintTensor shows it, going by the output in Graphcore's tutorials."""

import json
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ipusim.arrays import Bytes
from ipusim.executable.steps import Print
from ipusim.values import Array

_FORMAT_143 = 0x80
_QUARTER_NAN = 0x80


class _Style(NamedTuple):
    summarise_above: int = 1000
    edge_items: int = 3
    line_width: int = 75
    digits: int = 8
    notation: str = "auto"
    marks: str = "[ ]"  # What opens, separates and closes.
    quarter_shape: list[int] | None = None  # Then the bytes are quarters, and their metadata comes last.


def _quarters(data: Bytes, shape: list[int]) -> Array:
    bits, metadata = data[:-1].astype(np.int64), int(data[-1])
    mantissa_bits, bias = (3, 8) if metadata & _FORMAT_143 else (2, 16)
    scale = (metadata & 0x3F ^ 0x20) - 0x20
    exponent = np.maximum((bits & 0x7F) >> mantissa_bits, 1)
    units = (bits & 0x7F) - ((exponent - 1) << mantissa_bits)
    values = np.ldexp(np.where(bits & 0x80, -units, units), exponent - bias - mantissa_bits + scale)
    return np.where(bits == _QUARTER_NAN, np.nan, values).reshape(shape)


def _float_writer(values: Array, style: _Style) -> Callable[[Any], str]:
    if style.notation == "none":
        return "{:g}".format
    sizes = np.abs(values[np.isfinite(values) & (values != 0)].astype(np.float64))
    largest, least = sizes.max(initial=0), sizes.min(initial=np.inf)
    is_wide = largest >= 1e8 or least < 1e-4 or largest > 1e3 * least
    if style.notation == "scientific" or (style.notation == "auto" and is_wide):
        return f"{{:.{max(style.digits - 1, 0)}e}}".format
    return f"{{:.{max(style.digits - len(str(int(largest))), 0)}f}}".format


def _values_text(values: Array, style: _Style) -> str:
    write = _float_writer(values, style) if values.dtype.kind == "f" else lambda value: str(int(value))
    if not values.ndim:
        return write(values[()])
    padded = style.notation != "none"
    shown = np.array2string(
        values,
        max_line_width=style.line_width or sys.maxsize,
        threshold=style.summarise_above or sys.maxsize,
        edgeitems=style.edge_items,
        separator=style.marks[1],
        formatter={"all": _aligned(write, values) if padded else write},
    )
    if not padded:
        shown = "".join(line.strip() for line in shown.splitlines())
    elif values.ndim > 1:  # The outer brackets have lines of their own.
        shown = f"[\n {shown[1:-1]}\n]"
    return shown.translate(str.maketrans("[]", style.marks[0] + style.marks[2]))


def _aligned(write: Callable[[Any], str], values: Array) -> Callable[[Any], str]:
    finite = values[np.isfinite(values)]
    width = max(len(write(each)) for each in (finite.min(), finite.max())) if finite.size else 0
    return lambda value: write(value).rjust(width)


def tensor_text(step: Print, data: Bytes) -> str:
    style = _Style(**json.loads(step.style or "{}"))
    if style.quarter_shape is None:
        values = data.view(step.dtype).reshape(step.shape)
    else:
        values = _quarters(data, style.quarter_shape)
    return f"{step.title}{': ' if step.title else ''}{_values_text(values, style)}\n"
