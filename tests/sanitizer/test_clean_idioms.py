"""Correct code that looks suspicious is no finding."""

import numpy as np
import pytest

import ipusim

SOURCE = """
#include <poplar/HalfFloat.hpp>
#include <poplar/Vertex.hpp>
using namespace poplar;
struct Packed { unsigned low : 3, high : 9; char tag; };
template <class Base> struct Fields : Base {
  Input<Vector<int>> in;
  InOut<Vector<int>> flags;
  Output<Vector<int>> out;
  Output<Vector<half>> halves;
  Output<Vector<Packed>> packed;
};
struct Barrier : Fields<MultiVertex> { void compute(unsigned id) {
  volatile int *arrived = &flags[0];
  out[id] = in[id] * 2;
  asm volatile("" ::: "memory");
  arrived[id] = 1;
  for (unsigned other = 0; other < numWorkers(); ++other)
    while (!arrived[other]) {}
  asm volatile("" ::: "memory");
  out[6 + id] = out[5 - id];
} };
struct Turns : Fields<MultiVertex> { void compute(unsigned id) {
  volatile int *turn = &flags[0], *sum = &flags[1];
  unsigned waited = 0;
  while (*turn != 5 - id) ++waited;
  *sum += in[id];
  *turn += 1;
  out[id] = waited >> 30;
} };
struct Scan : Fields<MultiVertex> { void compute(unsigned id) {
  volatile int *done = &flags[0], *parts = &out[0];
  parts[id] = in[id];
  done[id] = 1;
  if (id) return;
  for (unsigned count = 0; count < 6;) {
    count = 0;
    for (unsigned other = 0; other < in.size() / 2; ++other) count += done[other];
  }
  out[6] = parts[1] + parts[5];
} };
struct SomeHalves : Fields<Vertex> { void compute() {
  for (unsigned i = 0; i < halves.size(); i += 2) halves[i] = in[i];
} };
struct Padding : Fields<Vertex> { void compute() {
  Packed local[2];
  local[in[1]].low = 5, local[in[1]].tag = 2;
  packed[0] = local[in[1]];
  packed[1].high = in[3];
} };
struct DroppedLane : Fields<Vertex> { void compute() {
  const float2 pair = *reinterpret_cast<const float2 *>(&in[10]);
  const float2 beyond = *reinterpret_cast<const volatile float2 *>(&in[12]);
  out[0] = (float2{pair[1], beyond[0]} * 2.0f)[0] == 0;
} };
struct Overwritten : Fields<Vertex> { void compute() {
  volatile int *first = &out[0];
  *first = in[in.size()];
  *first = 3;
} };
struct OddCopies : Fields<Vertex> { void compute() {
  memcpy(reinterpret_cast<char *>(&halves[0]) + 1, reinterpret_cast<const char *>(&in[0]) + 27, in[11] + 10);
} };
struct PointerGames : Fields<Vertex> { void compute() {
  volatile std::ptrdiff_t distance = &out[0] - &in[0];
  volatile std::uintptr_t packed = reinterpret_cast<std::uintptr_t>(&in[0]) >> 2;
  const_cast<int *>(&in[0])[distance + 3] = reinterpret_cast<const int *>(packed << 2)[11];
} };
"""
VERTICES = [
    "Barrier",
    "Turns",
    "Scan",
    "SomeHalves",
    "Padding",
    "DroppedLane",
    "Overwritten",
    "OddCopies",
    "PointerGames",
]
pytestmark = pytest.mark.xdist_group("idioms")


@pytest.fixture(scope="module", params=["-O0", "-O2"])
def library(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("idioms") / "idioms.cpp"
    path.write_text(SOURCE)
    return ipusim.compile(path, flags=[request.param])


@pytest.mark.parametrize("vertex", VERTICES)
def test_is_clean_and_runs_as_without_checks(library, vertex):
    fields = {"in": np.arange(12), "flags": np.zeros(6), "out": np.zeros(12), "halves": np.zeros(11)}
    fields["packed"] = np.zeros((2, 4), np.uint8)
    checked, plain = (library.run(vertex, fields, sanitize=each, max_cycles=10**6) for each in (True, False))
    assert checked.cycles == plain.cycles
    np.testing.assert_equal(dict(checked), dict(plain))


def test_flipping_bits_of_a_last_word_is_a_finding_only_past_the_end(tmp_path):
    (tmp_path / "flip.cpp").write_text(
        "#include <poplar/Vertex.hpp>\n"
        "struct Flip : poplar::Vertex { poplar::InOut<poplar::Vector<char>> bytes; unsigned bits;\n"
        "  void compute() { *reinterpret_cast<unsigned *>(&bytes[0]) ^= bits; } };"
    )
    library = ipusim.compile(tmp_path / "flip.cpp")
    assert library.run("Flip", {"bytes": [1, 1, 1], "bits": 0x10001}, True)["bytes"].tolist() == [0, 1, 0]
    with pytest.raises(ipusim.TileFault, match="writes index 3"):
        library.run("Flip", {"bytes": [1, 1, 1], "bits": 0x1000001}, sanitize=True)
