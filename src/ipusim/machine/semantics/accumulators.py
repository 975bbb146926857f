"""Arithmetic that ends in a worker's float accumulators, and the ways to read them.

Each of the 16 units has a running sum, `$AACC[2u]`, and a place in a queue, `$AACC[2u + 1]`. Eight units
form a set, and values move down a set two places at a time. A product is rounded before it is added.
"""

from collections.abc import Callable, Sequence

from ipusim.machine.core.cpu import Arg, Cpu
from ipusim.machine.host.ir import F32, I16, Value
from ipusim.machine.semantics.numerics import add, multiply, narrow, widen_exactly, widen_operand
from ipusim.machine.semantics.registry import instruction

SET = 8


def placed(chain: Value, lanes: Sequence[int], values: Value) -> Value:
    """The chain with `values` in the given lanes."""
    every = range(chain.type.lanes)
    spread = values.pick([lanes.index(lane) if lane in lanes else 0 for lane in every])
    return chain.pick([len(every) + lane if lane in lanes else lane for lane in every], spread)


def shift(cpu: Cpu, name: str, sets: Sequence[int], entering: Value, length: int = SET) -> Value:
    """Move the first `length` places of each set down by two. A pair enters each, and a pair leaves it."""
    chain = cpu[name]
    size = chain.type.lanes
    sources = list(range(size))
    for position, first in enumerate(SET * number for number in sets):
        pair = size + 2 * position
        sources[first : first + length] = [*range(first + 2, first + length), pair, pair + 1]
    cpu[name] = chain.pick(sources, entering.repeat(size // entering.type.lanes))
    return chain.pick([SET * number + lane for number in sets for lane in (0, 1)])


def _set_sums(cpu: Cpu, values: Value) -> None:
    cpu["sums"] = placed(cpu["sums"], range(values.type.lanes), values)


def _accumulate(cpu: Cpu, terms: Value) -> None:
    _set_sums(cpu, add(cpu, cpu["sums"][: terms.type.lanes], terms))


def _define_accumulation(
    of_halves: str, of_floats: str, what: str, term: Callable[[Cpu, Value], Value]
) -> None:
    def halves(cpu: Cpu, x: Arg) -> None:
        _accumulate(cpu, term(cpu, widen_operand(cpu, x.read(I16))))

    def floats(cpu: Cpu, x: Arg) -> None:
        _accumulate(cpu, term(cpu, x.read(F32)))

    halves.__doc__ = floats.__doc__ = f"Add {what} to the running sum with its number."
    instruction(of_halves)(halves)
    instruction(of_floats)(floats)


_define_accumulation("f16v4acc f16v8acc", "f32v4acc", "each lane", lambda cpu, x: x)
_define_accumulation(
    "f16v4absacc f16v8absacc", "f32v4absacc", "the magnitude of each lane", lambda cpu, x: abs(x)
)
_define_accumulation(
    "f16v8sqacc", "f32v4sqacc", "the square of each lane", lambda cpu, x: multiply(cpu, x, x)
)


@instruction("f32mac f32v2mac")
def mac(cpu: Cpu, x: Arg, y: Arg) -> None:
    """Add the product in each lane to the running sum with its number."""
    _accumulate(cpu, multiply(cpu, x.read(F32), y.read(F32)))


@instruction("f16v2cmac f16v4cmac")
def cmac(cpu: Cpu, x: Arg, y: Arg) -> None:
    """Add the products in lanes 0 and 1 to running sum 0, and those in lanes 2 and 3 to running sum 1."""
    left = widen_operand(cpu, x.read(I16))
    right = widen_operand(cpu, y.read(I16))
    even, odd = (multiply(cpu, left[lane::2], right[lane::2]) for lane in (0, 1))
    _accumulate(cpu, add(cpu, even, odd))


@instruction("f32v2aop")
def aop(cpu: Cpu, x: Arg, y: Arg, flags: Arg) -> None:
    """Add the outer product to the running sums: `x[i] * y[j]` to sum `2j + i`. The flags mean nothing."""
    _accumulate(cpu, multiply(cpu, x.read(F32).repeat(2), y.read(F32).pick([0, 0, 1, 1])))


@instruction("f32v2axpy")
def axpy(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """Give running sums 0 and 1, then set them to `a * x + y`, where `a` is the float in `$TAS`."""
    dst.write(cpu["sums"][:2])
    _set_sums(cpu, add(cpu, multiply(cpu, cpu["TAS"].view(F32).repeat(2), x.read(F32)), y.read(F32)))


@instruction("f16v4mix")
def mix(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """Give running sums 0 to 3 as halves, then set them to `a * x + b * y`. `$TAS` holds `a`, then `b`."""
    dst.write(narrow(cpu, cpu["sums"][:4]))
    scales = widen_operand(cpu, cpu["TAS"].view(I16))
    first = multiply(cpu, scales[0].repeat(4), widen_operand(cpu, x.read(I16)))
    second = multiply(cpu, scales[1].repeat(4), widen_operand(cpu, y.read(I16)))
    _set_sums(cpu, add(cpu, first, second))


@instruction("f16v4gacc")
def gacc(cpu: Cpu, dst: Arg) -> None:
    """Give running sums 0 to 3 as halves, and leave them as they are."""
    dst.write(narrow(cpu, cpu["sums"][:4]))


def _get_and_initialise(cpu: Cpu, entering: Value, flags: Arg) -> Value:
    return shift(cpu, "queue" if flags.constant & 1 else "sums", [flags.constant >> 1 & 1], entering)


@instruction("f32v2gina", static=(2,))
def f32v2gina(cpu: Cpu, dst: Arg, x: Arg, flags: Arg) -> None:
    """Give the first two of a set's running sums, move the rest down, and put `x` in the last two places.

    Bit 0 of the flags picks the queue in place of the running sums, and bit 1 the second set.
    """
    dst.write(_get_and_initialise(cpu, x.read(F32), flags))


@instruction("f16v2gina", static=(2,))
def f16v2gina(cpu: Cpu, dst: Arg, x: Arg, flags: Arg) -> None:
    """As `f32v2gina`, converting from and to halves."""
    dst.write(narrow(cpu, _get_and_initialise(cpu, widen_exactly(cpu, x.read(I16)), flags)))


def _dequeue(cpu: Cpu) -> Value:
    return shift(cpu, "queue", [0], cpu.b.constant(F32.times(2), 0))


@instruction("f16v4stacc", static=(1,))
def stacc(cpu: Cpu, dst: Arg, phase: Arg) -> None:
    """Give the bits at the head of the queue, and move it on. Phase 0 first copies the running sums to it."""
    if phase.constant & 1 == 0:
        cpu["queue"] = placed(cpu["queue"], range(SET), cpu["sums"][:SET])
    dst.write(_dequeue(cpu))


@instruction("f16v4istacc", static=(3,))
def istacc(cpu: Cpu, dst: Arg, x: Arg, y: Arg, phase: Arg) -> None:
    """As `f16v4stacc` in phase 1, and put the halves `x[i]` and `y[i]` in running sum `2i + phase`.

    Four rows that enter in phases 0 and 1 leave as columns from the next four of these two instructions.
    """
    dst.write(_dequeue(cpu))
    columns = x.read(I16).pick([0, 4, 1, 5, 2, 6, 3, 7], y.read(I16)).view(F32)
    cpu["sums"] = placed(cpu["sums"], range(phase.constant & 1, SET, 2), columns)
