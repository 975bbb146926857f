"""Each case makes one pass damage a sound function, and expects the verifier to blame that pass."""

import functools

import pytest

from ipusim import CompileError, compiler
from ipusim.compiler.backend import pipeline
from ipusim.compiler.backend.inspection import Inspection
from ipusim.compiler.backend.mir.model import MZERO, Flag, Instr, Reg, physical
from ipusim.compiler.backend.module import Module
from ipusim.compiler.backend.verifier.verify import BrokenFunction

IR = """
define float @sum(ptr %start, i1 %skip) {
entry:
  br i1 %skip, label %done, label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %before = phi float [ 0.0, %entry ], [ %after, %loop ]
  %address = getelementptr float, ptr %start, i32 %i
  %x = load float, ptr %address, align 4
  %after = fadd float %before, %x
  %next = add nuw i32 %i, 1
  %more = icmp ne i32 %next, 100
  br i1 %more, label %loop, label %done
done:
  %result = phi float [ 1.0, %entry ], [ %after, %loop ]
  ret float %result
}
"""
CASES = []


def damages(after, message):
    def register(damage):
        CASES.append(pytest.param(after, damage, message, id=damage.__name__))
        return damage

    return register


def find(function, op):
    return next(instr for instr in function.instructions() if instr.op == op)


def loop_of(function):
    return function.loops[0].header


@damages("tidy_blocks", r"lacks this predecessor\n  brnz")
def forget_a_predecessor(function):
    function.blocks[-1].predecessors.remove(function.blocks[0])


@damages("tidy_blocks", "nothing leads here")
def leave_an_unreachable_block(function):
    function.new_block()


@damages("tidy_blocks", r"number of successors must be 1\n  bri")
def make_a_branch_unconditional(function):
    function.blocks[0].terminator.op = "bri"


@damages("tidy_blocks", r"in the middle of a block\n  return")
def return_in_a_body(function):
    function.blocks[0].body.append(Instr("return", [], []))


@damages("find_loops", r"one input for each predecessor\n  %m\d+ = phi")
def drop_an_input_of_a_phi(function):
    find(function, "phi").uses.pop()


@damages("find_loops", "only its preheader and its latch")
def misname_the_preheader(function):
    function.loops[0].preheader = function.blocks[0]


@damages("hoist_invariants", r"is defined twice\n  %a\d+ = f32add")
def repeat_an_instruction(function):
    loop_of(function).body.append(find(function, "f32add"))


@damages("hoist_invariants", r"dominates this use\n  %a\d+ = f32add")
def hoist_what_varies(function):
    addition = find(function, "f32add")
    loop_of(function).body.remove(addition)
    function.loops[0].preheader.body.append(addition)


@damages("hoist_invariants", r"dominates this use\n  %a\d+ = phi")
def swap_the_inputs_of_a_phi(function):
    function.blocks[-1].phis[0].uses.reverse()


@damages("merge_equal_values", r"no worker instruction takes these registers\n  %a\d+ = f32add %m")
def add_floats_in_the_main_file(function):
    find(function, "f32add").uses[0] = find(function, "arguments").defs[0]


@damages("merge_equal_values", r"stands where 1 of \$a must be\n  %a\d+ = phi")
def mix_files_in_a_phi(function):
    function.blocks[-1].phis[0].uses[0] = find(function, "arguments").defs[0]


@damages("count_passes", r"70000 does not fit rpt\n  repeat %m\d+ \[exact, fits\]")
def outgrow_rpt(function):
    find(function, "count").uses = [70000]


@damages("count_passes", "a count of zero is not exact")
def count_to_zero(function):
    find(function, "count").uses = [0]


@damages("count_passes", "a count that fits must be exact")
def drop_exact(function):
    find(function, "repeat").flags = (Flag.FITS,)


@damages("count_passes", "the flag nuw means nothing here")
def flag_the_wrong_instruction(function):
    find(function, "arguments").flags = (Flag.NO_UNSIGNED_WRAP,)


@damages("fit_operands", r"encodes these operands\n.* = ld32step .*, 128")
def outgrow_an_immediate(function):
    find(function, "ld32step").uses[-1] = 128


@damages("fit_operands", r"encodes these operands\n.* = f32add")
def leave_a_constant_in_a_register_field(function):
    find(function, "f32add").uses[0] = 0


@damages("leave_ssa", r"\$m15 must be %m\d+\n.* = ld32step")
def untie_a_pointer(function):
    find(function, "ld32step").uses[-2] = MZERO


@damages("leave_ssa", r"must be \$a0\n  return \$a1")
def return_in_the_wrong_register(function):
    find(function, "return").uses = [physical(17)]


@damages("coalesce", r"some path does not write %a\d+\n.* = f32add")
def read_what_was_never_written(function):
    find(function, "f32add").uses[1] = function.new_reg("a")


@damages("allocate_registers", r"%a99 is still virtual\n.* = f32add")
def leave_a_virtual_register(function):
    find(function, "f32add").uses[0] = Reg(99, "a")


@damages("expand_pseudos", "no copy may be left")
def leave_a_copy(function):
    function.blocks[0].body.append(Instr("copy", [physical(0)], [physical(1)]))


@damages("schedule_blocks", "a bundle needs a main and an aux instruction")
def bundle_two_main_instructions(function):
    find(function, "ld32step").partner = Instr("setzi", [physical(0)], [0])


@damages("schedule_blocks", r"rpt cannot repeat this\n  trap")
def repeat_a_system_instruction(function):
    loop_of(function).body.append(Instr("trap", [], [0]))


@pytest.fixture
def damage_after(monkeypatch):
    def install(name, damage):
        def damaged(run):
            @functools.wraps(run)
            def run_and_damage(function):
                run(function)
                damage(function)

            return run_and_damage if run.__name__ == name else run

        passes = [each._replace(run=damaged(each.run)) for each in pipeline.PASSES]
        monkeypatch.setattr(pipeline, "PASSES", passes)

    return install


def lower():
    return Module(IR, unit="test", optimise=True).lower("sum", Inspection(verify=True))


def test_the_function_is_sound_to_begin_with():
    assert "rpt" in lower()


@pytest.mark.parametrize(("after", "damage", "message"), CASES)
def test_damage_is_blamed_on_its_pass(damage_after, after, damage, message):
    damage_after(after, damage)
    with pytest.raises(BrokenFunction, match=rf"after the pass {after}, in sum, b\d+: .*{message}"):
        lower()


@pytest.mark.parametrize("by_flag", [True, False])
def test_a_request_is_not_answered_from_an_unverified_cache(tmp_path, monkeypatch, damage_after, by_flag):
    (path := tmp_path / "sum.ll").write_text(IR)
    damage_after("count_passes", flag_the_wrong_instruction)
    monkeypatch.delenv("IPUSIM_VERIFY_PASSES")
    compiler.compile_to_object([path])
    if not by_flag:
        monkeypatch.setenv("IPUSIM_VERIFY_PASSES", "1")
    with pytest.raises(BrokenFunction) as caught:
        compiler.compile_to_object([path], flags=["--verify-passes"] if by_flag else [])
    assert not isinstance(caught.value, CompileError)
