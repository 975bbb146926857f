"""Cycles by step, loop and path of calls."""

import random
from collections import Counter

import numpy as np
import pytest
from profile_runs import leaky_library, network, scaling, two_chips

import ipusim
from ipusim import program
from ipusim.debug import Debugger
from ipusim.profile.paths import Entry, Folder, distinct_paths

CALLS = """#include <poplar/Vertex.hpp>
#include <algorithm>
#define APART __attribute__((noinline))
template <class T> struct Tree {
  APART static T fib(T n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
};
APART int leaf(int n) { return n * 0.3; }
APART int odd(int n);
APART int even(int n) { return n ? odd(n - 1) + leaf(n) : 1; }
int odd(int n) { return n ? even(n - 1) * 3 : 0; }
int (*volatile pointer)(int) = leaf;
int work(int *x, int n) {
  std::sort(x, x + n, [](int a, int b) { return leaf(a) < leaf(b); });
  return Tree<short>::fib(n) + even(n) +
         pointer(x[0]);
}
struct Many : poplar::MultiVertex {
  poplar::InOut<poplar::Vector<int>> x;
  void compute(unsigned id) { x[6 * id] = work(&x[6 * id], 1 + id); }
};
"""


@pytest.mark.parametrize(("level", "translate"), [("-O0", False), ("-O1", True), ("-O2", True)])
def test_cycles_with_callees_are_those_of_a_trace(level, translate):
    library = ipusim.compile(CALLS, flags=f"{level} -fno-optimize-sibling-calls")
    fields, options = {"x": np.arange(36)[::-1] * 7 % 23}, {"translate": translate, "stack_size": 2048}
    profile = library.run("Many", fields, profile=True, **options).profile
    listed = {each.address: each for each in profile.recording.instructions}
    issues = {
        (each.worker, each.cycle): each.pc
        for each in reversed([*Debugger(library, "Many", fields, **options).trace()])
    }
    entries = {each.title: each.address for each in reversed(profile.recording.instructions)}
    expected = Counter()
    for worker in range(6):
        own = sorted((cycle, pc) for (who, cycle), pc in issues.items() if who == worker)
        stack, before = [], None
        for (cycle, pc), (later, _) in zip(own, [*own[1:], (own[-1][0] + 6, 0)], strict=True):
            # A function is entered at its first instruction, and otherwise returned to.
            title = listed[pc].title
            if before is None or ("call" in listed[before].marks and pc == entries[title]):
                stack.append(title)
            elif "call" in listed[before].marks and "br $m10" in listed[before].text:
                stack.pop()
            before = pc
            expected.update(dict.fromkeys(stack, later - cycle))
    found = {each.title: each.with_callees for each in profile.functions()}
    for title in "Tree<short>::fib(short)", "leaf(int)", "even(int)", "odd(int)", "Many::compute", "__muldf3":
        assert found[title] == expected[title] > 0, title
    lines = {int(each.name.rpartition(":")[2]): each for each in profile.lines() if ":" in each.name}
    assert lines[7].cycles == found["leaf(int)"] > 10 * lines[7].without_callees
    assert sum(each.worker_cycles for each in lines.values()) == profile.worker_cycles


def test_steps_tiles_and_vertices_add_up():
    profile = network()
    for index, step in enumerate(profile.steps):
        if step.kind == "compute set":
            tile, busy = step.tiles[-1], step.busy[-1]
            assert sum(each.supervisor_cycles for each in profile.functions(tile, step.path)) == busy
            spans = {
                each.name: sum(each.worker_cycles)
                for each in profile.recording.vertices
                if each.step == index
            }
            assert {each.name: each.worker_cycles for each in profile.vertices(step=step.path)} == spans
    with pytest.raises(ipusim.Error, match="did you mean 'matmul/sum'"):
        profile.lines(step="matmul/sun")


