"""The ways in which builds call popc."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = """#include <poplar/Vertex.hpp>
#include "my value.h"
struct V : poplar::Vertex {
  poplar::Output<int> x;
  void compute() { *x = VALUE + EXTRA + __IPU_ARCH_VERSION__; }
};
"""


@pytest.fixture
def cc(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my value.h").write_text("#define VALUE 100\n#ifndef EXTRA\n#define EXTRA 0\n#endif\n")
    Path("k.cpp").write_text(SOURCE)

    def run(line):
        status, out, err = cli(f"cc {line}")
        assert status == 0, err
        return out

    return run


def value(cli, file):
    return json.loads(cli("run x=0 --json", file).out)["outputs"]["x"]


def test_questions_need_no_file(cc, cli):
    assert cc("--list-targets") == "ipu2,ipu21\n"
    assert cc("--version") == cli("--version").out


def test_targets_in_json(cc, cli):
    cc("""--target '["ipu2"]' k.cpp -o two.gp""")
    cc("""--target '[{"name": "ipu21:cpp", "arch": "ipu21", "compile-flags": ["-DEXTRA=1000"]}]' k.cpp""")
    cc("""--target '["cpu", "ipu2", "ipu21"]' two.gp k.gp -o all.gp""")
    assert [value(cli, name) for name in ("two.gp", "k.gp", "all.gp")] == [102, 1121, 1121]
    for bad in ("[", "[1]", '[{"compile-flags": []}]'):
        assert "expected a list of targets" in cli("cc k.cpp --target", bad).err


def test_text_outputs(cc):
    assert "*x = 100 + 0 + 21;" in cc("-E k.cpp")
    cc("--emit-llvm -S k.cpp -o k.ll")
    assert "store i32 121" in Path("k.ll").read_text()
    assert "__runCodelet_V:" in cc("-S k.ll")
    assert not Path("k.gp").exists()


def test_dependency_rules(cc):
    assert cc("-MM k.cpp") == "k.gp: \\\n  k.cpp \\\n  my\\ value.h\n"
    assert "Vertex.hpp" in cc("-M k.cpp")
    assert not Path("k.gp").exists()
    cc("-MD k.cpp -o out.gp")
    assert Path("out.d").read_text().startswith("out.gp:")
    cc("-MMD -MP -MFrule -MT a -MQ '$b' k.cpp")
    assert Path("rule").read_text() == "a $$b: \\\n  k.cpp \\\n  my\\ value.h\nmy\\ value.h:\n"
    assert Path("k.gp").exists()


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_reads_the_rule(cc):
    Path("Makefile").write_text(
        f"k.gp: k.cpp\n\t'{sys.executable}' -m ipusim cc -MD $< -o $@\n-include k.d\n"
    )
    subprocess.run(["make", "-s"], check=True)
    assert subprocess.run(["make", "-q"]).returncode == 0
    assert subprocess.run(["make", "-q", "-W", "my value.h"]).returncode == 1


@pytest.mark.parametrize("form", ["-X -mllvm -X {}", "-X -mllvm {}", "-X-mllvm -X{}", "-mllvm {}"])
def test_llvm_options(cc, caplog, form):
    Path("k.cpp").write_text("void g(int); void f() { for (int i = 0; i < 4; ++i) g(i); }")
    assert cc("-S k.cpp " + form.format("-colossus-coissue=false")).count("_Z1gi") == 4
    assert "-colossus-coissue=false is ignored" in caplog.text
    assert cc("-S k.cpp " + form.format("-unroll-full-max-count=1")).count("_Z1gi") == 1


@pytest.mark.parametrize("line", ["-k.cpp -o out.gp", "-o out.gp -- -k.cpp", "@k.cpp -o out.gp"])
def test_a_name_that_looks_like_an_option(cc, cli, line):
    for name in ("-k.cpp", "@k.cpp"):
        Path(name).write_text(SOURCE)
    cc(line)
    assert value(cli, "out.gp") == 121
