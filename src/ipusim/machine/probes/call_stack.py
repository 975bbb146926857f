"""The profiler's own stack of a context's open calls, and the path that names them.

A call from a site that is open already adds nothing to the path, so recursion has few paths.
"""

from ipusim.machine.host.ir import I64, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.state.journal import Journal
from ipusim.machine.state.probe_records import CALL_FRAME, MAX_CALL_FRAMES, PATH_FACTOR, PATH_SHIFT


def extended(path: Value, address: Value) -> Value:
    """`profiler.tallies` has the same for the host."""
    product = (path + address.to(I64)) * PATH_FACTOR
    return product ^ product >> PATH_SHIFT | 1


class CallStack:
    def __init__(self, journal: Journal, context: Value | int) -> None:
        self._journal = journal
        self._b = journal.tile.b
        self._counts = journal.tile.member("counts")
        self._context = context

    def begin(self, path: Value) -> None:
        self._counts["paths", self._context] = path
        self._counts["depths", self._context] = 0

    def _frame(self, depth: Value, is_written: bool = False) -> Record:
        index = depth + self._context * MAX_CALL_FRAMES
        if is_written:
            self._journal.preserve("frames", self._counts["frames"], index * CALL_FRAME.itemsize)
        return self._counts.row("frames", CALL_FRAME, index)

    def _depth_of(self, site: Value, depth: Value) -> Value:
        """`depth`, if it is not open."""
        found = self._b.variable(depth)
        with self._b.each(depth) as index, self._b.when(self._frame(index)["site"].eq(site)):
            found.set(index)
        return found.get()

    def call(self, site: Value) -> None:
        counts, context = self._counts, self._context
        depth = counts["depths", context]
        is_open = self._depth_of(site, depth).ne(depth)
        with self._b.when(is_open):
            self._frame(depth - 1, True)["repeats"] += 1
        with self._b.when(~is_open & depth.lt(MAX_CALL_FRAMES)):
            frame, path = self._frame(depth, True), counts["paths", context]
            frame["caller"] = path
            frame["site"] = site
            frame["repeats"] = 0
            counts["depths", context] = depth + 1
            counts["paths", context] = extended(path, site)

    def jump(self, target: Value, after: Value, is_linked: Value) -> None:
        """To an address in a register: a call if the link register leads back here, or perhaps a return."""
        counts, context = self._counts, self._context
        is_call = is_linked & target.ne(after)
        with self._b.when(is_call):
            self.call(after)
        with self._b.when(~is_call):
            depth = counts["depths", context]
            found = self._depth_of(target, depth)
            with self._b.when(found.ne(depth)):
                top = self._frame(depth - 1, True)
                repeats = top["repeats"]
                top["repeats"] = repeats.max(1) - 1
                with self._b.when(repeats.eq(0)):
                    counts["depths", context] = found
                    counts["paths", context] = self._frame(found)["caller"]
