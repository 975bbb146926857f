"""The names that the SDK's headers bring, and what the types of fields allow."""

import itertools
import math

import numpy as np
import pytest
from compiler.sources import SUPERVISOR, write

import ipusim
from device.expressions import Results
from ipusim import clang


def check_syntax(text, language="c++", arch="ipu21"):
    flags = [*clang.language_flags(language), *clang.preprocessor_flags(language, arch)]
    output = clang.run([*flags, "-Wall", "-S", "-emit-llvm", "-x", language, "-"], text, name="<text>")
    assert not output.warnings


@pytest.mark.parametrize(
    "header", ["ipudef.h", "ipu_builtins.h", "poplar/Vertex.hpp", "poplar/HalfFloat.hpp"]
)
def test_what_ipudef_brings(header):
    check_syntax(f"""#include <{header}>
        static_assert(std::numeric_limits<half>::max() == 65504 && std::numeric_limits<half>::min() == 0);
        static_assert(__is_same(rptsize_t, ap_int<__IPU_REPEAT_COUNT_SIZE__, false>));
        half widen(quarter x) {{ return quarterToHalf(&x, {{quarter_metadata::f152, 0}}); }}""")


@pytest.mark.parametrize("arch", ["ipu2", "ipu21"])
def test_a_file_without_includes_keeps_the_names_for_itself(arch):
    check_syntax("int quarter, ap_int, size_t, std, half_exp; half4 x; rptsize_t count;", arch=arch)


@pytest.mark.parametrize(
    "header",
    ["cmath", "math.h", "stddef.h", "cstdint", "cstdlib", "cassert", "cfloat", "climits", "cctype", "array"],
)
def test_size_t_is_global(header):
    check_syntax(f"#include <{header}>\nsize_t count; std::size_t size; ptrdiff_t step;")


def test_the_headers_that_are_c():
    headers = ["ipudef.h", "math.h", "__vector_math.h", "__memory_intrinsics.h", "poplar/QuarterFloat.hpp"]
    text = "".join(f"#include <{header}>\n" for header in headers)
    check_syntax(text + "half4 f(const half4 **p) { return half4_exp(ipu_half4_load_postinc(p, 1)); }", "c")


def test_a_program_may_define_a_maths_name_itself(tmp_path):
    preamble = "#include <ipu_vector_math>\nstatic float sigmoidf(float x) { return x + 1; }"
    Results(tmp_path, preamble, ["sigmoidf(hide(2.0f))"]).check("sigmoidf(hide(2.0f))", 3.0)


IN_NUMPY = "sqrt sin cos exp exp2 log log10 log2 fabs floor ceil trunc rint tanh fmin fmax copysign"
MATHS = {name: getattr(np, name) for name in IN_NUMPY.split()}
MATHS |= {"pow": np.power, "nearbyint": np.rint, "round": np.rint, "rsqrt": lambda x: x**-0.5}
MATHS |= {"fma": lambda x, y, z: x * y + z, "sigmoid": lambda x: 1 / (1 + np.exp(-x))}
ARITIES = {"fmin": 2, "fmax": 2, "copysign": 2, "pow": 2, "fma": 3}
OPERANDS = np.array([[0.75, 2.25, 1.125, 3.75], [-2, 3, 1, -1], [1, 2, 3, 4]])
TYPES = {
    "half": (np.float16, 1),
    "half2": (np.float16, 2),
    "half4": (np.float16, 4),
    "float2": (np.float32, 2),
}


@pytest.mark.parametrize("header", ["", "#include <ipu_vector_math>\n"], ids=["linked", "inline"])
def test_c_names_of_maths(tmp_path, header):
    declarations, cases = [], {}
    names = [(f"{type}_{name}", type, name) for type, name in itertools.product(TYPES, MATHS)]
    for symbol, type, name in [*names, ("rsqrtf", "float", "rsqrt"), ("sigmoidf", "float", "sigmoid")]:
        dtype, lanes = TYPES.get(type, (np.float32, 1))
        operands = OPERANDS[: ARITIES.get(name, 1), :lanes]
        declarations.append(f'extern "C" {type} {symbol}({", ".join([type] * len(operands))});\n')
        arguments = ", ".join(f"hide({type}{{{', '.join(map(str, row))}}})" for row in operands)
        cases[f"{symbol}({arguments})"] = MATHS[name](*operands).astype(dtype)
    results = Results(tmp_path, header or "".join(declarations), list(cases))
    for expression, expected in cases.items():
        np.testing.assert_allclose(results.value(expression, expected), expected, 2e-3, err_msg=expression)


@pytest.mark.parametrize(
    "declarations",
    [
        "#include <ipu_memory_intrinsics>",
        """extern "C" float2 ipu_float2_load_postinc(const float2 **, int);
        extern "C" void ipu_float2_store_postinc(float2 **, float2, int);""",
    ],
    ids=["inline", "linked"],
)
def test_c_names_of_stepping_accesses(tmp_path, declarations):
    preamble = f"""{declarations}
        float4 swapped() {{
          const float2 source[2] = {{{{1, 2}}, {{3, 4}}}}, *from = hide(source + 1);
          float2 pairs[2], *to = pairs;
          for (int i = 0; i < 2; ++i) ipu_float2_store_postinc(&to, ipu_float2_load_postinc(&from, -1), 1);
          return __builtin_bit_cast(float4, pairs);
        }}"""
    Results(tmp_path, preamble, ["swapped()"]).check("swapped()", np.float32([3, 4, 1, 2]))


