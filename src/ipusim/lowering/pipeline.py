"""The passes from a flat graph to an executable, in order."""

from ipusim.executable.model import Executable
from ipusim.graph.flat import FlatGraph
from ipusim.lowering.accesses import find_accesses
from ipusim.lowering.actions import plan_steps
from ipusim.lowering.code import CodeCache
from ipusim.lowering.control import outline_programs
from ipusim.lowering.emission import emit
from ipusim.lowering.homes import Homes
from ipusim.lowering.layout import lay_out
from ipusim.lowering.liveness import Liveness
from ipusim.lowering.no_room import check_fit
from ipusim.lowering.options import LayoutOptions
from ipusim.lowering.validation import check_writes
from ipusim.lowering.vertex_state import Launches
from ipusim.lowering.wiring import wire
from ipusim.progress import progress


def lower(graph: FlatGraph, codelets: CodeCache, options: LayoutOptions) -> Executable:
    wiring = wire(graph)
    check_writes(graph, wiring)
    outline = outline_programs(graph)
    accesses = find_accesses(graph, outline, wiring)
    liveness = Liveness(graph, outline, accesses)
    homes = Homes(graph, outline, wiring, accesses)
    launches = Launches(wiring)
    with progress(lambda: f"compiling {len(wiring.classes.vertices):,} kinds of vertex"):
        code = codelets.select(wiring.classes.vertices, options.fallback_stack)
    with progress(lambda: f"planning copies, and placing data on {graph.target.num_tiles:,} tiles"):
        layout = lay_out(outline, wiring, homes, liveness, launches, code, options)
    check_fit(layout, outline)
    addresses = layout.address_map()
    steps = plan_steps(outline, layout, liveness, addresses)
    return emit(layout, addresses, steps, outline.programs)
