"""Going back from a checkpoint gives what going back from the start does."""

import numpy as np
import pytest
from compiler.sources import write

import ipusim
from ipusim import program
from ipusim.debug import Debugger, replays

SOURCE = """#include <print.h>
struct Mix : MultiVertex {
  Input<Vector<unsigned>> in; InOut<Vector<unsigned>> state; unsigned rounds;
  void compute(unsigned id) {
    unsigned x = state[id];
    for (unsigned i = 0; i < rounds; ++i) {
      if (id == 0 && i % 50000 == 1) printf("%u\\n", x);
      x = x * 1664525 + in[i % 4];
    }
    state[id] = x;  // store
  }
};
"""


def engine_of(path, tiles, ipus, steps, rounds, sanitize):
    graph = ipusim.Graph(ipusim.Target(tiles=tiles, ipus=ipus))
    graph.add_codelets(path, flags="-g -O1")
    count = tiles * ipus
    state = graph.add_variable(np.uint32, (count, 6), "state")
    given = graph.add_variable(np.uint32, 4, "given")
    graph.set_initial_value(state, np.arange(6 * count).reshape(count, 6))
    graph.set_tile_mapping(given, count - 1)
    mix = graph.add_compute_set("mix")
    for tile in range(count):
        graph.set_tile_mapping(state[tile], tile)
        graph.add_vertex(mix, "Mix", {"in": given, "state": state[tile], "rounds": rounds}, tile=tile)
    feed = graph.add_host_to_device_fifo("feed", np.uint32, 4)
    body = program.Sequence(program.Copy(feed, given), program.Execute(mix))
    engine = ipusim.Engine(graph, program.Repeat(steps, body), sanitize=sanitize)
    engine.connect_stream("feed", np.arange(4 * steps, dtype=np.uint32))
    return engine, state


def look_back(engine, state, line):
    with Debugger.of(engine) as debugger:
        seen = [debugger.run().cycle]
        debugger.break_at(line, tile=1, worker=2)
        debugger.focus(1, 2)
        for move in "reverse_continue", "reverse_step", "reverse_stepi", "continue_":
            seen += getattr(debugger, move)()[1:6], debugger.registers(), debugger.locals()["x"]
            replayed = not debugger._replays.is_from_start
        seen.append(debugger.who_wrote("in[1]"))
        debugger.delete()
        seen += debugger.continue_().cycle, debugger.engine.read(state).tolist(), debugger.engine.stdout
        return seen, replayed


@pytest.mark.parametrize(
    ("tiles", "ipus", "steps", "rounds", "sanitize"),
    [(2, 1, 1, 150_000, False), (2, 1, 1, 100_000, True), (20, 1, 12, 700, True), (2, 2, 12, 700, False)],
)
def test_within_a_step_and_between_steps(tmp_path, monkeypatch, tiles, ipus, steps, rounds, sanitize):
    path = write(tmp_path, SOURCE)
    line = next(str(n) for n, text in enumerate(path.read_text().split("\n"), 1) if "// store" in text)
    monkeypatch.setattr(replays, "_BYTES_A_SECOND", 1 << 60)
    results = []
    for interval in 1e9, 0:
        monkeypatch.setattr(replays, "INTERVAL", interval)
        results.append(look_back(*engine_of(path, tiles, ipus, steps, rounds, sanitize), line))
    assert results[0] == (results[1][0], False)
    assert results[1][1]
