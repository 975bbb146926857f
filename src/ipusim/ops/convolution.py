"""A convolution as steps: for each wave, copies and matrix-unit passes, and then the sum of the partials.

The passes work on buffers, so those with blocks of the same shapes run the same compute set.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from ipusim.arrays import Ints
from ipusim.graph import ComputeSet, Tensor
from ipusim.graph.tensor import Shape
from ipusim.ops.arguments import DType
from ipusim.ops.boxes import Boxes, Crops, alike
from ipusim.ops.draft import Assignment, OperatorDraft
from ipusim.ops.filling import add_fills
from ipusim.ops.kernel_tables import kernel_fields
from ipusim.ops.partition import box_shape
from ipusim.ops.planner import ConvolutionProblem, choose_blocking
from ipusim.ops.rearrangement import is_transposed, rearranged
from ipusim.ops.reduction import add_reductions

_SUM_GRAINS = (1, 1, 1, 4)


class _Jobs(NamedTuple):
    """Tiles whose blocks have the same shapes in one step. A slot is a row of the buffers, and its tile."""

    slots: Ints
    outputs: Boxes  # Images, rows, columns and groups of output channels.
    sums: Boxes  # Groups of input channels, and the rows and columns of the filter.

    @property
    def shapes(self) -> tuple[Shape, Shape]:
        return self.outputs.shape(0), self.sums.shape(0)


class _Load(NamedTuple):
    """Copies into one buffer of some jobs. What they leave out must be zero."""

    slots: Ints
    buffers: Tensor
    copies: list[tuple[Crops, Crops]]

    def padded_slots(self) -> Ints:
        return self.slots[sum(sources.sizes for sources, _ in self.copies) < self.buffers[0].size]


def _rows_as(buffers: Tensor, *shape: int) -> Tensor:
    """The start of each row, in this shape."""
    return buffers[:, : math.prod(shape)].reshape(len(buffers), *shape)


def _whole_rows(buffers: Tensor, slots: Ints) -> Crops:
    return Boxes.leading(len(slots), *buffers.shape[1:]).in_rows(buffers, slots)


def _at_origin(boxes: Boxes) -> Boxes:
    return Boxes(np.zeros_like(boxes.starts), boxes.lengths)


class Convolution:
    """Writes `result` [images][rows][columns][outputs] from `x`, laid out alike, and `w` as [filters]OIHW."""

    def __init__(
        self,
        draft: OperatorDraft,
        problem: ConvolutionProblem,
        x: Tensor,
        w: Tensor,
        padding: Shape,
        result: Tensor,
    ) -> None:
        self._draft = draft
        self._problem = problem
        self._padding = padding
        self._result = result
        self._x = rearranged(draft, x, "input") if is_transposed(x) else x
        self._whole_groups, self._last_group = self._grouped(w)
        # The last result of a chain is declared to the host only later, and then lives during all of it.
        spare = result.nbytes // len(draft.tiles) if draft.graph.reuse_memory else 0
        blocking = choose_blocking(problem, len(draft.tiles), draft.free, spare)
        draft.require(blocking.bytes)
        self._fields = functools.cache(functools.partial(kernel_fields, draft, problem))

        self._outputs = Boxes.covering(problem.output_shape, blocking.output_block)
        self._sums = Boxes.covering(problem.sum_shape, blocking.sum_block)
        self._ways = blocking.ways
        self._teams = min(len(self._outputs), len(draft.tiles) // blocking.ways)
        in_size, weight_size, partial_size = problem.buffer_sizes(blocking.output_block, blocking.sum_block)
        self._inputs = self._buffers(problem.mode.dtype, in_size, "input block")
        self._weights = self._buffers(problem.mode.dtype, weight_size, "weight block")
        self._partials = self._buffers(problem.mode.partials, partial_size, "partials")

    def _grouped(self, w: Tensor) -> tuple[Tensor, Tensor]:
        """As [filters][groups][filter rows][filter columns][outputs][inputs]: whole groups, and the rest."""
        filters, outputs, inputs, tall, wide = w.shape
        size = self._problem.mode.inputs
        count, left = divmod(inputs, size)
        whole = w[:, :, : count * size].reshape(filters, outputs, count, size, tall, wide)
        last = w[:, :, count * size :].reshape(filters, outputs, 1, left, tall, wide)
        whole, last = (
            rearranged(self._draft, part.transpose(0, 2, 4, 5, 1, 3), "weights") for part in (whole, last)
        )
        return whole, last

    def _buffers(self, dtype: DType, size: int, role: str) -> Tensor:
        """A row for each tile at work. The blocking has counted their memory."""
        draft = self._draft
        count = self._teams * self._ways
        buffers = draft.graph.add_variable(dtype, (count, size), f"{draft.name}/{role}", scope=draft.steps)
        draft.map(_whole_rows(buffers, np.arange(count)), draft.tiles)
        return buffers

    def add_steps(self) -> None:
        for first in range(0, len(self._outputs), self._teams):
            wave = self._outputs.take(slice(first, first + self._teams))
            for start in range(0, len(self._sums), self._ways):
                self._multiply(wave, self._sums.take(slice(start, start + self._ways)), accumulate=start > 0)
            self._add_up(wave)

    def _multiply(self, wave: Boxes, sums: Boxes, accumulate: bool) -> None:
        draft = self._draft
        team, way = np.divmod(np.arange(len(wave) * len(sums)), len(sums))
        groups = [
            _Jobs(team[group] * self._ways + way[group], wave.take(team[group]), sums.take(way[group]))
            for group in alike(wave.lengths[team], sums.lengths[way])
        ]
        loads = [load(jobs) for jobs in groups for load in (self._load_inputs, self._load_weights)]
        self._pad(loads)
        draft.copy(pair for load in loads for pair in load.copies)

        key = (wave.lengths.tobytes(), sums.lengths.tobytes(), accumulate)
        if compute_set := draft.step_or_repeat("multiply", key):
            for jobs in groups:
                self._add_kernels(compute_set, jobs, accumulate)
            compute_set.flops += sum(map(self._flops, groups))

    def _flops(self, jobs: _Jobs) -> int:
        """Without those on the channels that only fill a last group."""
        mode = self._problem.mode
        outputs = np.minimum(np.multiply(jobs.outputs.span(3), mode.outputs), self._problem.outputs)
        inputs = np.minimum(np.multiply(jobs.sums.span(0), mode.inputs), self._problem.inputs)
        channel_pairs = (outputs[1] - outputs[0]) * (inputs[1] - inputs[0])
        return 2 * int((jobs.outputs.axes(0, 1, 2).sizes * jobs.sums.axes(1, 2).sizes) @ channel_pairs)

    def _add_kernels(self, compute_set: ComputeSet, jobs: _Jobs, accumulate: bool) -> None:
        mode = self._problem.mode
        in_size, weight_size, partial_size = self._problem.buffer_sizes(*jobs.shapes)
        fields = {
            "in": _whole_rows(self._inputs[:, :in_size], jobs.slots),
            "weights": _whole_rows(self._weights[:, :weight_size], jobs.slots),
            "partials": _whole_rows(self._partials[:, :partial_size], jobs.slots),
            "accumulate": accumulate,
            **self._fields(*jobs.shapes),
        }
        assignment = Assignment.at_once(compute_set, self._draft.tiles[jobs.slots])
        self._draft.add_vertices(assignment, "Convolve", [mode.dtype, mode.partials], fields)

    def _pad(self, loads: list[_Load]) -> None:
        padded = [(load.buffers, slots) for load in loads if len(slots := load.padded_slots())]
        key = tuple((buffers.key(), slots.tobytes()) for buffers, slots in padded)
        if padded and (compute_set := self._draft.step_or_repeat("pad", key)):
            for buffers, slots in padded:
                assignment = Assignment.at_once(compute_set, self._draft.tiles[slots])
                add_fills(self._draft, assignment, _whole_rows(buffers, slots), 0)

    def _in_channels(self, sums: Boxes) -> Boxes:
        return sums.scaled(0, self._problem.mode.inputs, self._problem.inputs)

    def _out_channels(self, outputs: Boxes) -> Boxes:
        return outputs.scaled(3, self._problem.mode.outputs, self._problem.outputs)

    def _load_inputs(self, jobs: _Jobs) -> _Load:
        problem = self._problem
        output_block, sum_block = jobs.shapes
        extents = [problem.extent(axis, output_block[axis + 1], sum_block[axis + 1]) for axis in (0, 1)]
        # Rows and columns of the input. Those outside it are padding.
        first = jobs.outputs.starts[:, 1:3] * problem.stride + jobs.sums.starts[:, 1:] * problem.dilation
        first -= self._padding
        low = np.maximum(first, 0)
        lengths = np.maximum(np.minimum(first + extents, self._x.shape[1:3]) - low, 0)
        sources = jobs.outputs.axes(0).by(Boxes(low, lengths), self._in_channels(jobs.sums))
        destinations = _at_origin(sources)
        destinations.starts[:, 1:3] = low - first
        buffers = _rows_as(self._inputs, output_block[0], *extents, sum_block[0] * problem.mode.inputs)
        return _Load(jobs.slots, buffers, [(sources.of(self._x), destinations.in_rows(buffers, jobs.slots))])

    def _load_weights(self, jobs: _Jobs) -> _Load:
        mode = self._problem.mode
        output_block, sum_block = jobs.shapes
        buffers = _rows_as(self._weights, *sum_block, output_block[3] * mode.outputs, mode.inputs)
        taps = jobs.sums.axes(1, 2).by(self._out_channels(jobs.outputs))
        first, end = jobs.sums.span(0)
        copies = []
        for weights, base in ((self._whole_groups, 0), (self._last_group, self._whole_groups.shape[1])):
            if weights.size:
                low = np.maximum(first, base)
                groups = Boxes.between(low - base, np.minimum(end - base, weights.shape[1]))
                sources = groups.by(taps, Boxes.leading(len(taps), weights.shape[5]))
                destinations = _at_origin(sources)
                destinations.starts[:, 0] = low - first
                copies.append(
                    (
                        sources.in_rows(weights, jobs.outputs.starts[:, 0] % len(weights)),
                        destinations.in_rows(buffers, jobs.slots),
                    )
                )
        return _Load(jobs.slots, buffers, copies)

    def _add_up(self, wave: Boxes) -> None:
        """The tiles that shared a sum each add up a part of it, and keep that part of the result."""
        draft = self._draft
        ways = self._ways
        compute_set = draft.step("sum")
        blocks = wave.axes(0, 1, 2).by(self._out_channels(wave))
        for teams in alike(blocks.lengths):
            shape = blocks.shape(teams[0])
            padded_channels = wave.shape(teams[0])[3] * self._problem.mode.outputs
            partials = _rows_as(self._partials, *shape[:3], padded_channels)
            parts = Boxes.covering(shape, box_shape(shape, ways, _SUM_GRAINS))
            member, way = np.divmod(np.arange(len(teams) * len(parts)), len(parts))
            team = teams[member]
            parts = parts.take(way)
            sources = Boxes.between(team * ways, (team + 1) * ways).by(parts).of(partials)
            outs = Boxes(blocks.starts[team] + parts.starts, parts.lengths).of(self._result)
            shapes = np.column_stack(np.broadcast_arrays(1, ways, parts.sizes))
            assignment = Assignment.at_once(compute_set, draft.tiles[team * ways + way])
            add_reductions(draft, assignment, "Add", sources, shapes, outs, ways)