def test_integers_of_any_width(tmp_path):
    cases = {
        "int(ap_int<12, false>(hide(4097)))": 1,
        "int(ap_int<5, true>(hide(17)))": -15,
        "ap_int<12, false>(hide(4095)) + ap_int<12, false>(1)": 4096,
        "int(ap_int<3, false>(hide(6)) += 3)": 1,
        "int(ap_int<3, false>(hide(7))++)": 7,
        "(long long)ap_int<40, true>(hide(1ll << 39))": np.int64(-(2**39)),
    }
    results = Results(tmp_path, "", list(cases))
    for expression, expected in cases.items():
        results.check(expression, expected)


def test_intrinsics_that_take_every_float_type(tmp_path):
    functions = {"rsqrt": 0.5, "sigmoid": 1 / (1 + math.exp(-4)), "tanh": math.tanh(4)}
    ir = "".join(
        f"""declare <4 x half> @llvm.colossus.{name}.v4f16(<4 x half>)
        define <4 x half> @{name}_of(<4 x half> %x) {{
          %y = call <4 x half> @llvm.colossus.{name}.v4f16(<4 x half> %x)
          ret <4 x half> %y
        }}\n"""
        for name in functions
    )
    text = "".join(f'extern "C" half4 {name}_of(half4);' for name in functions)
    text += """struct Three : Vertex {
          InOut<Vector<half>> x;
          void compute() {
            const half4 fours = {x[0], x[1], x[2], x[0]};
            x[0] = rsqrt_of(fours)[0], x[1] = sigmoid_of(fours)[2], x[2] = tanh_of(fours)[3];
          }
        };"""
    library = ipusim.compile(write(tmp_path, text), write(tmp_path, ir, "maths.ll"))
    np.testing.assert_allclose(library.run("Three", {"x": [4] * 3})["x"], list(functions.values()), 1e-3)


def test_vector_fields_have_the_operators_of_pointers(tmp_path):
    text = """
        struct Sizes : Vertex {
          Input<Vector<int>> a; InOut<Vector<int>> out; Input<VectorList<int>> list;
          Vector<Input<Vector<int>>> rows;
          static_assert(std::is_const_v<std::remove_reference_t<decltype((*a)[0])>>);
          NO_INSTRUMENT void compute() {
            for (int x : *a) (*out)[0] += x;
            out->data()[1] = a->size() + 10 * list->size() + 100 * (*list)[1]->size();
            out[1] += 1000 * rows[0]->size();
          }
        };"""
    fields = {"a": [5, 6, 7], "out": [0, 0], "list": [[1], [1] * 4], "rows": [[1] * 5]}
    assert ipusim.compile(write(tmp_path, text)).run("Sizes", fields)["out"].tolist() == [18, 5423]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_conditional_chooses_between_halves(tmp_path, level):
    values = {"in": 1.5, "io": 2.5, "out": 3.5, "plain": 4.5, "half(5.5f)": 5.5, "6.5f": 6.5}
    pairs = [pair for pair in itertools.product(values, repeat=2) if {"in", "io", "out"} & set(pair)]
    statements = "".join(f"chosen[{i}] = first ? {x} : {y};" for i, (x, y) in enumerate(pairs))
    text = f"""
        struct Choose : Vertex {{
          Input<half> in; InOut<half> io; Output<half> out; half plain; bool first;
          Output<Vector<half>> chosen; Output<half> copied, mixed;
          void compute() {{
            *out = 3.5f;
            {statements}
            copied = io;
            mixed = first ? io : out;
            std::swap(copied, out);
            *copied += *out;
          }}
        }};"""
    library = ipusim.compile(write(tmp_path, text), flags=[level])
    for side, first in enumerate([True, False]):
        fields = {"in": 1.5, "io": 2.5, "out": 0, "plain": 4.5, "first": first, "copied": 0, "mixed": 0}
        run = library.run("Choose", {**fields, "chosen": [0] * len(pairs)})
        assert run["chosen"].tolist() == [values[pair[side]] for pair in pairs]
        assert (run["copied"], run["mixed"], run["out"]) == (2.5, [2.5, 3.5][side], 6)


@pytest.mark.parametrize("target", ["", SUPERVISOR])
def test_the_supervisor_runs_an_external_exchange_vertex(tmp_path, target):
    text = f"""
        struct Mode : ExternalExchangeVertex {{
          Output<int> worker;
          {target} void compute() {{ *worker = __builtin_ipu_is_worker_mode(); }}
        }};"""
    library = ipusim.compile(write(tmp_path, text))
    assert list(library.vertices) == ["Mode"]
    assert library.run("Mode", {"worker": 7})["worker"] == 0


def test_no_vector_has_the_layout_of_a_scalar(tmp_path):
    with pytest.raises(ipusim.CompileError, match="NOT_A_VECTOR is not a layout"):
        ipusim.compile(write(tmp_path, "Vector<int, VectorLayout::NOT_A_VECTOR> x;"))
