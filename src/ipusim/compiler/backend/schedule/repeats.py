"""Schedule every block, and end each counted loop with `rpt` or `brnzdec`, whichever is faster."""

from typing import NamedTuple

from ipusim.compiler.backend.mir.cfg import gather_edges
from ipusim.compiler.backend.mir.liveness import lanes_read, lanes_written, live_on_entry
from ipusim.compiler.backend.mir.model import CALLEE_SAVED, FP, Block, Function, Instr, Loop, Reg, physical
from ipusim.compiler.backend.schedule.bundling import bundles, schedule

_MAX_BUNDLES = 256
_MAX_COPIED_BUNDLES = 32  # Overlapping passes, and a count that may not fit, each need a copy of the body.


class _Stages(NamedTuple):
    """A body cut in two. The loop runs `second + first`, so that one pass overlaps the next."""

    first: list[Instr]
    second: list[Instr]
    length: int  # Of the loop, in bundles.


def _best_stages(body: list[Instr], scheduled: list[list[Instr]]) -> _Stages:
    best = _Stages([], body, len(scheduled))
    in_main = sum(instr.lane == "main" for instr in body)
    early: set[Instr] = set()
    for bundle in scheduled[:-1] if len(scheduled) <= _MAX_COPIED_BUNDLES else ():
        if best.length == max(in_main, len(body) - in_main):
            break
        early.update(bundle)
        first, second = ([instr for instr in body if (instr in early) == wanted] for wanted in (True, False))
        if (length := len(bundles(second + first))) < best.length:
            best = _Stages(first, second, length)
    return best


def _spare_register(function: Function, live: int, written: list[Instr]) -> Reg | None:
    unsaved = set() if function.vertex else set(CALLEE_SAVED) - function.saved.keys()
    reserved = unsaved | ({FP.id} if function.moves_stack else set())
    reserved.update(lane for instr in written for lane in lanes_written(instr))
    return next((physical(id) for id in range(11) if not live >> id & 1 and id not in reserved), None)


def _use_rpt(function: Function, loop: Loop, live: dict[Block, int]) -> bool:
    """Turn the terminator into `rpt`, if that pays. Its result, if any, is for checking the count."""
    body, end = loop.latch.body, loop.latch.terminator
    if function.supervisor or loop.header is not loop.latch or not body:
        return False
    if len(body) > 2 * _MAX_BUNDLES or not all(instr.lane for instr in body):
        return False
    scheduled = bundles(body)
    stages, checks = _best_stages(body, scheduled), "fits" not in end.flags
    spare = _spare_register(function, live[loop.header], stages.first)
    with_branch = len(scheduled) + ([instr.lane for instr in scheduled[-1]] != ["aux"])
    if stages.length > (min(_MAX_COPIED_BUNDLES, with_branch - 1) if checks else _MAX_BUNDLES):
        return False
    if stages.first:
        _overlap_passes(function, loop, stages)
    end.op, end.defs = "rpt", [spare] if checks and spare else []
    return True


def _overlap_passes(function: Function, loop: Loop, stages: _Stages) -> None:
    """The first stage of the first pass runs before the loop, and the second of the last after it."""
    latch, after = loop.latch, loop.latch.successors[1]
    _count_one_less(loop)
    latch.terminator.flags += ("exact",)
    if len(after.predecessors) > 1:
        after = gather_edges(function, [latch], after)
        function.blocks.insert(function.blocks.index(latch) + 1, function.blocks.pop())
    loop.preheader.body += stages.first
    latch.body = stages.second + stages.first
    after.body[:0] = stages.second


def _count_one_less(loop: Loop) -> None:
    end, body = loop.latch.terminator, loop.preheader.body
    (counter,) = end.defs
    position = next(
        (i for i in reversed(range(len(body))) if counter.id in lanes_read(body[i]) + lanes_written(body[i])),
        None,
    )
    if position is not None and (last := body[position]).defs == [counter]:
        match last.op, last.uses:
            case ("or", [source, 0 as number]) | ("add", [source, int(number)]) if number > -(1 << 15):
                unchanged = number == 1 and source is counter
                body[position : position + 1] = (
                    [] if unchanged else [Instr("add", [counter], [source, number - 1], last.location)]
                )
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
