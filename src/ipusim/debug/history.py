"""What has run, as records."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from ipusim.arch.target import WORKERS
from ipusim.debug.execution import Execution
from ipusim.debug.places import CodeMap
from ipusim.executable.disassembly import describe
from ipusim.isa import Kind
from ipusim.machine.state import probe_records
from ipusim.machine.state.probe_records import Access
from ipusim.runtime.backtrace import frames_at, users_location

_DRAIN = probe_records.HISTORY - 8


def worker_of(context: int) -> int | None:
    return int(context) if context < WORKERS else None


def thread_name(worker: int | None) -> str:
    return "supervisor" if worker is None else f"worker {worker}"


class Traced(NamedTuple):
    """One instruction. The halves of a bundle have one cycle."""

    cycle: int
    tile: int
    worker: int | None
    pc: int
    text: str
    location: str | None
    value: int | None  # What it stored, or else the first 64 bits of its result.
    address: int | None  # What it stored to, or else loaded from.

    def __str__(self) -> str:
        effect = f"= {self.value:#x}" if self.value is not None else ""
        effect += f" at {self.address:#x}" if self.address is not None else ""
        head = f"{self.cycle:>8}  tile {self.tile} {thread_name(self.worker):10}  {self.pc:#x}"
        return f"{head}  {self.text:44} {effect:32} {self.location or ''}".rstrip()


def trace(execution: Execution, tiles: Collection[int], contexts: int) -> Iterator[Traced]:
    """Run to the end. Instructions come as the simulator runs them: by tile and thread, in slices."""
    pod, watch = execution.engine.pod, execution.watch
    seen = dict.fromkeys(tiles, 0)
    known: dict[tuple[int, int, int], tuple[str, str | None]] = {}

    def drain(tile: int) -> Iterator[Traced]:
        image = pod.runner_of(tile).loaded.image_of(tile).image
        code = pod.tile(tile).code
        for clock, value, pc, context, address, access in watch.tile(tile).events(seen[tile]).tolist():
            if (key := (id(image), pc, code[pc])) not in known:
                text = describe(key[2], pod.executable.target.arch, image)
                known[key] = text, users_location(frames_at(image, pc))
            has_value, touches = access & probe_records.HAS_VALUE, access & (Access.READ | Access.WRITE)
            yield Traced(
                clock - execution.origin,
                tile,
                worker_of(context),
                pc,
                *known[key],
                value if has_value else None,
                address if touches else None,
            )
            seen[tile] += 1
        watch.tile(tile).state["drain_at"] = seen[tile] + _DRAIN

    for tile in tiles:
        watch.tile(tile).state["recorded"], watch.tile(tile).state["drain_at"] = contexts, _DRAIN
    while execution.outcome is None:
        execution.resume(lambda moment: True)
        if execution.interrupted:
            raise KeyboardInterrupt
        for tile in [execution.moment.tile] if execution.moment else tiles:
            yield from drain(tile)


def earlier_line(events: Any, code: CodeMap, here: int, over_calls: bool) -> int | None:
    """The clock at which the line before that of the address `here` began, given one context's events."""
    start, wanted, depth, later = None, None, 0, here
    inlined = len(code.frames.get(here, ()))
    for clock, pc in events[["clock", "pc"]][::-1].tolist():
        if pc not in code.kinds:
            continue  # The second half of a bundle.
        kinds = code.kinds[pc]
        enters_function = (code.image.symbol_at(later) or ("", 1))[1] == 0
        is_call = enters_function and bool(kinds & (Kind.CALL | Kind.INDIRECT))
        is_return = Kind.INDIRECT in kinds and not is_call and _function(code, pc) != _function(code, later)
        depth, later = max(depth + is_return - is_call, 0), pc
        line = code.line(pc)
        if line is None or (over_calls and (depth or len(code.frames[pc]) > inlined > 0)):
            continue
        if wanted is None and line != code.line(here):
            wanted = line
        if wanted is not None:
            if line != wanted:
                break
            start = clock
    return start


def _function(code: CodeMap, pc: int) -> str:
    return (code.image.symbol_at(pc) or ("", 0))[0]
