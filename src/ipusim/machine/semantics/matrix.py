"""The matrix unit: every active unit multiplies the same input by its own weights, and adds to its sum.

The last operand holds a phase in bits 2:0, and in bits 5:4 one less than the number of active engines, each
of which is two units of every set in use. Products of halves and quarters are exact. They are added up as
floats in lane order, and their total is then added to the running sum.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ipusim.isa import active_engines
from ipusim.machine.core.cpu import Arg, Cpu
from ipusim.machine.host.ir import F32, I8, I16, I32, Value
from ipusim.machine.semantics import quarters
from ipusim.machine.semantics.accumulators import SET, placed, shift
from ipusim.machine.semantics.numerics import add, narrow, opaque, settle, widen_exactly, widen_operand
from ipusim.machine.semantics.registry import instruction
from ipusim.machine.semantics.weights import half_weights, weight_words

# Given the input, the phase and a number of units: the input's lanes, and for each a weight of every unit.
Factors = Callable[[Cpu, Arg, int, int], tuple[Value, list[Value]]]


def _halves(cpu: Cpu, x: Arg, phase: int, units: int) -> tuple[Value, list[Value]]:
    return widen_operand(cpu, x.read(I16)), half_weights(cpu, phase, units)


def _float(cpu: Cpu, x: Arg, phase: int, units: int) -> tuple[Value, list[Value]]:
    return x.read(F32), [weight_words(cpu, phase // 2, units).view(F32)[phase % 2 :: 2]]


def _quarters(cpu: Cpu, x: Arg, phase: int, units: int) -> tuple[Value, list[Value]]:
    formats = cpu.supervisor["FP_INFMT"]
    words = weight_words(cpu, phase, units).view(I32)
    inputs = quarters.decode(x.read(I8), formats & quarters.REGISTER_FORMAT)
    weights = [(words[lane // 4 :: 2] >> 8 * (lane % 4)).to(I8) for lane in range(8)]
    return (
        inputs * quarters.scale_factor(cpu.supervisor["FP_ISCL"]).repeat(8),
        [quarters.decode(weight, formats & quarters.WEIGHT_FORMAT) for weight in weights],
    )


class _Step(NamedTuple):
    """What one instruction's mnemonic and flags ask for."""

    factors: Factors
    sets: range
    phase: int
    length: int  # Active units in each set.

    @property
    def active(self) -> list[int]:
        return [SET * number + unit for number in self.sets for unit in range(self.length)]


def _broadcast(inputs: Value, lane: int, count: int) -> Value:
    """Four lanes are copied to each half of a host vector first, since shuffles within halves are cheap."""
    if inputs.type.lanes != 4 or count < 8:
        return inputs.pick([lane] * count)
    return opaque(inputs.repeat(2)).pick([lane + (unit & 4) for unit in range(count)])


def _multiply_and_add(cpu: Cpu, step: _Step, x: Arg) -> None:
    inputs, rows = step.factors(cpu, x, step.phase, SET * len(step.sets))
    weights = [row.pick(step.active) for row in rows]
    lanes = [_broadcast(inputs, lane, len(step.active)) for lane in range(len(rows))]
    total = opaque(lanes[0]) * weights[0]
    for lane, weight in zip(lanes[1:], weights[1:], strict=True):
        total = lane.apply("fmuladd", weight, total)  # The product is exact, so fusing changes no bit.
    factors = [*lanes, *weights]
    total = settle(cpu, total, *factors, spreads=len(factors))
    cpu["sums"] = placed(cpu["sums"], step.active, add(cpu, cpu["sums"].pick(step.active), total))


def _amp(cpu: Cpu, step: _Step, x: Arg, partials: Value) -> Value:
    if step.phase == 0:
        sums = cpu["sums"]
        queue = cpu["queue"]
        cpu["sums"] = placed(sums, step.active, queue.pick(step.active))
        cpu["queue"] = placed(queue, step.active, sums.pick(step.active))
    _multiply_and_add(cpu, step, x)
    moving: Sequence[int] = step.sets
    if step.factors is _float:
        moving = [number for number in step.sets if number == step.phase % 2]
    return shift(cpu, "queue", moving, partials, step.length) if moving else partials.like(0)


def _slic(cpu: Cpu, step: _Step, x: Arg, partials: Value) -> Value:
    results = shift(cpu, "sums", step.sets, partials, step.length)
    _multiply_and_add(cpu, step, x)
    return results


