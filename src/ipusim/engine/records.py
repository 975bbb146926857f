"""What lies where, for messages and for tools that look inside a run."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from ipusim.arch import memory
from ipusim.engine.outline import ALWAYS, Outline
from ipusim.engine.state import descriptor_size
from ipusim.engine.system import Linked, System
from ipusim.graph import ComputeSet, Tensor, VertexInstance
from ipusim.graph.runs import ints
from ipusim.objects.linker import Image
from ipusim.objects.vertices import Field

if TYPE_CHECKING:
    from ipusim.engine.build import Build

Kind = Literal["code", "global", "stack", "scratch", "vertex state", "variable", "constant", "temporary"]
_LISTED = 8  # Of a full tile's allocations.


@dataclass(frozen=True)
class Allocation:
    name: str
    kind: Kind
    address: int | None  # None on a tile that does not fit.
    size: int
    lifetime: int = ALWAYS  # As in `Outline`.
    block: int | None = None  # Its index in `Build.requests`, unless it is code, a global or a stack.

    @property
    def range(self) -> range:
        return range(0) if self.address is None else range(self.address, self.address + self.size)


@dataclass(frozen=True)
class TileRecord:
    number: int
    outline: Outline
    allocations: list[Allocation]  # In the order of their addresses.
    image: Image | None = None  # None without vertices, or if the tile does not fit.
    supervisor_stack: range = range(0)
    worker_stacks: tuple[range, ...] = ()

    def live(self, compute_set: ComputeSet | None) -> list[Allocation]:
        """What holds values while a compute set runs, or with None, at all times."""
        return self._during(self.outline.compute_sets[compute_set] if compute_set else ALWAYS)

    def _during(self, lifetime: int) -> list[Allocation]:
        lifetimes = {ALWAYS, lifetime, *self.outline.enclosing.get(lifetime, ())}
        return [each for each in self.allocations if each.lifetime in lifetimes]

    @property
    def peak(self) -> list[Allocation]:
        """What is live when the tile is fullest."""
        moments = map(self._during, sorted({ALWAYS, *(each.lifetime for each in self.allocations)}))
        return max(moments, key=lambda live: sum(each.size for each in live))

    @property
    def bytes_needed(self) -> int:
        return sum(each.size for each in self.peak)


@dataclass(frozen=True)
class FieldRecord:
    field: Field
    rows: list[range]  # The addresses of its data: one range unless it is nested.
    tensors: list[Tensor]  # What each row is connected to; nothing for a value in the state itself.
    table: range = range(0)  # The descriptors of a nested field's rows.


@dataclass(frozen=True)
class VertexRecord:
    instance: VertexInstance
    tile: int
    state: range
    fields: dict[str, FieldRecord]


def vertex_record(build: "Build", index: int) -> VertexRecord:
    wiring, states = build.wiring, build.states
    instance, state = wiring.instances[index], int(build.state_address[index])
    fields = {}
    for name, value in instance.inline.items():
        field = instance.vertex.fields[name]
        fields[name] = FieldRecord(
            field, [range(state + field.offset, state + field.offset + len(value))], []
        )
    for name, tensors in instance.rows.items():
        column = wiring.columns[instance.vertex.name, name]
        rows = column.rows_of(index)
        starts, sizes = (
            each[rows.start : rows.stop].tolist() for each in (build.row_address, wiring.row_bytes)
        )
        table = range(0)
        if column.field.nested:
            offset = states.table_offsets[column][np.searchsorted(column.members, index)]
            first = int(build.launch_address[states.launch_of[index]] + offset)
            table = range(first, first + len(rows) * descriptor_size(column.field.row_layout))
        ranges = [range(start, start + size) for start, size in zip(starts, sizes, strict=True)]
        fields[name] = FieldRecord(column.field, ranges, list(tensors), table)
    ordered = dict(sorted(fields.items(), key=lambda item: item[1].field.offset))
    return VertexRecord(
        instance, int(wiring.tile[index]), range(state, state + instance.vertex.size), ordered
    )


def block_record(build: "Build", block: int) -> Allocation:
    blocks, wiring = build.blocks, build.wiring
    if (launch := block - len(blocks.size)) >= 0:
        name = f"vertices of {wiring.compute_sets[build.states.step[launch]].name}"
        address, size = int(build.launch_address[launch]), int(build.states.size[launch])
        return Allocation(name, "vertex state", None if address < 0 else address, size, block=block)
    kind: Kind
    if block < blocks.variable_blocks:
        variable = build.graph.variables[build.mapping.part_variable[blocks.part[block]]]
        name, kind = variable.name, "constant" if variable.constant else "variable"
    else:
        row = blocks.temporary_rows[block - blocks.variable_blocks]
        name = f"copy of {wiring.views[wiring.row_view[row]].name}"
        kind = "temporary"
    address, size = int(build.block_address[block]), int(blocks.size[block])
    return Allocation(
        name, kind, None if address < 0 else address, size, int(build.requests.lifetime[block]), block
    )


def element_name(build: "Build", allocation: Allocation, address: int) -> str:
    """Such as `x[3, 1]`, for an address inside a variable or constant."""
    assert allocation.block is not None and allocation.address is not None
    position = build.blocks.start[allocation.block] + address - allocation.address
    return build.graph.variables.element_name(int(build.mapping.element_at(ints([position]))[0]))


def _linked_allocations(linked: Linked) -> Iterator[Allocation]:
    for section, (address, data) in zip(linked.image.sections, linked.image.segments, strict=True):
        if data:
            name, _ = linked.image.symbol_at(address) or (section.name, 0)
            yield Allocation(name, "code" if section.kind == "code" else "global", address, len(data))
    yield Allocation("supervisor stack", "stack", linked.supervisor_stack.start, len(linked.supervisor_stack))
    for worker, stack in enumerate(linked.worker_stacks):
        yield Allocation(f"worker {worker} stack", "stack", stack.start, len(stack))
        yield Allocation(f"worker {worker} scratch", "scratch", stack.stop, memory.WORKER_SCRATCH)


def _unplaced_allocations(system: System) -> Iterator[Allocation]:
    yield Allocation("code", "code", None, system.code.size)
    yield Allocation("stacks", "stack", None, system.stacks.size)
    for section, labels in zip(system.selection.sections, system.selection.labels, strict=True):
        if section.kind != "code":
            yield Allocation(labels[0].name if labels else section.name, "global", None, len(section.data))


def tile_record(build: "Build", tile: int) -> TileRecord:
    allocations = [
        block_record(build, block) for block in np.flatnonzero(build.requests.tile == tile).tolist()
    ]
    if linked := build.placement.linked.get(tile):
        allocations += _linked_allocations(linked)
    elif system := build.placement.own_system(tile):
        allocations += _unplaced_allocations(system)
    allocations.sort(key=lambda each: each.address or 0)
    if linked is None:
        return TileRecord(tile, build.outline, allocations)
    return TileRecord(
        tile, build.outline, allocations, linked.image, linked.supervisor_stack, linked.worker_stacks
    )


def _demands(build: "Build", block: int) -> list[str]:
    wiring, blocks, mapping = build.wiring, build.blocks, build.mapping
    demands = []
    if build.requests.pinned[block]:
        part = blocks.part[block]
        demands.append(f"it is placed within {mapping.part_low[part]:#x} to {mapping.part_high[part]:#x}")
    rows = np.flatnonzero((blocks.row_block == block) & wiring.row_special)
    for row in rows[np.unique(wiring.row_column[rows], return_index=True)[1]].tolist():
        column = wiring.column_of(row)
        needs = [
            f"{rule.kind}(*{rule.first}) != {rule.kind}(*{rule.second})"
            for rule in column.vertex.constraints
            if column.field.name in (rule.first, rule.second)
        ]
        needs += ["interleaved memory"] * column.field.interleaved
        needs += [f"memory below {wiring.row_high[row]:#x}"] * int(wiring.row_high[row] < memory.END)
        demands.append(f"{wiring.describe(row)} needs {' and '.join(needs)}")
    return demands


def why_stuck(build: "Build") -> str:
    stuck = build.placement.stuck
    tile, block = next(iter(stuck.items()))
    record = tile_record(build, tile)
    needed = record.bytes_needed
    if needed > memory.SIZE:
        lines = [f"tile {tile} does not fit: it needs {needed:,} bytes of memory, and has {memory.SIZE:,}"]
    elif block is None:
        room = len(memory.REGIONS[0])
        lines = [f"tile {tile} does not fit: no room for its stacks, or its code in the first {room:,} bytes"]
    else:
        allocation, demands = block_record(build, block), _demands(build, block)
        problem = "cannot meet its constraints" if demands else "does not fit in memory"
        subject = f"{allocation.kind} {allocation.name!r} ({allocation.size:,} bytes)"
        lines = [f"tile {tile} {problem}: no room for {subject}", *demands]
    if len(stuck) > 1:
        lines.append(f"{len(stuck) - 1} more tiles do not fit")
    sizes: Counter[tuple[str, str]] = Counter()
    for each in record.peak:
        sizes[each.name, each.kind] += each.size
    lines.append(f"the largest on tile {tile}:")
    lines += [f"{size:>12,}  {name} ({kind})" for (name, kind), size in sizes.most_common(_LISTED)]
    return "\n  ".join(lines)
