import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

SCALE = "run vertices.cpp --vertex 'Scale<float>'"


def outputs(outcome):
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)["outputs"]


def test_outputs_and_cycles_are_printed(cli):
    status, out, err = cli(f"{SCALE} in=[1,2.5,-3] factor=2 out=zeros:3")
    values, cycles = out.splitlines()
    assert (status, err, values) == (0, "", "out = [ 2.,  5., -6.]")
    assert (
        cycles == f"{json.loads(cli(f'{SCALE} in=ones:3 factor=2 out=zeros:3 --json').out)['cycles']} cycles"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("range:3", [0, 1, 2]),
        ("ones:3", [1, 1, 1]),
        ("'[ 0x10, +1e2, -.5, ]'", [16, 100, -0.5]),
        ("[true,False,1]", [1, 0, 1]),
        ("[inf,-inf,nan]", ["inf", "-inf", "nan"]),
    ],
)
def test_ways_to_write_a_value(cli, text, expected):
    assert outputs(cli(f"{SCALE} in={text} factor=1 out=zeros:3 --json")) == {"out": expected}


def test_options_and_operands_come_in_any_order(cli):
    line = "run out=zeros:1 --json in=[3] -O2 vertices.cpp -v 'Scale< unsigned int >' factor=0x50000000"
    assert outputs(cli(line)) == {"out": [0xF0000000]}


def test_saved_outputs_load_again(cli, tmp_path):
    x, saved = tmp_path / "größe [1].npy", tmp_path / "saved.npz"
    np.save(x, np.arange(4, dtype=">f8"))
    assert cli("run vertices.cpp -v 'Scale<half>' factor=3 out=zeros:4 --save", saved, f"in={x}").status == 0
    with np.load(saved) as archive:
        assert (archive.files, archive["out"].dtype, archive["out"].tolist()) == (["out"], "f2", [0, 3, 6, 9])
    assert outputs(cli(f"{SCALE} factor=2 --json", f"in={saved}:out", f"out={saved}")) == {
        "out": [0, 6, 12, 18]
    }


def test_nested_fields(cli, tmp_path):
    rows, saved = "run vertices.cpp -v Rows pairs=zeros:2", tmp_path / "rows.npz"
    out = cli(f"{rows} file=[[1,2],[],[3]] negate=true --save", saved).out
    assert out.startswith("file[0] = [-1, -2]\nfile[1] = []\nfile[2] = [-3]\n")
    assert outputs(cli(f"{rows} negate=0 --json", f"file={saved}"))["file"] == [[0, -1], [], [-2]]
    filled = outputs(cli(f"{rows} negate=0 file=range:1,3 --json"))
    assert (filled["file"], np.size(filled["pairs"])) == ([[1], [1, 2, 3]], 4)


def test_printed_text_stays_text_and_false_is_no_failure(cli):
    status, out, _ = cli("run vertices.cpp -v Talk")
    assert status == 0
    assert "[bold]7[/bold]\n" in out
    assert out.endswith("cycles; compute() returned false\n")
    report = json.loads(cli("run vertices.cpp -v Talk --json").out)
    assert report["status"] is False
    assert "[bold]7[/bold]\n" in report["stdout"]


def test_a_fault_names_its_line(cli, project):
    lines = (project / "vertices.cpp").read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "The faulting line" in text)
    status, out, err = cli("run vertices.cpp -v Load address=0x60002 word=0")
    assert (status, out) == (1, "")
    assert f"vertices.cpp:{line}: misaligned" in err


