"""The tables and strides that tell the `Convolve` vertex what to do with one block. See convolve.cpp."""

import itertools
import math
from typing import Any

import numpy as np

from ipusim.arch.target import WORKERS
from ipusim.graph.tensor import Shape
from ipusim.ops.arguments import INT, UNSIGNED
from ipusim.ops.draft import OperatorDraft
from ipusim.ops.planner import STRIDE_BITS, ConvolutionProblem
from ipusim.ops.strides import pack_amp_nx1_stride

_UNROLLED = 3  # Positions of a run that lie outside the kernel's loop.


def kernel_fields(
    draft: OperatorDraft, problem: ConvolutionProblem, output_block: Shape, sum_block: Shape
) -> dict[str, Any]:
    mode = problem.mode
    images, rows, columns, out_groups = output_block
    in_groups, tall, wide = sum_block
    group_bytes = mode.inputs * mode.dtype.itemsize
    column_bytes = in_groups * group_bytes
    row_bytes = problem.extent(1, columns, wide) * column_bytes
    image_bytes = problem.extent(0, rows, tall) * row_bytes
    out_bytes = out_groups * mode.outputs * mode.partials.itemsize

    tap_steps = (group_bytes, problem.dilation[0] * row_bytes, problem.dilation[1] * column_bytes)
    taps = np.dot(tap_steps, np.indices(sum_block).reshape(3, -1))

    row_step = int(problem.stride[0] * row_bytes)
    column_step = int(problem.stride[1] * column_bytes)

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
        begin = positions * worker // WORKERS
        end = positions * (worker + 1) // WORKERS
        cuts = [begin, *range(begin - begin % line + line, end, line), end]
        headers += (4 * (2 * WORKERS + len(runs)), len(cuts) - 2)
        for first, stop in itertools.pairwise(cuts):
            runs += (input_offset(first), first * out_bytes, stop - first - _UNROLLED)

    in_stride = mode.in_stride(problem.stride[1], in_groups)
    return {
        "taps": draft.constant(taps, UNSIGNED, "taps"),
        "work": draft.constant(headers + runs, INT, "work"),
        "tapsLessOne": np.uint32(math.prod(sum_block) - 1),
        "groupsLessOne": np.uint32(out_groups - 1),
        "strides": np.uint32(pack_amp_nx1_stride(STRIDE_BITS, 0, mode.out_stride(out_groups), in_stride)),
    }
