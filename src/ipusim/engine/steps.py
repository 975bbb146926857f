"""The steps that programs consist of. Each is planned once, and does one thing to the chips."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ipusim.engine.build import Build
from ipusim.engine.merging import Ends
from ipusim.engine.transfers import Cost, Pieces, barrier, copy_cost, decision_cost, stream_cost
from ipusim.graph import ComputeSet, Tensor
from ipusim.graph.program import Stream
from ipusim.graph.runs import Ints
from ipusim.graph.tensor import variables_of

if TYPE_CHECKING:
    from ipusim.engine.engine import Engine


class Step:
    name: str

    def perform(self, engine: "Engine", max_cycles: int | None) -> Cost:
        raise NotImplementedError


class Compute(Step):
    """Run a compute set's vertices."""

    def __init__(self, build: Build, compute_set: ComputeSet) -> None:
        self.name, self.compute_set = compute_set.name, compute_set
        self.number = build.outline.compute_sets[compute_set]
        launches = np.arange(*np.searchsorted(build.states.step, [self.number, self.number + 1]))
        self.vertices = range(*np.searchsorted(build.wiring.step, [self.number, self.number + 1]))
        self.tiles, self.tables = build.states.tile[launches], build.launch_address[launches]
        self.entries = build.states.symbol(build.placement.linked, launches)

    def perform(self, engine: "Engine", max_cycles: int | None) -> Cost:
        if not len(self.tiles):
            return Cost()
        cycles = engine.chips.step(self.tiles, self.entries, self.tables, max_cycles)
        return Cost(int(cycles.max()), 0, 0, self.tiles, cycles)


class Modelled(Step):
    """A step that runs no code, and whose cycles come from `arch.link_costs`."""

    def __init__(self, name: str, cost: Cost) -> None:
        self.name, self.cost = name, cost

    def act(self, engine: "Engine") -> None:
        """Nothing, for a barrier."""

    def perform(self, engine: "Engine", max_cycles: int | None) -> Cost:
        self.act(engine)
        engine.chips.advance(self.cost.total)
        return self.cost


class Move(Modelled):
    """A `Copy` between tensors, or one that fills or empties a compute set's temporaries."""

    def __init__(self, name: str, pieces: Pieces, cost: Cost, may_overlap: bool = False) -> None:
        super().__init__(name, cost)
        self.pieces, self.may_overlap = pieces, may_overlap

    def act(self, engine: "Engine") -> None:
        engine.chips.copy(self.pieces, self.may_overlap)


class Transfer(Modelled):
    """A `Copy` from or to a stream."""

    def __init__(self, build: Build, stream: Stream, tensor: Tensor) -> None:
        self.stream, self.pieces = stream, build.pieces(tensor)
        super().__init__(f"stream {stream.name}", stream_cost(build.target, self.pieces))

    def act(self, engine: "Engine") -> None:
        connection = engine.streams.connection(self.stream)
        if self.stream.direction == "host-to-device":
            engine.chips.write(self.pieces, connection.take())
        else:
            connection.give(engine.chips.read(self.pieces))


class Decide(Modelled):
    """Read a predicate or selector into `value`."""

    def __init__(self, build: Build, tensor: Tensor) -> None:
        super().__init__(f"branch on {tensor.name}", decision_cost(build.target))
        self.tensor, self.pieces, self.value = tensor, build.pieces(tensor), 0

    def act(self, engine: "Engine") -> None:
        data = engine.chips.read(self.pieces).tobytes()
        self.value = int.from_bytes(data, "little", signed=self.tensor.dtype.kind == "i")


class Print(Modelled):
    """An aid to debugging, so it costs nothing."""

    def __init__(self, build: Build, title: str, tensor: Tensor) -> None:
        super().__init__(f"print {title}", Cost())
        self.title, self.tensor, self.pieces = title, tensor, build.pieces(tensor)

    def act(self, engine: "Engine") -> None:
        values = engine.chips.read(self.pieces).view(self.tensor.dtype).reshape(self.tensor.shape)
        engine.services.output.append(f"{self.title}: {np.array2string(values, threshold=values.size)}\n")


def sync_step(build: Build) -> Step:
    return Modelled("sync", Cost(sync=barrier(build.target)))


def copy_step(build: Build, source: Tensor | Stream, destination: Tensor | Stream) -> Step:
    if isinstance(source, Stream):
        assert isinstance(destination, Tensor)
        return Transfer(build, source, destination)
    if isinstance(destination, Stream):
        return Transfer(build, destination, source)
    return move_step(build, [(source, destination)])


def move_step(build: Build, copies: Sequence[Ends]) -> Step:
    """One copy, or several that are independent."""
    (source, destination), others = copies[0], len(copies) - 1
    pieces = build.copy(*copies)
    may_overlap = not others and not set(variables_of(source)).isdisjoint(variables_of(destination))
    name = f"copy {source.name} to {destination.name}" + f" and {others} more" * bool(others)
    return Move(name, pieces, copy_cost(build.target, pieces), may_overlap)


def execute_steps(build: Build, compute_set: ComputeSet) -> list[Step]:
    compute, wiring = Compute(build, compute_set), build.wiring
    rows = build.blocks.temporary_rows
    rows = rows[slice(*np.searchsorted(build.temporary_steps, [compute.number, compute.number + 1]))]

    def move(name: str, rows: Ints, inward: bool, free: bool = False) -> list[Step]:
        if not len(rows) or not len(pieces := build.temporaries(rows, inward)):
            return []
        return [Move(f"{name} {compute.name}", pieces, Cost() if free else copy_cost(build.target, pieces))]

    return [
        *move("inputs of", rows[wiring.row_read[rows]], inward=True),
        # Not on the chip, hence free: what a vertex leaves unwritten keeps its value, copied or not.
        *move("old outputs of", rows[~wiring.row_read[rows]], inward=True, free=True),
        compute,
        *move("outputs of", rows[wiring.row_written[rows]], inward=False),
    ]