def test_machine_options_reach_the_run(cli):
    assert "timeout" in cli("run vertices.cpp -v Spin go=1 --max-cycles 5_000").err
    overflowing = (
        f"{SCALE} in=[1e30] factor=1e30 out=zeros:1 --json --seed 1 --stack-size 0x200 --tight-alignment"
    )
    assert outputs(cli(overflowing)) == {"out": ["inf"]}
    assert "floating-point" in cli(f"{overflowing} --floating-point invalid,overflow").err


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("", "commands:"),
        ("rnu", "did you mean 'run'?"),
        ("run", "required"),
        ("run x=1", "no source or object file"),
        ("run '[red]missing.cpp'", "[red]missing.cpp: cannot read"),
        ("run .", "cannot read"),
        ("run axpy.S", "no vertex is declared in axpy.S"),
        ("run vertices.cpp", "--vertex:\n  "),
        ("run vertices.cpp -v Tlak", "did you mean 'Talk'?"),
        ("run vertices.cpp --sanitise", "did you mean '--sanitize'?"),
        ("run vertices.cpp -I", "-I needs a value"),
        ("run vertices.cpp -fnonsense", "-fnonsense"),
        ("run vertices.cpp --target ipu3", "unknown target 'ipu3'"),
        ("run vertices.cpp --target cpu", "cpu is not simulated"),
        ("run vertices.cpp --max-cycles=-1", "expected a whole number"),
        ("run vertices.cpp --floating-point overflw", "did you mean 'overflow'?"),
        (f"{SCALE} in=[1] out=[0]", "factor"),
        (f"{SCALE} in=[1] out=[0] facter=1", "did you mean 'factor'?"),
        (f"{SCALE} in=[1] in=[2]", "'in' is given more than one value"),
        (f"{SCALE} in=", "field 'in' of Scale<float>: cannot read the value ''"),
        (f"{SCALE} in=1,5", "cannot read the value '1,5'"),
        (f"{SCALE} 'in=exit(0)'", "cannot read the value"),
        pytest.param(f"{SCALE} in={'[' * 5000}", "cannot read the value", id="deep"),
        (f"{SCALE} in=[1,[2]] factor=1 out=[0]", "field 'in'"),
        (f"{SCALE} in=zeros:-1", "expected a count"),
        (f"{SCALE} in=zeros:2,2", "takes one count"),
        (f"{SCALE} in=zeros:99999999999", "a tile has 638976"),
        (f"{SCALE} in=missing.npy", "cannot read missing.npy"),
        ("run vertices.cpp -v 'Scale<unsigned>' in=[1] out=[0] factor=-1", "-1 does not fit"),
        ("run vertices.cpp -v Talk --save nowhere/out.npz", "there is no folder nowhere"),
        ("run vertices.cpp -v Talk --save vertices.cpp", "one of the input files"),
    ],
)
def test_a_mistake_gets_a_message(cli, line, complaint):
    status, out, err = cli(line)
    assert status in (1, 2)
    assert out == ""
    assert complaint in err


@pytest.mark.parametrize("suffix", ["npy", "npz"])
def test_damaged_arrays_get_a_message(cli, tmp_path, suffix):
    path = tmp_path / f"x.{suffix}"
    np.save(path, np.ones(50)) if suffix == "npy" else np.savez_compressed(path, **{"in": np.ones(50)})
    whole = path.read_bytes()
    for data in [b"", b"1,2,3\n", whole[:20], whole[:-30], whole[:10] + bytes(40) + whole[50:]]:
        path.write_bytes(data)
        status, _, err = cli(f"{SCALE} factor=1 out=[0]", f"in={path}")
        assert status == 1
        assert str(path) in err


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_stops_an_endless_vertex(cli):
    assert cli("run vertices.cpp -v Spin go=0").status == 0  # Fills the cache.
    script = """
import os, signal, sys, threading
from ipusim.cli import main
from ipusim.machine.chip import Chip
signal.signal(signal.SIGINT, signal.default_int_handler)
launch = Chip.launch
def launch_and_interrupt(*arguments, **options):
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    return launch(*arguments, **options)
Chip.launch = launch_and_interrupt
sys.exit(main("run vertices.cpp -v Spin go=1".split()))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.returncode == 128 + signal.SIGINT
    assert done.stderr.startswith("ipusim: interrupted\n")
    assert "vertices.cpp:51" in done.stderr and "was running Spin" in done.stderr


def test_a_warm_run_leaves_the_heavy_imports_alone(cli):
    line = "run vertices.cpp -v Spin go=0"
    assert cli(line).status == 0
    command = [sys.executable, "-X", "importtime", "-m", "ipusim", *line.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {entry.rpartition("|")[2].strip() for entry in log.splitlines()}
    assert "numpy" in imported
    assert not imported & {"rich", "ml_dtypes", "jinja2", "elftools", "capnp", "ipusim.compiler.backend.llvm"}
