"""Say where in the user's source a fault happened, and which field or variable it concerns."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from ipusim.arch import launcher, memory
from ipusim.arrays import Ints
from ipusim.errors import TileFault
from ipusim.executable.model import Executable
from ipusim.executable.steps import Compute
from ipusim.executable.vertices import FieldRecord
from ipusim.isa import COISSUE_BIT, decode
from ipusim.machine.state.tile import Context
from ipusim.objects.model import Traits
from ipusim.runtime.backtrace import StackFrame, frames_at, unwind, users_location
from ipusim.runtime.host_calls import SERVICES, STACK_OVERFLOW
from ipusim.runtime.loaded_chip import LoadedChip

_SHOWN = 12  # Lines of a backtrace, and fields of a vertex.
_PACKED_ADDRESS = 1 << 21  # A paced instruction holds three addresses of this range in two registers.
_SPECULATION = (
    "the optimiser may have moved this ahead of a test that guards it: "
    "compile with -ffp-exception-behavior=maytrap to keep it there"
)


def running_vertex(loaded: LoadedChip, step: Compute, tile: int, context: Context) -> int | None:
    """The vertex that a context is running, or ran last, in a step."""
    frame = loaded.image_of(tile).supervisor_stack.stop - launcher.FRAME_BYTES
    states = [int(context.tile.read(frame, 1, np.uint32)[0])]
    if context.worker is not None:
        states.insert(0, int(context.vertex_base))
    found = (loaded.executable.vertices.with_state(step.vertices, tile, state) for state in states)
    return next((vertex for vertex in found if vertex is not None), None)


def _rows(executable: Executable, vertex: int) -> Iterator[tuple[str, FieldRecord, range]]:
    names = executable.memory.variables.names
    for name, record in executable.vertices.fields(vertex).items():
        for index, row in enumerate(record.rows):
            what = f"row {index} of field {name!r}" if record.field.nested else f"field {name!r}"
            if record.variables and (variable := record.variables[index]) >= 0 and names[variable] != name:
                what += f" (variable {names[variable]!r})"
            yield what, record, row


def _within(executable: Executable, vertex: int, address: int, pointers: Iterable[int]) -> Iterator[str]:
    """The address against each row that holds one of the pointers."""
    for pointer in pointers:
        for what, record, row in _rows(executable, vertex):
            if pointer in row:
                offset, size = address - row.start, record.field.element_size
                yield (
                    f"{address:#x} is at index {offset // size} (byte {offset}) of {what}, "
                    f"which has {len(row) // size} elements from {row.start:#x}"
                )


def _operands(arch: str, context: Context, pc: int) -> list[int]:
    """What the main registers that the instruction names hold, but for its first, the value moved."""
    if not memory.BASE <= pc < memory.END:
        return []
    mode = "supervisor" if context.worker is None else "worker"
    instruction = decode(int(context.tile.read(pc & ~3, 1, np.uint32)[0]), arch, mode)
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
    executable: Executable, step: Compute | None, vertex: int | None, fault: TileFault, context: Context
) -> Iterator[str]:
    address = fault.address
    assert address is not None
    in_field = None
    if vertex is not None:
        pointers = [address, *_operands(executable.target.arch, context, fault.pc)]
        if fault.kind == "memory-conflict":
            pointers = [pointer % _PACKED_ADDRESS for pointer in pointers]
        in_field = next(_within(executable, vertex, address, pointers), None)
    if in_field:
        yield in_field
    else:
        for each in executable.memory.live(fault.tile, step.lifetime if step else None):
            if address in each.addresses:
                name = executable.name_at(fault.tile, each, address)
                extent = f"{each.size} bytes from {each.address:#x}"
                yield f"{address:#x} is in {name} ({each.use.label}, {extent})"
    if vertex is not None and (not in_field or fault.kind in ("memory-conflict", "exchange")):
        for what, record, row in itertools.islice(_rows(executable, vertex), _SHOWN):
            if record.variables:
                yield f"{what} has {len(row)} bytes from {row.start:#x}"


def _shortened(frames: list[StackFrame]) -> list[str]:
    lines = []
    for line, repeats in itertools.groupby(map(str, frames)):
        count = len(list(repeats))
        lines.append(f"{line} ({count} times)" if count > 1 else line)
    if len(lines) > _SHOWN:
        lines[_SHOWN - 3 : -2] = [f"... {len(lines) - _SHOWN + 1} more"]
    return lines


def name_vertex(fault: TileFault, executable: Executable, vertex: int) -> None:
    declared = executable.vertices.declaration(vertex)
    is_alone = len(executable.vertices) == 1 and executable.target.num_tiles == 1
    fault.vertex = declared.name
    fault.notes.append(
        f"in vertex {declared.name}" if is_alone else f"in {executable.describe_vertex(vertex)}"
    )
    if declared.file and not fault.location:
        fault.location = f"{declared.file}:{declared.line}"


def trace(fault: TileFault, loaded: LoadedChip, context: Context, step: Compute | None) -> int | None:
    """Fill in the backtrace of a stopped context, its vertex, and the location if there is none yet."""
    image = loaded.image_of(fault.tile).image
    # Our prologues leave the address of their call to `_stackoverflow` in $m6; popc's branch there.
    caller = int(context.m[6]) - 4
    if context.pc == image.symbols.get(STACK_OVERFLOW) and image.frames_at(caller):
        frames = unwind(image, context, caller)
    else:
        frames = unwind(image, context, None if fault.location else fault.pc)
    traps = {image.symbols.get(name) for name in SERVICES}  # A call to the host is no part of the cause.
    frames = [frame for frame in frames if frame.pc not in traps] or frames
    fault.location = fault.location or users_location(frames)
    fault.backtrace = _shortened(frames)
    if not step:
        fault.notes.append("in the constructor of a global variable")
        return None
    if (vertex := running_vertex(loaded, step, fault.tile, context)) is not None:
        name_vertex(fault, loaded.executable, vertex)
    return vertex


def explain(fault: TileFault, loaded: LoadedChip, step: Compute | None) -> None:
    """Fill in the location, the backtrace and the notes."""
    if not (linked := loaded.executable.memory.image_of(fault.tile)):
        return
    context, pc = loaded.tile(fault.tile).context(fault.worker), fault.pc
    if fault.kind == "floating-point" and context.tile.read(pc, 1, np.uint32)[0] & COISSUE_BIT:
        pc += 4  # The aux half may come from another line.
        fault.location = users_location(frames_at(linked.image, pc))
    vertex = trace(fault, loaded, context, step)
    if fault.kind == "floating-point" and _may_be_speculated(loaded, fault, context, pc):
        fault.notes.append(_SPECULATION)
    if fault.address is not None:
        fault.notes += _about_address(loaded.executable, step, vertex, fault, context)


def _may_be_speculated(loaded: LoadedChip, fault: TileFault, context: Context, pc: int) -> bool:
    """Builtins are assembly, and the maths library is called, so the user's code around them counts."""
    image = loaded.image_of(fault.tile).image
    user = next((frame.pc for frame in unwind(image, context, pc) if frame.is_users), pc)
    traits = image.traits_around(user)
    return Traits.COMPILED in traits and Traits.STRICT_FLOAT not in traits


def whereabouts(loaded: LoadedChip, tiles: Ints, step: Compute | None) -> list[str]:
    """Where one context is that an interrupted step has left running."""
    for tile in tiles.tolist():
        for worker in (*range(loaded.executable.target.num_worker_contexts), None):
            if (context := loaded.tile(tile).context(worker)).active:
                place = TileFault("interrupted", "it was running here", tile, worker, context.pc)
                trace(place, loaded, context, step)
                return [str(place)]
    return []
