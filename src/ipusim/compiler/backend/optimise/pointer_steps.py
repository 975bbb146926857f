"""Accesses that walk through memory in a loop get a pointer of their own, which they step as they go."""

from typing import NamedTuple

from ipusim.compiler.backend.mir.builder import BlockBuilder
from ipusim.compiler.backend.mir.model import (
    Block,
    Constraints,
    Function,
    Instr,
    Loop,
    Operand,
    Reg,
    defined_by,
    is_in_aux,
)
from ipusim.compiler.backend.mir.opcodes import ACCESS_SIZES, COMPARISONS, STEPPING_TWINS
from ipusim.compiler.backend.optimise.evolution import Evolution, Evolutions, Sum
from ipusim.compiler.backend.optimise.leftovers import derive_leftovers
from ipusim.compiler.backend.target.encoding import OFFSETS, STRIDES
from ipusim.compiler.backend.words import MASK, signed

MAX_POINTERS = 7  # With more, some would be spilled, and be stored as well as loaded in every pass.
_WORD_ROUNDINGS = (MASK ^ 2, MASK ^ 3)


class Access(NamedTuple):
    block: Block
    instr: Instr
    start: Sum


class Stream(NamedTuple):
    """Accesses at constant distances from each other, in the order in which they run."""

    step: Sum
    accesses: list[Access]


def _streams(loop: Loop, evolutions: Evolutions) -> list[Stream]:
    streams: dict[tuple[frozenset[tuple[Operand, int]], Sum], Stream] = {}
    for block in loop.spine:
        for instr in block.body:
            if instr.op not in ACCESS_SIZES or instr.uses[-1] != 0:
                continue
            address = evolutions.of(instr.uses[-3])
            if address and address.step != Sum():
                stream = Stream(address.step, [])
                stream = streams.setdefault((frozenset(address.start.terms), address.step), stream)
                stream.accesses.append(Access(block, instr, address.start))
    return list(streams.values())


def _variable(function: Function, loop: Loop, first: Operand) -> tuple[Reg, Instr]:
    """A phi whose input from the latch is still to be set."""
    reg = function.new_reg()
    reg.definition = Instr("phi", [reg], [first, first], loop.header.instructions()[0].location)
    loop.header.phis.append(reg.definition)
    return reg, reg.definition


def _counter(function: Function, loop: Loop, first: Operand, step: Operand) -> Reg:
    reg, phi = _variable(function, loop, first)
    following = BlockBuilder(function, loop.latch, loop.latch.terminator.location).op("add", reg, step)
    phi.uses[loop.header.predecessors.index(loop.latch)] = following
    return reg


def _advance(function: Function, evolutions: Evolutions, access: Access, pointer: Reg, distance: Sum) -> Reg:
    """Make an access at `pointer`, and return the pointer moved on."""
    instr = access.instr
    instr.uses[-3] = pointer
    if distance == Sum():
        return pointer
    following = function.new_reg()
    stride = distance.divided(ACCESS_SIZES[instr.op])
    if stride is None:
        following.definition = Instr(
            "add", [following], [pointer, evolutions.compute(distance)], instr.location
        )
        access.block.body.insert(access.block.body.index(instr) + 1, following.definition)
        return following
    amount = evolutions.compute(stride)
    source = instr.uses[:-3]  # What a store writes.
    from_main = instr.op == "st32" and not is_in_aux(source[0])
    if from_main and not (type(amount) is int and signed(amount) in STRIDES):
        instr.op = "stm32step"
        instr.uses = [*source, pointer, amount]
    else:
        instr.op = STEPPING_TWINS[instr.op]
        instr.uses = [*source, 0, pointer, amount]
    instr.constraints = Constraints(ties={len(instr.defs): len(instr.uses) - 2})
    instr.defs.append(following)
    following.definition = instr
    return following


def _chain(function: Function, loop: Loop, evolutions: Evolutions, stream: Stream) -> tuple[Reg, Evolution]:
    """Returns the pointer as a pass leaves it."""
    starts = [access.start for access in stream.accesses]
    pointer, phi = _variable(function, loop, evolutions.compute(starts[0]))
    for access, following in zip(stream.accesses, [*starts[1:], starts[0] + stream.step], strict=True):
        pointer = _advance(function, evolutions, access, pointer, following - access.start)
    phi.uses[loop.header.predecessors.index(loop.latch)] = pointer
    stepped = Evolution(starts[0] + stream.step, stream.step)
    _reuse_pointer(loop, evolutions, pointer, stepped)
    return pointer, stepped


def _reuse_pointer(loop: Loop, evolutions: Evolutions, pointer: Reg, stepped: Evolution) -> None:
    """The loop's test takes the stepped pointer, so that the source's own may go."""
    body = loop.latch.body
    maker = pointer.definition
    for instr in body[body.index(maker) + 1 if maker in body else 0 :]:
        if instr.op in COMPARISONS:
            instr.uses = [pointer if evolutions.of(use) == stepped else use for use in instr.uses]


def _share_offsets(function: Function, loop: Loop, evolutions: Evolutions, streams: list[Stream]) -> None:
    """Streams with the same step add one moving offset to their fixed bases."""
    offsets: dict[Sum, Reg] = {}
    for step, accesses in streams:
        if step not in offsets:
            offsets[step] = _counter(function, loop, 0, evolutions.compute(step))
        lowest = min((access.start for access in accesses), key=lambda start: start.constant)
        base = evolutions.compute(lowest)
        for _, instr, start in accesses:
            index, rest = divmod(start.constant - lowest.constant, ACCESS_SIZES[instr.op])
            if rest or index not in OFFSETS:
                instr.uses[-3:] = evolutions.compute(start), offsets[step], 0
            else:
                instr.uses[-3:] = base, offsets[step], index


def _step_rounded_addresses(function: Function, loop: Loop, evolutions: Evolutions, room: int) -> None:
    """A store of less than a word rounds its address, so it cannot step. An `add` does that instead."""
    pointers: dict[Operand, Reg] = {}
    for instr in list(loop.instructions()):
        address = instr.uses[0] if instr.op == "and" and instr.uses[1] in _WORD_ROUNDINGS else 0
        wanted = defined_by(address, "add") and address not in pointers and len(pointers) < room
        if wanted and (walk := evolutions.of(address)) and walk.step != Sum():
            pointers[address] = _counter(function, loop, *map(evolutions.compute, walk))
    for block in loop.blocks:
        for instr in block.body:
            instr.uses = [pointers.get(use, use) for use in instr.uses]


def step_pointers(function: Function) -> None:
    for loop in function.loops:
        if loop.children or any(instr.op == "call" for instr in loop.instructions()):
            continue  # Registers are scarce there, and addresses a small part of the work.
        evolutions = Evolutions(function, loop)
        streams = _streams(loop, evolutions)
        if len(streams) > MAX_POINTERS:
            _share_offsets(function, loop, evolutions, streams)
        else:
            pointers = dict(_chain(function, loop, evolutions, stream) for stream in streams)
            derive_leftovers(function, loop, evolutions, pointers)
            _step_rounded_addresses(function, loop, evolutions, MAX_POINTERS - len(streams))
