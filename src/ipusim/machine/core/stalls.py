"""The supervisor's stalls: an instruction that reads a register before it is ready loses a fixed time.

The results in flight are one integer, a group of bits for each cycle still to wait, with a bit for each
register. In translated code it is a constant, so the stalls cost nothing at run time.
"""

from ipusim.arch import timing
from ipusim.arch.registers import WRITABLE
from ipusim.machine.host.ir import I64, Value

_GROUP = WRITABLE["m"]
_DEPTH = timing.RESULT_LATENCY - 1
_EVERY_GROUP = sum(1 << _GROUP * group for group in range(_DEPTH))


def register_bit(number: Value) -> Value:
    return (number.like(1) << number & (1 << _GROUP) - 1).to(I64)


def advance(unready: Value, sources: Value, results: Value, duration: Value) -> tuple[Value, Value]:
    """The cycles that an instruction takes, its stall included, and the results in flight after it."""
    awaited = unready & sources * _EVERY_GROUP
    stall = awaited.ne(0).select(duration.like(timing.STALL), 0)

    def after(flight: Value, cycles: Value) -> Value:
        return flight >> cycles.min(_DEPTH).to(I64) * _GROUP

    older = after(unready, stall + duration)
    return stall + duration, older | after(results << _GROUP * (_DEPTH - 1), duration - 1)
