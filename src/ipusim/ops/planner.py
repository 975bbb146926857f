"""Choose how to cut a convolution, or a matrix product, so that it fits the tiles and takes few cycles.

The output is cut into blocks, and so is the sum behind each output. `ways` tiles share the sum of one output
block. If there are more blocks than tiles, the output takes several waves, or the sum several steps.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ipusim.arch import timing
from ipusim.arch.target import WORKERS
from ipusim.arrays import Ints, ints
from ipusim.graph.tensor import Shape
from ipusim.ops.arguments import FLOAT, HALF, DType
from ipusim.ops.partition import divide_up, part_lengths
from ipusim.ops.strides import get_transformed_in_stride, get_transformed_out_stride

STRIDE_BITS = 10
_MOST_BUFFER_BYTES = 256 * 1024  # Weights and partial sums must fit the interleaved region.

# Measured on the kernel: slots of a worker for each run of positions, and cycles of the supervisor for
# each block of weights.
_RUN_SLOTS = 12
_PASS_CYCLES = 70
_STEP_CYCLES = 600  # Two exchanges, with their barriers.
_EXCHANGE_BYTES_PER_CYCLE = 4
_VERTICES_PER_CYCLE = 4  # Of two blockings that are as fast on the chip, the smaller is quicker to simulate.


@dataclass(frozen=True)
class MatrixMode:
    """A mode of the matrix unit, which turns `inputs` channels into `outputs` with each block of weights."""

    dtype: DType
    partials: DType

    @property
    def inputs(self) -> int:
        return 16 if self.dtype == HALF else 8

    @property
    def outputs(self) -> int:
        return 8 if (self.dtype, self.partials) == (HALF, FLOAT) else 16

    @property
    def slots(self) -> int:
        """For each position."""
        return 4 if self.dtype == HALF else 8

    def in_stride(self, stride: Any, groups: Any) -> Any:
        """64-bit words from the last load of one position to the first of the next."""
        return get_transformed_in_stride(1, stride * groups, 0, 8 // self.dtype.itemsize, self.inputs)

    def out_stride(self, groups: Any) -> Any:
        elements = get_transformed_out_stride(
            groups, self.outputs, self.outputs, self.partials == FLOAT, flip=False
        )
        return elements * self.partials.itemsize // 8


@dataclass(frozen=True)
class ConvolutionProblem:
    mode: MatrixMode
    positions: Shape  # Of the output: images, rows, columns.
    outputs: int  # Channels.
    inputs: int
    kernel: Shape
    stride: Shape
    dilation: Shape
    filters: int = 1  # Or one for each image.

    @property
    def output_shape(self) -> Shape:
        """Images, rows, columns and groups of channels."""
        return (*self.positions, divide_up(self.outputs, self.mode.outputs))

    @property
    def sum_shape(self) -> Shape:
        """Groups of input channels, and the rows and columns of the filter."""
        return (divide_up(self.inputs, self.mode.inputs), *self.kernel)

    def extent(self, axis: int, outputs: Any, taps: Any) -> Any:
        """The rows (axis 0) or columns (1) of input that so many outputs and filter taps span."""
        return (outputs - 1) * self.stride[axis] + (taps - 1) * self.dilation[axis] + 1

    def buffer_sizes(self, output_block: Any, sum_block: Any) -> tuple[Any, Any, Any]:
        """The elements of input, weights and partial sums on a tile."""
        images, rows, columns, out_groups = output_block
        in_groups, tall, wide = sum_block
        inputs = in_groups * self.mode.inputs
        outputs = out_groups * self.mode.outputs
        return (
            images * self.extent(0, rows, tall) * self.extent(1, columns, wide) * inputs,
            inputs * tall * wide * outputs,
            images * rows * columns * outputs,
        )


class Blocking(NamedTuple):
    output_block: Shape
    sum_block: Shape
    ways: int
    bytes: int  # The most that a tile needs, beyond an even share of the result.


def _nested_blocks(shape: Shape, most: int) -> list[Shape]:
    """Blocks that cut an axis only when those before it are cut right down."""
    return [
        (1,) * axis + (part,) + shape[axis + 1 :]
        for axis, length in enumerate(shape)
        for part in part_lengths(length, most)
        if part < length or axis == 0
    ]


def _candidates(problem: ConvolutionProblem) -> tuple[list[Ints], list[Ints]]:
    """Lengths of output blocks and of sum blocks, as arrays that broadcast to every combination."""
    long_axes = sum(length > 1 for length in problem.positions + problem.kernel)
    choices = [
        [
            each
            for each in _nested_blocks(problem.positions, 128 // max(long_axes, 1))
            if problem.filters == 1 or each[0] == 1
        ],
        _nested_blocks(problem.output_shape[3:], 24),
        _nested_blocks(problem.sum_shape[:1], 24),
        _nested_blocks(problem.kernel, 4),
    ]
    lengths = [
        column.reshape([-1 if other == axis else 1 for other in range(len(choices))])
        for axis, blocks in enumerate(choices)
        for column in ints(blocks).T
    ]
    return lengths[:4], lengths[4:]


def _up(numerator: Any, denominator: Any) -> Any:
    return np.ceil(numerator / denominator)


def choose_blocking(problem: ConvolutionProblem, tiles: int, free: int, spare: int) -> Blocking:
    """The fastest that needs at most `free` bytes of each tile, or failing that the smallest.

    Variables that are added later need memory too, so it leaves half, and `spare` bytes, if it can.
    """
    mode = problem.mode
    output_block, sum_block = ([length.astype(float) for length in block] for block in _candidates(problem))
    images, rows, columns, out_groups = output_block
    in_groups, tall, wide = sum_block
    output_blocks = math.prod(map(_up, problem.output_shape, output_block))
    sum_blocks = math.prod(map(_up, problem.sum_shape, sum_block))
    steps = _up(sum_blocks, np.maximum(tiles // output_blocks, 1))
    ways = _up(sum_blocks, steps)
    waves = _up(output_blocks, tiles // ways)

    in_size, weight_size, partial_size = problem.buffer_sizes(output_block, sum_block)
    operand_bytes = (in_size + weight_size) * mode.dtype.itemsize
    partial_bytes = partial_size * mode.partials.itemsize
    lines = images * rows
    table_bytes = 8 * in_groups * tall * wide + 24 * (lines + 2 * WORKERS)
    result_share = math.prod(problem.positions) * problem.outputs / tiles
    real_share = np.minimum(problem.outputs / (out_groups * mode.outputs), 1) * partial_size / ways
    uneven = np.maximum(waves * real_share - result_share, 0) * mode.dtype.itemsize
    # The partial sums are gathered once more to be added up, and their sum may be copied on its way out.
    needed = operand_bytes + partial_bytes * (2 + 1 / ways) + table_bytes + uneven

    runs = _up(lines, WORKERS) + np.where((lines % WORKERS > 0) & (lines > 1), 1, 0)
    slots = mode.slots * _up(lines * columns, WORKERS) + runs * (_RUN_SLOTS + 2 * mode.slots)
    multiply = out_groups * in_groups * tall * wide * (slots * timing.SLOT + _PASS_CYCLES)
    exchange = _EXCHANGE_BYTES_PER_CYCLE
    finish = partial_bytes / 8 * (1 + 8 / ways) + np.where(ways > 1, partial_bytes / exchange, 0)
    cycles = waves * (steps * (_STEP_CYCLES + operand_bytes / exchange + multiply) + _STEP_CYCLES + finish)
    cycles += output_blocks * sum_blocks / _VERTICES_PER_CYCLE

    longest = 1 << STRIDE_BITS - 1
    possible = (mode.in_stride(problem.stride[1], in_groups) < longest) | (columns == 1)
    possible = possible & (mode.out_stride(out_groups) < longest)
    possible = possible & (operand_bytes + partial_bytes <= _MOST_BUFFER_BYTES)
    for allowed in (min(free / 2, free - spare), free / 2, free):
        if (fits := possible & (needed <= allowed)).any():
            scores = np.where(fits, cycles, np.inf)
            break
    else:
        scores = np.where(possible, needed, np.inf)

    def chosen(values: Any) -> int:
        return int(np.broadcast_to(values, scores.shape).flat[scores.argmin()])

    return Blocking(
        tuple(map(chosen, output_block)), tuple(map(chosen, sum_block)), chosen(ways), chosen(needed)
    )
