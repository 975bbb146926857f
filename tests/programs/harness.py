"""Runs test programs on the host and on a tile.

Programs are compiled in groups, each in a namespace of its own, because starting clang costs more than
compiling one of them.
"""

import ctypes
import functools
import os
import platform
import re
import subprocess
from pathlib import Path

import numpy as np
import ziglang

import ipusim

os.environ.setdefault("IPUSIM_VERIFY_PASSES", "1")  # Here, so that the fuzzer has it too.

HERE = Path(__file__).parent
ZIG = Path(ziglang.__file__).parent
GROUPS = {path.name: sources for path in sorted(HERE.iterdir()) if (sources := sorted(path.glob("*.cpp")))}
LEVELS = ("-O0", "-O2", "-O3")
INPUT_WORDS, RESULT_ROWS = 1021, 8192
FLAGS = ["-I", str(HERE), f"-DINPUT_WORDS={INPUT_WORDS}", f"-DRESULT_ROWS={RESULT_ROWS}"]
EDGES = [0, 1, 2, 31, 32, 0x7F, 0x80, 0xFF, 0x7FFF, 0x8000, 0xFFFF, 2**31 - 1, 2**31, 2**32 - 2, 2**32 - 1]
LIBCXX_SETTINGS = {
    "ABI_VERSION": 1,
    "ABI_NAMESPACE": "__1",
    "HAS_MUSL_LIBC": 1,
    "HARDENING_MODE": "_LIBCPP_HARDENING_MODE_NONE",
    "ASSERTION_SEMANTIC_DEFAULT": "_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
    "PSTL_BACKEND_SERIAL": 1,
}


@functools.cache
def inputs():
    """Random words, among them short ones and those at which arithmetic goes wrong."""
    rng = np.random.default_rng(0)
    words = rng.integers(0, 2**32, INPUT_WORDS, np.uint32)
    short = words >> rng.integers(0, 32, INPUT_WORDS, np.uint32)
    edges = rng.choice(np.array(EDGES, np.uint32), INPUT_WORDS)
    return np.choose(rng.choice(3, INPUT_WORDS, p=[0.7, 0.15, 0.15]), [words, short, edges])


def rows(results):
    count = results[0]
    assert 0 < count < RESULT_ROWS, f"the program reported {count} results"
    return results.reshape(-1, 2)[1 : count + 1]


def compile_for_host(source, library):
    """A shared object that takes its C library from this process. Undefined behaviour traps."""
    machine = platform.machine()
    libc = [f"libc/include/{name}" for name in (f"{machine}-linux-musl", "generic-musl")]
    command = [ZIG / "zig", "clang", f"--target={machine}-linux-musl", "-std=c++17", "-nostdinc", *FLAGS]
    command += [f"-isystem{ZIG / 'lib' / folder}" for folder in ("libcxx/include", "include", *libc)]
    command += [f"-D_LIBCPP_{name}={value}" for name, value in LIBCXX_SETTINGS.items()]
    command += ["-Xclang", "-fnative-half-type", "-Xclang", "-fnative-half-arguments-and-returns"]
    command += ["-fsigned-char", "-ffp-contract=off", "-fno-exceptions", "-fno-rtti"]
    command += ["-fno-threadsafe-statics", "-fsanitize=undefined", "-fsanitize-trap=undefined", "-fPIC", "-w"]
    command += ["-mf16c"] if machine == "x86_64" else []
    subprocess.run([*command, "-c", source, "-o", library.with_suffix(".o")], check=True)
    subprocess.run([ZIG / "zig", "ld.lld", "-shared", library.with_suffix(".o"), "-o", library], check=True)


class Group:
    """Programs that share one translation unit, which is written into `folder`."""

    def __init__(self, sources, folder):
        self.sources = {source.stem: source for source in sources}
        self.path = folder / "group.cpp"
        headers = {line for source in sources for line in re.findall(r"#include <.*>", source.read_text())}
        lines = [*sorted(headers), '#include "prelude.hpp"']
        for name, source in self.sources.items():
            lines += [f"namespace {name}_program {{", f'#include "{source}"', "}", f"WORKER_ENTRY({name})"]
            lines += [f"SUPERVISOR_ENTRY({name})"]
        self.path.write_text("\n".join(lines) + "\n")
        self.libraries = {}

    @functools.cached_property
    def expected(self):
        """The host's results by program. Each runs once, as its globals keep their values."""
        compile_for_host(self.path, self.path.with_suffix(".so"))
        library = ctypes.CDLL(str(self.path.with_suffix(".so")))
        results = {name: np.zeros(2 * RESULT_ROWS, np.uint32) for name in self.sources}
        for name, array in results.items():
            library[f"run_{name}"](inputs().ctypes, array.ctypes)
        return {name: rows(array) for name, array in results.items()}

    def run_on_tile(self, name, level, supervisor):
        if level not in self.libraries:
            self.libraries[level] = ipusim.compile(self.path, flags=[*level.split(), "-w", *FLAGS])
        vertex = f"{name}_SupervisorVertex" if supervisor else f"{name}_Vertex"
        fields = {"inputs": inputs(), "results": np.zeros(2 * RESULT_ROWS, np.uint32)}
        run = self.libraries[level].run(vertex, fields, stack_size=16384, max_cycles=2 * 10**9)
        return rows(run["results"])

    def first_difference(self, name, level, supervisor=False):
        """Where the tile first disagrees with the host, or None."""
        host, tile = self.expected[name], self.run_on_tile(name, level, supervisor)
        for index, (wanted, found) in enumerate(zip(host.tolist(), tile.tolist(), strict=False)):
            if wanted != found:
                return (
                    f"{self.sources[name]}:{wanted[0]}: result {index} is {wanted[1]:#010x} on the host, "
                    f"but {found[1]:#010x} (from line {found[0]}) on the tile"
                )
        return None if len(host) == len(tile) else f"{len(host)} results on the host, {len(tile)} on the tile"
