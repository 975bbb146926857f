"""The same C++ on ipusim, on QEMU for riscv64, and on the host as scalar code.

    python benchmarks/qemu.py [KERNEL...]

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
INTEGER = NAMES[: NAMES.index("float_calls")]
DATA_BYTES = 2 * 4 * 16384
LIBRARY = ipusim.compile(KERNELS / "vertices.cpp")


def kernel(name, passes, **options):
    fields = {"data": np.zeros(DATA_BYTES, np.uint8), "sum": 0, "passes": passes}
    return LIBRARY.run(f"Run_{name}", fields, **options)


def main(chosen, folder):
    native = build(KERNELS / "main.cpp", folder / "native")
    guest = build(KERNELS / "main.cpp", folder / "riscv64", "-target", "riscv64-linux-musl")
    over_qemu, under_native = {}, {}
    print(
        f"{'kernel':16} {'ipusim':>9} {'QEMU':>9} {'native':>9}",
        f"{'over QEMU':>10} {'under native':>13} {'G instr/s':>10}",
    )
    for name in chosen:

        def execute(command, passes, name=name):
            return int(subprocess.run([*command, name, str(passes)], check=True, capture_output=True).stdout)

        runners = (
            lambda passes, name=name: int(kernel(name, passes)["sum"]),
            lambda passes: execute(["qemu-riscv64", guest], passes),
            lambda passes: execute([native], passes),
        )
        ours, qemu, host = per_pass(*runners)
        assert len({run(300) for run in runners}) == 1, f"{name}: the checksums differ"
        count = instructions_per_pass(functools.partial(kernel, name))
        over_qemu[name], under_native[name] = qemu / ours, ours / host
        times = " ".join(f"{each * 1e6:6.1f} us" for each in (ours, qemu, host))
        print(
            f"{name:16} {times} {qemu / ours:10.2f} {ours / host:13.2f} {count / ours / 1e9:10.2f}",
            flush=True,
        )
    integer = [ratio for name, ratio in over_qemu.items() if name in INTEGER] or [np.nan]
    print(f"over QEMU: geometric mean {geometric_mean(over_qemu.values()):.2f}, ", end="")
    print(f"of the integer kernels {geometric_mean(integer):.2f}, least {min(over_qemu.values()):.2f}")
    print(f"under native code: geometric mean {geometric_mean(under_native.values()):.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1:] or NAMES, Path(scratch))
