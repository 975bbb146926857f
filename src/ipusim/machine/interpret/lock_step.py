"""The loop that runs a tile's contexts in turn, one issue each, as the chip does."""

from ipusim.machine.core.setup import Setup
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I32, I64, PTR, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.interpret.issuer import Issuer
from ipusim.machine.state.codes import Outcome, Status, Stop
from ipusim.machine.state.journal import select_footprint
from ipusim.machine.state.probe_records import CONTEXTS
from ipusim.machine.state.records import SUPERVISOR, TILE

_RANK_BITS = 3
_SLOTS = 1 << _RANK_BITS


class _Queue:
    """The running contexts, in a sorted ring. One that has just issued nearly always belongs at the end.

    A key is a clock with a rank below it: 0 for the supervisor, and for a worker its number plus one.
    """

    def __init__(self, b: Builder) -> None:
        self._b = b
        self._keys = b.allocate(I64.times(_SLOTS))
        self._head = b.variable(b.constant(I32, 0))
        self._tail = b.variable(b.constant(I32, 0))

    def _slot(self, position: Value) -> Value:
        return self._b.offset(self._keys, position % _SLOTS * I64.size)

    def push(self, number: Value, clock: Value) -> None:
        b = self._b
        key = clock << _RANK_BITS | number.eq(SUPERVISOR).select(0, number + 1).to(I64)
        position = b.variable(self._tail.get())
        self._tail.set(position.get() + 1)
        with b.loop() as loop:
            loop.leave_if(position.get().eq(self._head.get()))
            earlier = b.load(self._slot(position.get() - 1), I64)
            loop.leave_if(earlier.lt(key))
            b.store(self._slot(position.get()), earlier)
            position.set(position.get() - 1)
        b.store(self._slot(position.get()), key)

    def pop(self) -> tuple[Value, Value]:
        """The number and the clock of the first."""
        key = self._b.load(self._slot(self._head.get()), I64)
        self._head.set(self._head.get() + 1)
        rank = key.to(I32) % _SLOTS
        return rank.eq(0).select(SUPERVISOR, rank - 1), key >> _RANK_BITS


def define_lock_step(module: Module, setup: Setup) -> Builder:
    """Issues all that comes before a cycle. At least one context must be running.

    Returns a `Stop`: none if that is done, or if a context has made a request or has ended.
    """
    b = Builder(module, "lock_step", (PTR, PTR, I64))
    tile = Record(b.arguments[1], TILE)
    limit = b.arguments[2]
    queue = _Queue(b)
    with b.each(b.constant(I32, CONTEXTS)) as number:
        context = tile.member(("contexts", number))
        with b.when(context["status"].eq(Status.RUNNING)):
            queue.push(number, context["clock"])
    with b.loop():
        number, clock = queue.pop()
        b.give_if(clock.ge(limit), Stop.NONE, likely=False)
        context = tile.member(("contexts", number))
        tile["current"] = number + 1
        select_footprint(tile, number)
        outcome = Issuer(b, setup, context).issue()
        context["inside_block"] = outcome.eq(Outcome.NEXT).to(I32)
        context["jumped_from"] = 0
        b.give_if(context["status"].ne(Status.RUNNING), Stop.NONE, likely=False)
        queue.push(number, context["clock"])
    b.unreachable()
    return b
