"""What operators count against the memory of a tile."""

import contextlib
import gc
import weakref

import numpy as np
import pytest

import ipusim
from ipusim import ops, program

LENGTH = 25_600  # Floats in 100 KiB.
HOG = 120_000  # Floats that leave no room for an operand and a result.


def start(tiles=1, reuse=True):
    return ipusim.Graph(ipusim.Target("ipu21", tiles), reuse_memory=reuse), program.Sequence()


def variable(graph, shape, name="x"):
    tensor = graph.add_variable(np.float32, shape, name)
    graph.map_linearly(tensor)
    return tensor


def run(graph, prog, x, values, y):
    graph.create_host_write("x", x)
    graph.create_host_read("y", y)
    engine = ipusim.Engine(graph, prog, sanitize=True)
    engine.write("x", values)
    engine.run()
    return engine.read("y")


@pytest.mark.parametrize(("tiles", "links"), [(1, 1000), (7, 20)])
def test_a_chain_of_additions(tiles, links):
    graph, prog = start(tiles)
    x = y = variable(graph, (tiles, LENGTH))
    for link in range(links):
        y = ops.add(graph, y, x if link % 2 else 1, prog)
    values = np.random.default_rng(0).integers(100, size=x.shape)
    np.testing.assert_array_equal(run(graph, prog, x, values, y), values + links // 2 * (values + 1))


@pytest.mark.parametrize(("rows", "links", "passes"), [(400, 12, 1), (460, 6, 1), (200, 15, 3)])
def test_a_chain_of_products_in_a_loop(rows, links, passes):
    graph, body = start(tiles=2)
    x = y = variable(graph, (2 * rows, 64))
    rotation = graph.add_constant(np.roll(np.eye(64, dtype=np.float32), 1, axis=1))
    graph.map_linearly(rotation)
    for _ in range(links):
        y = ops.matmul(graph, y, rotation, body)
    body.add(program.Copy(y, x))
    values = np.random.default_rng(0).integers(100, size=x.shape)
    result = run(graph, program.Repeat(passes, body), x, values, y)
    np.testing.assert_array_equal(result, np.roll(values, links * passes, axis=1))


def test_a_chain_through_the_users_own_steps(tmp_path):
    source = tmp_path / "twice.cpp"
    source.write_text("""#include <poplar/Vertex.hpp>
        using namespace poplar;
        struct Scale : Vertex {
          Input<Vector<float>> in; Output<Vector<float>> out; float factor;
          void compute() { for (unsigned i = 0; i < in.size(); ++i) out[i] = in[i] * factor; }
        };""")
    graph, prog = start()
    graph.add_codelets(source)
    x = y = variable(graph, LENGTH // 2)
    for _ in range(15):
        scaled, copied = graph.clone(y), graph.clone(y)
        compute_set = graph.add_compute_set()
        graph.add_vertex(compute_set, "Scale", {"in": y, "out": scaled, "factor": 2}, tile=0)
        prog.add(program.Execute(compute_set), program.Repeat(1, program.Copy(scaled, copied)))
        y = ops.subtract(graph, copied, x, prog)
    values = np.arange(x.size)
    np.testing.assert_array_equal(run(graph, prog, x, values, y), values)


def from_stream(graph, prog, hog):
    prog.add(program.Copy(graph.add_host_to_device_fifo("in", np.float32, HOG), hog))


def to_stream(graph, prog, hog):
    prog.add(program.Copy(hog, graph.add_device_to_host_fifo("out", np.float32, HOG)))


def fill(graph, prog, hog):
    ops.fill(graph, hog, 0, prog)


def total(graph, prog, hog):
    ops.reduce(graph, hog[:100], prog)


def declare(graph, prog, hog):
    graph.create_host_read("hog", hog)


def initialise(graph, prog, hog):
    graph.set_initial_value(hog, 1)


@pytest.mark.parametrize(
    ("uses", "counts"),
    [
        ([], False),
        ([from_stream], False),
        ([from_stream, total, to_stream], False),
        ([fill, total], False),
        ([total], True),
        ([to_stream], True),
        ([total, fill], True),
        ([initialise], True),
        ([fill, total, declare], True),
    ],
)
def test_what_counts_with_reuse(uses, counts):
    graph, prog = start()
    hog = variable(graph, HOG, "hog")
    for use in uses:
        use(graph, prog, hog)
    with pytest.raises(ipusim.GraphError, match="480,000  hog") if counts else contextlib.nullcontext():
        ops.relu(graph, variable(graph, LENGTH), prog)


def test_an_operand_counts_though_it_is_a_result():
    graph, prog = start()
    hog = ops.fill(graph, variable(graph, HOG, "hog"), 0, prog)
    with pytest.raises(ipusim.GraphError, match="480,000  hog"):
        ops.relu(graph, hog, prog)


def test_vertex_state_counts_with_reuse():
    graph, prog = start()
    graph.create_host_write("hog", variable(graph, 148_000, "hog"))
    y = variable(graph, 8)
    with pytest.raises(ipusim.GraphError, match=r"\d  vertex state"):
        for _ in range(1000):
            y = ops.relu(graph, y, prog)


def test_a_refusal_lists_the_fullest_tile():
    graph, prog = start(tiles=3, reuse=False)
    x = variable(graph, 3 * 70_000)
    graph.set_tile_mapping(graph.add_variable(np.float32, 10_000, "extra"), 1)
    graph.add_variable(np.float32, 3_000, "loose")
    with pytest.raises(ipusim.GraphError) as caught:
        ops.relu(graph, x, prog)
    lines = [" ".join(line.split()) for line in str(caught.value).splitlines()[1:]]
    assert lines == [
        "the largest on tile 1:",
        "280,000 x",
        "40,000 extra",
        "4,000 loose (not mapped: an even share)",
    ]


def test_a_later_mapping_moves_the_count():
    graph, prog = start(tiles=2, reuse=False)
    hog = graph.add_variable(np.float32, HOG, "hog")
    x = variable(graph, 1000)
    for full, empty in [(0, 1), (1, 0)]:
        graph.set_tile_mapping(hog, full)
        assert (graph.tiles_of(ops.relu(graph, x, prog)) == empty).all()


def test_what_a_transaction_takes_back_does_not_count():
    graph, prog = start(reuse=False)
    x = variable(graph, LENGTH)
    with pytest.raises(ipusim.GraphError, match="hog"), graph.transaction():
        variable(graph, HOG, "hog")
        ops.relu(graph, x, prog)
    variable(graph, 1, "in its place")
    assert ops.relu(graph, x, prog).shape == x.shape


def test_operators_do_not_keep_a_graph_alive():
    graph, prog = start()
    ops.relu(graph, variable(graph, 8), prog)
    reference = weakref.ref(graph)
    del graph
    gc.collect()
    assert reference() is None
