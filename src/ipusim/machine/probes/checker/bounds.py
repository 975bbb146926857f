"""What a pointer may reach, from its tag."""

from typing import NamedTuple

from ipusim.arch import memory
from ipusim.machine.host.ir import I8, I32, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.probes.checker import tags
from ipusim.machine.state import probe_records
from ipusim.machine.state.journal import Journal
from ipusim.machine.state.probe_records import FIRST_LOCAL, LARGEST_LOCAL, ROW_BITS, Plane


class Bounds(NamedTuple):
    """Extent 0 is empty, and stands for a pointer without a tag."""

    number: Value
    start: Value
    end: Value
    access: Value


def bounds_of(checks: Record, tag: Value) -> Bounds:
    b = checks.b
    number = tags.extent_of(tag)
    is_listed = number.lt(checks["extent_count"])
    listed = is_listed.select(number, 0)
    extent = checks.row("extents", probe_records.EXTENT, listed)
    found = [b.variable(each) for each in (listed, extent["start"], extent["end"], extent["access"])]
    with b.when(~is_listed, likely=False), b.when((number - FIRST_LOCAL).lt(memory.END // 4)):
        start = (number - FIRST_LOCAL) * 4
        size = b.load(b.offset(checks[Plane.LOCALS], start), I32) >> ROW_BITS
        access = b.load(b.offset(checks[Plane.ACCESS], start), I8).to(I32)
        with b.when(size.ne(0)):
            for variable, value in zip(found, (number, start, start + size, access), strict=True):
                variable.set(value)
    return Bounds(*(each.get() for each in found))


def tag_of_local(journal: Journal, site: Record, row: Value, stack_pointer: Value, stack_tag: Value) -> Value:
    """The tag that `$sp` has for an instruction, which may use it to reach one variable."""
    b = site.b
    checks = journal.tile.member("checks")
    tag = b.variable(stack_tag)
    size = site["local_size"]
    with b.when((size - 1).lt(LARGEST_LOCAL), likely=False):
        start = stack_pointer + site["local_start"]
        stack = bounds_of(checks, stack_tag)
        with b.when(start.ge(stack.start) & (start + size).le(stack.end)):
            journal.preserve(Plane.LOCALS, checks[Plane.LOCALS], start)
            b.store(b.offset(checks[Plane.LOCALS], start), size << ROW_BITS | row)
            tag.set(tags.tags_of(start // 4 + FIRST_LOCAL))
    return tag.get()
