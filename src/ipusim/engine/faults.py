"""Say where in the user's source a fault happened, and which field or variable it concerns."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from ipusim.arch import memory
from ipusim.engine import records
from ipusim.engine.build import Build
from ipusim.engine.records import FieldRecord, VertexRecord
from ipusim.engine.services import SERVICES, STACK_OVERFLOW
from ipusim.engine.steps import Compute
from ipusim.engine.system import LAUNCH_FRAME
from ipusim.engine.unwinding import StackFrame, frames_at, unwind
from ipusim.errors import TileFault
from ipusim.isa import COISSUE_BIT, decode
from ipusim.machine.tile import Context, Tile

_SHOWN = 12  # Lines of a backtrace, and fields of a vertex.


def running_vertex(build: Build, step: Compute, number: int, context: Context) -> VertexRecord | None:
    """The vertex that a context of tile `number` is running, or ran last, in a step."""
    wiring = build.wiring
    indices = step.vertices.start + np.flatnonzero(
        wiring.tile[step.vertices.start : step.vertices.stop] == number
    )
    frame = build.placement.linked[number].supervisor_stack.stop - LAUNCH_FRAME
    states = [int(context.tile.read(frame, 1, np.uint32)[0])]
    if context.worker is not None:
        states.insert(0, int(context.vertex_base))
    for state in states:
        for index in indices[build.state_address[indices] == state].tolist():
            return build.vertex(index)
    return None


def _rows(vertex: VertexRecord) -> Iterator[tuple[str, FieldRecord, range]]:
    for name, record in vertex.fields.items():
        for index, row in enumerate(record.rows):
            what = f"row {index} of field {name!r}" if record.field.nested else f"field {name!r}"
            yield (
                what + (f" (variable {record.tensors[index].name!r})" if _is_renamed(record, index) else ""),
                record,
                row,
            )


def _is_renamed(record: FieldRecord, index: int) -> bool:
    return bool(record.tensors) and record.tensors[index].name != record.field.name


def _within(vertex: VertexRecord, address: int, pointers: Iterable[int]) -> Iterator[str]:
    """The address against each row that holds one of the pointers."""
    for pointer in pointers:
        for what, record, row in _rows(vertex):
            if pointer in row:
                offset, size = address - row.start, record.field.element_size
                yield (
                    f"{address:#x} is at index {offset // size} (byte {offset}) of {what}, "
                    f"which has {len(row) // size} elements from {row.start:#x}"
                )


def _operands(build: Build, context: Context, pc: int) -> list[int]:
    """What the main registers that the instruction names hold, but for its first, the value moved."""
    if not memory.BASE <= pc < memory.END:
        return []
    mode = "supervisor" if context.worker is None else "worker"
    instruction = decode(int(context.tile.read(pc & ~3, 1, np.uint32)[0]), build.target.arch, mode)
    if not instruction:
        return []
    named = list(zip(instruction.form.operands, instruction.values, strict=True))[1:]
    return [
        int(context.m[value + k])
        for operand, value in named
        if operand.file == "m"
        for k in range(operand.count)
    ]


def _about_address(
    build: Build, step: Compute | None, vertex: VertexRecord | None, fault: TileFault, context: Context
) -> Iterator[str]:
    address, named = fault.address, False
    assert address is not None
    if vertex:
        pointers = [address, *_operands(build, context, fault.pc)]
        if fault.kind == "memory-conflict":
            pointers = [pointer % 2**21 for pointer in pointers]
        for note in itertools.islice(_within(vertex, address, pointers), 1):
            named = True
            yield note
    for each in build.tile(fault.tile).live(step.compute_set if step else None):
        if address in each.range and not named:
            is_data = each.kind in ("variable", "constant")
            name = records.element_name(build, each, address) if is_data else each.name
            yield f"{address:#x} is in {name} ({each.kind}, {each.size} bytes from {each.address:#x})"
    if vertex and (not named or fault.kind in ("memory-conflict", "exchange")):
        for what, record, row in itertools.islice(_rows(vertex), _SHOWN):
            if record.tensors:
                yield f"{what} has {len(row)} bytes from {row.start:#x}"


def _shortened(frames: list[StackFrame]) -> list[str]:
    lines = []
    for line, repeats in itertools.groupby(map(str, frames)):
        count = len(list(repeats))
        lines.append(line + f" ({count} times)" * (count > 1))
    if len(lines) > _SHOWN:
        lines[_SHOWN - 3 : -2] = [f"... {len(lines) - _SHOWN + 1} more"]
    return lines


def name_vertex(fault: TileFault, build: Build, vertex: VertexRecord) -> None:
    declared = vertex.instance.vertex
    alone = len(build.wiring.instances) == 1 and build.target.num_tiles == 1
    fault.vertex = declared.name
    fault.notes.append(f"in vertex {declared.name}" if alone else f"in {vertex.instance!r}")
    if declared.file and not fault.location:
        fault.location = f"{declared.file}:{declared.line}"


def trace(fault: TileFault, build: Build, context: Context, step: Compute | None) -> VertexRecord | None:
    """Fill in the backtrace of a stopped context, its vertex, and the location if there is none yet."""
    image = build.placement.linked[fault.tile].image
    # Our prologues leave the address of their call to `_stackoverflow` in $m6; popc's branch there.
    caller = int(context.m[6]) - 4
    from_prologue = context.pc == image.symbols.get(STACK_OVERFLOW) and image.frames_at(caller)
    frames = unwind(image, context, caller if from_prologue else None if fault.location else fault.pc)
    traps = {image.symbols.get(name) for name in SERVICES}  # A call to the host is no part of the cause.
    frames = [frame for frame in frames if frame.pc not in traps] or frames
    users = (f"{frame.file}:{frame.line}" for frame in frames if frame.is_users)
    fault.location, fault.backtrace = fault.location or next(users, None), _shortened(frames)
    vertex = running_vertex(build, step, fault.tile, context) if step else None
    if vertex:
        name_vertex(fault, build, vertex)
    elif not step:
        fault.notes.append("in the constructor of a global variable")
    return vertex


def explain(fault: TileFault, build: Build, tile: Tile, step: Compute | None) -> None:
    """Fill in the location, the backtrace and the notes."""
    if linked := build.placement.linked.get(fault.tile):
        context = tile.context(fault.worker)
        if fault.kind == "floating-point" and tile.read(fault.pc, 1, np.uint32)[0] & COISSUE_BIT:
            frames = frames_at(linked.image, fault.pc + 4)  # The aux half may come from another line.
            fault.location = next((f"{frame.file}:{frame.line}" for frame in frames if frame.is_users), None)
        vertex = trace(fault, build, context, step)
        if fault.address is not None:
            fault.notes += _about_address(build, step, vertex, fault, context)
