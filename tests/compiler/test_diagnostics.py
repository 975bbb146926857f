"""Macros in pragmas and in diagnostics, and messages that name their cause."""

import subprocess

import pytest

import ipusim
from compiler.sources import marked_line, write
from ipusim import compiler

STRICT = ["-Wall", "-Wextra", "-Werror"]
SPELLINGS = """
    #define TEXT(x) #x
    #define SCRATCH "$m0", "$a0:1"
    #define MODE(name) __attribute__((target(#name)))
    #define APART(a, b) [[poplar::constraint(TEXT(elem(*a) != elem(*b)))]]
    #define HALF(x) x##_h
    #define IS_ZERO(x) ((x) == 0)
    #define KEEP(x) x = x
    #define SAME(a, b) ((a) == (b))"""
USER = """
    #include "spellings.h"
    MODE(supervisor) int helper(int x) { return x; }
    struct APART(x, y) V : Vertex {
      InOut<int> x, y;
      void compute() {
        int n = *x;
        asm volatile("" : : : SCRATCH, TEXT($m1));
        KEEP(n);
        if (IS_ZERO(n)) n = HALF(2.5) * 2;
        *x = n + SAME(n, n);
      }
    };"""


def vertex(body, before=""):
    return f"{before}\nstruct V : Vertex {{ InOut<int> x; void compute() {{\n{body}\n}} }};"


def result(path, *flags):
    return ipusim.compile(path, flags=flags).run("V", {"x": 0})["x"]


def failure(path, *flags):
    with pytest.raises(ipusim.CompileError) as caught:
        ipusim.compile(path, flags=flags)
    return caught.value


@pytest.mark.parametrize(
    "pragma",
    [
        "#pragma unroll WAYS",
        "#pragma GCC unroll (TWICE(2) - 1)",
        "#pragma clang loop unroll_count(WAYS) vectorize(disable)",
        '_Pragma("unroll WAYS")',
        "PRAGMA(unroll(WAYS))",
    ],
)
def test_a_macro_reaches_a_loop_pragma(tmp_path, pragma):
    macros = """
        #define PRAGMA(x) _Pragma(#x)
        #define TWICE(x) (2 * (x))
        #pragma push_macro("WAYS")
        #undef WAYS
        #pragma pop_macro("WAYS")"""
    loop = f'{pragma}\nfor (int i = 0; i < 300; ++i) asm volatile("setzi $mzero, 77");'
    path = write(tmp_path, vertex(loop, macros))
    assert compiler.compile_to_assembly([path], flags=["-DWAYS=3"]).count(", 77") in (3, 6)


def test_a_macro_reaches_pragma_pack(tmp_path):
    before = "#define N 2\n#pragma pack(push, N)\nstruct S { char a; int b; };\n#pragma pack(pop)"
    assert result(write(tmp_path, vertex("*x = sizeof(S);", before)), *STRICT) == 6


@pytest.mark.parametrize("flags", [STRICT, ["-Werror=parentheses-equality"], ["-Wall"]], ids=str)
def test_macros_are_forgiven_and_may_hold_popcs_spellings(tmp_path, flags, caplog):
    write(tmp_path, SPELLINGS, "spellings.h")
    library = ipusim.compile(write(tmp_path, USER), flags=flags)
    assert library.run("V", {"x": 0, "y": 0})["x"] == 6
    assert not caplog.text


def test_a_real_warning_counts_beside_a_clobber(tmp_path):
    path = write(tmp_path, vertex('int n; asm("" : : : "$m0"); *x = n; // here'))
    error = failure(path, *STRICT)
    assert error.line == marked_line(path)
    assert "uninitialized" in error.message
    assert '"$m0"); *x = n; // here' in error.message


def test_the_same_expansion_by_hand_is_not_forgiven(tmp_path):
    body = "int n = *x; if (TEST) *x = 1;"
    assert result(write(tmp_path, vertex(body, "#define TEST (n == 0)")), *STRICT) == 1
    assert (
        "parentheses" in failure(write(tmp_path, vertex(body.replace("TEST", "(n == 0)"))), *STRICT).message
    )


@pytest.mark.parametrize("use", ["int n = BAD(1); // here", "void f() { BAD(1); } // here"])
def test_an_error_quotes_the_source_and_names_the_macro(tmp_path, use):
    path = write(tmp_path, f"#define BAD(x) (x + missing)\n{use}")
    error = failure(path)
    assert error.line == marked_line(path)
    assert use in error.message
    assert "expanded from macro 'BAD'" in error.message


def test_warnings_repeat_from_a_warm_cache_with_no_clang(tmp_path, caplog, monkeypatch):
    path = write(tmp_path, vertex("#warning look\n#pragma unroll N\nfor (int i = 0; i < 2; ++i) ++*x;"))
    assert result(path, "-DN=2") == 2
    monkeypatch.setattr(subprocess, "Popen", None)
    assert result(path, "-DN=2") == 2
    assert caplog.text.count("warning: look") == 2


@pytest.mark.parametrize(
    ("literal", "value"), [("0x1.8p1_h", 3), ("2'048.0_h", 2048), ("1e+1_h", 10), (".5e1_h", 5), ("7_h", 7)]
)
def test_half_literals(tmp_path, literal, value):
    body = f"static_assert(sizeof({literal}) == 2); *x = {literal};"
    assert result(write(tmp_path, vertex(body))) == value


@pytest.mark.parametrize(
    ("base", "method", "advice"),
    [
        ("MultiVertex", "void compute() {}", "compute(unsigned id)"),
        ("Vertex", "void compute(unsigned) {}", "void compute()"),
        ("SupervisorVertex", "void Compute() {}", "void compute()"),
    ],
)
def test_a_wrong_compute_is_explained(tmp_path, base, method, advice):
    path = write(tmp_path, f"\nstruct K : {base} {{ {method} }}; // here")
    error = failure(path)
    assert error.line == marked_line(path)
    assert advice in error.message
    assert "__runCodelet" not in error.message


def test_a_template_must_be_instantiated(tmp_path):
    text = "template <class T> struct K : Vertex { void compute() {} }; template class K<int>;"
    with pytest.raises(ipusim.GraphError, match=r"template class K<float>;.*K<int>"):
        ipusim.compile(write(tmp_path, text)).run("K<float>", {})


@pytest.mark.parametrize("flag", ["-O0", "-O2", "-w"])
def test_a_missing_return_is_named(tmp_path, flag):
    path = write(tmp_path, "struct V : Vertex { InOut<int> x;\n bool compute() { *x = 1; } // here\n};")
    with pytest.raises(ipusim.TileFault, match="no `return`") as caught:
        result(path, flag)
    assert caught.value.location == f"{path}:{marked_line(path)}"


def test_a_plain_pointer_into_an_input_is_a_warning(tmp_path, caplog):
    text = "struct V : Vertex { Input<Vector<int>> x; bool compute() { int *p = &x[0]; return *p; } };"
    path = write(tmp_path, text)
    assert ipusim.compile(path, flags=["-DIPUSIM_WRITABLE_INPUTS"]).run("V", {"x": [1]}).status
    assert not caplog.text
    assert ipusim.compile(path, flags=["-Werror"]).run("V", {"x": [1]}).status
    assert "test.cpp:3: warning: only older SDKs" in caplog.text