def _float_slic(cpu: Cpu, step: _Step, x: Arg, partials: Value) -> Value:
    """The second set has its turn at the operands in odd phases, so its results wait in the queue."""
    nothing = partials.like(0)
    second = len(step.sets) == 2
    head = range(SET, SET + 2)
    if step.phase % 2 == 0:
        results = _slic(cpu, step, x, partials.join(nothing) if second else partials)
        if second:
            cpu["queue"] = placed(cpu["queue"], head, results[2:])
        return results[:2]
    if second:
        tail = step.active[-2:]
        cpu["sums"] = placed(cpu["sums"], tail, add(cpu, cpu["sums"].pick(tail), partials))
    _multiply_and_add(cpu, step, x)
    return cpu["queue"].pick(head) if second else nothing


class _Sums(NamedTuple):
    """Whether partial sums come and go as halves or as floats."""

    half_in: bool
    half_out: bool


_SISO = _Sums(half_in=False, half_out=False)
_SIHO = _Sums(half_in=False, half_out=True)
_HIHO = _Sums(half_in=True, half_out=True)
Movement = Callable[[Cpu, _Step, Arg, Value], Value]  # Of the sums: it takes partials, and gives results.


def _define(mnemonic: str, move: Movement, factors: Factors, sums: _Sums, sets: int, what: str) -> None:
    def define(cpu: Cpu, dst: Arg, x: Arg, partials: Arg, flags: Arg) -> None:
        phase = flags.constant % (8 if factors is _float else 4)
        step = _Step(factors, range(sets), phase, 2 * active_engines(flags.constant))
        entering = widen_exactly(cpu, partials.read(I16)) if sums.half_in else partials.read(F32)
        results = move(cpu, step, x, entering)
        dst.write(narrow(cpu, results) if sums.half_out else results)

    define.__doc__ = what
    instruction(mnemonic, static=(3,))(define)


_AMP = """One of the four phases of a product of an 8 x 16 matrix of halves and a vector, on the first set.

Phase 0 first swaps each active unit's running sum with its place in the queue. Each unit then adds the dot
product of `x` and the weight word that the phase names. Last, two floats leave the head of the queue as the
result, and `partials` joins its tail.
"""
_SLIC = """One step of a sliding convolution of halves on the first set, with a tap for each active engine.

Running sums 0 and 1 leave as the result, the rest move down, and the two floats of `partials` follow them.
Each unit then adds the dot product of `x` and the weight word that the phase names.
"""
_FLOAT_AMP = """As `f16v4sisoamp` for an 8 x 8 matrix of floats, with a phase for each weight of a unit.

The queue moves only in even phases; odd phases give zeros.
"""
_FLOAT_SLIC = """As `f16v4sisoslic` for floats, with a phase for each of a unit's eight weights.

The sums move only in even phases; odd phases add in place and give zeros.
"""
_ALL_HALVES = "taking and giving halves."
_BOTH_SETS = "on both sets. The first has lanes 0 and 1 of `partials` and of the result, the second the rest."
_QUARTERS = "for eight quarters, in the formats of `$FP_INFMT`. Products are scaled by 2 to the `$FP_ISCL`."
_IN_TURN = "on both sets. The first has `partials` and the result in even phases, the second in odd ones."

for _name, _move, _float_move, _text, _float_text in (
    ("amp", _amp, _amp, _AMP, _FLOAT_AMP),
    ("slic", _slic, _float_slic, _SLIC, _FLOAT_SLIC),
):
    _define(f"f16v4siso{_name}", _move, _halves, _SISO, 1, _text)
    _define(f"f16v4siho{_name}", _move, _halves, _SIHO, 1, f"As `f16v4siso{_name}`, giving halves.")
    _define(f"f16v4hiho{_name}", _move, _halves, _HIHO, 1, f"As `f16v4siso{_name}`, {_ALL_HALVES}")
    _define(f"f16v4hihov4{_name}", _move, _halves, _HIHO, 2, f"As `f16v4hiho{_name}` {_BOTH_SETS}")
    _define(f"f8v8hihov4{_name}", _move, _quarters, _HIHO, 2, f"As `f16v4hihov4{_name}` {_QUARTERS}")
    _define(f"f32siso{_name}", _float_move, _float, _SISO, 1, _float_text)
    _define(f"f32sisov2{_name}", _float_move, _float, _SISO, 2, f"As `f32siso{_name}` {_IN_TURN}")
