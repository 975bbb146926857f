"""Gather what the passes have made into an executable."""

import numpy as np

from ipusim.arch.memory import TILE_STRIDE
from ipusim.arrays import ints
from ipusim.executable.addresses import AddressMap
from ipusim.executable.model import Executable, Load
from ipusim.executable.pieces import Pieces
from ipusim.executable.steps import Step
from ipusim.executable.vertices import VertexTable
from ipusim.graph.flat import FlatGraph
from ipusim.lowering.layout import Layout
from ipusim.runs import Runs


def emit(
    layout: Layout, addresses: AddressMap, steps: tuple[Step, ...], programs: tuple[int, ...]
) -> Executable:
    wiring, blocks, launches = layout.wiring, layout.blocks, layout.launches
    graph = wiring.graph
    row_addresses = layout.block_address[blocks.row_block] + blocks.row_offset
    written = launches.write(layout.launch_address, row_addresses, layout.placement)
    states = Pieces.of(launches.tile * TILE_STRIDE + layout.launch_address, launches.size)
    vertices = VertexTable(
        classes=wiring.classes,
        vertex_class=wiring.vertex_class,
        compute_set=wiring.compute_set,
        index=wiring.index,
        tile=wiring.tile,
        state=written.state,
        rows=written.rows,
        row_variable=layout.variables_of(np.arange(len(graph.views)))[wiring.row_view],
        tables=written.tables,
    )
    return Executable(
        target=graph.target,
        reuse_memory=graph.reuse_memory,
        steps=steps,
        programs=programs,
        loads=(Load(states, written.contents), _initial_values(graph, addresses)),
        memory=layout.memory_map(),
        addresses=addresses,
        vertices=vertices,
        streams=graph.streams,
        host_writes=graph.host_writes,
        host_reads=graph.host_reads,
        remote_buffers=graph.remote_buffers,
        host_functions=graph.host_functions,
        replicas=graph.replicas,
        replica_indices=_replica_indices(graph, addresses),
    )


def _replica_indices(graph: FlatGraph, addresses: AddressMap) -> Pieces:
    elements = ints(graph.replica_indices)
    pieces = addresses.pieces(Runs(elements, np.ones_like(elements), np.ones_like(elements)))
    return pieces.take(pieces.start >= 0)


def _initial_values(graph: FlatGraph, addresses: AddressMap) -> Load:
    """But for those of elements that take no memory."""
    pieces = addresses.pieces(graph.views.runs_of(graph.initial_views)[1])
    is_held = pieces.start >= 0
    if is_held.all():
        return Load(pieces, graph.initial_bytes)
    return Load(pieces.take(is_held), graph.initial_bytes[np.repeat(is_held, pieces.size * pieces.count)])
