"""The calling convention, against assembly that follows Graphcore's, and objects of format 1."""

from pathlib import Path

import pytest

import ipusim
from compiler.sources import SUPERVISOR, write
from ipusim import compiler

LEVELS = pytest.mark.parametrize("level", ["-O0", "-O2"])
OLD = [Path(__file__).parent / "format_1" / f"{name}.o.bin" for name in ("printing", "helpers")]
PRINTED = "1.50 7 1099511627776\n3 1.5\n14.5 123456789\n"

# peek(n, ...) is word n of its arguments. relay(f, a, b, c) calls f(a, b, c) with three words on the stack.
VARIADIC_ASSEMBLY = """
    .globl peek, relay
    peek:
      ld32 $m0, $sp, $mzero, 0
      ld32 $m0, $sp, $mzero, $m0
      br $lr
    relay:
      add $sp, $sp, -16
      st32 $m1, $sp, $mzero, 0
      st32 $m2, $sp, $mzero, 1
      st32 $m3, $sp, $mzero, 2
      st32 $lr, $sp, $mzero, 3
      setzi $lr, 1f
      br $m0
    1:
      ld32 $lr, $sp, $mzero, 3
      add $sp, $sp, 16
      br $lr"""

# rotate moves each word of a 128-bit vector down by one. last(f) is the top word of f().
VECTOR_ASSEMBLY = """
    .globl rotate, rotate_halves, last, second_pair
    rotate:
    rotate_halves:
      mov $a4, $a0
      mov $a0, $a1
      mov $a1, $a2
      mov $a2, $a3
      mov $a3, $a4
      br $lr
    last:
      add $sp, $sp, -8
      st32 $lr, $sp, $mzero, 0
      setzi $lr, 1f
      br $m0
    1:
      mov $a0, $a3
      ld32 $lr, $sp, $mzero, 0
      add $sp, $sp, 8
      br $lr
    second_pair:
      ld32 $m0, $sp, $mzero, 0
      add $m0, $m0, $m2
      br $lr"""


def printed(tmp_path, declarations, body, *others, level="-O2"):
    text = f"""
        #include <cstdarg>
        #include <cstdio>
        {declarations}
        struct V : Vertex {{ float x; void compute() {{ {body} }} }};"""
    return ipusim.compile(*others, write(tmp_path, text), flags=[level]).run("V", {"x": 2}).stdout


@LEVELS
def test_variadic_arguments_are_not_padded(tmp_path, level):
    declarations = """
        extern "C" unsigned peek(int, ...), relay(void *, const void *, unsigned, unsigned);
        unsigned high(int, ...) { return 0; }
        unsigned top(void *first, ...) {
          va_list rest;
          va_start(rest, first);
          return va_arg(rest, unsigned long long) >> 32;
        }
        unsigned named(void *, long long wide, ...) { return wide >> 32; }"""
    body = """
        printf("%x %x %x ", peek(2, 5ll << 32), peek(2, 2.5), peek(2, float2{0, x}));
        printf("%u %u ", relay((void *)top, 0, 1, 2), relay((void *)named, 0, 3, 4));
        relay((void *)printf, "%.1f", 0, 0x40040000);"""
    assembly = write(tmp_path, VARIADIC_ASSEMBLY, "words.S")
    assert printed(tmp_path, declarations, body, assembly, level=level) == "5 40040000 40000000 2 4 2.5"


@LEVELS
def test_every_type_comes_through_a_va_list(tmp_path, level):
    declarations = """
        struct Big { long long a; int b; };
        struct Small { char c; };
        [[gnu::noinline]] void show(int n, Big first, ...) {
          va_list rest, copy;
          va_start(rest, first);
          Big big = va_arg(rest, Big);
          printf("%lld %lld %d %c ", first.a, big.a, big.b, va_arg(rest, Small).c + n);
          va_arg(rest, int);
          printf("%g ", va_arg(rest, float4)[3]);
          printf("%g ", (float)__builtin_va_arg(rest, half4)[2]);
          va_copy(copy, rest);
          vprintf("%g %d %lld", copy);
        }"""
    body = (
        "show(1, {9, 0}, Big{1ll << 33, 3}, Small{'a'}, 0, float4{0, 0, 0, x}, half4{0, 0, 7}, .5, 1, -1ll);"
    )
    assert printed(tmp_path, declarations, body, level=level) == "9 8589934592 3 b 2 7 0.5 1 -1"


