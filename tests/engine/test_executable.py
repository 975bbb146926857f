"""An executable is plain data in one file."""

import json
import pickle
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ipusim
from ipusim import Engine, Executable, GraphError, program
from ipusim.cli import main
from ipusim.debug import Debugger
from ipusim.executable.file import MAGIC

VERSION_1 = Path(__file__).with_name("version_1.ipuexe")
X = np.arange(12).reshape(3, 4)


def network(graph):
    """With every kind of step. It gave the stored file of version 1."""
    x, y = (graph.variable(name, np.zeros((3, 4))) for name in "xy")
    sums, count = graph.variable("sums", [0, 0, 0], tile=3), graph.variable("count", 3, tile=1)
    graph.create_host_write("x", x.T)
    graph.create_host_read("y", y)
    step = graph.add_compute_set("add")
    graph.add_vertices(step, "AddTo<int>", {"in": x, "amount": sums, "out": y}, tiles=[2, 0, 3])
    body = program.Sequence(
        graph.execute("SumRows", rows=x, sums=sums), program.Execute(step), program.Copy(y, x)
    )
    loop = program.RepeatWhileTrue(graph.execute("Bump", x=count, by=-1), count, body)
    report = program.Copy(sums, graph.add_device_to_host_fifo("sums", np.int32, 3))
    switch = program.Switch(count, {0: program.PrintTensor("sums", sums)}, program.Sync())
    first = program.Sequence(loop, program.Repeat(2, report), switch, program.WriteUndef(x))
    return [first, graph.execute("Say", number=-1)]


def check(executable, **options):
    engine, sums = Engine(executable, **options), []
    engine.write("x", X.T)
    engine.connect_stream("sums", sums.append)
    run = engine.run()
    once = X + X.sum(axis=1, keepdims=True)
    np.testing.assert_array_equal(engine.read("y"), once + once.sum(axis=1, keepdims=True))
    assert [each.tolist() for each in sums] == [once.sum(axis=1).tolist()] * 2
    assert run.stdout == "sums: [ 30 110 190]\n"
    with pytest.raises(ipusim.TileFault, match="got -1") as caught:
        engine.run(1)
    assert "vertices.cpp:" in caught.value.location
    return run


@pytest.fixture
def saved(make_graph, tmp_path):
    graph = make_graph(tiles=2, ipus=2, reuse_memory=True)
    executable = ipusim.compile_graph(graph, network(graph))
    executable.save(tmp_path / "réseau 1.ipuexe")
    return executable, tmp_path / "réseau 1.ipuexe"


def test_a_loaded_executable_runs_as_the_saved_one_under_every_tool(saved):
    executable, path = saved
    cycles = check(executable).cycles
    assert check(pickle.loads(pickle.dumps(executable))).cycles == cycles
    run = check(Executable.load(path), sanitize=True, profile=True)
    assert run.cycles == run.profile.cycles == cycles
    Executable.load(path).save(path.with_name("again"))
    assert path.with_name("again").read_bytes() == path.read_bytes()


def test_a_file_of_version_1_still_runs():
    assert check(Executable.load(VERSION_1), sanitize=True, profile=True).profile.summary()


def test_another_process_needs_no_compiler(saved):
    executable, path = saved
    script = f"""
import sys, numpy as np, ipusim
engine = ipusim.Engine(ipusim.Executable.load({str(path)!r}), sanitize=True, profile=True)
engine.write("x", np.arange(12).reshape(3, 4).T)
engine.connect_stream("sums", np.zeros(6, np.int32))
run = engine.run()
run.profile.summary()
compilers = "ipusim.compiler", "ipusim.clang", "ziglang"
print(run.cycles, [name for name in sys.modules if name.startswith(compilers)])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.stdout == f"{check(executable).cycles} []\n", done.stderr


def test_any_damage_is_a_clear_error(saved):
    _, path = saved
    data = path.read_bytes()
    generator = np.random.default_rng(0)
    places = [*range(len(MAGIC) + 4, 70), 0, *generator.integers(0, len(data), 20)]
    flipped = [data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :] for at in places]
    for damaged in [b"", data[:5], data[:30], data[:-1], data + b"\0", pickle.dumps(print), *flipped]:
        path.write_bytes(damaged)
        with pytest.raises(ipusim.Error, match=r"1\.ipuexe .*damaged"):
            Executable.load(path)
    path.write_bytes(MAGIC + struct.pack("<I", 99) + data[len(MAGIC) + 4 :])
    with pytest.raises(ipusim.Error, match=r"version 99 .* upgrade"):
        Executable.load(path)
    with pytest.raises(ipusim.Error, match="cannot read"):
        Executable.load(path.with_name("missing"))


def test_a_failed_save_leaves_the_earlier_file_and_nothing_else(saved, monkeypatch):
    executable, path = saved
    before = path.read_bytes()

    def fill_the_disk(self, data):
        self.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(ipusim.Error, match="No space"):
        executable.save(path)
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == before


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", np.dtype([("a", "<u2"), ("b", "<f2")]), bool])
def test_element_types_survive(make_graph, tmp_path, dtype):
    import ml_dtypes  # noqa: F401

    graph = make_graph()
    x = graph.add_variable(dtype, 3, "x")
    graph.map_linearly(x)
    graph.create_host_read("x", x)
    ipusim.compile_graph(graph).save(tmp_path / "x")
    assert Engine(Executable.load(tmp_path / "x")).read("x").dtype == dtype


def test_an_executable_takes_views_of_its_graph_and_no_layout_options(make_graph):
    graph, other = make_graph(), make_graph()
    x = graph.variable("x", [1, 2])
    engine = Engine(executable := ipusim.compile_graph(graph, program.Sync()))
    assert engine.read(x[::-1]).tolist() == [2, 1]
    with pytest.raises(GraphError, match="another graph"):
        engine.read(other.variable("y", [1, 2]))
    with pytest.raises(GraphError, match="compile_graph"):
        Engine(executable, stack_size=64)


def test_the_debugger_stops_on_another_chip_of_a_loaded_executable(saved):
    engine = Engine(Executable.load(saved[1]))
    engine.write("x", X.T)
    with Debugger.of(engine) as debugger:
        debugger.break_at("vertices.cpp:13", tile=3)
        assert debugger.run().tile == 3
        assert debugger.evaluate("in[amount - 37] + 1") == 10
        assert debugger.who_wrote("in[0]").by == "the step 'inputs of add'"


def test_the_command_line_takes_an_executable(saved, capsys):
    executable, path = saved
    assert main(["run", str(path), "x=[[0,4,8],[1,5,9],[2,6,10],[3,7,11]]", "--json", "--sanitize"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["cycles"] == check(executable).cycles
    assert result["outputs"]["sums"] == [[30, 110, 190]] * 2 and result["outputs"]["y"][0] == [36, 37, 38, 39]
    assert main(["profile", str(path), "x=ones:12"]) == 0
    assert "inputs of add" in capsys.readouterr().out
    assert main(["debug", str(path), "x=1", "--program", "1", "-ex", "run", "-ex", "quit"]) == 0
    assert "assert(*number >= 0)" in capsys.readouterr().out
    assert main(["run", str(path), "xx=1"]) == 1
    assert "did you mean 'x'" in capsys.readouterr().err
