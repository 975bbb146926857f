from pathlib import Path

import numpy as np
import pytest

import ipusim
from ipusim import program


@pytest.fixture(scope="session")
def library():
    return ipusim.compile(Path(__file__).with_name("vertices.cpp"))


@pytest.fixture(scope="session")
def uneven_graph(library):
    """Tile 2 has three times the work of the others, and every tile's input comes from the next."""
    graph = ipusim.Graph(ipusim.Target(tiles=4))
    graph.add_codelets(library)
    x, y, z = (graph.add_variable(np.float32, (4, 360), name) for name in ("<b>x</b>", "y", "z"))
    scale, calls = graph.add_compute_set("<i>scale</i>"), graph.add_compute_set("calls")
    graph.set_initial_value(x, np.arange(1440).reshape(4, 360) % 9 + 1)
    for tile in range(4):
        size = 360 if tile == 2 else 120
        for tensor in (x, y, z):
            graph.set_tile_mapping(tensor[tile], tile)
        graph.add_vertex(scale, "Scale", {"in": x[(tile + 1) % 4, :size], "out": y[tile, :size]}, tile=tile)
        for part in range(0, 48, 6):
            graph.add_vertex(
                calls, "Calls", {"in": x[tile, part : part + 6], "out": z[tile, part : part + 6]}, tile=tile
            )
    return graph, program.Repeat(3, program.Sequence(program.Execute(scale), program.Execute(calls))), y


@pytest.fixture(scope="session")
def profile(uneven_graph):
    return ipusim.Engine(*uneven_graph[:2], profile=True).run().profile
