import numpy as np
import pytest

import ipusim
from machine.bare import CODE, DATA, POLICIES, load, on_workers, words

# Each worker waits for its turn, five times round.
RELAY = """
get $m0, $WSR
and $m0, $m0, 7
1: ld32 $m1, $mvertex_base, 0
cmpeq $m1, $m1, $m0
brz $m1, 1b
add $m1, $m0, 1
st32 $m1, $mvertex_base, 0
add $m0, $m0, 6
cmpult $m1, $m0, 30
brnz $m1, 1b
"""
RACE = (
    "setzi $m0, 30000\n1: ld32 $m1, $mvertex_base, 0\nbrnzdec $m0, 2f\nexitz $mzero\n2: add $m1, $m1, $m0\n"
)
RACE += "st32 $m1, $mvertex_base, 0\nbri 1b"


def cycles_of(body, everyone=False):
    return load(on_workers(body, everyone)).call({0: CODE})


def test_a_worker_issues_every_sixth_cycle_however_many_run():
    for everyone in (False, True):
        assert cycles_of("nop\n" * 110, everyone) - cycles_of("nop\n" * 10, everyone) == 600


def test_a_pass_of_rpt_costs_only_its_bundles():
    def repeat(count):
        return cycles_of(f".align 8\n{{ rpt {count}, 1; fnop }}\n{{ nop; fnop }}\n{{ nop; fnop }}")

    assert [repeat(count) - repeat(0) for count in (1, 2, 1000)] == [12, 24, 12000]


def test_the_supervisor_stalls_for_a_result_but_not_for_independent_work():
    def cycles(text):
        return load(f"{text}\nbr $lr").call({0: CODE}) - load("br $lr").call({0: CODE})

    assert cycles("add $m0, $m1, 1\nadd $m2, $m1, 1") == 2
    assert cycles("add $m0, $m1, 1\nadd $m2, $m0, 1") == 8


@pytest.mark.parametrize("policy", POLICIES)
def test_workers_that_spin_on_each_other_make_progress(policy):
    chip = load(on_workers(RELAY, everyone=True), translate=policy)
    assert chip.call({0: CODE}) < 100_000
    assert words(chip, 1) == [30]


def test_run_waits_for_a_free_worker():
    launches = "".join(f"run $m0, $m1, {vertex}\n" for vertex in range(12))
    worker = "setzi $m0, 100\n1: brnzdec $m0, 1b\nget $m0, $WSR\nst32 $m0, $mvertex_base, 0\nexitz $mzero"
    chip = load(f"setzi $m0, 2f\nsetzi $m1, {DATA - CODE}\n{launches}sync 2\nbr $lr\n.worker\n2: {worker}")
    assert 2 * 630 < chip.call({0: CODE}) < 2 * 630 + 60
    assert words(chip, 12) == [*range(6), *range(6)]


def test_even_a_race_ends_alike_for_any_engine_and_thread_count():
    outcomes = set()
    for options in ({"translate": "never"}, {"translate": "always"}, {"threads": 1}, {"threads": 4}):
        chip = load(on_workers(RACE, everyone=True), tiles=5, **options)
        cycles = chip.call(dict.fromkeys(range(5), CODE))
        outcomes |= {(cycles, *words(chip, 1, tile)) for tile in range(5)}
    assert len(outcomes) == 1


def test_a_trap_handler_can_serve_and_resume():
    chip, seen = load(on_workers("setzi $m0, 7\ntrap 0\nst32 $m0, $mvertex_base, 0"), tiles=3), []

    def serve(context):
        seen.append((context.tile.id, context.worker, int(context.m[0])))
        context.m[0] = 9
        return True

    chip.on_trap = serve
    chip.call(dict.fromkeys(range(3), CODE))
    assert seen == [(0, 0, 7), (1, 0, 7), (2, 0, 7)]
    assert words(chip, 1, tile=2) == [9]


def test_bulk_copies_match_numpy():
    chip, rng = load("br $lr", tiles=4), np.random.default_rng(0)
    starts, model = np.arange(4) * 2**20 + DATA, rng.integers(0, 256, (4, 512), np.uint8)
    chip.write(starts, 512, model)
    tiles, offsets, sizes = (
        rng.integers(0, 4, (2, 50)),
        rng.integers(0, 400, (2, 50)),
        rng.integers(0, 100, 50),
    )
    chip.copy(*(starts[tiles] + offsets), sizes)
    for (source, to), (first, place), size in zip(tiles.T, offsets.T, sizes, strict=True):
        model[to, place : place + size] = model[source, first : first + size].copy()
    np.testing.assert_array_equal(chip.read(starts, 512), model.ravel())


def test_the_cycle_counter_runs_on_between_calls():
    chip = load(f"get $m0, $SCOUNT_L\nsetzi $m1, {DATA}\nst32 $m0, $m1, 0\nbr $lr")
    first = chip.call({0: CODE})
    chip.advance(1000)
    chip.call({0: CODE})
    assert words(chip, 1) == [first + 1000]
    assert isinstance(chip.target, ipusim.Target)
