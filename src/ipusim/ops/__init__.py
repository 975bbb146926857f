"""Operators that run as machine code on the tiles.

Each takes `(graph, inputs..., prog)`, appends its steps to the `Sequence`, and returns the result.
"""

from importlib import import_module
from typing import Any

# Names load on first use, so that `ipusim.ops.strides` needs neither NumPy nor graphs.
_HOMES = {
    "add": "elementwise",
    "cast": "elementwise",
    "conv2d": "products",
    "dynamic_slice": "slicing",
    "fill": "elementwise",
    "matmul": "products",
    "maximum": "elementwise",
    "minimum": "elementwise",
    "multiply": "elementwise",
    "reduce": "reduction",
    "relu": "elementwise",
    "select": "elementwise",
    "subtract": "elementwise",
    "upsample_bilinear": "resize",
    "upsample_bilinear_grad": "resize",
}
__all__ = sorted([*_HOMES, "strides"])


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name == "strides":
        return import_module(f"{__name__}.strides")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
