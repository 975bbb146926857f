"""With traps on, strict code faults where the source does and nowhere else."""

import numpy as np
import pytest
from compiler.sources import write

import ipusim

TRAPS = ipusim.FloatingPoint(invalid=True, divide=True, overflow=True)
X = np.array([0, 4, -1, np.nan, 3e30, 0.25, -np.inf, 16], np.float32)
SMALL = np.abs(X) < 100

# Each gives `out[i]` from `x`, which is `in[i]`. The field `zero` is 0.
with np.errstate(all="ignore"):
    GUARDED = {
        "x != 0 ? 1 / x : 7": np.where(X != 0, 1 / X, 7),
        "std::isgreaterequal(x, 0) ? std::sqrt(x) : 7": np.where(X >= 0, np.sqrt(X), 7),
        "std::isgreater(x, 0) ? std::log2(x) : 7": np.where(X > 0, np.log2(X), 7),
        "std::isgreater(x, 0) ? ipu::rsqrt(x) : 7": np.where(X > 0, X**-0.5, 7),
        "small(x) ? int(x) : 7": np.where(SMALL, np.trunc(X), 7),
        "small(x) ? float(half(x)) : 7": np.where(SMALL, X, 7),
        "small(x) ? std::exp(x) : 7": np.where(SMALL, np.exp(X), 7),
        "small(x) ? std::lround(x * x) : 7": np.where(SMALL, np.round(X * X), 7),
        "small(x) && x > 0 ? float(std::log2(half(x)) / half(x)) : 7": np.where(
            SMALL & (X > 0), np.log2(X) / X, 7
        ),
        "small(x) ? float((half4{1, 2, 3, 4} * half(x))[2]) : 7": np.where(SMALL, 3 * X, 7),
        "small(x) ? (float2{x, 2} * x)[0] : 7": np.where(SMALL, X * X, 7),
        "small(x) ? float(double(x) * 0.5 + 1) : 7": np.where(SMALL, X / 2 + 1, 7),
        "small(x) ? std::fmax(std::floor(x), std::fma(x, x, -3)) : 7": np.where(
            SMALL, np.fmax(np.floor(X), X * X - 3), 7
        ),
        "!std::isnan(x) && x < 1": X < 1,
        "std::islessgreater(x, 4) + 2 * !std::islessequal(x, 0)": ((X < 4) | (X > 4)) + 2 * ~(X <= 0),
        "zero ? 1 / float(zero) + 5 / zero : 7": np.full(8, 7),
        "[&] { float s = 7; for (int k = 0; k < zero; ++k) s += in[k] * (1 / in[0]); return s; }()": np.full(
            8, 7
        ),
        "[&] { float s = 0; for (int k = 5; k < zero + 6; ++k) s += 0.25f / in[k]; return s; }()": (
            np.full(8, 1)
        ),
    }
UNGUARDED = {"1 / x": "division by zero", "x < 1": "invalid operation", "x * x": "overflow"}
VERTICES = """
#include <cmath>
#include <ipu_vector_math>
static bool small(float x) { return (__builtin_bit_cast(unsigned, x) & 0x7fffffff) < 0x42c80000; }
#define EACH(Name, ...) struct Name : Vertex { \\
  int zero; Input<Vector<float>> in; Output<Vector<float>> out; \\
  void compute() { for (unsigned i = 0; i < in.size(); ++i) { float x = in[i]; out[i] = __VA_ARGS__; } } };

// $FP_STS, $FP_CLR and $FP_CTL are registers 0 to 2.
struct Controls : Vertex {
  Input<Vector<float>> in; Output<Vector<float>> out; Output<Vector<unsigned>> flags;
  void compute() {
    const unsigned traps = __builtin_ipu_uget(2);
    const float zero = in[0], negative = in[2];
    for (unsigned i = 0; i < flags.size(); ++i) {
      __builtin_ipu_uput(0u, 2);
      __builtin_ipu_uput(7u, 1);
      const float quotient = 1 / zero, root = __builtin_ipu_f32ln(negative);
      flags[i] = __builtin_ipu_uget(0);
      __builtin_ipu_uput(traps, 2);
      out[0] = quotient, out[1] = root;
    }
  }
};
""" + "".join(f"EACH(Case{n}, {text})\n" for n, text in enumerate([*GUARDED, *UNGUARDED]))
REQUESTS = {
    "maytrap": ("-O2 -ffp-exception-behavior=maytrap", ""),
    "strict": ("-O3 -ffp-exception-behavior=strict", ""),
    "unoptimised": ("-O0 -ffp-exception-behavior=strict", ""),
    "pragma": ("-O2", "#pragma clang fp exceptions(maytrap)"),
    "fenv": ("-O3", "#pragma STDC FENV_ACCESS ON"),
}


@pytest.fixture(scope="module", params=REQUESTS)
def library(request, tmp_path_factory):
    flags, pragma = REQUESTS[request.param]
    text = VERTICES.replace("static bool", pragma + "\nstatic bool")
    if request.param == "pragma":
        text += "#pragma clang fp exceptions(ignore)\n"  # The entry functions come after this.
    return ipusim.compile(write(tmp_path_factory.mktemp("source"), text), flags=flags.split())


def run(library, text):
    fields = {"zero": 0, "in": X, "out": np.zeros_like(X)}
    return library.run(f"Case{[*GUARDED, *UNGUARDED].index(text)}", fields, floating_point=TRAPS)["out"]


@pytest.mark.parametrize("text", GUARDED)
def test_a_guarded_operation_does_not_trap(library, text):
    np.testing.assert_allclose(run(library, text), GUARDED[text], rtol=1e-6)


@pytest.mark.parametrize("text", UNGUARDED)
def test_an_unguarded_operation_traps(library, text):
    with pytest.raises(ipusim.TileFault, match=UNGUARDED[text]):
        run(library, text)


def test_arithmetic_stays_between_accesses_to_the_controls(library):
    fields = {"in": X, "out": [0, 0], "flags": [0, 0, 0]}
    assert library.run("Controls", fields, floating_point=TRAPS)["flags"].tolist() == [3, 3, 3]


def test_integer_division_is_not_hoisted_past_an_exit_even_in_other_code(tmp_path):
    text = """
        struct Leave : Vertex {
          unsigned divisor; InOut<Vector<unsigned>> x;
          void compute() {
            const unsigned d = divisor, n = x.size();
            for (unsigned i = 0; i < n; ++i) {
              if (x[i] & 1) { x[i] = 8; if (x[n - 1 - i] == d) return; }
              x[i] /= d;
            }
          }
        };"""
    library = ipusim.compile(write(tmp_path, text))
    assert library.run("Leave", {"divisor": 0, "x": [1, 0]}, floating_point=TRAPS)["x"].tolist() == [8, 0]
