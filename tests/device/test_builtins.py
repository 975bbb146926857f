"""The builtins and the ipu:: headers. Each must reach the right instruction with its operands in order."""

import ml_dtypes
import numpy as np
import pytest
from compiler.sources import library_at

import ipusim
from device.expressions import Results

f16, f32, i16, i32, u32 = np.float16, np.float32, np.int16, np.int32, np.uint32
X, Y = np.array([-1.5, 2, 0.25, -8]), np.array([1, 2, -4, 3])

PREAMBLE = """
#include <ipu_intrinsics>
#include <ipu_memory_intrinsics>
#include <poplar/IeeeHalf.hpp>
#include <poplar/QuarterFloat.hpp>
#define OPERANDS(name, a, b, c, d) \\
  auto name##f32() { return hide(float(a)); } \\
  auto name##f32v2() { return hide(float2{a, b}); } \\
  auto name##f16v2() { return hide(half2{a, b}); } \\
  auto name##f16v4() { return hide(half4{a, b, c, d}); }
OPERANDS(x_, -1.5f, 2, 0.25f, -8)
OPERANDS(y_, 1, 2, -4, 3)
unsigned low() { return hide(0x33221100u); }
unsigned high() { return hide(0x77665544u); }
half4 odd() { return hide((half4)ushort4{0x7c00, 0x7e00, 1, 0xbc00}); }
void clear() { __builtin_ipu_uput(1u << CSR_W_FP_CLR__ZAACC__SHIFT, CSR_W_FP_CLR__INDEX); }
void scaled_by_ten() { __builtin_ipu_uput(10.0f, CSR_W_TAS__INDEX); }
float2 accumulators() { return __builtin_ipu_gina(float2{0, 0}, 0); }
float stepped() {
  float data[4] = {1, 2, 3, 4}, *to = data;
  const float *from = hide(data + 3);
  ipu::store_postinc(&to, ipu::load_postinc(&from, -2), 2);
  ipu::store_postinc(&to, ipu::load_postinc(&from, 1), 1);
  return ((data[0] * 10 + data[1]) * 10 + data[2]) * 10 + *to;
}
constexpr quarter_metadata F143{quarter_metadata::f143, 0}, F152{quarter_metadata::f152, 2};
"""

SHAPES = {"f32": (f32, 1), "f32v2": (f32, 2), "f16v2": (f16, 2), "f16v4": (f16, 4)}
LANEWISE = {"max": np.maximum(X, Y), "min": np.minimum(X, Y)}
LANEWISE |= {"absadd": abs(X) + abs(Y), "absmax": np.maximum(abs(X), abs(Y))}
COMPARISONS = {"eq": X == Y, "ne": X != Y, "lt": X < Y, "le": X <= Y, "gt": X > Y, "ge": X >= Y}

BUILTINS = {
    **{
        f"{shape}{name}(x_{shape}(), y_{shape}())": lanes[:count].astype(dtype)
        for name, lanes in LANEWISE.items()
        for shape, (dtype, count) in SHAPES.items()
    },
    **{f"cmp{name}(x_f16v4(), y_f16v4())": -lanes.astype(i16) for name, lanes in COMPARISONS.items()},
    "cmplt(x_f32v2(), y_f32v2())": i32([-1, 0]),
    "clamp(x_f16v4(), half2{-2, 1})": f16(X.clip(-2, 1)),
    "clamp(x_f32(), float2{-1, 1})": -1.0,
    "f16v4sum(x_f16v4())": f32([0.5, -7.75]),
    "f16v4maxc(x_f16v4())": f16([2, 0.25]),
    "f16v2maxc(x_f16v2())": f16(2),
    "exp2(y_f16v2())": f16([2, 4]),
    "log2(y_f16v2())": f16([0, 1]),
    "andc(x_f32v2(), float2{-0.0f, -0.0f})": f32([1.5, 2]),
    "or(y_f32(), -0.0f)": -1.0,
    "not(y_f32())": ~f32(1).view(i32),
    "andc(low(), 0x1111)": 0x33220000,
    "bitrev8(low())": u32(0xCC448800),
    "cms(hide(-4))": 29,
    "popc(low())": 8,
    "swap8(low())": 0x22330011,
    "sort8(low())": 0x33112200,
    "shuf8x8lo(low(), high())": 0x55114400,
    "shuf8x8hi(low(), high())": 0x77336622,
    "sort8x8lo(low(), high())": 0x66442200,
    "sort8x8hi(low(), high())": 0x77553311,
    "roll8r(low(), high())": 0x44332211,
    "roll8l(low(), high())": 0x66554433,
    "roll16(low(), high())": 0x55443322,
    "roll32(x_f32v2(), y_f32v2())": f32([2, 1]),
    "sort4x32lo(x_f32v2(), y_f32v2())": f32([-1.5, 1]),
    "isinf(odd())": i16([1, 0, 0, 0]),
    "isnan(odd())": i16([0, 1, 0, 0]),
    "isfinite(odd())": i16([0, 0, 1, 1]),
    "isfinite(x_f32())": 1,
    "f16tof32(hide(half(3)))": 3.0,
    "f16v2tof32(x_f16v2())": f32(X[:2]),
    "f32v2tof16(x_f32v2())": f16(X[:2]),
    "f32v4tof16(hide(float4{1, 2, -4, 3}))": f16(Y),
    "is_worker_mode()": np.True_,
    "get_worker_id()": 0,
    "get_tile_id()": 0,
}

