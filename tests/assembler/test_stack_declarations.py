import pytest
from compiler.sources import write

import ipusim

VERTEX = "struct Keep : Vertex { static const bool isExternalCodelet = true; InOut<int> x; void compute(); };"
ASSEMBLY = """\
#include <poplar/StackSizeDefs.hpp>
{declaration}
.section .text.keep
.globl __runCodelet_Keep
.type __runCodelet_Keep, @function
__runCodelet_Keep:
  {body}
  exitz $mzero
"""
FRAME = "add $sp, $mworker_base, -8; st32 $mzero, $sp, 0"


@pytest.mark.parametrize(
    ("declaration", "body", "expected"),
    [
        ("DEF_STACK_USAGE 8 __runCodelet_Keep", FRAME, None),
        ("DEF_STACK_SIZE_OWN 8 .text.keep", FRAME, None),
        ("DEF_STACK_USAGE 8 .text.keep", f"bri 1f; .section .text.shared; 1: {FRAME}", None),
        ("", "st32 $mzero, $mworker_base, 0", None),
        ("", "setzi $m11, 16; add $m11, $m11, -8", None),
        ("", FRAME, "k.S:7: warning: __runCodelet_Keep uses the stack"),
        ("", "mov $sp, $mworker_base; sub $sp, $sp, 8", "k.S:7: warning: __runCodelet_Keep uses the stack"),
        (
            "DEF_STACK_USAGE 0 __runCodelet_Kep",
            "",
            "k.S:2: warning: DEF_STACK_USAGE names '__runCodelet_Kep'",
        ),
    ],
)
def test_a_missing_or_idle_declaration_is_a_warning(tmp_path, caplog, declaration, body, expected):
    paths = (
        write(tmp_path, VERTEX),
        write(tmp_path, ASSEMBLY.format(declaration=declaration, body=body), "k.S"),
    )
    for _ in ("cold", "cached"):
        caplog.clear()
        assert ipusim.compile(*paths).run("Keep", {"x": 3})["x"] == 3
        assert [expected in message for message in caplog.messages] == ([True] if expected else [])
