"""Threads that share words get the results of issuing in turn, from the first launch and on any engine."""

import os
from pathlib import Path

import numpy as np
import pytest

import ipusim
from machine import round_robin
from machine.bare import CODE, DATA, POLICIES, load, on_workers, words

SEEDS = range(int(os.environ.get("IPUSIM_SEEDS", "16")))
ME = "get $m0, $WSR\nand $m0, $m0, 7\n"
every_engine = pytest.mark.parametrize("policy", POLICIES)


def wait(passes):
    return f"setzi $m2, {passes}\n9: brnzdec $m2, 9b\n"


def run_workers(body, policy, initial=(), **options):
    chip = load(on_workers(ME + body, everyone=True), translate=policy, **options)
    chip.tile(0).write(DATA, np.array(initial, np.uint32))
    chip.call({0: CODE}, max_cycles=10_000_000)
    return chip


@pytest.fixture(scope="module")
def library():
    return ipusim.compile(Path(__file__).with_name("lock_step.cpp"))


def gather(worker, passes):
    loads = "".join(f"ld32 $m1, $mvertex_base, {each}\nadd $m3, $m3, $m1\n" for each in range(6))
    return f"""
        {wait(passes)}
        zero $m3; add $m1, $m0, 1; cmpeq $m4, $m0, {worker}
        stm32 $m1, $mvertex_base, $m0
        brz $m4, 1f
        {loads} st32 $m3, $mvertex_base, 6
    1:  """


@every_engine
@pytest.mark.parametrize("passes", [0, 100, 200_000])
def test_any_worker_can_gather(passes, policy):
    assert [words(run_workers(gather(k, passes), policy), 7)[6] for k in range(6)] == [21] * 6


@every_engine
def test_in_one_round_a_load_sees_only_the_stores_of_lower_workers(policy):
    # Even workers store while odd ones load, in the same round.
    body = """
        add $m1, $m0, 1; and $m2, $m0, 1
        brz $m2, 1f
        ld32 $m1, $mvertex_base, 6
        stm32 $m1, $mvertex_base, $m0
        exitz $mzero
    1:  st32 $m1, $mvertex_base, 6
    """
    assert words(run_workers(body, policy), 7) == [0, 1, 0, 3, 0, 5, 5]


@every_engine
@pytest.mark.parametrize("count", [6, 60, 30_000])
def test_one_worker_clears_what_another_accumulates_into(count, policy):
    # Worker w clears words w, w + 6 and so on. Then it adds to a sixth of them that lie together.
    each = count // 6
    body = f"""
        mov $m1, $m0; setzi $m2, {each - 1}
    1:  stm32 $mzero, $mvertex_base, $m1
        add $m1, $m1, 6
        brnzdec $m2, 1b
        mul $m1, $m0, {each}; setzi $m2, {each - 1}
    2:  ld32 $m3, $mvertex_base, $m1
        add $m3, $m3, $m1
        stm32 $m3, $mvertex_base, $m1
        add $m1, $m1, 1
        brnzdec $m2, 2b
    """
    assert words(run_workers(body, policy, [77] * count), count) == list(range(count))


@every_engine
@pytest.mark.parametrize("seed", SEEDS)
def test_random_kernels_match_a_round_robin_model(seed, policy):
    kernel = round_robin.Kernel(seed)
    initial = np.random.default_rng(seed).integers(0, 2**32, round_robin.WORDS, np.uint32)
    chip = load(on_workers(kernel.text, everyone=True), tiles=3, translate=policy)
    launch = load(on_workers(ME, everyone=True)).call({0: CODE}) - round_robin.WORKERS
    expected = initial.tolist()
    for tile in range(3):
        chip.tile(tile).write(DATA, initial)
    for _ in range(2):
        expected, cycles = round_robin.run(kernel, expected)
        assert chip.call(dict.fromkeys(range(3), CODE)) == launch + cycles
        assert [words(chip, round_robin.WORDS, tile) for tile in range(3)] == [expected] * 3


