"""Run every check on a function."""

from ipusim.compiler.backend.mir.model import Function
from ipusim.compiler.backend.mir.printer import block_name, instruction_text
from ipusim.compiler.backend.verifier.flags import check_flags
from ipusim.compiler.backend.verifier.operands import check_operands
from ipusim.compiler.backend.verifier.promises import Stage
from ipusim.compiler.backend.verifier.structure import check_blocks, check_edges, check_loops
from ipusim.compiler.backend.verifier.values import check_values
from ipusim.errors import Error

# Each may rely on those before it.
_CHECKS = (check_edges, check_blocks, check_loops, check_values, check_operands, check_flags)


class BrokenFunction(Error):
    """A bug in the back end. It is no `CompileError`, which callers may take to mean "try the other mode"."""


def verify(function: Function, stage: Stage, after: str) -> None:
    """Raise for the first promise of `stage` that the pass called `after` has broken."""
    for check in _CHECKS:
        for reason, block, instr in check(function, stage):
            place = f"{function.name}, {block_name(block)}"
            quote = f"\n  {instruction_text(instr)}" if instr else ""
            raise BrokenFunction(f"internal error after the pass {after}, in {place}: {reason}{quote}")
