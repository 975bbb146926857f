"""Programs of several files and kinds of file, and files as users save them."""

import pytest

import ipusim
from compiler.sources import HEAD, SUPERVISOR, marked_line, write
from ipusim import compiler
from ipusim.cli import main

CALLER = 'extern "C" int f(int);\nstruct V : Vertex { InOut<int> x; void compute() { *x = f(*x); } };'


def result(*paths, x=5, vertex="V", **options):
    return ipusim.compile(*paths, **options).run(vertex, {"x": x})["x"]


@pytest.fixture(scope="module")
def caller(tmp_path_factory):
    return write(tmp_path_factory.mktemp("caller"), CALLER)


@pytest.mark.parametrize("flags", ["-O1 -std=c++14", "-Os -std=c++20", "-Ofast -X -Qunused-arguments"])
def test_other_levels_and_standards(tmp_path, flags):
    text = """
        #include <algorithm>
        struct V : Vertex { InOut<Vector<int>> x; void compute() { std::rotate(&x[0], &x[2], x.end()); } };"""
    assert result(write(tmp_path, text), x=[1, 2, 3, 4, 5], flags=flags.split()).tolist() == [3, 4, 5, 1, 2]


def test_linkage_across_files_and_through_an_object(tmp_path):
    write(tmp_path, "inline int &shared() { static int count = 100; return count; }", "shared.hpp")
    first = f"""
        #include "shared.hpp"
        static int own = 1;
        extern int order;
        struct Late {{ Late() {{ order = order * 10 + 2; }} }} late;
        extern "C" int from_c(int), renamed(int), absent(int) __attribute__((weak));
        extern "C" __attribute__((weak)) int chosen() {{ return 1; }}
        int other();
        inline void report(int *x) {{
          ++shared(), own += x[0];
          x[1] = other(), x[2] = own, x[3] = shared(), x[4] = order, x[5] = chosen();
          x[6] = from_c(x[0]) + renamed(x[0]), x[7] = absent ? absent(1) : -1;
        }}
        struct V : Vertex {{ InOut<Vector<int>> x; void compute() {{ report(&x[0]); }} }};
        struct S : SupervisorVertex {{
          InOut<Vector<int>> x;
          {SUPERVISOR} void compute() {{ report(&x[0]); }}
        }};"""
    second = """
        #include "shared.hpp"
        static volatile int own = 20;
        int order;
        struct Early { Early() { order = order * 10 + own / 20; } } early;
        extern "C" int chosen() { return 2; }
        int other() { return ++shared(), own; }"""
    third = """
        __attribute__((aligned(256))) int from_c(int x) {
          static const struct { int a, b; } s = {.b = 3};
          int (*volatile self)(int) = from_c;
          return x * s.b + (unsigned)self % 256;
        }
        int renamed(int) __attribute__((alias("from_c")));"""
    paths = [write(tmp_path, *file) for file in ((second, "b.cpp"), (first, "a.cpp"), (third, "c.c"))]
    objects = [path.with_suffix(".gp") for path in paths]
    for path, output in zip(paths, objects, strict=True):
        output.write_bytes(compiler.compile_to_object([path]))
    (joined := tmp_path / "joined.gp").write_bytes(compiler.compile_to_object(objects))
    for files in (paths, objects, [joined]):
        for vertex in "VS":
            assert result(*files, x=[5] * 8, vertex=vertex).tolist() == [5, 20, 6, 102, 12, 2, 30, -1]


def test_assembly_calls_a_template_that_was_inlined(tmp_path):
    text = """
        template <class T> T twice(T x) { return x + x; }
        struct User : Vertex { InOut<int> x; void compute() { *x = twice(*x + 1); } };"""
    tail_call = write(tmp_path, ".globl f\nf: bri _Z5twiceIiET_S0_\n", "f.S")
    assert result(write(tmp_path, text + CALLER), tail_call) == 10


def test_an_object_keeps_the_instances_of_a_plain_function_template(tmp_path, caller):
    text = """\ntemplate <class T>\nT twice(T x) { return x + x; }
        struct User : Vertex { InOut<int> x; void compute() { *x = twice(*x + 1); } };"""
    assert main(["popc", str(write(tmp_path, text, "user.cpp")), "-O2", "-o", str(tmp_path / "user.gp")]) == 0
    assert (
        result(tmp_path / "user.gp", caller, write(tmp_path, ".globl f\nf: bri _Z5twiceIiET_S0_\n", "f.S"))
        == 10
    )


def test_llvm_ir_for_another_target(tmp_path, caller):
    text = """
        target triple = "x86_64-unknown-linux-gnu"
        declare i32 @llvm.colossus.get.tile.id()
        define i32 @f(i32 %x) {
          %wide = sext i32 %x to i64
          %cube = mul i64 %wide, 8589934593
          %high = lshr i64 %cube, 32
          %narrow = trunc i64 %high to i32
          %tile = call i32 @llvm.colossus.get.tile.id()
          %sum = add i32 %narrow, %tile
          ret i32 %sum
        }"""
    assert result(caller, write(tmp_path, text, "f.ll")) == 10
    with pytest.raises(ipusim.CompileError) as caught:
        ipusim.compile(write(tmp_path, "\n\ndefine i32 @f() { ret i32 %nothing }", "bad.ll"))
    assert (caught.value.file, caught.value.line) == (str(tmp_path / "bad.ll"), 3)


