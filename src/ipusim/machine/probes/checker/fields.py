"""Opens a tile's fields as its step begins, and closes them as it ends, from the host's list."""

import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterator

from ipusim.machine.host import jit
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I1, I8, I32, I64, PTR, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.state.probe_records import FIELD_ROW, STEP_FIELDS, Opening, Plane
from ipusim.machine.state.records import TILE

_WIDE = I8.times(32)


@contextlib.contextmanager
def _each_row(checks: Record) -> Iterator[Record]:
    step = Record(checks["step_fields"], STEP_FIELDS)
    first, end = (
        checks.b.load(checks.b.offset(step["firsts"], (checks["number"] + n) * 4), I32) for n in (0, 1)
    )
    with checks.b.each(end - first) as index:
        yield step.row("rows", FIELD_ROW, first + index)


def _at(checks: Record, plane: str, row: Record) -> Value:
    return checks.b.offset(checks[plane], row["start"])


def _words(row: Record) -> tuple[Value, Value]:
    """The address of the first that it reaches, and the bytes of all."""
    first = row["start"] & ~3
    return first, (row["start"] + row["size"] - first + 3) & ~3


def open_fields(checks: Record) -> None:
    b = checks.b
    with b.when(Record(checks["step_fields"], STEP_FIELDS)["is_listed"].ne(0)):
        checks["is_open"] = 1
        with _each_row(checks) as row:
            with b.when(row["opening"].eq(Opening.ALLOW)):
                b.fill(_at(checks, Plane.ACCESS, row), row["access"].to(I8), row["size"])
            with b.when(row["opening"].eq(Opening.POISON)):
                b.fill(_at(checks, Plane.POISON, row), 0xFF, row["size"])
            with b.when(row["opening"].eq(Opening.REMEMBER)):
                ends = (_at(checks, plane, row) for plane in ("old_poison", Plane.POISON))
                b.intrinsic("memmove.p0.p0.i64", None, [*ends, row["size"].to(I64), b.constant(I1, 0)])


def may_be_spoilt(checks: Record) -> Value:
    """Whether a store has left poison in a word of an output."""
    b = checks.b
    found = b.variable(b.constant(I32, 0))
    with _each_row(checks) as row, b.when(row["opening"].eq(Opening.REMEMBER)):
        first, size = _words(row)
        with b.each(size // 4) as index:
            poison, label = (
                b.load(b.offset(checks[plane], first + index * 4), I32)
                for plane in (Plane.POISON, Plane.LABELS)
            )
            found.set(found.get() | poison.min(label))
    return found.get().ne(0)


def close_fields(checks: Record) -> None:
    """What was left unwritten stays as it was, and what has been reported is not reported again."""
    b = checks.b
    checks["is_open"] = 0
    with _each_row(checks) as row:
        with b.when(row["opening"].eq(Opening.ALLOW)):
            b.fill(_at(checks, Plane.ACCESS, row), 0, row["size"])
        with b.when(row["opening"].eq(Opening.REMEMBER)):
            first, size = _words(row)
            b.fill(b.offset(checks[Plane.LABELS], first), 0, size)
            _restore_poison(checks, row)


def _restore_poison(checks: Record, row: Record) -> None:
    b = checks.b
    whole = row["size"] // _WIDE.size
    for type, start, count in (_WIDE, 0, whole), (I8, whole * _WIDE.size, row["size"] % _WIDE.size):
        with b.each(count) as index:
            now, old = (
                b.offset(_at(checks, plane, row), index * type.size + start)
                for plane in (Plane.POISON, "old_poison")
            )
            b.store(now, b.load(now, type) & b.load(old, type))


@functools.cache
def closer() -> Callable[[int], int]:
    """`close_fields` for the host, as a function of a tile's address."""
    key = jit.key_for("fields")

    def generate(module: Module) -> None:
        b = Builder(module, key, (PTR,))
        close_fields(Record(b.arguments[0], TILE).member("checks"))
        b.give(0)

    return ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_uint64)(jit.load(key, generate))
