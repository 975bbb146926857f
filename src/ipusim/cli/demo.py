"""`ipusim demo`: three versions of one codelet, checked against NumPy."""

import argparse
import shlex
from pathlib import Path

import numpy as np

import ipusim
from ipusim.cli.options import Parser

_ELEMENTS, _FACTOR = 6000, 2.5
_VERSIONS = {
    "Axpy": "C++, one worker",
    "AxpyShared": "C++, six workers",
    "AxpyAssembly": "assembly, six workers",
}


def add_arguments(parser: Parser) -> None:
    """The demo has no options."""


def _sources() -> list[Path]:
    """A wheel has a copy of `examples/demo` beside this file. A checkout has the folder itself."""
    packaged = Path(__file__).with_name("demo_codelet")
    folder = packaged if packaged.is_dir() else Path(__file__).parents[3] / "examples" / "demo"
    return [folder / "axpy.cpp", folder / "axpy.S"]


def execute(arguments: argparse.Namespace) -> None:
    sources = _sources()
    print(f"y += a * x for {_ELEMENTS} floats, as IPU machine code on one simulated tile\n", flush=True)
    library = ipusim.compile(*sources)
    x, y = np.random.default_rng(0).standard_normal((2, _ELEMENTS), np.float32)
    for vertex, description in _VERSIONS.items():
        run = library.run(vertex, {"a": _FACTOR, "x": x, "y": y})
        if not np.array_equal(run["y"], y + np.float32(_FACTOR) * x):
            raise ipusim.Error(f"{vertex} gave another result than NumPy")
        print(f"  {vertex:14}{description:24}{run.cycles:9,} cycles   equal to NumPy", flush=True)
    command = ["ipusim", "run", *map(str, sources), "--vertex", "Axpy", "a=2", "x=range:8", "y=ones:8"]
    print(f"\nRun one yourself:\n  {shlex.join(command)}")
