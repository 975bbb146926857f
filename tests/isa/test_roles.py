"""What the table says of each form is what its definition does."""

import pytest

from ipusim.isa import FORMS, Instruction, Kind, Role, forms_of
from ipusim.machine.core.cpu import REGISTER_TYPES, Cpu, Observer, field_type
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I1, I32, I64, PTR
from ipusim.machine.semantics.catalogue import definition_of
from ipusim.machine.state.codes import Status, Variant
from ipusim.machine.state.faults import Fault

OBSERVABLE = ~(Kind.PACED | Kind.MATRIX | Kind.PIPELINED)


class Witness(Observer):
    def __init__(self, cpu):
        self.read = set()
        self.written = set()
        self.kinds = Kind.NONE

    def register_read(self, file, number, value):
        self.read |= {(file, number.known + lane) for lane in range(value.type.lanes)}

    def register_written(self, file, number, value):
        self.written |= {(file, number.known + lane) for lane in range(value.type.lanes)}

    def loaded(self, address, value):
        self.kinds |= Kind.LOAD

    def storing(self, address, value):
        self.kinds |= Kind.STORE


class UnknownState(Cpu):
    """Generates one instruction, knowing only its operands."""

    def __init__(self, instruction):
        form = instruction.form
        variant = Variant.SUPERVISOR if form.mode == "supervisor" else Variant.WORKER
        super().__init__(Builder(Module(), "test", (PTR, PTR)), "ipu21", variant, [Witness])
        self.pc = self.unknown(I32)
        self.next_pc = self.unknown(I32)
        self.second_half = self.unknown(I1)
        self.faults = set()
        numbers = [self.b.constant(I32, value) for value in instruction.values]
        self.issue(form, definition_of(form.mnemonic).define, numbers)

    def unknown(self, type):
        return self.b.load(self.tile.pointer, type)

    @property
    def clock(self):
        return self.unknown(I64)

    def peek_register(self, file, number, count):
        return self.unknown(REGISTER_TYPES[file].times(count))

    def peek_field(self, name):
        return self.unknown(field_type(name))

    def reach(self, address, size, stores=False):
        return self.tile.pointer

    def require(self, condition, fault, address=None):
        self.faults.add(fault)

    def control_kinds(self):
        if "REPEAT_END" in self.field_writes:
            return Kind.REPEAT
        if "status" in self.field_writes and self.field_writes["status"].known == Status.IDLE:
            return Kind.EXIT
        if Fault.TRAP in self.faults:
            return Kind.TRAP
        if not self.taken:
            return Kind.NONE
        if self.taken.condition.known is None:
            return Kind.BRANCH
        if any(value is self.next_pc for _, _, value in self.register_writes):
            return Kind.CALL
        return Kind.JUMP if self.taken.target.known is not None else Kind.JUMP | Kind.INDIRECT


def with_separate_registers(form):
    starts = {"m": iter(range(0, 16, 2)), "a": iter(range(0, 16, 4))}
    return Instruction(form, tuple(next(starts[each.file]) if each.file else 0 for each in form.operands))


def test_roles_are_what_each_definition_reads_and_writes():
    for form in FORMS:
        instruction = with_separate_registers(form)
        (witness,) = UnknownState(instruction).probes
        changed = set(instruction.registers(Role.WRITTEN | Role.STEPPED))
        if form.mnemonic == "ld64a32":
            changed.remove(("a", 0))  # It fills only three registers of its quad.
        assert witness.read == set(instruction.registers(Role.READ)), form
        assert witness.written == changed, form


def test_kinds_are_what_each_definition_does():
    for form in FORMS:
        cpu = UnknownState(with_separate_registers(form))
        assert cpu.probes[0].kinds | cpu.control_kinds() == form.kinds & OBSERVABLE, form


def test_a_register_with_a_suffix_is_stepped():
    suffixed = [operand for form in FORMS for operand in form.operands if operand.suffix]
    assert {operand.role for operand in suffixed} == {Role.READ | Role.STEPPED}


def test_a_matrix_instruction_is_one_that_the_matrix_unit_defines():
    for form in FORMS:
        family = definition_of(form.mnemonic).define.__module__.rpartition(".")[2]
        assert (Kind.MATRIX in form.kinds) == (family == "matrix"), form


def test_only_what_goes_into_the_accumulators_is_pipelined():
    for form in FORMS:
        if Kind.PIPELINED in form.kinds:
            assert {"sums", "queue"} & UnknownState(with_separate_registers(form)).field_writes.keys(), form


@pytest.mark.parametrize("mnemonic", ["f32max", "f32clamp", "f16v4clamp", "f32cmplt"])
def test_choosing_between_floats_is_no_arithmetic(mnemonic):
    assert {with_separate_registers(form).flop for form in forms_of(mnemonic)} == {0}


# Graphcore gives 250 TFLOP/s in halves and 62.5 in floats for 1472 tiles at 1.33 GHz: 128 and 32 a cycle.
@pytest.mark.parametrize(("mnemonic", "flop"), [("f16v4hihov4amp", 128), ("f32sisov2amp", 32)])
def test_four_engines_reach_the_published_peak(mnemonic, flop):
    (form,) = forms_of(mnemonic)
    assert Instruction(form, (0, 2, 4, 0x30)).flop == flop
