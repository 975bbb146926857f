"""Only volatile and hand-written accesses get excuses, and a strict sanitizer gives none."""

import numpy as np
import pytest
from sanitizer import race_fuzz

import ipusim
from ipusim import program

SOURCE = """
#include <atomic>
#include <poplar/Vertex.hpp>
using namespace poplar;
static bool is_set(volatile unsigned *flag) { return *flag != 0; }
struct Base : MultiVertex {
  InOut<Vector<unsigned>> x;
  volatile unsigned *flag() { return &x[0]; }
  void publish(unsigned delay) {
    for (volatile unsigned d = 0; d < delay; d = d + 1);
    *(volatile unsigned *)&x[1] = 42;
    *flag() = 1;
  }
};
#define WAITER(Name, wait) struct Name : Base { unsigned delay; void compute(unsigned w) { \\
  if (w == 0) publish(delay); \\
  if (w == 4) { wait; x[2] = *(volatile unsigned *)&x[1]; } } };
WAITER(Spin, while (!*flag()))
WAITER(ThroughCall, while (!is_set(flag())))
WAITER(Atomic, while (!reinterpret_cast<std::atomic<unsigned> &>(x[0]).load(std::memory_order_relaxed)))
WAITER(Inline, unsigned v; do asm volatile("ld32 %0, %1, $mzero, 0" : "=r"(v) : "r"(&x[0])); while (!v))
struct TestsFirst : Base { unsigned delay; void compute(unsigned w) {
  if (w == 0) publish(delay);
  if (w != 4) return;
  volatile unsigned *ready = flag();
  unsigned seen = *ready;
  while (seen != 1)
    seen = *ready;
  x[2] = *(volatile unsigned *)&x[1];
} };
WAITER(NotVolatile, while (!x[0]) asm volatile("" ::: "memory"))
struct AddsToItsFlag : Base { unsigned delay; void compute(unsigned w) {
  if (w == 0) publish(delay); else while (!*flag());
  asm volatile("" ::: "memory");
  if (w) x[0] += w;
} };
struct CountsArrivals : Base { unsigned delay; void compute(unsigned w) {
  for (volatile unsigned d = 0; d < delay * w; d = d + 1);
  *flag() = w + 1;
  while (*flag() != 6);
} };
struct Add : Base { void compute(unsigned w) { *flag() = *flag() + w; } };
"""
pytestmark = pytest.mark.xdist_group("races")


@pytest.fixture(scope="module", params=["-O0", "-O2"])
def library(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("races") / "races.cpp"
    path.write_text(SOURCE)
    return ipusim.compile(path, flags=[request.param])


def run(library, vertex, delay, **settings):
    sanitizer = ipusim.Sanitizer(collect=True, **settings)
    return library.run(vertex, {"x": [0] * 3, "delay": delay}, sanitize=sanitizer, max_cycles=10**6)


@pytest.mark.parametrize("delay", [0, 300])
@pytest.mark.parametrize("vertex", ["Spin", "ThroughCall", "Atomic", "Inline", "TestsFirst"])
def test_waiting_is_excused_and_counted_unless_strict(library, vertex, delay):
    lenient = run(library, vertex, delay)
    assert (lenient["x"][2], lenient.findings) == (42, [])
    assert lenient.excused >= 1
    strict = run(library, vertex, delay, strict=True)
    assert {finding.kind for finding in strict.findings} == {"race"}
    assert strict.excused == 0


@pytest.mark.parametrize("vertex", ["NotVolatile", "AddsToItsFlag", "CountsArrivals"])
def test_a_flag_excuses_only_the_waiting(library, vertex):
    assert {finding.kind for finding in run(library, vertex, 300).findings} == {"race"}


def test_a_flag_is_an_ordinary_word_in_the_next_step(library):
    graph = ipusim.Graph(ipusim.Target(tiles=1))
    graph.add_codelets(library)
    x = graph.add_variable(np.uint32, 3, "x")
    graph.set_tile_mapping(x, 0)
    wait, add = graph.add_compute_set("wait"), graph.add_compute_set("add")
    graph.add_vertex(wait, "Spin", {"x": x, "delay": 100}, tile=0)
    graph.add_vertex(add, "Add", {"x": x}, tile=0)
    engine = ipusim.Engine(
        graph, [program.Execute(wait), program.Sequence(*map(program.Execute, (wait, add)))], True
    )
    counts = []
    for _ in range(2):
        engine.write(x, 0)
        counts.append(engine.run(0).excused)
    assert counts[0] == counts[1] > 0
    engine.write(x, 0)
    with pytest.raises(ipusim.TileFault, match="race"):
        engine.run(1)


@pytest.mark.parametrize("seed", range(len(race_fuzz.LEVELS)))
def test_generated_races_are_found_and_their_twins_are_silent(seed, tmp_path):
    assert list(race_fuzz.mistakes(seed, 6, tmp_path)) == []
