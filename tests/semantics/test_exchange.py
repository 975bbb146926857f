"""The timed instructions, against the latencies that jit-dynamic-lookup's planner and ipu-stack agree on.

A word that tile 0 sends in cycle t passes the mux of tile 1 in cycle t - 28, and is stored 52 cycles later.
"""

import numpy as np
import pytest

from ipusim.arch.target import Target
from ipusim.assembler import assemble
from ipusim.machine.chip import Chip
from semantics.harness import CODE, DATA, ENGINES, covers

PAYLOAD = np.arange(100, 120, dtype=np.uint32)
FIRST, NOBODY = DATA // 4, 0x640
RECEIVE_EIGHT = f"sync 3; delayxpic 0, 0, 0; delayxpic 7, 0, {NOBODY}; delaypic 43, 0, {FIRST}; delay 20"


def run_rows(engine, *rows):
    chip = Chip(Target("ipu21", tiles=len(rows)), translate=engine)
    chip.tile(0).write(DATA, PAYLOAD)
    for tile, row in enumerate(rows):
        chip.tile(tile).write(CODE, np.frombuffer(assemble(f"{row}; br $lr", mode="supervisor"), np.uint8))
    chip.call(dict.fromkeys(range(len(rows)), CODE), max_cycles=10**5)
    return chip


@covers("delay delaypic delayxpic send sendoff sendpic sendpicp")
@pytest.mark.parametrize("engine", ENGINES)
def test_every_send_moves_a_word_a_cycle(engine):
    sends = f"send 1, {FIRST}, 1; sendoff 1, 0, 1; sendpic 1, 2, 5; sendpicp 1, {FIRST + 10}, 1, 1"
    chip = run_rows(engine, f"nop; sync 3; delay 27; {sends}; .long {NOBODY << 18}", RECEIVE_EIGHT)
    assert chip.tile(1).read(DATA, 9, np.uint32).tolist() == [100, 101, 102, 103, 104, 105, 110, 111, 0]
    assert chip.tile(0).csr["INCOMING_DELTA"] == 20


@pytest.mark.parametrize("engine", ENGINES)
def test_a_send_one_cycle_early_loses_its_first_word(engine):
    chip = run_rows(engine, f"sync 3; delay 26; send 7, {FIRST}, 1", RECEIVE_EIGHT)
    assert chip.tile(1).read(DATA, 8, np.uint32).tolist() == [*range(101, 108), 0]


@covers("sans")
@pytest.mark.parametrize("engine", ENGINES)
def test_a_tile_sits_out_barriers(engine):
    chip = run_rows(
        engine, "sans 1; get $m0, $ANS_DCOUNT; sync 1; get $m1, $ANS_DCOUNT", "delay 500; sync 3; sync 3"
    )
    assert chip.tile(0).context(None).m[:2].tolist() == [2, 0]
