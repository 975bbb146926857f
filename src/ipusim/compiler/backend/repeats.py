"""Schedule every block, and end each counted loop with `rpt` or `brnzdec`, whichever is faster."""

from ipusim.compiler.backend.liveness import lanes_read, lanes_written, live_on_entry
from ipusim.compiler.backend.mir import CALLEE_SAVED, FP, Block, Function, Instr, Loop, Reg, physical
from ipusim.compiler.backend.scheduling import schedule

_MAX_BUNDLES = 256
_MAX_CHECKED_BUNDLES = 24  # A count that may not fit needs a test, and a second copy of the body.


def _spare_register(function: Function, live: int) -> Reg | None:
    unsaved = set() if function.vertex else set(CALLEE_SAVED) - function.saved.keys()
    reserved = unsaved | ({FP.id} if function.moves_stack else set())
    return next((physical(id) for id in range(11) if not live >> id & 1 and id not in reserved), None)


def _repeats(function: Function, loop: Loop, live: dict[Block, int]) -> bool:
    """Turn the terminator into `rpt`, if that can be. Where it must check the count, it gets a result."""
    body, end = loop.latch.body, loop.latch.terminator
    if (
        function.supervisor
        or loop.header is not loop.latch
        or not body
        or not all(instr.lane for instr in body)
    ):
        return False
    if "fits" in end.flags and len(body) <= _MAX_BUNDLES:
        end.op, end.defs = "rpt", []
    elif body[-1].lane == "main" and len(body) <= _MAX_CHECKED_BUNDLES:  # Else `brnzdec` shares a bundle.
        if spare := _spare_register(function, live[loop.header]):
            end.op, end.defs = "rpt", [spare]
    return end.op == "rpt"


def _start_countdown(loop: Loop) -> None:
    """`brnzdec` counts the passes after the first."""
    end, body = loop.latch.terminator, loop.preheader.body
    (counter,) = end.defs
    end.op = "brnzdec"
    last = next(
        (each for each in reversed(body) if counter.id in lanes_read(each) + lanes_written(each)), None
    )
    if last and last.defs == [counter]:
        match last.op, last.uses:
            case ("or", [source, 0 as number]) | ("add", [source, int(number)]) if number > -(1 << 15):
                last.op, last.uses = "add", [source, number - 1]
                return
            case "setzi", [int(number)] if number:
                last.uses = [number - 1]
                return
    body.append(Instr("add", [counter], [counter, -1], end.location))


def schedule_blocks(function: Function) -> None:
    counted = [loop for loop in function.loops if loop.latch.terminator.op == "repeat"]
    live = live_on_entry(function) if counted else {}
    latches = {loop.latch for loop in counted}
    for loop in counted:
        loop.latch.body = schedule(function, loop.latch.body)
        if not _repeats(function, loop, live):
            _start_countdown(loop)
    for block in function.blocks:
        if block not in latches:
            block.body = schedule(function, block.body)
