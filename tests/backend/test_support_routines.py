"""Software `double`, wide division and the copying routines, against NumPy and Python."""

import numpy as np
import pytest
from compiler.sources import SUPERVISOR, library_at

SOURCE = f"""
using i64 = long long;
using u64 = unsigned long long;
inline double real(u64 bits) {{ return __builtin_bit_cast(double, bits); }}
inline u64 bits(double x) {{ return __builtin_bit_cast(u64, x); }}
inline u64 apply(unsigned op, u64 x, u64 y) {{
  const double a = real(x), b = real(y);
  switch (op) {{
  case 0: return bits(a + b);
  case 1: return bits(a - b);
  case 2: return bits(a * b);
  case 3: return bits(a / b);
  case 4: return (a < b) | (a <= b) << 1 | (a == b) << 2 | (a != b) << 3 | (a > b) << 4 | (a >= b) << 5;
  case 5: return bits(double(x));
  case 6: return bits(double(i64(x)));
  case 7: return i64(a);
  case 8: return x / y;
  case 9: return i64(x) % i64(y);
  default: return unsigned(x) / unsigned(y);
  }}
}}
#define APPLY(Name, Base, mode) struct Name : Base {{ \\
  unsigned op; InOut<Vector<u64>> x; Input<Vector<u64>> y; \\
  mode void compute() {{ for (unsigned i = 0; i < x.size(); ++i) x[i] = apply(op, x[i], y[i]); }} }};
APPLY(Worker, Vertex, )
APPLY(Supervisor, SupervisorVertex, {SUPERVISOR})

struct Narrow : Vertex {{
  Input<Vector<u64>> x; Output<Vector<float>> f; Output<Vector<half>> h;
  void compute() {{ for (unsigned i = 0; i < x.size(); ++i) f[i] = real(x[i]), h[i] = real(x[i]); }}
}};

// Each row of 64 bytes gets one call: its operation, destination, source and size.
struct Copy : Vertex {{
  InOut<Vector<unsigned char, VectorLayout::SPAN, 8>> rows; Input<Vector<unsigned char>> calls;
  void compute() {{
    for (unsigned i = 0; i < calls.size() / 4; ++i) {{
      unsigned char *to = &rows[64 * i + calls[4 * i + 1]], *from = &rows[64 * i + calls[4 * i + 2]];
      const unsigned op = calls[4 * i], size = calls[4 * i + 3];
      if (op == 0) memcpy(to, from, size);
      if (op == 1) memmove(to, from, size);
      if (op == 2) memset(to, *from, size);
    }}
  }}
}};
"""
library = library_at(SOURCE, "-O2")
RNG = np.random.default_rng(0)
both_modes = pytest.mark.parametrize("vertex", ["Worker", "Supervisor"])


def doubles():
    """Pairs of edge cases, of denormals, and of numbers near each other or near the ends of the range."""
    edges = [0, 1, 2, 3, 2**52 - 1, 2**52, 2**52 + 1, *(e << 52 for e in (53, 1022, 1023, 1024, 2046, 2047))]
    edges += [(1023 << 52) + 1, (1024 << 52) - 1, (2047 << 52) - 1, 4095 << 51]
    edges = np.array([*edges, *(edge | 1 << 63 for edge in edges)], np.uint64)
    count = 6000
    exponents = RNG.choice([0, 1, 30, 500, 1000, 1023, 1530, 2040], (2, count)) + RNG.integers(
        -3, 6, (2, count)
    )
    fractions = RNG.integers(0, 2**52, (2, count)) & -(1 << RNG.integers(0, 52, (2, count)))
    random = (exponents.clip(0) << 52 | fractions).astype(np.uint64)
    random |= RNG.integers(0, 2, (2, count), np.uint64) << np.uint64(63)
    return np.hstack([[np.repeat(edges, len(edges)), np.tile(edges, len(edges))], random])


def apply(library, vertex, op, x, y):
    return library.run(vertex, {"op": op, "x": x, "y": y})["x"]


@both_modes
def test_double_arithmetic_is_ieee(library, vertex):
    x, y = doubles()
    a, b = x.view(float), y.view(float)
    with np.errstate(all="ignore"):
        for op, expected in enumerate([a + b, a - b, a * b, a / b]):
            found = apply(library, vertex, op, x, y)
            assert np.where(
                np.isnan(expected), np.isnan(found.view(float)), found == expected.view(np.uint64)
            ).all()
    tests = (a < b, a <= b, a == b, a != b, a > b, a >= b)
    assert (apply(library, vertex, 4, x, y) == sum(test * 2**bit for bit, test in enumerate(tests))).all()


@both_modes
def test_wide_integers(library, vertex):
    x, y = RNG.integers(0, 2**64, (2, 3000), np.uint64) >> RNG.integers(0, 64, (2, 3000), np.uint64)
    y[y.astype(np.uint32) == 0] += np.uint64(1)
    x[::2], y[::3] = -x[::2], -y[::3]
    a, b = x.view(np.int64), y.view(np.int64)
    assert (apply(library, vertex, 5, x, y).view(float) == x.astype(float)).all()
    assert (apply(library, vertex, 6, x, y).view(float) == a.astype(float)).all()
    thirds = a / 3
    assert (
        apply(library, vertex, 7, thirds.view(np.uint64), y).view(np.int64) == thirds.astype(np.int64)
    ).all()
    assert (apply(library, vertex, 8, x, y) == x // y).all()
    assert (apply(library, vertex, 9, x, y).view(np.int64) == np.fmod(a, b)).all()
    assert (apply(library, vertex, 10, x, y) == x.astype(np.uint32) // y.astype(np.uint32)).all()


def test_narrowing_rounds_once(library):
    halves = np.arange(0, 0x7BFF, 7, dtype=np.uint16)
    ties = (halves.view(np.float16).astype(float) + (halves + 1).view(np.float16)) / 2
    x = np.concatenate([ties, np.nextafter(ties, 0), -np.nextafter(ties, np.inf), ties * (1 + 2**-24)])
    run = library.run("Narrow", {"x": x.view(np.uint64), "f": 0 * x, "h": 0 * x})
    assert (run["f"] == x.astype(np.float32)).all() and (run["h"] == x.astype(np.float16)).all()


def test_copies_at_every_alignment(library):
    calls = [
        (op, to + 4 * (op == 1), source + 32 * (op != 1) + 8 * (op == 1 and size % 2), size)
        for op in range(3)
        for to in range(8)
        for source in range(8)
        for size in (*range(14), 15, 16, 17, 23, 24)
    ]
    rows = RNG.integers(0, 256, (len(calls), 64), np.uint8)
    found = library.run("Copy", {"rows": rows.ravel(), "calls": np.ravel(calls)})["rows"]
    for row, (op, to, source, size) in zip(rows, calls, strict=True):
        row[to : to + size] = row[source] if op == 2 else row[source : source + size].copy()
    assert (found == rows.ravel()).all()
