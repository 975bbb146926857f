"""Turn a plan into steps: for each wave, copies and matrix-unit passes, and then the sum of the partials."""

import functools
import math

from ipusim.arrays import ints
from ipusim.graph import ComputeSet, Tensor
from ipusim.ops.arguments import DType
from ipusim.ops.builder import Builder, Place
from ipusim.ops.elementwise import add_fill
from ipusim.ops.kernel_tables import kernel_fields
from ipusim.ops.partition import Box, Shape, box_shape, boxes, shape_of
from ipusim.ops.planner import Problem, plan
from ipusim.ops.rearrangement import is_transposed, rearranged
from ipusim.ops.reduction import add_reduction

Copies = list[tuple[Tensor, Tensor]]
_SUM_GRAINS = (1, 1, 1, 4)


class Convolution:
    """Writes `result` [images][rows][columns][outputs] from `x`, laid out alike, and `w` as OIHW."""

    def __init__(
        self, builder: Builder, problem: Problem, x: Tensor, w: Tensor, padding: Shape, result: Tensor
    ) -> None:
        self._builder, self._problem, self._padding, self._result = builder, problem, padding, result
        self._x = rearranged(builder, x, "input") if is_transposed(x) else x
        self._whole_groups, self._last_group = self._grouped(w)
        self._plan = plan(problem, len(builder.tiles), builder.free - builder.taken)
        builder.require(self._plan.bytes)
        self._fields = functools.cache(functools.partial(kernel_fields, builder, problem))

        self._output_boxes = boxes(problem.output_shape, self._plan.output_block)
        self._sum_boxes = boxes(problem.sum_shape, self._plan.sum_block)
        self._teams = min(len(self._output_boxes), len(builder.tiles) // self._plan.ways)
        sizes = problem.buffer_sizes(self._plan.output_block, self._plan.sum_block)
        types = problem.unit.dtype, problem.unit.dtype, problem.unit.partials
        roles = "input block", "weight block", "partials"
        self._inputs, self._weights, self._partials = map(self._buffers, types, sizes, roles)

    def _grouped(self, w: Tensor) -> tuple[Tensor, Tensor]:
        """As [groups][filter rows][filter columns][outputs][inputs]: the whole groups, and what is left."""
        outputs, inputs, tall, wide = w.shape
        size = self._problem.unit.inputs
        count, left = divmod(inputs, size)
        whole = w[:, : count * size].reshape(outputs, count, size, tall, wide)
        last = w[:, count * size :].reshape(outputs, 1, left, tall, wide)
        whole, last = (
            rearranged(self._builder, part.transpose(1, 3, 4, 0, 2), "weights") for part in (whole, last)
        )
        return whole, last

    def _buffers(self, dtype: DType, size: int, role: str) -> Tensor:
        """A row for each tile at work. The plan has counted their memory."""
        builder, count = self._builder, self._teams * self._plan.ways
        buffers = builder.graph.add_variable(
            dtype, (count, size), f"{builder.name}/{role}", scope=builder.steps
        )
        builder.graph.tiles.set_stretches(buffers, ints([size] * count), ints(builder.tiles[:count]))
        return buffers

    def add_steps(self) -> None:
        ways = self._plan.ways
        for first in range(0, len(self._output_boxes), self._teams):
            wave = self._output_boxes[first : first + self._teams]
            for start in range(0, len(self._sum_boxes), ways):
                self._multiply(wave, self._sum_boxes[start : start + ways], accumulate=start > 0)
            self._add_up(wave)

    def _multiply(self, wave: list[Box], sums: list[Box], accumulate: bool) -> None:
        builder, unit = self._builder, self._problem.unit
        copies: Copies = []
        vertices = []
        padding: ComputeSet | None = None
        for team, output in enumerate(wave):
            for slot, part in enumerate(sums, team * self._plan.ways):
                shapes = shape_of(output), shape_of(part)
                in_size, weight_size, partial_size = self._problem.buffer_sizes(*shapes)
                inputs, weights = self._inputs[slot, :in_size], self._weights[slot, :weight_size]
                for buffer, load in ((inputs, self._input_copies), (weights, self._weight_copies)):
                    pairs = load(buffer, output, part)
                    copies += pairs
                    if sum(source.size for source, _ in pairs) < buffer.size:
                        padding = padding or builder.step("pad")
                        add_fill(builder, Place(padding, builder.tiles[slot]), buffer, 0)
                fields = {"in": inputs, "weights": weights, "partials": self._partials[slot, :partial_size]}
                vertices.append(
                    (slot, {**fields, **self._fields(*shapes), "accumulate": accumulate}, output, part)
                )
        builder.copy(copies)
        step = builder.step("multiply")
        for slot, fields, output, part in vertices:
            channels = shape_of((self._out_channels(output), self._in_channels(part)))
            flops = 2 * math.prod(shape_of(output[:3] + part[1:]) + channels)
            builder.vertex(
                Place(step, builder.tiles[slot]), "Convolve", [unit.dtype, unit.partials], fields, flops
            )

    def _in_channels(self, part: Box) -> slice:
        size = self._problem.unit.inputs
        return slice(part[0].start * size, min(part[0].stop * size, self._problem.inputs))

    def _out_channels(self, output: Box) -> slice:
        size = self._problem.unit.outputs
        return slice(output[3].start * size, min(output[3].stop * size, self._problem.outputs))

    def _input_copies(self, buffer: Tensor, output: Box, part: Box) -> Copies:
        problem, lengths, taps = self._problem, shape_of(output), shape_of(part)
        extents, inside, filled = [], [], []
        for axis in (0, 1):
            extent = problem.extent(axis, lengths[axis + 1], taps[axis + 1])
            start = output[axis + 1].start * problem.stride[axis] - self._padding[axis]
            start += part[axis + 1].start * problem.dilation[axis]
            low, high = max(start, 0), min(start + extent, self._x.shape[axis + 1])
            if low >= high:
                return []
            extents.append(extent)
            inside.append(slice(low, high))
            filled.append(slice(low - start, high - start))
        source = self._x[(output[0], *inside, self._in_channels(part))]
        block = buffer.reshape(lengths[0], *extents, -1)
        return [(source, block[:, filled[0], filled[1], : source.shape[3]])]

    def _weight_copies(self, buffer: Tensor, output: Box, part: Box) -> Copies:
        block = buffer.reshape(*shape_of(part), -1, self._problem.unit.inputs)
        channels = self._out_channels(output)
        whole = self._whole_groups[(*part, channels)]
        groups, outputs = len(whole), whole.shape[3]
        copies = [(whole, block[:groups, :, :, :outputs])]
        if groups < len(block):
            last = self._last_group[:, part[1], part[2], channels]
            copies.append((last, block[groups:, :, :, :outputs, : last.shape[4]]))
        return copies

    def _add_up(self, wave: list[Box]) -> None:
        """The tiles that shared a sum each add up a part of it, and keep that part of the result."""
        builder, ways = self._builder, self._plan.ways
        step = builder.step("sum")
        for team, output in enumerate(wave):
            result = self._result[(*output[:3], self._out_channels(output))]
            shape = (*result.shape[:3], shape_of(output)[3] * self._problem.unit.outputs)
            partials = self._partials[team * ways : (team + 1) * ways, : math.prod(shape)].reshape(
                ways, *shape
            )
            parts = boxes(result.shape, box_shape(result.shape, ways, _SUM_GRAINS))
            for slot, part in enumerate(parts, team * ways):
                out, place = result[part], Place(step, builder.tiles[slot])
                add_reduction(builder, place, "Add", partials[(..., *part)], (1, ways, out.size), out, ways)
