"""The passes from selected instructions to scheduled machine code, in order."""

from ipusim.compiler.backend.addressing import fold_addresses
from ipusim.compiler.backend.allocation import allocate_registers
from ipusim.compiler.backend.cfg import tidy_blocks
from ipusim.compiler.backend.chunking import count_chunks
from ipusim.compiler.backend.coalescing import coalesce
from ipusim.compiler.backend.counting import count_passes
from ipusim.compiler.backend.expansion import expand_pseudos
from ipusim.compiler.backend.frame import finish_frame, place_variables
from ipusim.compiler.backend.loops import find_loops
from ipusim.compiler.backend.mir import Function
from ipusim.compiler.backend.operands import fit_operands
from ipusim.compiler.backend.pressure import relieve_pressure
from ipusim.compiler.backend.redundancy import hoist_invariants, merge_equal_values, remove_dead_code
from ipusim.compiler.backend.repeats import schedule_blocks
from ipusim.compiler.backend.ssa import leave_ssa
from ipusim.compiler.backend.stepping import step_pointers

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
