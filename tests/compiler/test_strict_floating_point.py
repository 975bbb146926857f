"""Requests for strict floating point reach the back end as constrained operations."""

import pytest

from compiler.sources import write
from ipusim.compiler import inputs
from ipusim.compiler.flags import parse_flags

FUNCTION = "float f(float d, float e) {\n%s\nreturn d != 0 ? 1 / d * e + d : 0; }"


def ir_of(tmp_path, flags="", pragma=""):
    options = parse_flags(["-Werror", *flags.split()], "ipu21")
    return inputs.load(write(tmp_path, FUNCTION % pragma), options).units[0].ir


@pytest.mark.parametrize(
    "request_",
    [
        {"flags": "-ffp-exception-behavior=maytrap"},
        {"flags": "-X -ffp-exception-behavior=strict"},
        {"flags": "-ftrapping-math"},
        {"flags": "-ffp-model=strict"},
        {"pragma": "#pragma clang fp exceptions(maytrap)"},
        {"pragma": "#pragma STDC FENV_ACCESS ON"},
    ],
    ids=str,
)
def test_strictness_is_honoured(tmp_path, request_):
    assert "constrained.fdiv" in ir_of(tmp_path, **request_)


@pytest.mark.parametrize(
    "flags", ["", "-ftrapping-math -fno-trapping-math", "-ffp-model=precise", "-ffp-model=fast"]
)
def test_other_code_is_neither_constrained_nor_fused(tmp_path, flags):
    ir = ir_of(tmp_path, flags)
    assert "constrained" not in ir
    assert "fmuladd" not in ir
