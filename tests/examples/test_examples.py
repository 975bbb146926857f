"""Each example checks itself against NumPy, and fails if they differ."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import ipusim

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("timed_by_hand", "sent a cycle late: [11 22 33  0]"),
        ("transpose", "both equal to NumPy"),
        ("stencil", "30 steps on 64 tiles, equal to NumPy"),
        ("pi", "pi is 3.14159"),
        ("network", "as NumPy has them"),
        ("data_parallel", "match 1 with the whole batch"),
    ],
)
def test_example_runs(name, ending, capsys):
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert ending in capsys.readouterr().out


@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_conjugate_gradient_converges_in_translated_code(level, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("IPUSIM_CACHE_DIR", str(tmp_path))
    engine = runpy.run_path(str(EXAMPLES / "conjugate_gradient.py"))["main"]([level, "--tiles", "96"])
    assert "3,072 unknowns on 96 tiles, within" in capsys.readouterr().out
    assert engine.pod.runners[0].loaded.chip.translations.regions_entered >= 3


@pytest.fixture(scope="module")
def axpy():
    return ipusim.compile(EXAMPLES / "demo" / "axpy.cpp", EXAMPLES / "demo" / "axpy.S")


@pytest.mark.parametrize("vertex", ["Axpy", "AxpyShared", "AxpyAssembly"])
def test_axpy_takes_any_length(axpy, vertex):
    for length in [0, 1, 2, 3, 11, 12, 13, 14, 25, 60001]:
        x, y = np.random.default_rng(length).standard_normal((2, length), np.float32)
        run = axpy.run(vertex, {"a": -1.75, "x": x, "y": y})
        np.testing.assert_array_equal(run["y"], y + np.float32(-1.75) * x)


def test_axpy_assembly_takes_four_slots_for_twelve_elements(axpy):
    short, long = (
        axpy.run("AxpyAssembly", {"a": 1, "x": np.ones(n), "y": np.ones(n)}).cycles for n in (120, 1320)
    )
    assert long - short == 100 * 4 * 6
