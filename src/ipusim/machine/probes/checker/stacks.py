"""Stacks hold nothing when a vertex starts. Only the lines that were written need poisoning again."""

from collections.abc import Sequence

from ipusim.machine.host.ir import I8, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.state.journal import LINE_BYTES, Journal
from ipusim.machine.state.probe_records import Plane


def _mark(checks: Record, line: Value) -> Value:
    return checks.b.offset(checks["unwritten"], line)


def note_store(checks: Record, address: Value) -> None:
    """No window takes it back, which does no harm."""
    checks.b.store(_mark(checks, address // LINE_BYTES), checks.b.constant(I8, 0))


def spoil(journal: Journal, start: Value, end: Value) -> None:
    checks = journal.tile.member("checks")
    for plane, byte in ((Plane.POISON, 0xFF), (Plane.LABELS, 0)):
        journal.preserve_range(plane, checks[plane], start, end)
        checks.b.fill(checks.b.offset(checks[plane], start), byte, end - start)


def _lines(stack: Record) -> tuple[Value, Value]:
    """The first, and how many."""
    first = stack["start"] // LINE_BYTES
    return first, (stack["end"] + LINE_BYTES - 1) // LINE_BYTES - first


def spoil_written(journal: Journal, stack: Record) -> None:
    b = stack.b
    checks = journal.tile.member("checks")
    first, count = _lines(stack)
    with b.each(count) as index, b.when(b.load(_mark(checks, first + index), I8).eq(0)):
        start = (first + index) * LINE_BYTES
        spoil(journal, start.max(stack["start"]), (start + LINE_BYTES).min(stack["end"]))


def note_all_spoilt(checks: Record, stacks: Sequence[Record]) -> None:
    """Outside a window, and only for all stacks at once, as neighbours share lines."""
    for first, count in map(_lines, stacks):
        checks.b.fill(_mark(checks, first), 1, count)