def test_sharing_that_first_appears_in_translated_code():
    # Each worker counts in the word that its entry in a table names.
    body = """
        ld32 $m1, $mvertex_base, $m0; setzi $m2, 49999
    1:  ld32 $m3, $mvertex_base, $m1
        add $m3, $m3, 1
        stm32 $m3, $mvertex_base, $m1
        brnzdec $m2, 1b
    """
    chip = run_workers(body, "hot", range(6, 12))
    assert words(chip, 12)[6:] == [50_000] * 6
    assert chip.translations.regions_entered
    chip.tile(0).write(DATA, np.array([6, 7, 8, 9, 7, 11, *[0] * 6], np.uint32))
    chip.call({0: CODE})
    # Workers 1 and 4 load the same count in each round, so one of their two additions is lost.
    assert words(chip, 12)[6:] == [50_000, 50_000, 50_000, 50_000, 0, 50_000]


@every_engine
@pytest.mark.parametrize("setter", [0, 5])
@pytest.mark.parametrize("passes", [10, 30_001])
def test_a_spinning_worker_sees_a_flag_in_its_next_load(setter, passes, policy):
    body = f"""
        cmpeq $m1, $m0, {setter}; zero $m3
        brnz $m1, 2f
    1:  add $m3, $m3, 1
        ld32 $m1, $mvertex_base, 6
        brz $m1, 1b
        stm32 $m3, $mvertex_base, $m0
        exitz $mzero
    2:  {wait(passes)}
        st32 $m1, $mvertex_base, 6
    """
    # Counting rounds from the branch, the flag is stored in `passes + 2`, and loaded in 1, 4, 7 and so on.
    rounds = [passes + 2 + (worker < setter) for worker in range(6)]
    expected = [0 if worker == setter else -(-(rounds[worker] - 1) // 3) + 1 for worker in range(6)]
    assert words(run_workers(body, policy), 6) == expected


@every_engine
@pytest.mark.parametrize("passes", [20, 20_000])
def test_a_worker_and_the_supervisor_see_each_others_stores_on_time(passes, policy):
    text = f"""
        setzi $m0, 2f; setzi $m1, {DATA - CODE}; setzi $m3, {DATA}
        run $m0, $m1, 0
        {wait(passes)}
        get $m4, $SCOUNT_L
        ld32 $m5, $m3, 1
        st32 $m3, $m3, 0
        st32 $m4, $m3, 2
        st32 $m5, $m3, 3
        sync 2
        br $lr
    .worker
    2:  get $m0, $COUNT_L
        st32 $m0, $mvertex_base, 1
        ld32 $m1, $mvertex_base, 0
        brz $m1, 2b
        exitz $mzero
    """
    chip = load(text, translate=policy)
    chip.call({0: CODE})
    _, last_pass, clock, seen = words(chip, 4)
    # The supervisor loads a cycle after it reads the clock, and stores a cycle later. A pass takes 24.
    assert seen + 6 < clock + 1 <= seen + 6 + 24
    assert last_pass + 12 - 24 < clock + 2 <= last_pass + 12


@every_engine
def test_workers_do_not_run_past_a_supervisor_that_waits_at_a_barrier(policy):
    text = f"""
        setzi $m0, 2f; setzi $m1, {DATA - CODE}; setzi $m3, {DATA}
        run $m0, $m1, 0
        sync 3
        st32 $m3, $m3, 0
        sync 2
        br $lr
    .worker
    2:  ld32 $m0, $mvertex_base, 0
        {wait(1000)}
        ld32 $m1, $mvertex_base, 0
        st32 $m0, $mvertex_base, 1
        st32 $m1, $mvertex_base, 2
        exitz $mzero
    """
    chip = load(text, tiles=2, translate=policy)
    chip.call({0: CODE, 1: CODE})
    assert words(chip, 3) == [DATA, 0, DATA]


@every_engine
def test_a_register_of_the_whole_tile_is_shared_in_turn_too(policy):
    body = "put $DBG_DATA, $m0\nget $m1, $DBG_DATA\nstm32 $m1, $mvertex_base, $m0"
    assert words(run_workers(body, policy), 6) == [5] * 6


@every_engine
@pytest.mark.parametrize("patcher", [0, 5])
def test_code_that_another_worker_patches_changes_at_that_cycle(patcher, policy):
    patch = int.from_bytes(ipusim.assemble("add $m3, $m3, 2"), "little")
    body = f"""
        cmpeq $m1, $m0, {patcher}; zero $m3; setzi $m2, 999
        brnz $m1, 2f
    1:  add $m3, $m3, 1
        brnzdec $m2, 1b
        stm32 $m3, $mvertex_base, $m0
        exitz $mzero
    2:  ld32 $m1, $mvertex_base, 6; setzi $m4, 1b
        {wait(595)}
        st32 $m1, $m4, 0
    """
    # The patch is stored in round 599, between passes 299 and 300.
    expected = [0 if worker == patcher else 300 + 2 * 700 for worker in range(6)]
    assert words(run_workers(body, policy, [0] * 6 + [patch]), 6) == expected


@every_engine
@pytest.mark.parametrize("mistake", ["ld32 $m1, $mzero, 0", ".word 0xffffffff", "trap 0"])
def test_only_a_fault_that_lock_step_reaches_is_raised(mistake, policy):
    def body(awaited):
        return f"""
            stm32 $mvertex_base, $mvertex_base, $m0
            ld32 $m1, $mvertex_base, {awaited}
            brnz $m1, 1f
            {mistake}
        1:  """

    assert words(run_workers(body(5), policy), 6) == [DATA] * 6
    with pytest.raises(ipusim.TileFault) as raised:
        run_workers(body(6), policy)
    assert raised.value.worker == 0


@every_engine
def test_the_earliest_fault_is_the_one_raised(policy):
    with pytest.raises(ipusim.TileFault) as raised:
        run_workers("sub $m2, 5, $m0\n" + "brz $m2, 1f\nnop\nnop\n1: ld32 $m1, $mzero, 0", policy)
    assert raised.value.worker == 5


@pytest.mark.parametrize("gatherer", range(6))
def test_cpp_gathers_alike_under_every_option(library, gatherer):
    values = np.arange(6000, dtype=np.uint32)
    fields = {"in": values, "partials": [9] * 6, "total": 0, "gatherer": gatherer}
    options = [{"translate": policy} for policy in POLICIES]
    options += [{"profile": True}, {"sanitize": ipusim.Sanitizer(collect=True)}]
    runs = [library.run("Gather", fields, **each) for each in options]
    assert {(int(run["total"]), run.cycles) for run in runs} == {(values.sum(), runs[0].cycles)}


def test_a_profile_counts_nothing_that_was_undone(library):
    fields = {"in": np.arange(6000), "partials": [0] * 6, "total": 0, "gatherer": 2}
    profile = library.run("Gather", fields, profile=True).profile
    workers = [each for each in profile.instructions() if "exitz" in each.instruction.text]
    assert sum(each.runs for each in workers) == 6
    assert max(each.runs for each in profile.instructions()) in (6000, 6000 - 6)


@every_engine
def test_stores_to_halves_of_one_word_lose_the_earlier(library, policy):
    assert library.run("Neighbours", {"out": [9] * 6}, translate=policy)["out"].tolist() == [9, 2, 9, 4, 9, 6]


@every_engine
def test_each_line_is_printed_once_and_in_time_order(library, policy):
    lines = library.run("Report", {"words": [0] * 6}, translate=policy).stdout.splitlines()
    assert lines == [f"{worker} saw {6 - worker}" for worker in reversed(range(6))]