def test_link_errors_name_the_symbol_and_its_line(tmp_path, caller):
    with pytest.raises(ipusim.CompileError, match="undefined symbol 'f'") as caught:
        result(caller)
    assert (caught.value.file, caught.value.line) == (str(caller), marked_line(caller, "compute"))
    twins = [write(tmp_path, f"int f(int x) {{ return {n}; }}", f"f{n}.c") for n in (1, 2)]
    with pytest.raises(ipusim.CompileError, match=r"duplicate symbol 'f'.*f1\.c:1"):
        result(caller, *twins)


def test_a_changed_or_hidden_header_is_seen(tmp_path, caller):
    path = write(tmp_path, "#include <k.h>\nint f(int x) { return x * K; }", "f.c")
    flags = ["-I", tmp_path / "near", "-I", tmp_path / "far"]
    for header, factor in (("far/k.h", 2), ("far/k.h", 3), ("near/k.h", 4)):
        write(tmp_path, f"#define K {factor}", header)
        assert result(caller, path, flags=flags) == 5 * factor


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1"])
def test_crlf_byte_order_marks_and_accents(tmp_path, encoding):
    text = """#include <cassert>
        #define TWICE(x) \\
          (2 * (x)) // déjà vu
        struct [[poplar::constraint("elem(*x) != elem(*y)")]] V : Vertex {
          InOut<int> x, y;
          void compute() {
            asm(R"(add %0, %0, 1 // façon
                   add %0, %0, 1)" : "+r"(*x) : : "$m0");
            assert(*y); // here
            *x = TWICE(*x);
          }
        };"""
    line = marked_line(write(tmp_path, text))
    (path := tmp_path / 'é "quoted" \\ $x.cpp').write_bytes(
        (HEAD + text).replace("\n", "\r\n").encode(encoding)
    )
    library = ipusim.compile(path)
    assert library.run("V", {"x": 1, "y": 1})["x"] == 6
    with pytest.raises(ipusim.TileFault) as caught:
        library.run("V", {"x": 1, "y": 0})
    assert (caught.value.kind, caught.value.location) == ("assertion", f"{path}:{line}")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("struct V : Vertex {\n Input<Vector<int, VectorLayout::ONE_PTR>> x;\n"
         " bool compute() { return x.size(); } // here\n};", "store a size"),
        ("\nstruct V : Vertex { InOut<int> x; }; // here", "compute"),
        ("\nvoid f() { throw 1; } // here", "throw"),
        ('\nvoid f() { asm("" : : : "$m16"); } // here', "m16"),
        ("\n#include __FILE__ // here", "200 levels"),
        ("\nint x = " + "(" * 5000 + "1" + ")" * 5000 + "; // here", "nesting"),
    ],
    ids=range(6),
)  # fmt: skip
def test_an_error_names_the_users_line(tmp_path, text, words):
    path = write(tmp_path, text)
    with pytest.raises(ipusim.CompileError, match=words) as caught:
        ipusim.compile(path)
    assert (caught.value.file, caught.value.line) == (str(path), marked_line(path))


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("wide.cpp", CALLER.encode("utf-16"), "UTF-16"),
        ("cut.o", b"\x7fELF\x01\x01\x01", "cut.o"),
        ("notes.txt", b"hello", "notes.txt"),
        ("cut.bc", b"BC\xc0\xde\x35\x14", "cut.bc"),
    ],
    ids=range(4),
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, name, data, words):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ipusim.CompileError, match=words):
        ipusim.compile(tmp_path / name)


@pytest.mark.parametrize("name", ["k.CC", "k.CXX", "k.hh", "@k.cpp", "-k.cpp"])
def test_unusual_names(tmp_path, monkeypatch, caller, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.cpp").write_text("-not a flag")
    (tmp_path / name).write_text('extern "C" int f(int x) { return 2 * x; }')
    assert result(caller, name) == 10


def test_an_unknown_suffix_is_named(tmp_path):
    with pytest.raises(ipusim.CompileError, match=r"suffix '\.txt'"):
        ipusim.compile(write(tmp_path, CALLER, "k.cpp.txt"))


def test_lower_case_s_is_not_preprocessed(tmp_path, caller, caplog):
    text = "# if x is set\n# define the entry\n.equ the, 1\n.equ entry, 2\n"
    text += ".globl f\nf: add $m0, $m0, the\nbr $lr\n"
    assert result(caller, write(tmp_path, text, "f.s")) == 6
    assert ipusim.assemble(text) == ipusim.assemble("add $m0, $m0, 1\nbr $lr")
    assert not caplog.text
    assert result(caller, write(tmp_path, text + "#define N 1\n", "f.s")) == 6
    assert "f.s:8: warning: this line is a comment" in caplog.text


def test_graphcores_maths_intrinsics(tmp_path, caller):
    text = """
        declare float @llvm.colossus.rsqrt.f32(float)
        declare <2 x half> @llvm.colossus.sigmoid.v2f16(<2 x half>)
        declare half @llvm.colossus.rsqrt.f16(half)
        define i32 @f(i32 %x) {
          %real = sitofp i32 %x to float
          %root = call float @llvm.colossus.rsqrt.f32(float %real)
          %both = call <2 x half> @llvm.colossus.sigmoid.v2f16(<2 x half> zeroinitializer)
          %half = extractelement <2 x half> %both, i32 1
          %other = call half @llvm.colossus.rsqrt.f16(half %half)
          %wide = fpext half %other to float
          %sum = fadd float %root, %wide
          %scaled = fmul float %sum, 100.0
          %whole = fptosi float %scaled to i32
          ret i32 %whole
        }"""
    assert result(caller, write(tmp_path, text, "f.ll"), x=4) == int(100 * (0.5 + 2**0.5))
