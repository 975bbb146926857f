"""`ipusim popc`, called as Makefiles and PopLibs' CMake call the SDK's."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import ipusim
from ipusim.errors import LinkError, ObjectError

SOURCE = """#include <poplar/Vertex.hpp>
#ifndef EXTRA
#define EXTRA 0
#endif
struct NAME : poplar::Vertex {
  poplar::Output<int> x;
  void compute() { *x = EXTRA + __IPU_ARCH_VERSION__; }
};
"""
TWIN = '{"name":"ipu2:cpp","arch":"ipu2","compile-flags":["-DEXTRA=1000"]}'


@pytest.fixture
def popc(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CPATH", raising=False)
    for name in "AB":
        Path(f"{name.lower()}.cpp").write_text(SOURCE.replace("NAME", name))

    def run(line, *words):
        result = cli(f"popc {line}", *words)
        assert result.status == 0, result.err
        return result

    return run


def value(file, arch, vertex="A"):
    return int(ipusim.compile(file, arch=arch).run(vertex, {"x": 0})["x"])


def test_questions(popc):
    assert popc("--version").out.splitlines()[0].split(" ")[2] == "3.4.0"
    assert popc("--list-targets").out == "ipu2,ipu21\n"


def test_with_no_target_the_output_serves_both(popc):
    assert popc("-O3 -g -Wall -Werror a.cpp -o out.gp") == (0, "", "")
    assert (value("out.gp", "ipu2"), value("out.gp", "ipu21")) == (2, 21)


def test_a_missing_architecture_is_named(popc, cli):
    popc("--target cpu,ipu1,ipu2 a.cpp")
    assert json.loads(cli("run a.gp x=0 --json").out)["outputs"]["x"] == 2
    with pytest.raises(ObjectError, match="no code for ipu21, only for ipu2; build it with --target=ipu21"):
        value("a.gp", "ipu21")
    assert "no code for ipu21" in cli("popc --target=ipu21 a.gp b.cpp -o out.gp").err
    popc("--target=cpu b.cpp")
    with pytest.raises(ObjectError, match="no code for ipu2, only for cpu"):
        value("b.gp", "ipu2")


def test_targets_built_apart_and_joined(popc):
    targets = ['"cpu"', '"ipu2"', TWIN, '{"name":"ipu21","compile-flags":["-DEXTRA=100"]}']
    parts = []
    for source in ("a.cpp", "b.cpp"):
        for target in targets:
            parts.append(f"part{len(parts)}.gp")
            popc(f"{source} -o {parts[-1]} --target", f"'[{target}]'")
    popc("-DNDEBUG -o all.gp --target", f"[{','.join(targets)}]", *parts)
    assert [value("all.gp", arch, name) for arch in ("ipu2", "ipu21") for name in "AB"] == [2, 2, 121, 121]


def test_objects_of_both_commands_join_either_way(popc, cli):
    assert cli("cc --target=ipu2 a.cpp -o a.o").status == 0
    popc("a.o b.cpp -o both.gp")
    assert cli("cc --target=ipu2 both.gp -o both.o").status == 0
    assert [value(file, "ipu2", name) for file in ("both.gp", "both.o") for name in "AB"] == [2] * 4


def test_code_for_one_architecture_fails_only_where_it_is_needed(popc, cli):
    Path("new.h").write_text('#if __IPU_ARCH_VERSION__ < 21\n#error "needs FP8"\n#endif\n')
    assert "no code for ipu2: " in popc("-MD -include new.h a.cpp").err
    assert value("a.gp", "ipu21") == 21
    with pytest.raises(ObjectError, match=r"(?s)did not compile.*new.h:2: .*needs FP8"):
        value("a.gp", "ipu2")
    for line in ("--target=ipu2,ipu21 -include new.h a.cpp", "--target=ipu2,ipu21 a.gp", "-DEXTRA=? a.cpp"):
        assert cli(f"popc {line} -o out.gp").status == 1
    assert not Path("out.gp").exists()


def test_a_symbol_defined_twice(popc, cli):
    for name in "cd":
        Path(f"{name}.cpp").write_text(f"int twice() {{ return '{name}'; }}")
        popc(f"{name}.cpp")
    assert "duplicate symbol" in cli("popc c.gp d.gp -o out.gp").err
    with pytest.raises(LinkError, match="duplicate symbol"):
        ipusim.compile("c.gp", "d.gp").codelets.resolve("_Z5twicev")


def test_text_and_rules(popc, cli):
    assert "*x = 0 + 2;" in popc("-E a.cpp").out
    assert "*x = 0 + 21;" in popc("-E --target=cpu,ipu21 a.cpp").out
    assert "__runCodelet_A:" in popc("-S a.cpp").out
    assert "name one with --target" in cli("popc -S --target=cpu a.cpp").err
    Path("old.h").touch()
    Path("new.h").touch()
    Path("c.cpp").write_text(
        '#if __IPU_ARCH_VERSION__ == 2\n#include "old.h"\n#else\n#include "new.h"\n#endif\n'
    )
    popc("-MMD -MF rule c.cpp -o out.gp")
    assert Path("rule").read_text().split() == ["out.gp:", "\\", "c.cpp", "\\", "new.h", "\\", "old.h"]


@pytest.mark.parametrize("flags", ["", "-I sdk"])
def test_device_headers_win_over_those_of_the_host(popc, monkeypatch, flags):
    Path("sdk/poplar").mkdir(parents=True)
    for name in ("Graph", "Vertex", "VectorLayout", "HalfFloat"):
        Path(f"sdk/poplar/{name}.hpp").write_text("#error this is for the host\n")
    Path("sdk/installed.hpp").write_text("#define EXTRA 50\n")
    Path("c.cpp").write_text(
        "#ifdef __POPC__\n#include <installed.hpp>\n#include <poplar/VectorLayout.hpp>\n"
        '#include <poplar/HalfFloat.hpp>\n#include "a.cpp"\n#else\n#include <poplar/Graph.hpp>\n#endif\n'
    )
    if not flags:
        monkeypatch.setenv("CPATH", f"nowhere:{Path('sdk').absolute()}:")
    popc(f"{flags} c.cpp")
    assert value("c.gp", "ipu2") == 52


def test_an_empty_target_loads_no_compiler(popc):
    script = (
        "import sys; from ipusim.cli import main; main(['popc', '--target=cpu', 'a.cpp']);"
        "print([name for name in ('numpy', 'ipusim.clang', 'ipusim.compiler.driver') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
    assert Path("a.gp").exists()
