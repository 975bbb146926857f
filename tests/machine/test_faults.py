import numpy as np
import pytest

import ipusim
from machine.bare import CODE, DATA, POLICIES, load, on_workers, words

# The faulting instruction comes last.
WORKER_FAULTS = [
    ("ld32 $m0, $mzero, $mzero, 0", "invalid-address"),
    ("setzi $m0, 0x4bffc\nld32 $m0, $m0, 0", "invalid-address"),
    ("setzi $m0, 0xe7ff8\nld32 $m1, $m0, 1\nst32 $m1, $m0, 1\nld32 $m1, $m0, 2", "invalid-address"),
    ("setzi $m0, 0xe7ff8\nst64 $a0:1, $m0, 0\nst32 $m1, $m0, 2", "invalid-address"),
    ("sub $m0, 0, $mvertex_base\nst32 $m0, $m0, 0", "invalid-address"),
    ("ld128 $a0:3, $mvertex_base, $mzero, 0", "invalid-address"),
    ("add $m0, $mvertex_base, 2\nldz16 $m1, $m0, 0\nld32 $m1, $m0, 0", "misaligned"),
    ("add $m0, $mvertex_base, 4\nst32 $m1, $m0, 0\nst64 $a0:1, $m0, 0", "misaligned"),
    ("add $m0, $mvertex_base, 1\nlds16 $m1, $m0, 0", "misaligned"),
    ("setzi $m0, 0x80000\nbr $m0", "invalid-pc"),
    ("setzi $m0, 0x4c002\nbr $m0", "invalid-pc"),
    ("setzi $m0, 0x3fffc\nbr $m0", "invalid-pc"),
    ("nop\n.long 0x41800003", "invalid-instruction"),
    ("nop\ntrap 0", "trap"),
    (
        "setzi $a0, 2\nuput $FP_CTL, $a0\nor $a1, $azero, 0x3f800000\nf32div $a1, $a1, $azero",
        "floating-point",
    ),
]


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(("body", "kind"), WORKER_FAULTS)
def test_a_fault_names_its_kind_and_place(body, kind, policy):
    text = on_workers(body)
    chip = load(text, translate=policy)
    with pytest.raises(ipusim.TileFault) as caught:
        chip.call({0: CODE})
    last = CODE + len(ipusim.assemble(text)) - 8
    assert (caught.value.kind, caught.value.tile, caught.value.worker, caught.value.pc) == (kind, 0, 0, last)


@pytest.mark.parametrize("policy", POLICIES)
def test_a_fault_in_a_loop_keeps_the_passes_before_it(policy):
    chip = load(
        on_workers("setzi $m0, 0xe7f00\n1: add $m1, $m1, 1\nstm32step $m1, $m0+=, $m2\nbri 1b"),
        translate=policy,
    )
    chip.tile(0).context(0).m[2] = 1
    with pytest.raises(ipusim.TileFault, match="0xe8000"):
        chip.call({0: CODE})
    assert words(chip, 64, address=0xE7F00) == list(range(1, 65))


def test_a_solo_instruction_in_a_repeat_body():
    body = ".allow_invalid_repeat\n.align 8\n{ rpt 2, 0; fnop }\nnop\nnop"
    with pytest.raises(ipusim.TileFault, match="rpt body"):
        load(on_workers(body)).call({0: CODE})


def test_runall_needs_every_worker_idle():
    text = "setzi $m0, 1f\nrun $m0, $mzero, 0\nrunall $m0, $mzero, 0\nbr $lr\n.worker\n1: bri 1b"
    with pytest.raises(ipusim.TileFault, match="still running") as caught:
        load(text).call({0: CODE})
    assert (caught.value.worker, caught.value.pc) == (None, CODE + 8)


def test_running_off_the_end_of_executable_memory():
    chip = load("nop")
    chip.tile(0).write(0x7FFFC, ipusim.assemble("nop"))
    for entry in (0x7FFFC, 0, 0xFFFFFFFC):
        with pytest.raises(ipusim.TileFault) as caught:
            chip.call({0: entry})
        assert caught.value.kind == "invalid-pc"


def test_the_limit_on_cycles_is_exact_and_the_chip_works_afterwards():
    chip = load(on_workers("ld32 $m0, $mvertex_base, 0\n1: brnzdec $m0, 1b"))
    chip.tile(0).write(DATA, np.uint32(1000))
    cycles = chip.call({0: CODE})
    for limit in (cycles - 1, 100):
        with pytest.raises(ipusim.TileFault) as caught:
            chip.call({0: CODE}, max_cycles=limit)
        assert caught.value.kind == "timeout"
        assert chip.call({0: CODE}, max_cycles=cycles) == cycles


@pytest.mark.parametrize("threads", [1, 3])
def test_the_earliest_fault_stops_tiles_that_never_end(threads):
    chip = load(
        on_workers("ld32 $m0, $mvertex_base, 0\n1: brnzdec $m0, 1b\ntrap 0"), tiles=8, threads=threads
    )
    for tile, count in enumerate([2**32 - 1] * 3 + [900_000, 2**32 - 1, 800_000, 2**31, 850_000]):
        chip.tile(tile).write(DATA, np.uint32(count))
    with pytest.raises(ipusim.TileFault) as caught:
        chip.call(dict.fromkeys(range(8), CODE))
    assert caught.value.tile == 5


@pytest.mark.parametrize("seed", range(40))
def test_random_words_never_reach_the_host(seed):
    rng, chip = np.random.default_rng(seed), load(on_workers("nop", everyone=True))
    garbage = rng.integers(0, 2**32, 400, np.uint32)
    mode = ("worker", "supervisor")[seed % 2]
    garbage = garbage[[ipusim.isa.decode(int(word), "ipu21", mode) is not None for word in garbage]]
    chip.tile(0).write(CODE + 20 * (mode == "worker"), garbage)
    with pytest.raises(ipusim.TileFault):
        chip.call({0: CODE}, max_cycles=10_000)


def test_the_host_is_kept_inside_tile_memory():
    chip = load("br $lr", tiles=2)
    for misuse in (
        lambda: chip.tile(2),
        lambda: chip.tile(-1),
        lambda: chip.tile(0).read(0xE7FFC, 2, np.uint32),
        lambda: chip.tile(0).write(0x100, b"x"),
        lambda: chip.read([2 * 2**20 + DATA], [4]),
        lambda: chip.read([DATA], [-4]),
        lambda: chip.copy([DATA], [0xE7FFE], [4]),
        lambda: chip.write([DATA], [8], b"four"),
        lambda: chip.call({7: CODE}),
        lambda: chip.tile(0).csr.__setitem__("INCOMING_BAS", 0),
    ):
        with pytest.raises(ipusim.GraphError):
            misuse()
