"""What `__restrict` allows, and that nothing else is taken for it."""

import random
import re

import numpy as np
import pytest
from compiler.sources import write

import ipusim
from ipusim import compiler

LOOP = "for (unsigned i = 0; i < n; ++i)"


def slots_of(tmp_path, text, *flags):
    """Of a pass of the first loop."""
    assembly = compiler.compile_to_assembly([write(tmp_path, text)], flags=["-O3", *flags])
    if found := re.search(r"\brpt \$m\d+, (\d+)", assembly):
        return int(found[1]) + 1
    body = re.search(r"(\.L\w+):\n((?:(?!\.L\w+:).*\n)*?.*brnzdec \$m\d+, \1\n)", assembly)[2]
    lines = [line.strip() for line in body.splitlines() if not line.strip().startswith(".")]
    return len(lines) - sum(line.endswith("}") for line in lines)


@pytest.mark.parametrize(
    ("type", "scalar", "statement", "slots"),
    [
        ("half4", "half", "to[i] = x[i] * k", 2),
        ("half4", "half4", "to[i] = x[i] * k", 2),
        ("float2", "float", "to[i] = x[i] * x[i] + x[i]", 2),
        ("float2", "float", "to[i] = k * x[i] + y[i]", 3),
        ("float", "float", "*to++ = *x++ + k", 2),
    ],
)
@pytest.mark.parametrize("is_inlined", [False, True])
def test_loops_that_store_overlap(tmp_path, type, scalar, statement, slots, is_inlined):
    def head(name, word):
        pointers = f"{type} *{word} to, const {type} *{word} x, {type} *{word} y"
        return f"{type} *{name}({pointers}, {scalar} k, unsigned n)"

    text = f"{'static ' * is_inlined}{head('f', '__restrict')} {{ {LOOP} {statement}; return to; }}"
    if is_inlined:
        text += f"{head('g', '')} {{ return f(to, x, y, k, n); }}"
    assert slots_of(tmp_path, text) == slots


def test_a_count_that_may_not_fit_ends_in_a_branch_as_with_popc(tmp_path):
    text = f"float f(float *x, float *y, COUNT n) {{ float s = 0; {LOOP} s += x[i] * y[i]; return s; }}"
    assert slots_of(tmp_path, text, "-DCOUNT=unsigned") == 4  # As tutorial 6 takes on hardware.
    assert slots_of(tmp_path, text, "-DCOUNT=unsigned short") == 2
    assert slots_of(tmp_path, text, "-DCOUNT=unsigned", "-frpt-any-count") == 2


def test_a_scalar_half_is_broadcast(tmp_path):
    source = write(tmp_path, "half4 f(half4 x, half k) { return x * k; }")
    assembly = compiler.compile_to_assembly([source], flags=["-O3"])
    assert ":BL" in assembly
    assert "sort4x16" not in assembly


CHAINED = """
static void step(float *__restrict to, const float *__restrict from) { *to = *from * 2 + 1; }
// The promise holds for each call, not from one to the next.
struct EachCall : Vertex {
  InOut<Vector<float>> x; unsigned gap;
  void compute() { float *p = &x[0], *q = p + gap; for (rptsize_t i = 0; i < 15; ++i) step(q++, p++); }
};
[[gnu::noinline]] void either(float *__restrict a, float *b, bool which, unsigned gap, rptsize_t n) {
  float *to = (which ? a : b) + gap;
  for (unsigned i = 0; i < n; ++i) to[i] = a[i] * 2 + 1;
}
struct Either : Vertex {
  InOut<Vector<float>> x; unsigned gap;
  void compute() { either(&x[0], nullptr, gap, gap, x.size() - 1); }
};
float *volatile kept;
[[gnu::noinline]] void escaped(float *__restrict a, rptsize_t n) {
  kept = a + 1;
  float *to = kept;
  for (unsigned i = 0; i < n; ++i) to[i] = a[i] * 2 + 1;
}
struct Escaped : Vertex {
  InOut<Vector<float>> x; unsigned gap;
  void compute() { escaped(&x[0], x.size() - 1); }
};
"""


@pytest.mark.parametrize("vertex", ["EachCall", "Either", "Escaped"])
def test_a_pass_still_sees_the_store_of_the_last(tmp_path, vertex):
    library = ipusim.compile(write(tmp_path, CHAINED), flags=["-O3", "-fno-unroll-loops"])
    assert library.run(vertex, {"x": np.zeros(16), "gap": 1})["x"].tolist() == [2**n - 1 for n in range(16)]


def expression(choose, depth):
    if not depth:
        return choose(["x", "y", "k", "old"])
    return f"({expression(choose, depth - 1)} {choose('+-*')} {expression(choose, choose(range(depth)))})"


def test_random_loops_agree_with_numpy(tmp_path):
    choose, rng = random.Random(5).choice, np.random.default_rng(5)
    formulas = [expression(choose, choose([1, 2, 3])) for _ in range(24)]
    text = "".join(
        f"""template <class T> [[gnu::{choose(["noinline", "always_inline"])}]] inline
        T *f{n}(T *__restrict to, const T *__restrict a, const T *__restrict b, float k, unsigned n) {{
          {LOOP} {{ T x = *a++, y = b[i], old = *to; *to++ = x * 0 + {formula}; }}
          return to - 1;
        }}
        struct V{n} : Vertex {{
          InOut<Vector<float, VectorLayout::SPAN, 8>> old; Input<Vector<float, VectorLayout::SPAN, 8>> x, y;
          float k; Output<unsigned> last;
          void compute() {{
            using T = {choose(["float", "float2"])};
            T *end = f{n}((T *)&old[0], (const T *)&x[0], (const T *)&y[0], k, old.size() * 4 / sizeof(T));
            *last = (float *)(end + 1) - &old[0];
          }}
        }};"""
        for n, formula in enumerate(formulas)
    )
    library = ipusim.compile(write(tmp_path, text), flags=["-O3"])
    for n, formula in enumerate(formulas):
        size = choose([2, 4, 6, 50])
        fields = {name: rng.integers(-4, 5, size).astype(np.float32) for name in ("x", "y", "old")} | {
            "k": 3.0
        }
        run = library.run(f"V{n}", fields | {"last": 0}, sanitize=True)
        assert (run["old"] == eval(formula, {}, fields)).all(), formula
        assert run["last"] == size
