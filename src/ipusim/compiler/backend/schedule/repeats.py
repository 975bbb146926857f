"""Schedule every block, and end each counted loop with `rpt` or `brnzdec`, whichever is faster."""

from collections.abc import Iterator
from typing import NamedTuple

from ipusim.compiler.backend.mir.cfg import gather_edges
from ipusim.compiler.backend.mir.liveness import live_on_entry, live_on_exit, units_read, units_written
from ipusim.compiler.backend.mir.model import (
    ALLOCATABLE,
    CALLEE_SAVED,
    FP,
    WRITES,
    Block,
    Flag,
    Function,
    Instr,
    Loop,
    Reg,
    physical,
)
from ipusim.compiler.backend.schedule.bundling import bundles, schedule
from ipusim.compiler.backend.schedule.reassigning import variants_of
from ipusim.compiler.backend.target.encoding import MAX_REPEATED_BUNDLES

_MAX_COPIED_BUNDLES = 32  # Overlapping passes, and a count that may not fit, each need a copy of the body.
_MAX_REASSIGNED = 12  # Instructions. In a longer body, one slot is not worth the search.


class _Stages(NamedTuple):
    """A body cut in two. The loop runs `second + first`, so that one pass overlaps the next."""

    first: list[Instr]
    second: list[Instr]
    length: int  # Of the loop, in bundles.


def _length(stages: _Stages) -> int:
    return stages.length


def _least_length(body: list[Instr]) -> int:
    in_main = sum(instr.lane == "main" for instr in body)
    return max(in_main, len(body) - in_main)


def _best_stages(body: list[Instr], scheduled: list[list[Instr]]) -> _Stages:
    best = _Stages([], body, len(scheduled))
    if len(scheduled) > _MAX_COPIED_BUNDLES:
        return best
    early: set[Instr] = set()
    for bundle in scheduled[:-1]:
        if best.length == _least_length(body):
            break
        early.update(bundle)
        first = [instr for instr in body if instr in early]
        second = [instr for instr in body if instr not in early]
        if (length := len(bundles(second + first))) < best.length:
            best = _Stages(first, second, length)
    return best


def _spare_register(function: Function, live: int, written: list[Instr]) -> Reg | None:
    unsaved = set() if function.vertex else set(CALLEE_SAVED) - function.saved.keys()
    reserved = unsaved | ({FP.id} if function.moves_stack else set())
    reserved.update(unit for instr in written for unit in units_written(instr))
    return next((physical(id) for id in ALLOCATABLE["m"] if not live >> id & 1 and id not in reserved), None)


def _tests_its_count(function: Function, body: list[Instr]) -> bool:
    """popc uses `rpt` only for a count that is sure to fit. We go further where the source asks for speed."""
    stores = [instr for instr in body if instr.effect == WRITES]
    return function.repeats_any_count or any(
        each.is_kept_apart_from(other) for each in stores for other in body
    )


def _use_rpt(function: Function, loop: Loop, live: dict[Block, int]) -> bool:
    """Turn the terminator into `rpt`, if that pays. Its result, if any, is for checking the count."""
    body = loop.latch.body
    end = loop.latch.terminator
    if function.supervisor or loop.header is not loop.latch or not body:
        return False
    if len(body) > 2 * MAX_REPEATED_BUNDLES or not all(instr.lane for instr in body):
        return False
    checks = Flag.FITS not in end.flags
    if checks and not _tests_its_count(function, body):
        return False
    scheduled = bundles(body)
    stages = _best_stages(body, scheduled)
    if stages.length > _least_length(body) and len(body) <= _MAX_REASSIGNED:
        variants = variants_of(body, live_on_exit(loop.latch, live))
        stages = min([stages, *(_best_stages(each, bundles(each)) for each in variants)], key=_length)
    spare = _spare_register(function, live[loop.header], stages.first)
    branch_shares_slot = [instr.lane for instr in scheduled[-1]] == ["aux"]
    with_branch = len(scheduled) if branch_shares_slot else len(scheduled) + 1
    if stages.length > (min(_MAX_COPIED_BUNDLES, with_branch - 1) if checks else MAX_REPEATED_BUNDLES):
        return False
    loop.latch.body = stages.second
    if stages.first:
        _overlap_passes(function, loop, stages)
    end.op = "rpt"
    end.defs = [spare] if checks and spare else []
    return True


def _overlap_passes(function: Function, loop: Loop, stages: _Stages) -> None:
    """The first stage of the first pass runs before the loop, and the second of the last after it."""
    latch = loop.latch
    after = loop.latch.successors[1]
    _count_one_less(loop)
    function.ambiguous.update(_changing_values(stages.first + stages.second))
    if Flag.EXACT not in latch.terminator.flags:
        latch.terminator.flags += (Flag.EXACT,)
    if len(after.predecessors) > 1:
        after = gather_edges(function, [latch], after)
        function.blocks.insert(function.blocks.index(latch) + 1, function.blocks.pop())
    loop.preheader.body += stages.first
    latch.body = stages.second + stages.first
    after.body[:0] = stages.second


def _changing_values(body: list[Instr]) -> Iterator[int]:
    written = {unit for instr in body for unit in units_written(instr)}
    for instr in body:
        for value, reg in zip(
            (*instr.values_made, *instr.values_read), (*instr.defs, *instr.uses), strict=False
        ):
            if value and type(reg) is Reg and not written.isdisjoint(reg.units):
                yield from value.units


def _count_one_less(loop: Loop) -> None:
    end = loop.latch.terminator
    body = loop.preheader.body
    (counter,) = end.defs
    position = next(
        (i for i in reversed(range(len(body))) if counter.id in units_read(body[i]) + units_written(body[i])),
        None,
    )
    if position is not None and (last := body[position]).defs == [counter]:
        match last.op, last.uses:
            case ("or", [source, 0 as number]) | ("add", [source, int(number)]) if number > -(1 << 15):
                if number == 1 and source is counter:
                    del body[position]
                else:
                    body[position] = Instr("add", [counter], [source, number - 1], last.location)
                return
            case "setzi", [int(number)] if number:
                body[position] = Instr("setzi", [counter], [number - 1], last.location)
                return
    body.append(Instr("add", [counter], [counter, -1], end.location))


def schedule_blocks(function: Function) -> None:
    counted = [loop for loop in function.loops if loop.latch.terminator.op == "repeat"]
    live = live_on_entry(function) if counted else {}
    for loop in counted:
        if not _use_rpt(function, loop, live):
            _count_one_less(loop)  # `brnzdec` counts the passes after the first.
            loop.latch.terminator.op = "brnzdec"
    if function.optimise:
        for block in function.blocks:
            block.body = schedule(block.body, function.supervisor)
