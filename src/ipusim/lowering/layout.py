"""Cut the blocks and place them, with a second try for tiles whose constraints conflict."""

import functools
from dataclasses import dataclass

import numpy as np

from ipusim.arch.memory import TILE_STRIDE
from ipusim.arrays import Flags, Ints, ints, join
from ipusim.executable.addresses import NOWHERE, AddressMap
from ipusim.executable.lifetimes import NEVER, Lifetimes
from ipusim.executable.memory_map import BlockTable, MemoryMap, Use
from ipusim.lowering.blocks import Blocks
from ipusim.lowering.code import Code
from ipusim.lowering.control import Outline
from ipusim.lowering.first_fit import UNPLACED
from ipusim.lowering.homes import Homes
from ipusim.lowering.liveness import Liveness
from ipusim.lowering.options import LayoutOptions
from ipusim.lowering.placement import Placement, place
from ipusim.lowering.requests import FREE, Requests
from ipusim.lowering.transport.movements import Movements, Overheads
from ipusim.lowering.vertex_state import Launches
from ipusim.lowering.wiring import Wiring


@dataclass(frozen=True, eq=False)
class Layout:
    """The blocks that are placed are those of `blocks`, then one for each launch, and then the overheads."""

    wiring: Wiring
    homes: Homes
    blocks: Blocks
    launches: Launches
    lifetimes: Lifetimes
    placement: Placement
    movements: Movements
    overheads: Overheads
    left_out: Overheads  # For want of room.

    @functools.cached_property
    def block_address(self) -> Ints:
        """Where the data of each of `blocks` starts."""
        address = self.placement.address[: len(self.blocks.size)]
        return np.where(address == UNPLACED, NOWHERE, address + self.blocks.lead)

    @property
    def launch_address(self) -> Ints:
        return self.placement.address[len(self.blocks.size) :][: len(self.launches.tile)]

    def address_map(self) -> AddressMap:
        blocks = self.blocks
        origins = blocks.requests.tile * TILE_STRIDE + self.block_address
        return AddressMap(
            blocks.edges, blocks.length, blocks.item, origins[blocks.segment_block] + blocks.segment_offset
        )

    def variables_of(self, views: Ints) -> Ints:
        """In which each view starts, or -1."""
        graph = self.wiring.graph
        return graph.variables.holding(graph.views.first_elements(views))

    def block_table(self) -> BlockTable:
        """In the order of the placement."""
        blocks, launches, graph = self.blocks, self.launches, self.wiring.graph
        variable = self.homes.part_variable[blocks.part]
        uses = (
            np.where(graph.variables.is_constant[variable], Use.CONSTANT, Use.VARIABLE),
            np.full(len(blocks.temporary_rows), Use.TEMPORARY),
            np.full(len(launches.tile), Use.VERTEX_STATE),
            self.overheads.use,
        )
        extra, first_extra = self.overheads.requests, len(blocks.size) + len(launches.tile)
        originals = self.variables_of(self.wiring.row_view[blocks.temporary_rows])
        return BlockTable(
            tile=join([blocks.requests.tile, launches.tile, extra.tile]),
            address=join([self.block_address, self.launch_address, self.placement.address[first_extra:]]),
            size=join([blocks.size, launches.size, extra.size]),
            use=join(uses),
            subject=join([variable, originals, launches.compute_set, np.zeros_like(extra.tile)]),
            lifetime=join([blocks.requests.lifetime, launches.requests.lifetime, extra.lifetime]),
        )

    def memory_map(self) -> MemoryMap:
        graph, table = self.wiring.graph, self.block_table()
        order = np.flatnonzero(table.lifetime != NEVER)
        order = order[np.argsort(table.tile[order].astype(np.uint32), kind="stable")]
        return MemoryMap(
            target=graph.target,
            variables=graph.variables,
            compute_sets=graph.compute_sets,
            blocks=BlockTable(**{name: column[order] for name, column in vars(table).items()}),
            lifetimes=self.lifetimes,
            images=self.placement.images,
            image_of_tile=self.placement.image_of_tile,
            unplaced=frozenset(self.placement.stuck),
        )


def lay_out(
    outline: Outline,
    wiring: Wiring,
    homes: Homes,
    liveness: Liveness,
    launches: Launches,
    code: Code,
    options: LayoutOptions,
) -> Layout:
    # Poplar can do a copy in several rounds, so a full tile does without buffers. It cannot without code.
    dispensable = [
        [Use.EXCHANGE_BUFFER],
        *[[Use.EXCHANGE_CODE, Use.COPY_VERTICES]] * (not options.copies_must_fit),
    ]

    def attempt(copied: Ints) -> Layout:
        blocks = Blocks(wiring, homes, liveness, options, copied)
        movements, separations = Movements(outline, wiring, blocks, liveness), blocks.separations()
        wanted, lifetimes = movements.overheads(), liveness.table()

        def placed(is_kept: Flags) -> Layout:
            overheads = wanted.take(is_kept)
            requests = Requests.join(blocks.requests, launches.requests, overheads.requests)
            placement = place(wiring, requests, separations, lifetimes, code)
            return Layout(
                wiring,
                homes,
                blocks,
                launches,
                lifetimes,
                placement,
                movements,
                overheads,
                wanted.take(~is_kept),
            )

        is_kept = np.ones(len(wanted.use), np.bool_)
        layout = placed(is_kept)
        for uses in dispensable if layout.placement.stuck else ():
            is_dropped = np.isin(wanted.requests.tile, list(layout.placement.stuck)) & np.isin(
                wanted.use, uses
            )
            if is_dropped.any():
                is_kept = is_kept & ~is_dropped
                layout = placed(is_kept)
        return layout

    first = attempt(ints(()))
    if first.placement.stuck and len(copied := _rows_worth_copying(first)):
        second = attempt(copied)
        if not second.placement.stuck:
            return second
    return first


def _rows_worth_copying(layout: Layout) -> Ints:
    """Constraints of different vertices may conflict where copies of their rows would not."""
    wiring, blocks = layout.wiring, layout.blocks
    is_stuck = np.isin(wiring.row_tile, list(layout.placement.stuck))
    is_free = blocks.requests.pinned[blocks.row_block] == FREE
    return np.flatnonzero(is_stuck & wiring.needs.is_special[wiring.row_field] & is_free)
