"""A tile holds only the code that it runs, and a function has as few addresses as can be."""

import numpy as np
import pytest

import ipusim
from ipusim import program
from ipusim.executable.memory_map import Use

CLASSES = 24
SOURCE = """
#include <poplar/Vertex.hpp>
__attribute__((noinline)) unsigned shared(unsigned x) { return x * 3; }
template <unsigned N> struct Padded : poplar::Vertex {
  poplar::InOut<unsigned> x;
  void compute() {
    static unsigned calls;
    asm volatile("bri 1f; .space 12000; 1:");
    *x = shared(*x) + N + calls++;
  }
};
""" + "".join(f"template struct Padded<{number}>;\n" for number in range(CLASSES))


@pytest.fixture(scope="module")
def padded(tmp_path_factory):
    path = tmp_path_factory.mktemp("padded") / "padded.cpp"
    path.write_text(SOURCE)
    return ipusim.compile(path)


def addresses_of_functions(library, classes_of_tiles):
    """Runs each tile's classes twice, in turn."""
    graph = ipusim.Graph(ipusim.Target(tiles=len(classes_of_tiles)))
    graph.add_codelets(library)
    x = graph.add_variable(np.uint32, len(classes_of_tiles), "x")
    graph.map_linearly(x)
    steps = [graph.add_compute_set() for _ in classes_of_tiles[0]]
    for tile, classes in enumerate(classes_of_tiles):
        for step, number in zip(steps, classes, strict=True):
            graph.add_vertex(step, f"Padded<{number}>", {"x": x[tile]}, tile=tile)
    engine = ipusim.Engine(graph, program.Repeat(2, program.Sequence(map(program.Execute, steps))))
    engine.run()
    expected = np.zeros(len(classes_of_tiles), np.uint32)
    for calls in range(2):
        for column in np.array(classes_of_tiles, np.uint32).T:
            expected = expected * 3 + column + calls
    np.testing.assert_array_equal(engine.read(x), expected)

    found = {}
    for tile, classes in enumerate(classes_of_tiles):
        code = [each for each in engine.executable.memory.allocations(tile) if each.use is Use.CODE]
        assert sum("Padded" in each.name for each in code) == len(classes)
        for each in code:
            found.setdefault(each.name, set()).add(each.address)
    return found


def test_classes_that_share_no_tile_each_have_one_address(padded):
    found = addresses_of_functions(padded, [[tile % 12, 12 + tile % 12] for tile in range(30)])
    assert {len(addresses) for addresses in found.values()} == {1}


def test_classes_that_cannot_all_lie_apart_have_few_addresses(padded):
    generator = np.random.default_rng(0)
    found = addresses_of_functions(padded, [generator.permutation(CLASSES)[:5].tolist() for _ in range(200)])
    counts = sorted(map(len, found.values()))
    assert counts[len(counts) // 2] == 1 and sum(counts) < 2 * len(counts)


def test_a_tile_that_is_nearly_full_of_code_packs_it(padded):
    generator = np.random.default_rng(1)
    assert addresses_of_functions(padded, [generator.permutation(CLASSES)[:17].tolist() for _ in range(8)])
