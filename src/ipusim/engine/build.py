"""A graph laid out in tile memory. Nothing here runs, and nothing changes once it is built."""

import functools
import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ipusim.arch.memory import TILE_STRIDE
from ipusim.engine import records
from ipusim.engine.arrays import join
from ipusim.engine.blocks import Blocks, Requests
from ipusim.engine.mapping import Mapping
from ipusim.engine.options import Options
from ipusim.engine.outline import Outline
from ipusim.engine.placement import Placement
from ipusim.engine.state import Bytes, States
from ipusim.engine.system import Linked, Systems
from ipusim.engine.transfers import Pieces
from ipusim.engine.wiring import Wiring
from ipusim.errors import GraphError
from ipusim.graph import Graph, Tensor, VertexInstance
from ipusim.graph.program import Program
from ipusim.graph.runs import Flags, Ints, Runs, distinct, ints, pair, segment_of, starts_of
from ipusim.graph.tensor import runs_of
from ipusim.graph.values import as_bytes

if TYPE_CHECKING:
    from ipusim.profile import Profile


class DoesNotFit(GraphError):
    """A tile is full, or its constraints cannot be met. `build` still says what each tile needs."""

    build: "Build"

    @property
    def profile(self) -> "Profile":
        """The memory of each tile, by variable."""
        from ipusim.engine.profiling.memory import memory_profile

        return memory_profile(self.build)


def _in_storage_order(source: Tensor, destination: Tensor) -> tuple[Tensor, Tensor]:
    if source.ndim < 2 or source.shape != destination.shape:
        return source, destination
    order = destination.storage_order()
    return source.transpose(order), destination.transpose(order)


