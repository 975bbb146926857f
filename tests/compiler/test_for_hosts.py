"""Codelets added as a C++ host program adds them."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from ipusim import Library, clang
from ipusim.compiler import compile_text, load_codelets
from ipusim.errors import CompileError, LinkError, ObjectError, UnknownVertex
from ipusim.objects.codelets import Codelets

SOURCE = """#include <poplar/Vertex.hpp>
#include "value.h"
template <typename T, unsigned N> struct Count : poplar::Vertex {
  poplar::Input<poplar::Vector<T>> x;
  poplar::Output<int> y;
  void compute() { *y = x->size() * N + VALUE + EXTRA; }
};
template struct Count<unsigned, 10>;
"""


def count(codelets):
    return int(Library(codelets).run("Count<unsigned int,10u>", {"x": [7, 8, 9], "y": 0})["y"])


def test_paths_start_from_the_given_folder(tmp_path):
    (tmp_path / "my headers").mkdir()
    (tmp_path / "my headers/value.h").write_text("#define VALUE 100\n")
    (tmp_path / "extra.h").write_text("#define EXTRA 2\n")
    (tmp_path / "k.codelet").write_text(SOURCE)
    codelets = load_codelets(["k.codelet"], "-O3 -I 'my headers' -include extra.h", "ipu2", tmp_path, "c++")
    assert count(codelets) == 132


def test_text_from_several_threads_and_then_from_the_cache(tmp_path, monkeypatch):
    (tmp_path / "value.h").write_text("#define VALUE 100\n")

    def answer(extra):
        return count(compile_text(SOURCE, f"-DEXTRA={extra}", "ipu2", directory=tmp_path))

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(answer, [0, 1, 1])) == [130, 131, 131]
    monkeypatch.delattr(clang, "attempt")
    assert answer(0) == 130


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("c", "int f(void) { int class = 1; return class; }"),
        ("assembly", "#define NAME f\n.globl NAME\nNAME: br $lr\n"),
        ("plain assembly", ".globl f\nf: br $lr\n"),
        ("ir", "define i32 @f() {\n  ret i32 1\n}\n"),
    ],
)
def test_each_kind_of_text(kind, text):
    assert "f" in compile_text(text, "", "ipu21", kind).resolve("f").symbols


def test_kinds_of_error(tmp_path):
    (tmp_path / "value.h").write_text("int missing();\n#define VALUE missing()\n")
    codelets = Codelets("ipu2")
    codelets.merge(compile_text(SOURCE, "-DEXTRA=0", "ipu2", directory=tmp_path))
    names = ["Count<uint32_t, 10>", "::Count <unsigned,10>", "Count<int, 10>", "Count", "", "<"]
    assert list(map(codelets.has_vertex, names)) == [True, True, False, False, False, False]
    with pytest.raises(UnknownVertex, match="did you mean 'Count<"):
        codelets.find_vertex("Count<int, 10>")
    with pytest.raises(LinkError, match="undefined symbol"):
        count(codelets)
    (tmp_path / "damaged.gp").write_bytes(b"\0\1\2")
    for name in ("absent.gp", "damaged.gp"):
        with pytest.raises(ObjectError, match=name):
            load_codelets([name], "", "ipu2", tmp_path)
    with pytest.raises(CompileError, match="cannot split the flags"):
        compile_text("", "-I 'open", "ipu2")
