"""Say why a tile does not fit."""

import warnings
from collections import Counter
from dataclasses import replace

import numpy as np

from ipusim.arch import memory
from ipusim.arrays import totals
from ipusim.errors import GraphError, GraphWarning
from ipusim.executable.memory_map import MemoryMap, Use
from ipusim.executable.steps import Control
from ipusim.graph.flat import FlatGraph, Kind
from ipusim.lowering.control import Operation, Outline
from ipusim.lowering.layout import Layout

_LISTED = 8  # Of a full tile's allocations.


class NoRoom(GraphError):
    """A tile is full, or its constraints cannot be met. `memory` still says what each tile needs."""

    memory: MemoryMap
    is_constraint: bool  # Whether a constraint is at fault, and not the size.


def _name_of(graph: FlatGraph, step: Operation | Control) -> str:
    if not isinstance(step, Operation):
        return ""
    if step.kind is Kind.EXECUTE:
        return graph.compute_sets[int(step.arguments[0])]
    if step.kind is Kind.COPY and len(step.arguments) and not step.labels:
        return f"copy {graph.name_of(step.arguments[0])} to {graph.name_of(step.arguments[1])}"
    return ", ".join(step.labels[:1]) or step.kind.name.lower().replace("_", " ")


def check_fit(layout: Layout, outline: Outline) -> None:
    if layout.placement.stuck:
        names = tuple(_name_of(layout.wiring.graph, step) for step in outline.steps)
        raise _refusal(layout, replace(layout.memory_map(), step_names=names))
    code = layout.left_out.take(layout.left_out.use != Use.EXCHANGE_BUFFER).requests
    if len(code.tile):
        sizes = totals(code.tile, code.size, int(code.tile.max()) + 1)
        others = f", nor have {count - 1:,} more tiles" if (count := np.count_nonzero(sizes)) > 1 else ""
        problem = f"tile {sizes.argmax()} has no room for the {sizes.max():,} bytes of exchange code"
        warnings.warn(
            f"{problem} and copy vertices that its copies need{others}: it would not fit a chip",
            GraphWarning,
            stacklevel=6,
        )


def _demands(layout: Layout, block: int) -> list[str]:
    wiring, blocks, homes = layout.wiring, layout.blocks, layout.homes
    demands = []
    if block < blocks.variable_blocks and homes.part_is_placed[part := blocks.part[block]]:
        demands.append(f"it is placed within {homes.part_low[part]:#x} to {homes.part_high[part]:#x}")
    rows = np.flatnonzero((blocks.row_block == block) & wiring.needs.is_special[wiring.row_field])
    for row in rows[np.unique(wiring.row_field[rows], return_index=True)[1]].tolist():
        number = wiring.row_field[row]
        field = wiring.classes.fields[number]
        needs = [
            f"{rule.kind}(*{rule.first}) != {rule.kind}(*{rule.second})"
            for rule in wiring.classes.owner_of(number).constraints
            if field.name in (rule.first, rule.second)
        ]
        if field.interleaved:
            needs.append("interleaved memory")
        if wiring.needs.high[number] < memory.END:
            needs.append(f"memory below {wiring.needs.high[number]:#x}")
        demands.append(f"{wiring.describe(row)} needs {' and '.join(needs)}")
    return demands


def _refusal(layout: Layout, memory_map: MemoryMap) -> NoRoom:
    stuck = layout.placement.stuck
    tile, block = next(iter(stuck.items()))
    allocations = memory_map.allocations(tile)
    sizes: Counter[tuple[str, Use]] = Counter()
    for each, is_live in zip(allocations, memory_map.at_peak(allocations), strict=True):
        if is_live:
            name = {Use.CODE: "code", Use.STACK: "stacks", Use.SCRATCH: "stacks"}.get(each.use, each.name)
            sizes[name, Use.STACK if each.use is Use.SCRATCH else each.use] += each.size

    demands: list[str] = []
    if (needed := sizes.total()) > memory.SIZE:
        lines = [f"tile {tile} does not fit: it needs {needed:,} bytes of memory, and has {memory.SIZE:,}"]
    elif block is None:
        room = len(memory.REGIONS[0])
        lines = [f"tile {tile} does not fit: no room for its stacks, or its code in the first {room:,} bytes"]
    else:
        table, demands = layout.block_table(), _demands(layout, block)
        culprit = memory_map.allocation(*table.rows(slice(block, block + 1))[0].tolist())
        problem = "cannot meet its constraints" if demands else "does not fit in memory"
        subject = f"{culprit.use.label} {culprit.name!r} ({culprit.size:,} bytes)"
        lines = [f"tile {tile} {problem}: no room for {subject}", *demands]
    if len(stuck) > 1:
        lines.append(f"{len(stuck) - 1} more tiles do not fit")
    lines.append(f"the largest on tile {tile}:")
    lines += [f"{size:>12,}  {name} ({use.label})" for (name, use), size in sizes.most_common(_LISTED)]
    error = NoRoom("\n  ".join(lines))
    error.memory, error.is_constraint = memory_map, bool(demands)
    return error
