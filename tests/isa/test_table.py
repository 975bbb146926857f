"""Properties of every row."""

import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ipusim
from ipusim.assembler import format_instruction
from ipusim.isa import COISSUE_BIT, FORMS, Instruction, decode, forms_of


def mode_of(form):
    return "supervisor" if form.mode == "supervisor" else "worker"


def samples(form):
    """Every mix of the operands' limits, each bit of each operand alone, and seeded random values."""
    ranges = [operand.values for operand in form.operands]
    yield from itertools.product(*((values[0], values[-1]) for values in ranges))
    for position, operand in enumerate(form.operands):
        for bit in range(operand.width + operand.shift):
            if 1 << bit in operand.values:
                yield tuple(1 << bit if index == position else 0 for index in range(len(ranges)))
    rng = random.Random(form.index)
    for _ in range(8):
        yield tuple(rng.choice(values) for values in ranges)


def test_the_table_has_every_form():
    assert len(FORMS) == 368
    assert sum(form.source == "llvm" for form in FORMS) == 359


def test_no_word_matches_two_rows_in_any_modes():
    overlaps = [
        (first, second)
        for first, second in itertools.combinations(FORMS, 2)
        if not (first.match ^ second.match) & first.mask & second.mask
    ]
    assert not overlaps


def test_every_bit_of_a_row_has_exactly_one_use():
    for form in FORMS:
        uses = [form.mask, COISSUE_BIT * form.coissue]
        uses += [operand.insert(-operand.count << operand.shift) for operand in form.operands]
        assert sum(use.bit_count() for use in uses) == 32, form
        assert sum(uses) == 0xFFFFFFFF, form


def test_an_immediate_is_as_wide_as_its_kind_says():
    for operand in {operand for form in FORMS for operand in form.operands if not operand.file}:
        assert operand.kind.endswith(str(operand.width))


def test_every_row_decodes_to_what_was_encoded():
    for form in FORMS:
        for values, bundled in itertools.product(samples(form), {False, form.coissue}):
            word = form.encode(values, bundled)
            assert decode(word, "ipu21", mode_of(form)) == Instruction(form, values, bundled)


def test_every_row_assembles_from_its_own_text():
    for form in FORMS:
        # A zero `immz12` has no spelling: the assembler takes the `zimm12` form.
        cases = [values for values in samples(form) if form.operands[-1].kind != "immz12" or values[-1]]
        lines = [format_instruction(Instruction(form, values)) for values in cases]
        code = ipusim.assemble("\n".join([".allow_invalid_repeat", *lines]), mode=mode_of(form))
        assert code == b"".join(form.encode(values).to_bytes(4, "little") for values in cases), form


def test_a_value_past_either_limit_is_not_encoded():
    for form in FORMS:
        for position, operand in enumerate(form.operands):
            for value in (operand.values[0] - 1, operand.values[-1] + 1):
                with pytest.raises(ValueError, match="does not fit"):
                    form.encode([value if index == position else 0 for index in range(len(form.operands))])


def test_a_row_decodes_only_where_it_exists():
    for form, arch, mode in itertools.product(FORMS, ("ipu2", "ipu21"), ("worker", "supervisor")):
        exists = form.mode in (mode, "both") and (arch, form.arch) != ("ipu2", "ipu21")
        assert (decode(form.match, arch, mode) is not None) == exists


def test_a_misaligned_register_group_is_no_instruction():
    (form,) = forms_of("f16v8acc")
    valid = [number for number in range(16) if decode(form.match | number << 20, "ipu21", "worker")]
    assert valid == [0, 4, 8, 12]


near_instructions = st.builds(
    lambda form, noise: form.match | noise & ~form.mask, st.sampled_from(FORMS), st.integers(0, 0xFFFFFFFF)
)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    st.lists(near_instructions | st.integers(0, 0xFFFFFFFF), max_size=12),
    st.binary(max_size=3),
    st.sampled_from(["ipu2", "ipu21"]),
    st.sampled_from(["worker", "supervisor"]),
)
def test_any_bytes_disassemble_to_text_that_gives_them_back(words, tail, arch, mode):
    code = b"".join(word.to_bytes(4, "little") for word in words) + tail
    text = "\n".join(ipusim.disassemble(code, arch=arch, mode=mode))
    assert ipusim.assemble(text, arch=arch, mode=mode) == code
