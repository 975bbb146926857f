"""<cmath> for half, float and double against NumPy and Python's math module."""

import functools
import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest

import ipusim

COUNT = 160
TYPES = {"half": np.float16, "float": np.float32, "double": np.float64}
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 2.0, 2.5, -2.5, 3.0, -3.0, np.inf, -np.inf, np.nan]


class Function(NamedTuple):
    call: str
    oracle: object
    low: float = -10
    high: float = 10
    exact: bool = False


def from_math(function, pole=lambda *_: np.nan):
    def total(*arguments):
        try:
            return function(*arguments)
        except (ValueError, OverflowError):
            return pole(*arguments)

    return np.vectorize(total, otypes=[float])


def gamma_pole(x):
    return math.copysign(np.inf, x) if x == 0 or x > 0 else np.nan


def fused(x, y):
    if not (math.isfinite(x) and math.isfinite(y)) or x * y == 0:
        return x * y - x
    return float(Fraction(x) * Fraction(y) - Fraction(x))


def round_away(x):
    return np.copysign(np.trunc(x) + np.sign(x) * (abs(x - np.trunc(x)) >= 0.5), x)


FUNCTIONS = [
    *(Function(f"{name}(x)", getattr(np, name)) for name in ["sin", "cos", "tan", "tanh", "cbrt"]),
    *(
        Function(f"{name}(x)", getattr(np, name), -80, 80)
        for name in ["exp", "exp2", "expm1", "sinh", "cosh"]
    ),
    *(Function(f"{name}(x)", getattr(np, name), 0, 100) for name in ["log", "log2", "log10"]),
    Function("log1p(x)", np.log1p, -1, 2),
    Function("asin(x)", np.arcsin, -1, 1),
    Function("fdim(x, y)", lambda x, y: np.where(x <= y, 0, x - y), exact=True),
    Function("acos(x)", np.arccos, -1, 1),
    Function("atan(x)", np.arctan),
    Function("asinh(x)", np.arcsinh),
    Function("acosh(x)", np.arccosh, 1, 10),
    Function("atanh(x)", np.arctanh, -1, 1),
    Function("erf(x)", from_math(math.erf), -4, 4),
    Function("erfc(x)", from_math(math.erfc), -3, 9),
    Function("tgamma(x)", from_math(math.gamma, gamma_pole), -15, 30),
    Function("lgamma(x)", from_math(math.lgamma, lambda _: np.inf), -15, 30),
    Function("atan2(x, y)", np.arctan2),
    Function("hypot(x, y)", np.hypot),
    Function("pow(x, y)", np.power, 0, 20),
    Function("sqrt(x)", np.sqrt, 0, 100, exact=True),
    *(
        Function(f"{name}(x)", getattr(np, name), exact=True)
        for name in ["floor", "ceil", "trunc", "rint", "fabs"]
    ),
    Function("nearbyint(x)", np.rint, exact=True),
    Function("round(x)", round_away, exact=True),
    Function("fmod(x, y)", np.fmod, exact=True),
    Function("remainder(x, y)", from_math(math.remainder), exact=True),
    Function("copysign(x, y)", np.copysign, exact=True),
    Function("fmax(x, y)", np.fmax, exact=True),
    Function("fmin(x, y)", np.fmin, exact=True),
    Function("fma(x, y, T(-x))", from_math(fused, lambda x, y: x * y - x), exact=True),
    Function("ldexp(x, -3)", lambda x: x / 8, exact=True),
    Function("frexp(x, &exponent)", lambda x: np.frexp(x)[0], exact=True),
    Function("modf(x, &whole)", lambda x: np.modf(x)[0], exact=True),
    Function("isnan(x)", np.isnan, exact=True),
    Function("isfinite(x)", np.isfinite, exact=True),
    Function("signbit(x)", np.signbit, exact=True),
]

# `double` is no tensor type, so every type travels as its bits.
SOURCE = """
#include <cmath>
#include <poplar/Vertex.hpp>
template <typename T, typename Bits> struct Maths : poplar::Vertex {
  poplar::Input<poplar::Vector<Bits>> xs, ys;
  poplar::Output<poplar::Vector<Bits>> out;
  void compute() {
    int exponent;
    T whole;
    for (unsigned i = 0; i < out.size(); ++i) {
      T x = __builtin_bit_cast(T, xs[i]), y = __builtin_bit_cast(T, ys[i]), result;
      switch (i / COUNT) { CASES }
      out[i] = __builtin_bit_cast(Bits, result);
    }
  }
};
template struct Maths<half, unsigned short>;
template struct Maths<float, unsigned>;
template struct Maths<double, unsigned long long>;
"""
BITS = {"half": "unsigned short", "float": "unsigned", "double": "unsigned long long"}


