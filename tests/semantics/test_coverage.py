"""No instruction lacks a definition or a test."""

import importlib
from pathlib import Path

from ipusim.isa import FORMS
from ipusim.machine.semantics.catalogue import definition_of
from semantics import reference
from semantics.harness import TESTED

MNEMONICS = {form.mnemonic for form in FORMS}


def test_every_mnemonic_is_defined_and_described():
    assert {mnemonic for mnemonic in MNEMONICS if not definition_of(mnemonic).define.__doc__} == set()


def test_every_mnemonic_is_tested():
    for path in Path(__file__).parent.glob("test_*.py"):
        importlib.import_module(f"semantics.{path.stem}")
    assert TESTED == MNEMONICS


def test_the_instruction_reference_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run tests/semantics/reference.py"
