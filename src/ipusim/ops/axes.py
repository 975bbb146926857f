"""Views of a tensor with its axes in a useful order."""

import math

import numpy as np

from ipusim.graph import Tensor


def in_storage_order(tensor: Tensor) -> tuple[list[int], list[int]]:
    """The order of axes in which a view is cheapest to walk, and the order that undoes it."""
    real = iter(axis for axis in tensor.storage_order() if tensor.shape[axis] != 1)
    order = [axis if length == 1 else next(real) for axis, length in enumerate(tensor.shape)]
    return order, np.argsort(order).tolist()


def around(tensor: Tensor, axis: int) -> Tensor:
    """As [everything before the axis][the axis][everything after it]."""
    shape = tensor.shape
    return tensor.reshape(math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))
