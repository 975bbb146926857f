"""Each rule of the timing model. Expected counts are written out from its sources, not read from `arch`."""

import pytest
from machine.bare import CODE, DATA, POLICIES, load, on_workers

pytestmark = pytest.mark.parametrize("policy", POLICIES)

SPIN = "setzi $m2, {}\n1: brnzdec $m2, 1b"


def cost(text, policy, wrap=lambda text: f"{text}\nbr $lr"):
    with_it, without = (load(wrap(body), translate=policy).call({0: CODE}) for body in (text, ""))
    return with_it - without


@pytest.mark.parametrize(
    ("text", "slots"),
    [
        ("ld32 $m0, $mvertex_base, 0\nadd $m0, $m0, 1\nst32 $m0, $mvertex_base, 0", 3),
        ("bri 1f\nnop\n1: brnz $mzero, 1b", 2),
        ("{ add $m0, $m0, 1; f32add $a0, $a0, $a1 }", 1),
        ("f32div $a0, $a1, $a2", 3),
        ("{ nop; f32sqrt $a0, $a1 }", 5),
        ("f32exp $a0, $a1\nf32ln $a0, $a0", 9),
        ("f16v2tanh $a0, $a1\nf16v2sigm $a0, $a1", 3),
    ],
)
def test_a_worker_takes_six_cycles_for_each_slot(text, slots, policy):
    assert cost(text, policy, on_workers) == 6 * slots


@pytest.mark.parametrize(
    ("text", "cycles"),
    [
        ("add $m0, $m1, 1\nadd $m2, $m1, 1", 2),
        ("add $m0, $m1, 1\n" + "nop\n" * 5 + "add $m2, $m0, 1", 7),
        ("add $m0, $m1, 1\nadd $m2, $m0, 1", 2 + 6),
        ("add $m0, $m1, 1\n" + "nop\n" * 4 + "add $m2, $m0, 1", 6 + 6),
        ("brnz $mzero, 1f\n1:", 1),
        ("bri 1f\nnop\n1:", 6),
        ("put $CCCSLOAD, $mzero", 7),
        ("sync 2", 7),
    ],
)
def test_what_the_supervisor_pays(text, cycles, policy):
    assert cost(text, policy) == cycles


def test_a_supervisor_loop_pays_for_each_taken_branch(policy):
    assert cost(SPIN.format(110), policy) - cost(SPIN.format(10), policy) == 600


def launch_then(supervisor, worker, policy):
    text = f"setzi $m0, 2f\nsetzi $m1, {DATA}\nrunall $m0, $m1, 0\n{supervisor}\nsync 2\nbr $lr\n"
    return load(f"{text}.worker\n2: {worker}\nexitz $mzero", translate=policy).call({0: CODE})


def test_six_busy_workers_leave_the_supervisor_no_cycle(policy):
    work = SPIN.format(100)
    assert launch_then("nop\n" * 50, work, policy) - launch_then("nop\n" * 20, work, policy) == 30


def test_the_supervisor_works_in_the_slots_of_workers_that_have_left(policy):
    work = f"get $m0, $WSR\nand $m0, $m0, 7\nbrz $m0, 3f\nexitz $mzero\n3: {SPIN.format(100)}"
    assert launch_then("nop\n" * 50, work, policy) == launch_then("", work, policy)
