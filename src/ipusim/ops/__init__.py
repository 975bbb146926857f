"""Operators that run as machine code on the tiles.

Each takes `(graph, inputs..., prog)`, appends its steps to the `Sequence`, and returns the result.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # For editors and type checkers.
    from ipusim.ops import strides as strides
    from ipusim.ops.collectives import all_gather as all_gather
    from ipusim.ops.collectives import all_reduce as all_reduce
    from ipusim.ops.collectives import all_to_all as all_to_all
    from ipusim.ops.collectives import reduce_scatter as reduce_scatter
    from ipusim.ops.elementwise import add as add
    from ipusim.ops.elementwise import cast as cast
    from ipusim.ops.elementwise import fill as fill
    from ipusim.ops.elementwise import gelu as gelu
    from ipusim.ops.elementwise import map as map
    from ipusim.ops.elementwise import maximum as maximum
    from ipusim.ops.elementwise import minimum as minimum
    from ipusim.ops.elementwise import multiply as multiply
    from ipusim.ops.elementwise import relu as relu
    from ipusim.ops.elementwise import select as select
    from ipusim.ops.elementwise import subtract as subtract
    from ipusim.ops.indexing import argmax as argmax
    from ipusim.ops.indexing import take as take
    from ipusim.ops.normalisation import layer_norm as layer_norm
    from ipusim.ops.normalisation import softmax as softmax
    from ipusim.ops.pooling import avg_pool2d as avg_pool2d
    from ipusim.ops.pooling import max_pool2d as max_pool2d
    from ipusim.ops.products import conv2d as conv2d
    from ipusim.ops.products import create_weights as create_weights
    from ipusim.ops.products import matmul as matmul
    from ipusim.ops.reduction import reduce as reduce
    from ipusim.ops.resize import upsample_bilinear as upsample_bilinear
    from ipusim.ops.resize import upsample_bilinear_grad as upsample_bilinear_grad
    from ipusim.ops.rings import Group as Group
    from ipusim.ops.sampling import normal as normal
    from ipusim.ops.sampling import uniform as uniform
    from ipusim.ops.slicing import dynamic_slice as dynamic_slice
    from ipusim.ops.slicing import dynamic_update as dynamic_update

# Names load on first use, so that `ipusim.ops.strides` needs neither NumPy nor graphs.
_HOMES = {
    "Group": "rings",
    "add": "elementwise",
    "all_gather": "collectives",
    "all_reduce": "collectives",
    "all_to_all": "collectives",
    "argmax": "indexing",
    "avg_pool2d": "pooling",
    "cast": "elementwise",
    "conv2d": "products",
    "create_weights": "products",
    "dynamic_slice": "slicing",
    "dynamic_update": "slicing",
    "fill": "elementwise",
    "gelu": "elementwise",
    "layer_norm": "normalisation",
    "map": "elementwise",
    "matmul": "products",
    "max_pool2d": "pooling",
    "maximum": "elementwise",
    "minimum": "elementwise",
    "multiply": "elementwise",
    "normal": "sampling",
    "reduce": "reduction",
    "reduce_scatter": "collectives",
    "relu": "elementwise",
    "select": "elementwise",
    "softmax": "normalisation",
    "subtract": "elementwise",
    "take": "indexing",
    "uniform": "sampling",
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