@LEVELS
def test_wide_vectors_come_back_in_registers(tmp_path, level):
    declarations = """
        extern "C" { float4 rotate(float4); half8 rotate_halves(half8); float last(float4 (*)()); }
        extern "C" int second_pair(int, int4);
        volatile float seed = 5;
        float4 stored[2];
        float4 made() { return seed > 0 ? float4{1, 2, 3, seed} : rotate(stored[0]); }
        [[gnu::noinline]] float4 varied(int n, ...) { return rotate(float4{0, 0, (float)n, 0}); }
        struct Shape { [[gnu::noinline]] virtual int4 corners(int n) { return int4{0, 1, 2, n}; } };
        float4 (*volatile pointer)(float4) = rotate;"""
    body = """
        Shape shape, *volatile any = &shape;
        stored[1] = rotate(float4{x, 3, 4, 5});
        printf("%g %g %g ", stored[1][0], stored[1][3], pointer(stored[1])[3]);
        printf("%g %g ", (float)rotate_halves(half8{1, 2, 3, 4, 5, 6, 7, 8})[7], last(made));
        printf("%g %d %d", varied(6, 1.0)[1], any->corners(8)[3], second_pair(0, int4{1, 0, 20, 0}));"""
    assembly = write(tmp_path, VECTOR_ASSEMBLY, "vectors.S")
    assert printed(tmp_path, declarations, body, assembly, level=level) == "3 2 3 2 5 6 8 21"


def test_a_supervisor_returns_wide_vectors(tmp_path):
    text = f"""
        [[gnu::noinline]] int4 ramp(int n) {{ return int4{{n, n + 1, n + 2, n + 3}}; }}
        struct S : SupervisorVertex {{
          InOut<int> x;
          {SUPERVISOR} void compute() {{ *x = ramp(*x)[3]; }}
        }};"""
    assert ipusim.compile(write(tmp_path, text)).run("S", {"x": 4})["x"] == 7


def test_old_objects_run_alone_and_joined(tmp_path):
    (joined := tmp_path / "joined.gp").write_bytes(compiler.compile_to_object(OLD))
    for files in (OLD, [joined]):
        library = ipusim.compile(*files)
        assert library.run("Printing", {"x": 1.5}).stdout == PRINTED
        assert library.run("Supervising", {"n": 1 << 35}).stdout == f"{1 << 35}\n"


def test_old_and_new_code_mix_where_they_agree(tmp_path):
    declarations = 'extern "C" int count_up(int, ...);'
    assert printed(tmp_path, declarations, 'printf("%g %d", x, count_up(2, 3, 4));', *OLD) == "2 7"


@pytest.mark.parametrize(
    ("declarations", "body", "function"),
    [
        ("float4 spread(float);", "x = spread(x)[1];", "spread"),
        ("double total(int, ...);", "x = total(1, x);", "total"),
        (
            "void say_list(const char *, va_list);"
            "void log(const char *f, ...) { va_list rest; va_start(rest, f); say_list(f, rest); }",
            'log("%f", x);',
            "say_list",
        ),
    ],
    ids=range(3),
)
def test_new_code_cannot_call_old_code_that_disagrees(tmp_path, declarations, body, function):
    (joined := tmp_path / "joined.gp").write_bytes(compiler.compile_to_object(OLD[1:]))
    for old in (OLD[1], joined):
        with pytest.raises(ipusim.CompileError, match=f"earlier ipusim.*'{function}'"):
            printed(tmp_path, f'extern "C" {{ {declarations} }}', body, old)


@LEVELS
def test_old_code_cannot_call_new_code_that_disagrees(tmp_path, level):
    source = OLD[1].with_name("helpers.cpp")
    unit = compiler.compile_files([source], flags=[level]).providers[0]
    marked = {name for name in unit.symbols if f".Lconvention2.{name}" in unit.provide(name).symbols}
    assert marked == {"spread", "total", "say", "say_list"}
    (new := tmp_path / "helpers.gp").write_bytes(compiler.compile_to_object([source], flags=[level]))
    for helpers in (source, new):
        with pytest.raises(ipusim.CompileError, match="Compile its sources again"):
            ipusim.compile(OLD[0], helpers, flags=[level]).run("Printing", {"x": 1.5})
