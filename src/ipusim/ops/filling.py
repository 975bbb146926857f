"""Vertices that set elements to one value."""

from dataclasses import replace
from typing import Any

import numpy as np

from ipusim.graph import Tensor
from ipusim.ops.arguments import bits_of
from ipusim.ops.boxes import Crops
from ipusim.ops.chunks import spread_vector
from ipusim.ops.draft import Assignment, OperatorDraft


def add_fills(draft: OperatorDraft, assignment: Assignment, outs: Crops, value: Any) -> None:
    dtype = outs.tensor.dtype
    pattern = np.full(4 // dtype.itemsize, value, dtype).view(np.float32).reshape(())
    bits = replace(outs, tensor=bits_of(outs.tensor))
    draft.add_vertices(assignment, "Fill", [bits.tensor.dtype], {"out": bits, "pattern": pattern})


def fill_with_zeros(draft: OperatorDraft, result: Tensor) -> None:
    """Map a new variable, and fill it."""
    flat = result.flatten()
    assignment, chunks = spread_vector(draft, flat.size, flat.dtype.itemsize)
    draft.map(chunks.of(flat), assignment.tile)
    add_fills(draft, assignment, chunks.of(flat), 0)
