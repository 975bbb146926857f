import numpy as np
import pytest

import ipusim


@pytest.mark.parametrize("in_order", [True, False])
def test_mappings_agree_with_an_array_of_tiles(in_order):
    rng = np.random.default_rng(0)
    for _ in range(100):
        graph = ipusim.Graph(ipusim.Target("ipu21", tiles=3))
        for x in [graph.add_variable(np.int8, 20) for _ in range(2)]:
            expected = np.full(20, -1)
            ends = rng.integers(21, size=2 * rng.integers(6))
            for start, stop in (np.sort(ends) if in_order else ends).reshape(-1, 2):
                expected[start:stop] = tile = rng.integers(3)
                graph.set_tile_mapping(x[start:stop], tile)
            for part in (np.s_[:], np.s_[::-2], slice(*np.sort(rng.integers(21, size=2)))):
                np.testing.assert_array_equal(graph.tiles_of(x[part]), expected[part])
