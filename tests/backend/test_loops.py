import itertools
import re

import numpy as np
import pytest
from compiler.sources import SUPERVISOR, library_at, write

import ipusim
from ipusim import compiler

SOURCE = f"""
#define LOOP(Name, Type, ...) struct Name : Vertex {{ \\
  Type n; Input<Vector<unsigned>> x; InOut<unsigned> out; \\
  void compute() {{ unsigned s = *out; __VA_ARGS__ s = s * 3 + 1; *out = s; }} }};
LOOP(Up, unsigned, for (unsigned i = 0; i < n; ++i))
LOOP(Down, int, for (int i = n; i > 0; --i))
LOOP(BySix, int, for (int i = 0; i < 6 * n; i += 6))
LOOP(UnsignedBySix, unsigned, for (unsigned i = x[0]; i < 6 * n; i += 6))
LOOP(Wrapping, unsigned, for (unsigned i = x[0]; i < n; i += 3001))
LOOP(Short, rptsize_t, for (rptsize_t i = 0; i != n; ++i))
LOOP(AtLeastOnce, unsigned short, unsigned short i = 0; do s = s * 3 + 1; while (++i != n); if (false))
// The variable steps over its limit, so only the `break` ends this one.
LOOP(PastTheLimit, unsigned, for (unsigned i = 0; i != n && x[i] == 0; i += 2))

struct OnSupervisor : SupervisorVertex {{
  unsigned n; Input<Vector<unsigned>> x; InOut<unsigned> out;
  {SUPERVISOR} void compute() {{ for (unsigned i = 0; i < n; ++i) *out = *out * 3 + 1; }}
}};

// One pass overlaps the next.
struct Overlapped : Vertex {{
  unsigned n; Input<Vector<float>> x; Output<float> out;
  void compute() {{ float s = 0; for (unsigned i = 0; i < n; ++i) s += x[i]; *out = s; }}
}};

struct Unstarted : Vertex {{
  Input<Vector<float>> x; Output<float> out;
  void compute() {{ float s; for (float v : x) s += v; *out = s; }}
}};

// No register is free for checking the count.
struct Crowded : Vertex {{
  unsigned n; InOut<Vector<unsigned>> v;
  void compute() {{
    unsigned a = v[0], b = v[1], c = v[2], d = v[3], e = v[4], f = v[5], g = v[6], h = v[7], k = v[8];
    unsigned *w = &v[0];
    for (unsigned i = 0; i < n; ++i) a ^= k, b += a, c ^= b, d += c, e ^= d, f += e, g ^= f, h += g, k += h;
    w[0] = a, w[1] = b, w[2] = c, w[3] = d, w[4] = e, w[5] = f, w[6] = g, w[7] = h, w[8] = k;
  }}
}};
"""
library = library_at(SOURCE, "-O2", "-O2 -frpt-any-count")
COUNTS = [0, 1, 2, 32767, 32768, 65535, 65536, 65537, 131072]


def passes_agree(library, vertex, n, passes, x=(0,)):
    return library.run(vertex, {"n": n, "x": x, "out": 0})["out"] == (pow(3, passes, 2**33) - 1) // 2


@pytest.mark.parametrize("vertex", ["Up", "Down", "BySix", "UnsignedBySix", "OnSupervisor"])
def test_counts_around_what_rpt_holds(library, vertex):
    assert [n for n in COUNTS if not passes_agree(library, vertex, n, n)] == []


def test_narrow_counters(library):
    for n in (0, 1, 65535):
        assert passes_agree(library, "Short", n, n)
        assert passes_agree(library, "AtLeastOnce", n, n or 65536)


def test_a_variable_that_steps_over_its_limit_and_wraps(library):
    start, limit = 2**32 - 3000, 2**32 - 2000
    passes = next(k for k in itertools.count() if (start + 3001 * k) % 2**32 >= limit)
    assert passes > 1 and passes_agree(library, "Wrapping", limit, passes, x=[start])


def test_the_sanitizer_sees_a_sum_that_never_started(library):
    with pytest.raises(ipusim.TileFault) as caught:
        library.run("Unstarted", {"x": [1, 2], "out": 0}, sanitize=True)
    assert caught.value.kind == "uninitialised"


def test_a_limit_that_is_never_met(library):
    assert passes_agree(library, "PastTheLimit", 7, 10, x=[0] * 20 + [1])


def test_overlapped_passes(library):
    x = np.arange(COUNTS[-1]) % 7
    assert [library.run("Overlapped", {"n": n, "x": x, "out": -1})["out"] for n in COUNTS] == [
        x[:n].sum() for n in COUNTS
    ]


def test_a_loop_that_uses_every_register(library):
    v = list(range(1, 10))
    for n in range(COUNTS[-2] + 1):
        if n in COUNTS:
            assert library.run("Crowded", {"n": n, "v": range(1, 10)})["v"].tolist() == v
        for k in range(9):
            v[k] = (v[k] + v[k - 1] if k % 2 or k == 8 else v[k] ^ v[k - 1]) % 2**32


KERNELS = """
#include <ipu_memory_intrinsics>
extern "C" {
float2 dot(const float2 *x, const float2 *y, rptsize_t n) {
  float2 s = {};
  for (rptsize_t i = 0; i != n; ++i) s += ipu::load_postinc(&x, 1) * ipu::load_postinc(&y, 6);
  return s;
}
int assumed(const char *x, int n) {
  __builtin_assume(n < 4096);
  int s = 0;
  for (int i = 0; i < n; ++i) s += x[i];
  return s;
}
float2 paired(const Vector<float, VectorLayout::SPAN, 8> &x) { return float2{x[2], x[3]} * 3; }
void shared(int *x, unsigned id, unsigned n) { for (unsigned i = id; i < n; i += 6) x[i] += 2; }
float small(const float *x) { float s = 0; for (int i = 0; i < 4; ++i) s += x[i]; return s; }
void asked(float *x, rptsize_t n) {
  __builtin_assume(n % 2 == 0);
#pragma unroll 2
  for (unsigned i = 0; i < n; ++i) x[i] *= 2;
}
}
"""


def test_typical_loops_are_tight(tmp_path):
    text = compiler.compile_to_assembly([write(tmp_path, KERNELS)])
    code = dict(re.findall(r"\n(\w+):(.*?)\.size", text, re.DOTALL))
    bundles = {name: [int(n) + 1 for n in re.findall(r"rpt \S+, (\d+)", body)] for name, body in code.items()}
    assert (bundles["dot"], bundles["assumed"], bundles["shared"], bundles["small"]) == ([2], [2], [3], [])
    assert "brnzdec" not in code["dot"] + code["assumed"] + code["small"]
    assert "lds8step" in code["assumed"] and "ld64" in code["paired"]
    assert code["asked"].count("f32") >= 2