def test_more_tallies_than_a_tile_holds():
    graph, x, y, first = scaling(ipusim.Target(tiles=1), [0])
    steps = [graph.add_compute_set("again") for _ in range(700)]
    for step in steps:
        graph.add_vertex(step, "Calls", {"in": x[0, :4], "out": y[0, :4]}, tile=0)
    body = program.Repeat(3, program.Sequence(*map(program.Execute, steps)))
    profile = ipusim.Engine(graph, program.Sequence(first, body), profile=True).run().profile
    (cycles,) = {tuple(profile.functions(step=each.path)) for each in profile.steps[1::50]}
    assert sum(each.worker_cycles for each in cycles) == profile.steps[1].worker_cycles


def test_loops_count_their_passes():
    graph, _, _, step = scaling(ipusim.Target(tiles=2), [0])
    graph.set_tile_mapping(flag := graph.add_variable(np.uint32, (), "flag"), 0)
    test = program.Copy(graph.add_host_to_device_fifo("more", np.uint32, 1), flag)
    inner = program.RepeatWhileTrue(test, flag, step)
    engine = ipusim.Engine(
        graph, program.Sequence(program.Repeat(2, inner), program.Repeat(4, step)), profile=True
    )
    engine.connect_stream("more", np.array([1, 0, 1, 1, 0], np.uint32))
    profile = engine.run().profile
    assert [loop[:2] for loop in profile.loops] == [("repeat 2", 2), ("repeat 2/while", 3), ("repeat 4", 4)]
    assert profile.loops[0].cycles + profile.loops[2].cycles == profile.cycles
    assert (profile.steps[-1].path, profile.steps[-1].runs) == ("repeat 2/while/scale", 7)


def test_the_links_have_their_part():
    (_, swap) = two_chips().steps
    assert 0 < swap.link == max(swap.linking) < swap.exchange


def test_paths_nest_and_name_the_compute_set_of_a_copy():
    names = [
        "inputs of f/a",
        "f/a",
        "copy f/x to f/y",
        "f/b",
        "f/a",
        "outputs of f/a",
        "g",
        "inputs of g",
        "g",
    ]
    assert distinct_paths([Entry((), name) for name in names]) == [
        *("f/inputs of a", "f/a", "f/copy f.x to f.y", "f/b", "f #2/a", "f #2/outputs of a"),
        *("g", "inputs of g #2", "g #2"),
    ]


def test_no_path_is_another_or_lies_within_one():
    rng = random.Random(0)
    words = "a", "b", "a #2", "inputs of a", "outputs of a", "copy a to b", ""
    for _ in range(300):
        entries = [
            Entry(
                tuple(Folder(rng.choice(words[:3]), rng.randrange(2)) for _ in range(rng.randrange(2))),
                "/".join(rng.choices(words, k=rng.randint(1, 3))),
            )
            for _ in range(12)
        ]
        paths = distinct_paths(entries)
        assert [sum(f"{other}/".startswith(f"{path}/") for other in paths) for path in paths] == [1] * 12


SPILLS = """#include <poplar/Vertex.hpp>
struct V : poplar::Vertex {
  poplar::InOut<poplar::Vector<unsigned>> x;
  void compute() {
    unsigned s[COUNT] = {};
    for (unsigned value : x)
#pragma unroll
      for (unsigned k = 0; k < COUNT; ++k) s[k] = s[k] * value + s[(k + 1) % COUNT] + 1;
#pragma unroll
    for (unsigned k = 0; k < COUNT; ++k) x[k] = s[k];
  }
};
"""


@pytest.mark.parametrize("count", [3, 20])
def test_advice_about_spills(count):
    run = ipusim.compile(SPILLS, flags=f"-DCOUNT={count}").run("V", {"x": np.arange(200)}, profile=True)
    kinds = {each.kind for each in run.profile.advice}
    assert ("spills" in kinds, "unfilled bundles" in kinds) == (count == 20, False)


def test_advice_about_unfilled_bundles():
    assert "unfilled bundles" in {each.kind for each in two_chips().advice}


@pytest.mark.parametrize("vertex", ["NoDouble", "Shared"])
def test_loops_that_are_translated_whole_count_as_interpreted_ones(vertex):
    x = np.linspace(-1, 1, 96_000).astype(np.float16)
    x[5000] = np.nan  # Translated code leaves that to the interpreter.
    runs = (leaky_library().run(vertex, {"x": x}, profile=True, translate=each) for each in (False, "always"))
    assert next(runs).profile.recording == next(runs).profile.recording
