"""The interpreter and the translator leave the same bits after the same cycles."""

import os

import numpy as np
import pytest

import ipusim
from machine.bare import CODE, INTERLEAVED, POLICIES, load, on_workers
from machine.counted_loops import LoopWriter
from machine.sequences import Writer, supervisor_program

pytestmark = pytest.mark.filterwarnings("ignore:.*both halves")
SEEDS = range(int(os.environ.get("IPUSIM_SEEDS", "10")))


def outcome(text, seed, policy):
    chip, rng = load(text, translate=policy), np.random.default_rng(seed)
    # Ordinary halves and floats keep translated code on its fast paths; random bits send it off them.
    data = [rng.normal(size=0x8000).astype(np.float16), rng.integers(0, 2**32, 0x4000, np.uint32)][
        seed % 3 == 0
    ]
    tile = chip.tile(0)
    tile.write(INTERLEAVED, data)
    try:
        ending = chip.call({0: CODE})
    except ipusim.TileFault as fault:
        ending = str(fault)
    contexts = [tile.context(worker) for worker in (None, *range(6))]
    states = [(c.m.tolist(), c.a.tolist(), dict(c.csr), c.record["sums"].tobytes()) for c in contexts]
    return ending, states, tile.read(INTERLEAVED, 0x40000).tobytes()


@pytest.mark.parametrize("seed", SEEDS)
def test_workers(seed):
    text = on_workers(Writer(seed, "worker").body(), everyone=seed % 2)
    interpreted, translated = (outcome(text, seed, policy) for policy in POLICIES)
    assert interpreted == translated


@pytest.mark.parametrize("seed", range(3 * len(SEEDS)))
def test_counted_loops(seed):
    text = on_workers(LoopWriter(seed).body(), everyone=seed % 2)
    interpreted, translated = (outcome(text, seed, policy) for policy in POLICIES)
    assert interpreted == translated


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
def test_the_supervisor_with_its_stalls(seed):
    interpreted, translated = (outcome(supervisor_program(seed), seed, policy) for policy in POLICIES)
    assert isinstance(interpreted[0], int)
    assert interpreted == translated
