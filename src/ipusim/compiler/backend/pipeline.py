"""The passes from LLVM IR to scheduled machine code, in order."""

import sys
from collections.abc import Callable
from typing import NamedTuple

from ipusim.compiler.backend.inspection import Inspection
from ipusim.compiler.backend.llvm.model import Definition
from ipusim.compiler.backend.mir.loops import find_loops
from ipusim.compiler.backend.mir.model import Function
from ipusim.compiler.backend.mir.printer import function_text
from ipusim.compiler.backend.optimise.addressing import fold_addresses
from ipusim.compiler.backend.optimise.chunking import count_chunks
from ipusim.compiler.backend.optimise.counting import count_passes
from ipusim.compiler.backend.optimise.pointer_steps import step_pointers
from ipusim.compiler.backend.optimise.redundancy import hoist_invariants, merge_equal_values, remove_dead_code
from ipusim.compiler.backend.optimise.tidying import tidy_blocks
from ipusim.compiler.backend.registers.allocation import allocate_registers
from ipusim.compiler.backend.registers.coalescing import coalesce
from ipusim.compiler.backend.registers.pressure import relieve_pressure
from ipusim.compiler.backend.registers.ssa import leave_ssa
from ipusim.compiler.backend.schedule.expansion import expand_pseudos
from ipusim.compiler.backend.schedule.repeats import schedule_blocks
from ipusim.compiler.backend.selection.function import select_instructions
from ipusim.compiler.backend.target.frame import finish_frame, place_variables
from ipusim.compiler.backend.target.linkage import Linkage
from ipusim.compiler.backend.target.operands import fit_operands
from ipusim.compiler.backend.variables.tracker import Tracker
from ipusim.compiler.backend.verifier.promises import Stage
from ipusim.compiler.backend.verifier.verify import verify


class Pass(NamedTuple):
    run: Callable[[Function], None]
    reaches: Stage | None = None  # What it promises, if that is more than the passes before it do.
    optimises: bool = False  # -O0 skips it.


PASSES = (
    Pass(tidy_blocks, Stage.TIDY),
    Pass(remove_dead_code),
    Pass(find_loops),
    Pass(merge_equal_values, optimises=True),
    Pass(hoist_invariants, optimises=True),
    Pass(count_passes, optimises=True),
    Pass(count_chunks, optimises=True),
    Pass(step_pointers, optimises=True),
    Pass(remove_dead_code),
    Pass(merge_equal_values, optimises=True),
    Pass(hoist_invariants, optimises=True),
    Pass(fold_addresses),
    Pass(remove_dead_code),
    Pass(relieve_pressure, optimises=True),
    Pass(place_variables),
    Pass(fit_operands, Stage.FITTED),
    Pass(leave_ssa, Stage.OUT_OF_SSA),
    Pass(coalesce),
    Pass(allocate_registers, Stage.ALLOCATED),
    Pass(finish_frame),
    Pass(expand_pseudos, Stage.EXPANDED),
    Pass(schedule_blocks, Stage.SCHEDULED),
)
PASS_NAMES = (select_instructions.__name__, *dict.fromkeys(each.run.__name__ for each in PASSES))


def run_passes(
    function: Function,
    definition: Definition,
    linkage: Linkage,
    inspection: Inspection,
    tracker: Tracker | None,
) -> None:
    select_instructions(function, definition, linkage, tracker)
    stage = Stage.SELECTED
    _inspect(function, stage, select_instructions.__name__, inspection)
    for run, reaches, optimises in PASSES:
        if function.optimise or not optimises:
            run(function)
            stage = reaches or stage
            _inspect(function, stage, run.__name__, inspection)


def _inspect(function: Function, stage: Stage, after: str, inspection: Inspection) -> None:
    if after in inspection.print_after:
        print(f"# After {after}\n{function_text(function)}", file=sys.stderr)
    if inspection.verify:
        verify(function, stage, after)
