"""`info`, `cc`, `objdump` and `demo`."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from ipusim.cli import COMMANDS

AXPY = "a=2 x=range:3 y=ones:3 --json"
OFFSET = """#include <poplar/Vertex.hpp>
#include <offset.h>
// Größe
struct Offset : poplar::Vertex {
  poplar::Output<int> x;
  void compute() { *x = FROM_HEADER + FROM_FLAG + __IPU_ARCH_VERSION__; }
};
"""


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(cli, command):
    assert f"\n  {command} " in cli("--help").out
    status, out, _ = cli(f"{command} --help")
    assert status == 0
    assert out.startswith(f"usage: ipusim {command}")


def test_version(cli):
    assert re.fullmatch(r"ipusim \d+\.\d+\.\d+\n", cli("--version").out)


def test_info_lists_fields(cli):
    head, *fields = cli("info axpy.cpp --vertex AxpyAssembly").out.splitlines()
    assert head.startswith(
        "AxpyAssembly  (MultiVertex, 16 bytes of state, external: __runCodelet_AxpyAssembly"
    )
    assert fields == [
        "  x  input  float[]  at 0   ONE_PTR, aligned to 8",
        "  y  inout  float[]  at 4   SPAN, aligned to 8",
        "  a  plain  float    at 12  INLINE",
    ]
    vertices = {vertex["name"]: vertex for vertex in json.loads(cli("info vertices.cpp --json").out)}
    assert len(vertices) == 7
    assert [field["offset"] for field in vertices["Scale<half>"]["fields"]] == [0, 8, 12]


def test_an_object_runs_as_its_sources_do(cli, tmp_path):
    packed = tmp_path / "axpy.gp"
    assert cli("cc axpy.cpp axpy.S -o", packed) == (0, "", "")
    for vertex in ("Axpy", "AxpyAssembly"):
        from_object = cli(f"run -v {vertex} {AXPY}", packed)
        assert from_object == cli(f"run axpy.cpp axpy.S -v {vertex} {AXPY}")
        assert json.loads(from_object.out)["outputs"] == {"y": [1, 3, 5]}


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_cc_stands_in_for_popc_in_a_makefile(cli, tmp_path):
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc" / "offset.h").write_text("#define FROM_HEADER 100\n")
    (tmp_path / "offset.cpp").write_bytes(OFFSET.replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "Makefile").write_text(
        "all.gp: offset.gp\n\t$(POPC) -target ipu2 $^ -o $@\n"
        "%.gp: %.cpp\n\t$(POPC) --target=cpu,ipu1,ipu2 -Os -g -Wall -I inc -DFROM_FLAG=30 $< -o$@\n"
    )
    subprocess.run(["make", "-s", f"POPC='{sys.executable}' -m ipusim cc"], cwd=tmp_path, check=True)
    assert json.loads(cli("run x=0 --json", tmp_path / "all.gp").out)["outputs"] == {"x": 132}
    assert "built for ipu2" in cli("run x=0 --target ipu21", tmp_path / "all.gp").err


def test_assembly_output_assembles_again(cli, tmp_path):
    text = tmp_path / "axpy.s"
    assert cli("cc -S axpy.cpp -o", text).status == 0
    assert text.read_text() == cli("cc -S axpy.cpp").out
    assert "f32mul" in cli("objdump --symbol __runCodelet_Axpy", text).out


def test_a_failed_compile_keeps_the_old_output(cli, tmp_path):
    source, output = tmp_path / "bad.cpp", tmp_path / "bad.gp"
    source.write_text("\nint x = y;\n")
    output.write_text("old")
    status, _, err = cli("cc", source, "-o", output)
    assert (status, output.read_text()) == (1, "old")
    assert "bad.cpp:2: use of undeclared identifier 'y'" in err
    assert "one of the input files" in cli("cc", source, "-o", source).err


def test_objdump_shows_words_labels_and_lines(cli, tmp_path):
    source = tmp_path / "loop.S"
    source.write_text(
        ".globl f\nf:\n  add $m0, $m1, 4\n1:\n  brnzdec $m0, 1b\n  call $lr, g\n"
        ".data\n.globl table\ntable: .long 0x01020304, f + 4\n.bss\nspace: .zero 4000\n"
    )
    out = cli("objdump --lines", source).out
    assert re.search(r"f:\n +// .*loop.S:3\n +0  22100004 +add \$m0, \$m1, 4\n", out)
    assert "brnzdec $m0, <4>\n" in out
    assert "call $m10, g\n" in out
    assert "table:\n     0  04 03 02 01 00 00 00 00  4: f+4\n" in out
    assert ".zero 4000" in out
    assert "did you mean 'table'?" in cli("objdump --symbol tabel", source).err


def test_objdump_of_one_vertex(cli):
    out = cli("objdump axpy.cpp axpy.S --vertex AxpyAssembly").out
    assert "{ nop ; f32v2add $a2:3, $a2:3, $a0:1 }" in out
    assert "AxpyShared" not in out


def test_a_closed_pipe_is_quiet(cli):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "ipusim", "info", "axpy.cpp"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_the_demo_runs_and_so_does_its_suggestion(cli):
    status, out, _ = cli("demo")
    assert (status, out.count("equal to NumPy")) == (0, 3)
    suggested = out.splitlines()[-1].removeprefix("  ipusim ")
    assert cli(suggested).out.startswith("y = [ 1.,  3.,  5.,")
