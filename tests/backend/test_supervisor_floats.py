"""The supervisor's software floats: equal to the worker's everywhere, and to NumPy's where IEEE 754 holds."""

import numpy as np
import pytest
from compiler.sources import SUPERVISOR, library_at, marked_line, write

import ipusim

# What each computes from `x` and `y`, and the same in NumPy.
EXACT = {
    "x + y": np.add,
    "x - y": np.subtract,
    "x * y": np.multiply,
    "x / y": np.divide,
    "std::fmin(x, y)": np.fmin,
    "std::fmax(x, y)": np.fmax,
    "std::sqrt(x)": lambda x, y: np.sqrt(x),
    "std::floor(x)": lambda x, y: np.floor(x),
    "std::rint(x)": lambda x, y: np.rint(x),
    "x < y": np.less,
    "x >= y": np.greater_equal,
    "x == y": np.equal,
    "half(x)": lambda x, y: x.astype(np.float16),
    "double(x) * double(y)": lambda x, y: x.astype(float) * y,
    "int(x)": lambda x, y: np.trunc(x),
    "unsigned(std::fabs(x))": lambda x, y: np.trunc(abs(x)),
    "__builtin_bit_cast(int, float(x))": lambda x, y: x.astype(np.float32).view(np.int32),
    "__builtin_bit_cast(unsigned, float(x))": lambda x, y: x.astype(np.float32).view(np.uint32),
}
CLOSE = ["std::exp(x)", "std::log(x)", "std::tanh(x)", "std::sin(x)", "std::cbrt(x)"]
SOURCE = f"""
#include <cmath>
#include <new>
#include <stdio.h>
template <class T> __attribute__((noinline)) T apply(int choice, T x, T y) {{
  switch (choice) {{ {"".join(f"case {n}: return T({text});" for n, text in enumerate([*EXACT, *CLOSE]))} }}
  return x;
}}
#define APPLY(Name, Base, T, attribute) struct Name : Base {{ \\
  int choice; Input<Vector<T>> x, y; Output<Vector<T>> out; \\
  attribute void compute() {{ \\
    for (unsigned i = 0; i < x.size(); ++i) out[i] = apply<T>(choice, x[i], y[i]); }} }};
APPLY(Worker_float32, Vertex, float, )
APPLY(Worker_float16, Vertex, half, )
APPLY(Supervisor_float32, SupervisorVertex, float, {SUPERVISOR})
APPLY(Supervisor_float16, SupervisorVertex, half, {SUPERVISOR})

struct Print : SupervisorVertex {{
  float f; Input<half> h;
  {SUPERVISOR} void compute() {{ printf("%d %.2f %.2f", 1, f * 2, float(*h)); }}
}};

struct Shape {{ virtual float area(float scale) const {{ return scale; }} }};
struct Square : Shape {{ float area(float scale) const override {{ return scale * scale; }} }};
Shape *volatile shape;
Square square;
float halve(float x) {{ return x / 2; }}
float (*volatile chosen)(float);
struct Choose : SupervisorVertex {{
  InOut<float> x;
  {SUPERVISOR} void compute() {{
    shape = new (&square) Square;
    chosen = halve;
    *x = chosen(shape->area(*x));
  }}
}};
struct Use : Vertex {{ InOut<float> x; void compute() {{ *x = chosen(shape->area(*x)); }} }};
"""
library = library_at(SOURCE, "-O2")


def any_bits(dtype, count):
    """Every pair of awkward values, then random bits, with some pairs close enough to cancel."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    word = np.dtype(f"u{info.bits // 8}")
    sizes = np.array([0, 1, 0.5, np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal], dtype).view(
        word
    )
    sizes = np.append(sizes, [sizes[1] - 1, sizes[3] + 1, sizes[6] - 1])
    edges = np.concatenate([sizes, sizes | 1 << info.bits - 1])
    x, y = rng.integers(0, 1 << info.bits, (2, count)).astype(word)
    y[::2] = x[::2] ^ (y[::2] >> rng.integers(5, info.bits, count // 2).astype(word))
    pairs = np.meshgrid(edges, edges)
    return [np.append(grid, drawn).view(dtype) for grid, drawn in zip(pairs, (x, y), strict=True)]


def run(library, mode, text, x, y, **options):
    fields = {"choice": [*EXACT, *CLOSE].index(text), "x": x, "y": y, "out": np.zeros_like(x)}
    return library.run(f"{mode}_{x.dtype}", fields, stack_size=2048, **options)["out"]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("text", EXACT)
def test_bits_equal_the_workers(library, text, dtype):
    x, y = any_bits(dtype, 2000)
    worker, supervisor = (run(library, mode, text, x, y) for mode in ("Worker", "Supervisor"))
    np.testing.assert_array_equal(supervisor.view(f"u{x.itemsize}"), worker.view(f"u{x.itemsize}"))


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("text", EXACT)
def test_ordinary_values_equal_numpys(library, text, dtype):
    rng = np.random.default_rng(1)
    x, y = (rng.standard_normal((2, 1000)) * 2.0 ** rng.integers(-12, 13, (2, 1000))).astype(dtype)
    with np.errstate(all="ignore"):
        expected = EXACT[text](x, y).astype(dtype)
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(run(library, "Supervisor", text, x, y)[finite], expected[finite])


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("text", CLOSE)
def test_functions_are_within_a_unit_of_the_workers(library, text, dtype):
    x = np.append(np.random.default_rng(2).uniform(-20, 20, 60), [0, 200, -200, np.inf, np.nan]).astype(dtype)
    worker, supervisor = (run(library, mode, text, x, x) for mode in ("Worker", "Supervisor"))
    np.testing.assert_allclose(supervisor, worker, rtol=np.finfo(dtype).eps)


def test_half_overflow_follows_nanoo(library):
    x = np.array([60000], np.float16)
    assert run(library, "Supervisor", "x + y", x, x) == 65504
    nanoo = ipusim.FloatingPoint(nanoo=True)
    assert np.isnan(run(library, "Supervisor", "x + y", x, x, floating_point=nanoo))


def test_printf(library):
    assert library.run("Print", {"f": 1.25, "h": -0.75}).stdout == "1 2.50 -0.75"


def test_a_pointer_that_the_supervisor_stored_serves_both_modes(library):
    graph = ipusim.Graph(ipusim.Target(tiles=1))
    graph.add_codelets(library)
    x = graph.add_variable(np.float32, (), "x")
    graph.set_tile_mapping(x, 0)
    steps = [graph.add_compute_set(name) for name in ("Choose", "Use")]
    for step in steps:
        graph.add_vertex(step, step.name, {"x": x}, tile=0)
    engine = ipusim.Engine(graph, ipusim.program.Sequence(*map(ipusim.program.Execute, steps)))
    engine.write(x, 4)
    engine.run()
    assert engine.read(x) == 32


def test_a_floating_point_builtin_is_refused_at_its_line(tmp_path):
    text = f"""
        struct No : SupervisorVertex {{ InOut<float> x; {SUPERVISOR} void compute() {{
          *x = __builtin_ipu_urand_f32(); // here
        }} }};"""
    with pytest.raises(ipusim.CompileError, match="no floating-point unit") as caught:
        ipusim.compile(path := write(tmp_path, text)).run("No", {"x": 4})
    assert caught.value.line == marked_line(path)