CASES = {f"__builtin_ipu_{call}": expected for call, expected in BUILTINS.items()} | {
    "clear(), __builtin_ipu_mac(x_f32v2(), y_f32v2()), accumulators()": f32([-1.5, 4]),
    "clear(), __builtin_ipu_f32v4sqacc(hide(float4{3, 4, 5, 6})), accumulators()": f32([9, 16]),
    "clear(), __builtin_ipu_f16v4acc(x_f16v4()), __builtin_ipu_f16v4gacc()": f16(X),
    "__builtin_ipu_uput(2.0f, 0x103), __builtin_ipu_ugetf(0x103)": 2.0,
    "scaled_by_ten(), __builtin_ipu_f32v2axpy(x_f32v2(), y_f32v2()), accumulators()": f32([8.5, 22]),
    "scaled_by_ten(), ipu::axpy(x_f32v2(), y_f32v2()), accumulators()": f32([8.5, 22]),
    "clear(), __builtin_ipu_f32v2aop(x_f32v2(), y_f32v2(), 0), accumulators()": f32([-1.5, 2]),
    "clear(), __builtin_ipu_f32v2gina(x_f32v2(), 1000)": f32([0, 0]),
    "__builtin_ipu_urand64() != __builtin_ipu_urand64()": np.True_,
    "__builtin_fabsf(__builtin_ipu_urand_f32()) <= 0.5f": np.True_,
    "__builtin_ipu_rmask(x_f32v2(), __builtin_bit_cast(float, 1 << 16))": f32(X[:2]),
    "ipu::andc(low(), 0x1111u)": 0x33220000,
    "ipu::clz(hide(0u)) + ipu::clz(low())": 34,
    "ipu::clamp(x_f16v4(), half2{0, 1})": f16(X.clip(0, 1)),
    "ipu::sum(y_f16v2())": 3.0,
    "ipu::fabs(x_f16v4())": f16(abs(X)),
    "ipu::floor(x_f16v4())": f16(np.floor(X)),
    "ipu::copysign(y_f16v4(), x_f16v4())": f16(np.copysign(Y, X)),
    "ipu::exp2(y_f16v4())": f16(2.0**Y),
    "ipu::pow(y_f32v2(), x_f32v2())": f32([1, 4]),
    "ipu::fma(x_f32v2(), y_f32v2(), y_f32v2())": f32([-0.5, 6]),
    "ipu::rsqrt(hide(float2{4, 16}))": f32([0.5, 0.25]),
    "ipu::sigmoid(hide(0.0f))": 0.5,
    "stepped()": 4224.0,
    "poplar::toQuarter(hide(0.8f), F143)": f32(0.8).astype(ml_dtypes.float8_e4m3fnuz).view(np.uint8),
    "poplar::toQuarter(hide(-3.3f), F152)": f32(-3.3 / 4).astype(ml_dtypes.float8_e5m2fnuz).view(np.uint8),
    "poplar::toQuarter(hide(250.0f), F143)": np.uint8(0x7F),
    "poplar::toFloat(hide(quarter{0x38}), F152)": 1.0,
    "poplar::IeeeHalf(hide(1e5f)).bit16()": f16(np.inf),
    "poplar::IeeeHalf(hide(3e-6f)).bit16()": f16(3e-6),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return Results(tmp_path_factory.mktemp("builtins"), PREAMBLE, list(CASES))


@pytest.mark.parametrize("expression", CASES)
def test_expression(results, expression):
    results.check(expression, CASES[expression])


def test_builtins_need_no_include_in_unoptimised_c(tmp_path):
    (tmp_path / "helper.c").write_text("""
        float helper(float x) {
          __builtin_ipu_uput(x, 0x103);
          return __builtin_ipu_max(__builtin_ipu_ugetf(0x103), 1.0f) + (__builtin_ipu_get(1) & 7);
        }""")
    (tmp_path / "vertex.cpp").write_text("""
        #include <poplar/Vertex.hpp>
        extern "C" float helper(float);
        struct Caller : poplar::Vertex {
          poplar::InOut<float> x;
          void compute() { *x = helper(*x); }
        };""")
    library = ipusim.compile(tmp_path / "helper.c", tmp_path / "vertex.cpp", flags=["-O0"])
    assert [library.run("Caller", {"x": x})["x"] for x in (-3.0, 7.0)] == [1, 7]


library = library_at(
    """
    template <typename V, typename Lane> struct Test : Vertex {
      Input<Vector<Lane, VectorLayout::SPAN, 8>> bits;
      Output<Vector<Lane, VectorLayout::SPAN, 8>> nan, inf, finite;
      Output<unsigned> flags;
      void compute() {
        using Lanes = decltype(__builtin_ipu_isnan(V()));
        for (unsigned i = 0; i < bits.size(); i += sizeof(V) / sizeof(Lane)) {
          const V x = *reinterpret_cast<const V *>(&bits[i]);
          *reinterpret_cast<Lanes *>(&nan[i]) = __builtin_ipu_isnan(x);
          *reinterpret_cast<Lanes *>(&inf[i]) = __builtin_ipu_isinf(x);
          *reinterpret_cast<Lanes *>(&finite[i]) = __builtin_ipu_isfinite(x);
        }
        *flags = __builtin_ipu_uget(CSR_W_FP_STS__INDEX);
      }
    };
    template struct Test<float, unsigned>;
    template struct Test<float2, unsigned>;
    template struct Test<half2, unsigned short>;
    template struct Test<half4, unsigned short>;

    struct Quarters : Vertex {
      Input<Vector<half>> x; Output<Vector<unsigned char>> codes; Output<Vector<half>> back;
      Output<unsigned> format, scale;
      void compute() {
        const quarter_metadata metadata = {quarter_metadata::f143, 2};
        for (unsigned i = 0; i < x.size(); ++i) {
          const quarter small = halfToQuarter(&x[i], metadata);
          codes[i] = small.value;
          back[i] = quarterToHalf(&small, metadata);
        }
        *format = __builtin_ipu_uget(9), *scale = __builtin_ipu_uget(10);
      }
    };""",
    "-O0",
    "-O2",
)


@pytest.mark.parametrize("vector", ["float", "float2", "half2", "half4"])
def test_tests_of_class_give_one_and_raise_nothing(library, vector):
    dtype, lane = (f16, "unsigned short") if "half" in vector else (f32, "unsigned int")
    bits = np.array([0, 1, np.finfo(dtype).max, np.inf, np.nan], dtype).view(f"u{dtype().itemsize}")
    bits = np.concatenate([bits, bits + 1])  # A denormal and a signalling NaN are among these.
    bits = np.random.default_rng(0).choice(np.concatenate([bits, (-bits.view(dtype)).view(bits.dtype)]), 200)
    outputs = dict.fromkeys(["nan", "inf", "finite"], 0 * bits)
    run = library.run(f"Test<{vector}, {lane}>", {"bits": bits, "flags": 9, **outputs})
    for name in outputs:
        np.testing.assert_array_equal(run[name], getattr(np, f"is{name}")(bits.view(dtype)))
    assert run["flags"] == 0


def convert(library, x, **behaviour):
    fields = {"x": x, "codes": np.zeros(len(x)), "back": np.zeros(len(x)), "format": 0, "scale": 0}
    return library.run("Quarters", fields, floating_point=ipusim.FloatingPoint(**behaviour))


def test_quarter_routines_convert_and_leave_their_configuration(library):
    x = f16(np.random.default_rng(0).normal(size=40) * 50)
    expected = (x / 4).astype(ml_dtypes.float8_e4m3fnuz)
    run = convert(library, x)
    np.testing.assert_array_equal(run["codes"], expected.view(np.uint8))
    np.testing.assert_array_equal(run["back"], expected.astype(f16) * 4)
    assert (run["format"], run["scale"]) == (2, 2)


def test_quarter_routines_obey_the_control_register(library):
    assert convert(library, [2000])["codes"][0] == 0x7F
    assert convert(library, [2000], nanoo=True)["codes"][0] == 0x80
    assert set(convert(library, [4.25] * 64, stochastic=True)["back"]) == {4, 4.5}
    with pytest.raises(ipusim.TileFault, match="overflow"):
        convert(library, [2000], overflow=True)
