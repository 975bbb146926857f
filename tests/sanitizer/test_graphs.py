"""The sanitizer across steps and tiles, and its settings."""

import numpy as np
import pytest

import ipusim
from ipusim import program

SOURCE = """#include <poplar/Vertex.hpp>
using namespace poplar;
struct Shift : Vertex {
  Input<Vector<float>> in, next;
  Output<Vector<float>> out;
  int by;
  void compute() {
    for (int i = 0; i < out.size(); ++i)
      out[i] = in[i + by];
  }
};
struct Messy : MultiVertex {
  Input<Vector<float>> in;
  Output<Vector<float>> out;
  void compute(unsigned id) {
    out[0] = id;
    out[id + 1] = in[id];
    if (id == 1) out[7] = in[1] * in[1];
    if (id == 2) out[8] = in[0] / in[0];
  }
};
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("graphs") / "vertices.cpp"
    path.write_text(SOURCE)
    return ipusim.compile(path)


def shifting(library, by, ipus=1):
    """The last tile reads one half of x, whose other half is another of its fields."""
    graph = ipusim.Graph(ipusim.Target(tiles=4, ipus=ipus))
    graph.add_codelets(library)
    last, compute = graph.target.num_tiles - 1, graph.add_compute_set("shift")
    source, x, y = (graph.add_variable(np.float32, (8,), name) for name in ("source", "x", "y"))
    for tensor, tile in ((source, 0), (x, last), (y, last)):
        graph.set_tile_mapping(tensor, tile)
    graph.add_vertex(compute, "Shift", {"in": x[:4], "next": x[4:], "out": y[:4], "by": by}, tile=last)
    steps = program.Sequence(program.Copy(source, x), program.Execute(compute))
    return ipusim.Engine(graph, steps, sanitize=True), source, y


@pytest.mark.parametrize("ipus", [1, 2])
def test_a_neighbouring_field_is_out_of_bounds(library, ipus):
    engine, source, _ = shifting(library, 1, ipus)
    engine.write(source, np.arange(8))
    with pytest.raises(ipusim.TileFault, match="index 4 of field 'in', which has 4 elements") as caught:
        engine.run()
    assert (caught.value.kind, caught.value.tile) == ("out-of-bounds", 4 * ipus - 1)


def test_copies_carry_what_was_never_written_and_the_engine_goes_on_afterwards(library):
    engine, source, y = shifting(library, 0)
    engine.write(source[:3], [1, 2, 3])
    with pytest.raises(ipusim.TileFault, match=r"uninitialised .* from index 3 of field 'in'"):
        engine.run()
    engine.write(source[3], 4)
    assert engine.run().findings == []
    assert engine.read(y[:4]).tolist() == [1, 2, 3, 4]


def messy(library, **settings):
    fields = {"in": [0, 1e30, 2, 3, 4], "out": np.zeros(9)}
    findings = library.run("Messy", fields, sanitize=ipusim.Sanitizer(**settings)).findings
    return sorted((finding.kind, int(finding.location.rpartition(":")[2])) for finding in findings), findings


def test_collecting_lists_each_place_once(library):
    places, findings = messy(library, collect=True)
    assert places == [("out-of-bounds", 17), ("race", 16)]
    race = next(finding for finding in findings if finding.kind == "race")
    assert race.other.worker != race.worker
    assert race.other.location == race.location


@pytest.mark.parametrize(
    "rule",
    ["race", "race:vertices.cpp", "race:vertices.cpp:16", "race:*.cpp:1?", "race:Messy", "race:compute"],
)
def test_suppression_by_kind_and_place(library, rule):
    assert messy(library, collect=True, suppress=[rule])[0] == [("out-of-bounds", 17)]


def test_suppression_leaves_other_places_alone(library):
    with pytest.raises(ipusim.TileFault, match="race"):
        messy(library, suppress=["race:vertices.cpp:17", "uninitialised:vertices.cpp:16"])


def test_the_first_nan_and_overflow_are_logged_by_line(library):
    places, findings = messy(library, suppress=["race", "out-of-bounds"], log_floating_point=True)
    assert places == [("floating-point", 18), ("floating-point", 19)]
    assert sorted(finding.worker for finding in findings) == [1, 2]


def test_bad_settings_are_named(library):
    with pytest.raises(ipusim.GraphError, match="did you mean 'race'"):
        ipusim.Sanitizer(suppress=["races:x.cpp"])
    with pytest.raises(ipusim.GraphError, match="sanitize must be"):
        library.run("Messy", {"in": [0], "out": [0]}, sanitize="yes")
