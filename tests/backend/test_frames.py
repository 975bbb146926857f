import numpy as np
import pytest
from compiler.sources import SUPERVISOR, library_at, write

import ipusim

SOURCE = f"""
#include <alloca.h>
#define NOINLINE __attribute__((noinline))
NOINLINE void fill(unsigned *p, unsigned n, unsigned k) {{ for (unsigned i = 0; i < n; ++i) p[i] = i + k; }}
NOINLINE unsigned seven(int a, int b, int c, int d, int e, int f, unsigned *p) {{
  return a + b + c + d + e + f + *p;
}}

inline unsigned sized_at_run_time(unsigned n) {{
  unsigned *kept = (unsigned *)alloca(4 * n), total = 0;
  alignas(64) unsigned aligned[2];
  fill(kept, n, 100), fill(aligned, 2, 0);
  for (unsigned pass = 1; pass <= 50; ++pass) {{
    unsigned scratch[n];
    fill(scratch, n, pass);
    total += seven(1, 2, 3, 4, 5, 6, &scratch[n - 1]);
  }}
  return total + kept[n - 1] + unsigned(aligned) % 64;
}}
struct Alloca : Vertex {{ InOut<unsigned> n; void compute() {{ *n = sized_at_run_time(*n); }} }};
struct SupervisorAlloca : SupervisorVertex {{
  InOut<unsigned> n;
  {SUPERVISOR} void compute() {{ *n = sized_at_run_time(*n); }}
}};

NOINLINE unsigned huge(unsigned a, unsigned b, unsigned c, unsigned d, unsigned e, unsigned f) {{
  unsigned first[9000], second[9000];
  volatile char byte = a;
  fill(first, 9000, e), fill(second, 9000, f);
  return first[8999] + second[b] + second[8998] + byte + c + d + e + f;
}}
struct Huge : Vertex {{ InOut<unsigned> n; void compute() {{ *n = huge(1, *n, 3, 4, 5, 6); }} }};

NOINLINE unsigned depth(unsigned n) {{ volatile unsigned kept = n; return n ? depth(n - 1) + kept : 0; }}
struct Deep : MultiVertex {{
  InOut<Vector<unsigned>> n;
  void compute(unsigned id) {{ n[id] = depth(n[id]); }}
}};
struct SupervisorDeep : SupervisorVertex {{
  InOut<unsigned> n;
  {SUPERVISOR} void compute() {{ *n = depth(*n); }}
}};
"""
library = library_at(SOURCE, "-O0", "-O2")


@pytest.mark.parametrize("vertex", ["Alloca", "SupervisorAlloca"])
def test_arrays_sized_at_run_time(library, vertex):
    assert library.run(vertex, {"n": 33})["n"] == sum(21 + 32 + k for k in range(1, 51)) + 132
    for size in (600, 10**6, 2**29):
        with pytest.raises(ipusim.TileFault) as caught:
            library.run(vertex, {"n": size})
        assert caught.value.kind == "stack-overflow"


def test_a_frame_of_70_kib(library):
    assert library.run("Huge", {"n": 77})["n"] == 9004 + 83 + 9004 + 1 + 18


def test_recursion_overflows_where_it_is_too_deep(library):
    shallow = [10, 20, 30, 40, 50, 60]
    assert library.run("Deep", {"n": shallow})["n"].tolist() == [n * (n + 1) // 2 for n in shallow]
    for vertex, n, worker in (("Deep", [1, 1, 1, 1000, 1, 1], 3), ("SupervisorDeep", 1000, None)):
        with pytest.raises(ipusim.TileFault) as caught:
            library.run(vertex, {"n": n})
        assert (caught.value.kind, caught.value.worker) == ("stack-overflow", worker)
        assert "test.cpp:" in caught.value.location
    assert library.run("SupervisorDeep", {"n": 1000}, stack_size=40000)["n"] == 500500


def test_a_frame_larger_than_the_tile(tmp_path):
    text = """
        struct Greedy : Vertex { InOut<int> n; void compute() { volatile int a[1 << 20]; *n = a[*n]; } };"""
    with pytest.raises(ipusim.Error, match="stack"):
        ipusim.compile(write(tmp_path, text)).run("Greedy", {"n": 1})


def test_a_long_function_with_hundreds_of_live_values(tmp_path):
    count = 400
    loads = "".join(f"unsigned v{i} = x[{i}] * {i + 1};\n" for i in range(count))
    mixes = "".join(f"if (v{i} & 1) x[{i}] = v{count - 1 - i} + v{i * 7 % count};\n" for i in range(count))
    text = f"struct Long : Vertex {{ InOut<Vector<unsigned>> x; void compute() {{ {loads} {mixes} }} }};"
    x = np.random.default_rng(0).integers(0, 1000, count)
    v, index = x * np.arange(1, count + 1), np.arange(count)
    run = ipusim.compile(write(tmp_path, text)).run("Long", {"x": x})
    assert (run["x"] == np.where(v & 1, v[::-1] + v[index * 7 % count], x)).all()
