from pathlib import Path

import numpy as np
import pytest

import ipusim


@pytest.fixture(scope="session")
def library():
    return ipusim.compile(Path(__file__).with_name("vertices.cpp"))


class Graph(ipusim.Graph):
    def variable(self, name, values, tile=None, dtype=np.int32):
        """With its first values, on one tile or spread over all."""
        tensor = self.add_variable(dtype, np.shape(values), name)
        self.map_linearly(tensor) if tile is None else self.set_tile_mapping(tensor, tile)
        self.set_initial_value(tensor, values)
        return tensor

    def execute(self, vertex, tile=0, **fields):
        """A step of one vertex. `in_` stands for `in`."""
        compute_set = self.add_compute_set(vertex.lower())
        self.add_vertex(compute_set, vertex, {name.rstrip("_"): v for name, v in fields.items()}, tile=tile)
        return ipusim.program.Execute(compute_set)


@pytest.fixture
def make_graph(library):
    def make(tiles=4, ipus=1, **options):
        graph = Graph(ipusim.Target(tiles=tiles, ipus=ipus), **options)
        graph.add_codelets(library)
        return graph

    return make


@pytest.fixture
def graph(make_graph):
    return make_graph()
