"""What the benchmarks share."""

import functools
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import ziglang

ZIG = Path(ziglang.__file__).with_name("zig")
SCALAR = ["-O2", "-fno-vectorize", "-fno-slp-vectorize", "-ffp-contract=off", "-fno-exceptions", "-fno-rtti"]
REPEATS = 3


def cpu_seconds():
    """Of this process and its children. Other work on the machine disturbs it less than the clock."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(action, repeats=REPEATS):
    samples = []
    for _ in range(repeats):
        start = cpu_seconds()
        action()
        samples.append(cpu_seconds() - start)
    return min(samples)


def _enough_passes(run, at_least=0.04):
    passes, fixed = 1, seconds(lambda: run(1), 2)
    while seconds(functools.partial(run, passes), 2) - fixed < at_least:
        passes *= 2
    return passes


def per_pass(*runs):
    """Each one's seconds for one more pass. The difference between two runs leaves start-up out.

    They take turns, so that a change in the host's speed touches all alike.
    """
    for run in runs:
        run(32 * _enough_passes(run))  # Short runs alone would never be translated.
    counts = [_enough_passes(run) for run in runs]
    actions = [
        functools.partial(run, n) for run, count in zip(runs, counts, strict=True) for n in (count + 1, 1)
    ]
    best = np.min([[seconds(action, 1) for action in actions] for _ in range(2 * REPEATS)], axis=0)
    return (best[::2] - best[1::2]) / counts


def build(source, output, *flags, driver="cc"):
    """An executable or a library, with the same front end and flags for every peer."""
    subprocess.run(
        [ZIG, driver, "-x", "c++", *SCALAR, "-w", *flags, source, "-o", output], check=True, stdout=sys.stderr
    )
    return output


def instructions(profile):
    """Those that the workers ran. A bundle counts as two only if both halves do something."""
    return sum(each.runs * (1 + ("bundle" in each.instruction.marks)) for each in profile.instructions())


def instructions_per_pass(run):
    one, two = (instructions(run(passes, profile=True).profile) for passes in (1, 2))
    return two - one


def geometric_mean(ratios):
    return float(np.exp(np.log(list(ratios)).mean()))