def arguments(dtype, count=COUNT):
    """For each function: special values, its usual range, and numbers of every size."""
    rng = np.random.default_rng(5)
    info = np.finfo(dtype)
    special = SPECIAL[:-3] if dtype is np.float16 else SPECIAL  # Half arithmetic has no infinity.
    shape = (2, len(FUNCTIONS), count)
    low, high = np.array([(f.low, f.high) for f in FUNCTIONS]).T[:, :, None]
    values = rng.uniform(low, high, shape)
    any_size = rng.choice([-1, 1], shape) * 2 ** rng.uniform(info.minexp, info.maxexp - 0.01, shape)
    values[..., -count // 4 :] = any_size[..., -count // 4 :]
    values[..., : count // 4] = rng.choice(special, shape)[..., : count // 4]
    values[0, :, : len(special)] = special
    return values.astype(dtype)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    path = tmp_path_factory.mktemp("maths") / "maths.cpp"
    cases = "".join(f"case {i}: result = std::{f.call}; break;\n" for i, f in enumerate(FUNCTIONS))
    path.write_text(SOURCE.replace("COUNT", str(COUNT)).replace("CASES", cases))
    library = ipusim.compile(path)

    @functools.cache
    def run(name):
        x, y = arguments(TYPES[name])
        xs, ys = (values.ravel().view(f"u{x.itemsize}") for values in (x, y))
        out = library.run(f"Maths<{name},{BITS[name]}>", {"xs": xs, "ys": ys, "out": xs})["out"]
        return x, y, out.view(x.dtype).reshape(x.shape)

    return run


def expected(function, x, y):
    with np.errstate(all="ignore"):
        wide = [x.astype(float), y.astype(float)]
        return function.oracle(*wide[: 1 + (" y" in function.call)]).astype(float)


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize("index", range(len(FUNCTIONS)), ids=[f.call.partition("(")[0] for f in FUNCTIONS])
def test_function_agrees_with_numpy(results, name, index):
    function, info = FUNCTIONS[index], np.finfo(TYPES[name])
    x, y, actual = (values[index] for values in results(name))
    wanted = expected(function, x, y)
    with np.errstate(over="ignore"):
        rounded = wanted.astype(x.dtype)
    # Half saturates, and the chip flushes subnormal floats.
    unlike_ieee = {"half": np.isinf(rounded), "float": (abs(wanted) < info.tiny) & (wanted != 0)}
    keep = ~unlike_ieee.get(name, np.zeros(COUNT, bool))
    assert keep.sum() > COUNT // 4
    if function.exact:
        np.testing.assert_array_equal(actual[keep], rounded[keep])
    else:
        relative = {"half": 1e-3, "float": 2e-6, "double": 1e-14}[name]
        # lgamma's error is absolute near its zeros.
        absolute = relative if function.call == "lgamma(x)" else 2 * info.smallest_subnormal
        np.testing.assert_allclose(actual[keep], rounded[keep], rtol=relative, atol=absolute)


def test_a_finite_result_raises_no_flag(tmp_path):
    """The routines are optimised, so a step that their source guards could run and trap."""
    cases = "".join(f"case {i}: result = std::{f.call}; break;\n" for i, f in enumerate(FUNCTIONS))
    source = SOURCE.replace("COUNT", "64").replace("CASES", cases)
    path = tmp_path / "flags.cpp"
    path.write_text(
        source.replace(
            "out[i] = __builtin_bit_cast(Bits, result);",
            """const unsigned flags = __builtin_ipu_uget(CSR_W_FP_STS__INDEX);
            __builtin_ipu_uput(flags, CSR_W_FP_CLR__INDEX);
            out[i] = __builtin_ipu_isfinite(float(result)) ? flags : 0;""",
        )
    )
    sizes = np.float32([0, 1e-30, 0.5, 1, 100, 3e38, -2, -3e38])
    x, y = (np.tile(each.ravel(), len(FUNCTIONS)).view(np.uint32) for each in np.meshgrid(sizes, sizes))
    library = ipusim.compile(path, flags=["-ffp-exception-behavior=maytrap"])
    flags = library.run("Maths<float,unsigned>", {"xs": x, "ys": y, "out": x})["out"].reshape(-1, 64)
    assert [function.call for function, row in zip(FUNCTIONS, flags, strict=True) if row.any()] == []
