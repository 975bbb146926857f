"""The passes from selected instructions to scheduled machine code, in order."""

from ipusim.compiler.backend.mir.loops import find_loops
from ipusim.compiler.backend.mir.model import Function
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
from ipusim.compiler.backend.target.frame import finish_frame, place_variables
from ipusim.compiler.backend.target.operands import fit_operands

PASSES = (
    tidy_blocks,
    remove_dead_code,
    find_loops,
    merge_equal_values,
    hoist_invariants,
    count_passes,
    count_chunks,
    step_pointers,
    remove_dead_code,
    merge_equal_values,
    hoist_invariants,
    fold_addresses,
    remove_dead_code,
    relieve_pressure,
    place_variables,
    fit_operands,
    leave_ssa,
    coalesce,
    allocate_registers,
    finish_frame,
    expand_pseudos,
    schedule_blocks,
)
OPTIMISATIONS = (
    merge_equal_values,
    hoist_invariants,
    count_passes,
    count_chunks,
    step_pointers,
    relieve_pressure,
)


def run_passes(function: Function) -> None:
    for run_pass in PASSES:
        if function.optimise or run_pass not in OPTIMISATIONS:
            run_pass(function)
