"""The same C++ on ipusim, on Wasmtime with fuel, on QEMU for riscv64, and on the host.

    python benchmarks/peers.py [KERNEL...]

Needs Debian's qemu-user. Times are CPU time on one core for one pass, and all checksums must agree.
"""

import functools
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import build, geometric_mean, instructions_per_pass, per_pass

import ipusim

KERNELS = Path(__file__).with_name("kernels")
NAMES = re.findall(r"X\((\w+)\)", (KERNELS / "kernels.hpp").read_text())
DATA_BYTES = 2 * 4 * 16384
LIBRARY = ipusim.compile(KERNELS / "vertices.cpp")
PEERS = ("Wasmtime", "QEMU", "native")


def kernel(name, passes, **options):
    fields = {"data": np.zeros(DATA_BYTES, np.uint8), "sum": 0, "passes": passes}
    return LIBRARY.run(f"Run_{name}", fields, **options)


def on_wasmtime(folder):
    """Like us, it keeps the code to its own memory and counts what runs."""
    import wasmtime

    path = build(KERNELS / "module.cpp", folder / "a.wasm", "-target", "wasm32-wasi", "-mexec-model=reactor")
    config = wasmtime.Config()
    config.consume_fuel = True
    store = wasmtime.Store(wasmtime.Engine(config))
    store.set_fuel(1 << 62)
    linker = wasmtime.Linker(store.engine)
    linker.define_wasi()
    exports = linker.instantiate(store, wasmtime.Module.from_file(store.engine, path)).exports(store)
    return lambda name, passes: exports[name](store, passes) % 2**32


def as_program(*command):
    return lambda name, passes: int(subprocess.check_output([*command, name, str(passes)]))


def main(chosen, folder):
    native = build(KERNELS / "main.cpp", folder / "native", "-march=native")
    guest = build(KERNELS / "main.cpp", folder / "riscv64", "-target", "riscv64-linux-musl")
    ours = lambda name, passes: int(kernel(name, passes)["sum"])  # noqa: E731
    systems = ours, on_wasmtime(folder), as_program("qemu-riscv64", guest), as_program(native)
    print(f"{'our time over':16}", *(f"{peer:>9}" for peer in PEERS), f"{'G instr/s':>10} {'us a pass':>10}")
    table = []
    for name in chosen:
        runs = [functools.partial(system, name) for system in systems]
        assert len({run(300) for run in runs}) == 1, f"{name}: the checksums differ"
        own, *others = per_pass(*runs)
        rate = instructions_per_pass(functools.partial(kernel, name)) / own / 1e9
        table.append(own / np.array(others))
        print(
            f"{name:16}",
            *(f"{each:9.2f}" for each in table[-1]),
            f"{rate:10.2f} {own * 1e6:10.1f}",
            flush=True,
        )
    for title, fold in ("geometric mean", geometric_mean), ("least", min), ("most", max):
        print(f"{title:16}", *(f"{fold(column):9.2f}" for column in np.transpose(table)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1:] or NAMES, Path(scratch))
