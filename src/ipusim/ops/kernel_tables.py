"""The tables and strides that tell the `Convolve` vertex what to do with one block. See convolve.cpp."""

import itertools
import math
from typing import Any

import numpy as np

from ipusim.arch.target import WORKERS
from ipusim.ops.builder import Builder
from ipusim.ops.partition import Shape
from ipusim.ops.planner import STRIDE_BITS, Problem
from ipusim.ops.strides import pack_amp_nx1_stride

_UNROLLED = 3  # Positions of a run that lie outside the kernel's loop.


def kernel_fields(
    builder: Builder, problem: Problem, output_block: Shape, sum_block: Shape
) -> dict[str, Any]:
    unit = problem.unit
    (images, rows, columns, out_groups), (in_groups, tall, wide) = output_block, sum_block
    group_bytes = unit.inputs * unit.dtype.itemsize
    column_bytes = in_groups * group_bytes
    row_bytes = problem.extent(1, columns, wide) * column_bytes
    image_bytes = problem.extent(0, rows, tall) * row_bytes
    out_bytes = out_groups * unit.outputs * unit.partials.itemsize

    tap_steps = (group_bytes, problem.dilation[0] * row_bytes, problem.dilation[1] * column_bytes)
    taps = [np.dot(tap, tap_steps) for tap in itertools.product(*map(range, sum_block))]

    row_step, column_step = int(problem.stride[0] * row_bytes), int(problem.stride[1] * column_bytes)

    def input_offset(position: int) -> int:
        line, column = divmod(position, columns)
        image, row = divmod(line, rows)
        return image * int(image_bytes) + row * row_step + column * column_step

    # Lines follow one another without a gap when, for example, the filter is one by one.
    positions = images * rows * columns
    unbroken = input_offset(positions - 1) == (positions - 1) * column_step
    line = positions if unbroken and problem.stride == (1, 1) and columns > 1 else columns
    headers: list[int] = []
    runs: list[int] = []
    for worker in range(WORKERS):
        begin, end = positions * worker // WORKERS, positions * (worker + 1) // WORKERS
        cuts = [begin, *range(begin - begin % line + line, end, line), end]
        headers += (4 * (2 * WORKERS + len(runs)), len(cuts) - 2)
        for first, stop in itertools.pairwise(cuts):
            runs += (input_offset(first), first * out_bytes, stop - first - _UNROLLED)

    in_stride = unit.in_stride(problem.stride[1], in_groups)
    return {
        "taps": builder.graph.add_constant(taps, f"{builder.name}/taps", dtype=np.uint32),
        "work": builder.graph.add_constant(headers + runs, f"{builder.name}/work", dtype=np.int32),
        "tapsLessOne": np.uint32(math.prod(sum_block) - 1),
        "groupsLessOne": np.uint32(out_groups - 1),
        "strides": np.uint32(pack_amp_nx1_stride(STRIDE_BITS, 0, unit.out_stride(out_groups), in_stride)),
    }