class Build:
    """`tile` and `vertex` answer questions about the layout, also if `fits` is false."""

    def __init__(
        self,
        graph: Graph,
        programs: Sequence[Program],
        options: Options | None = None,
        systems: Systems | None = None,
    ) -> None:
        options = options or Options()
        self.graph, self.target, self.programs = graph, graph.target, programs
        self.element_count = sum(last.base + last.size + 1 for last in graph.variables[-1:])
        self.outline = Outline(graph, programs)
        self.wiring = wiring = Wiring(graph, list(self.outline.compute_sets))
        self.mapping = Mapping(graph, wiring, self.outline)
        self.states = States(wiring)
        self._system_of = functools.partial(
            (systems or Systems(graph.codelets)).get, fallback_stack=options.fallback_stack
        )
        self.blocks, self.requests, self.placement = self._lay_out(options, np.zeros_like(wiring.row_written))
        if not self.fits and (copied := self._rows_worth_copying()).any():
            second = self._lay_out(options, copied)
            if not second[2].stuck:
                self.blocks, self.requests, self.placement = second

        count, addresses = len(self.blocks.size), self.placement.address
        self.block_address = np.where(addresses[:count] < 0, -1, addresses[:count] + self.blocks.lead)
        self.launch_address = addresses[count:]
        self.row_address = self.block_address[self.blocks.row_block] + self.blocks.row_offset
        self.state_address = self.launch_address[self.states.launch_of] + self.states.offset
        self.temporary_steps = wiring.row_step[self.blocks.temporary_rows]  # In ascending order.
        self._index_elements()

    def _lay_out(self, options: Options, copied: Flags) -> tuple[Blocks, Requests, Placement]:
        blocks = Blocks(self.wiring, self.mapping, options.tight_alignment, copied)
        requests = Requests(*map(join, zip(blocks.requests, self.states.requests, strict=True)))
        placement = Placement(
            self.wiring, requests, blocks.separations(), self.outline.rivals, self._system_of
        )
        return blocks, requests, placement

    def _rows_worth_copying(self) -> Flags:
        """Constraints of different vertices may conflict where copies of their rows would not."""
        wiring, blocks = self.wiring, self.blocks
        stuck = np.isin(wiring.row_tile, list(self.placement.stuck))
        copied: Flags = stuck & wiring.row_special & (blocks.requests.pinned[blocks.row_block] == 0)
        return copied

    def _index_elements(self) -> None:
        mapping, starts = self.mapping, self.blocks.start
        self._edges = distinct(join([mapping.edges, mapping.element_at(starts)]))
        segment = segment_of(mapping.edges, self._edges)
        self._items = mapping.item[segment]
        position = mapping.position[segment] + (self._edges - mapping.edges[segment]) * self._items
        block = segment_of(starts, position)
        self._addresses = (
            self.requests.tile[block] * TILE_STRIDE + self.block_address[block] + position - starts[block]
        )

    # Questions

    @property
    def fits(self) -> bool:
        return not self.placement.stuck

    def check(self) -> None:
        if not self.fits:
            error = DoesNotFit(records.why_stuck(self))
            error.build = self
            raise error

    def tile(self, number: int) -> records.TileRecord:
        return records.tile_record(self, number)

    def vertex(self, instance: VertexInstance | int) -> records.VertexRecord:
        """By instance, or by its index in `wiring.instances`."""
        index = self._vertex_indices[instance] if isinstance(instance, VertexInstance) else instance
        return records.vertex_record(self, index)

    @functools.cached_property
    def _vertex_indices(self) -> dict[VertexInstance, int]:
        return {instance: index for index, instance in enumerate(self.wiring.instances)}

    @functools.cached_property
    def tiles_by_system(self) -> dict[Linked, Ints]:
        groups: dict[Linked, list[int]] = {}
        for tile, linked in self.placement.linked.items():
            groups.setdefault(linked, []).append(tile)
        return {linked: ints(tiles) for linked, tiles in groups.items()}

    # Where elements lie

    def locate(self, runs: Runs) -> tuple[Ints, Ints, Runs]:
        """Runs of element numbers as runs of addresses, each with the run it comes from and its item size."""
        run, segment, pieces = runs.split(self._edges)
        item = self._items[segment]
        start = self._addresses[segment] + (pieces.start - self._edges[segment]) * item
        return run, item, Runs(start, pieces.length, pieces.step * item)

    def pieces(self, *tensors: Tensor) -> Pieces:
        """The bytes of views, end to end, each in row-major order."""
        _, item, runs = self.locate(runs_of(tensors)[1])
        return Pieces(item, runs)

    def copy(self, *copies: tuple[Tensor, Tensor]) -> Pieces:
        """Each copy is a source and a destination."""
        sides = zip(*itertools.starmap(_in_storage_order, copies), strict=True)
        (_, item, read), (_, _, written) = (self.locate(runs_of(side)[1]) for side in sides)
        sources, destinations = pair(read, written)
        if sources is not read:
            item = item[segment_of(starts_of(read.length), starts_of(sources.length))]
        return Pieces(item, sources, destinations)

    def temporaries(self, rows: Ints, inward: bool) -> Pieces:
        """The copy between these rows' elements and their temporaries."""
        wiring = self.wiring
        owner, index = wiring.runs_of_rows(rows)
        run, item, homes = self.locate(wiring.runs.take(index))
        owner = owner[run]
        first = (
            wiring.row_tile[rows] * TILE_STRIDE + self.row_address[rows] - starts_of(wiring.row_bytes[rows])
        )
        copies = Runs(first[owner] + starts_of(homes.length * item), homes.length, item)
        return Pieces(item, homes, copies) if inward else Pieces(item, copies, homes)

    # What is loaded

    def initial_values(self) -> tuple[Pieces, Bytes]:
        values = self.graph.initial_values
        data = np.concatenate([np.zeros(0, np.uint8), *(as_bytes(array) for _, array in values)])
        return self.pieces(*(tensor for tensor, _ in values)), data

    @functools.cached_property
    def contents(self) -> list[tuple[Pieces, Bytes]]:
        """Everything that goes into tile memory before the first run."""
        states = self.states
        data = states.write(self.launch_address, self.row_address, self.placement.linked)
        loads = [(Pieces.of(states.tile * TILE_STRIDE + self.launch_address, states.size), data)]
        if self.graph.initial_values:
            loads.append(self.initial_values())
        return loads
