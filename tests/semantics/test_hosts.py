"""A host without fused multiply-add or half conversions gives the same bits as this one."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ipusim.machine.host.jit import IS_X86
from semantics.harness import SEED, STOCHASTIC, evaluate
from semantics.oracle import reals
from semantics.test_matrix import WEIGHTS, load_weights

OF_HALVES = [
    "f16v4mul $a4:5, $a0:1, $a2:3",
    "f16v2tof32 $a4:5, $a0",
    "f16v2ln $a4, $a0",
    "f16v8tof8 $a4:5, $a0:3",
]
OF_MATRICES = ["f16v4hihov4amp $a4:5, $a0:1, $a2:3, 0x30", "f16v4hihoslic $a4, $a0:1, $a2, 0x31"]
OF_FLOATS = ["f32v4tof16 $a4:5, $a0:3", "f32exp $a4, $a0", "f32tanh $a4, $a0", "f32int $a4, $a0, 1"]


def sample():
    rng = np.random.default_rng(0)
    junk = rng.integers(0, 1 << 32, (400, 4), np.uint32)
    options = {"supervisor": load_weights(), "memory": {WEIGHTS: rng.normal(size=256).astype(np.float16)}}
    results = []
    for steps, x, control in (
        (OF_HALVES, reals(0, np.float16, 8), 0),
        (OF_MATRICES, reals(0, np.float16, 8), 0),
        (OF_FLOATS, reals(0, np.float32, 4), 0),
        (OF_FLOATS[:1], reals(0, np.float32, 4), STOCHASTIC),
    ):
        inputs = {"a0:3": np.repeat(np.concatenate([x.view(np.uint32), junk]), len(steps), axis=0)}
        results += evaluate(steps, inputs, "a4:5", prologue=SEED, control=control, **options)
    return b"".join(result.tobytes() for result in results)


@pytest.mark.skipif(not IS_X86, reason="only x86 hosts differ in these features")
def test_the_plainest_x86_gives_the_same_bits():
    script = "import sys, semantics.test_hosts as hosts; sys.stdout.buffer.write(hosts.sample())"
    environment = {**os.environ, "IPUSIM_HOST_CPU": "x86-64", "PYTHONPATH": str(Path(__file__).parents[1])}
    plain = subprocess.run(
        [sys.executable, "-c", script], env=environment, stdout=subprocess.PIPE, check=True
    )
    np.testing.assert_array_equal(np.frombuffer(plain.stdout, np.uint32), np.frombuffer(sample(), np.uint32))
