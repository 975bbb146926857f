"""Which bits of a result are poisoned, worked out from the operations that an instruction's definition made.

So no instruction has a second definition for the sanitizer. The rules are in the spirit of Memcheck's (Seward
and Nethercote, USENIX 2005): exact for bitwise work, and all or nothing in each lane of other arithmetic.
"""

import functools
import operator
from collections.abc import Mapping, Sequence

from ipusim.machine.host.builder import Operation
from ipusim.machine.host.ir import Type, Value

History = Mapping[str, Operation]
_SHIFTS = ("shl", "lshr", "ashr")
_RESIZES = ("zext", "sext", "trunc")
_MOVES = {"and", "or", "shuffle", "bitcast", "freeze", "llvm.bswap", "llvm.bitreverse", *_RESIZES}
_MOVED_OPERANDS = {"select": (1, 2), "llvm.fshr": (0, 1), **dict.fromkeys(_SHIFTS, (0,))}


def _whole_lanes(poison: Value, type: Type) -> Value:
    spoiled = poison if poison.type.bits == 1 else poison.ne(0)
    return spoiled.repeat(type.lanes // poison.type.lanes).to(type.integer, signed=True)


def _comparison(predicate: str, x: Value, y: Value, p: Value, q: Value) -> Value:
    if predicate in ("eq", "ne"):
        return (p | q).ne(0) & ((x ^ y) & ~(p | q)).eq(0)
    if predicate[0] == "s":
        x, y = (value ^ 1 << x.type.bits - 1 for value in (x, y))
    unsigned = "u" + predicate[1:]
    return (x & ~p).compare(unsigned, y | q) ^ (x | p).compare(unsigned, y & ~q)


def _apply(operation: Operation, type: Type, poisons: Sequence[Value]) -> Value:
    """`x` and `y` are the first two operands, or the only one twice, and `p` and `q` their poison."""
    name = operation.name
    operands = operation.operands
    x, y, *_ = [*operands, *operands]
    p, q, *_ = [*poisons, *poisons]
    b = x.b
    match name:
        case "and":
            return p & q | p & y | x & q
        case "or":
            return p & q | p & ~y | ~x & q
        case "xor":
            return p | q
        case "add":
            return p | q | ((x & ~p) + (y & ~q) ^ (x | p) + (y | q))
        case "sub" | "mul":
            return p | q | 0 - (p | q)
        case "shl" | "lshr" | "ashr":
            return b.binary(name, p, y) | _whole_lanes(q, type)
        case "llvm.fshr":
            return p.apply("fshr", q, operands[2]) | _whole_lanes(poisons[2], type)
        case "llvm.bswap" | "llvm.bitreverse":
            return p.apply(name.removeprefix("llvm."))
        case "icmp":
            return _comparison(operation.predicate, x, y, p, q)
        case "select":
            differing = y.view(type.integer) ^ operands[2].view(type.integer) | q | poisons[2]
            return x.select(q, poisons[2]) | _whole_lanes(p, type) & differing
        case "shuffle":
            return b.shuffle(p, q, operation.lanes)
        case "bitcast":
            return p.view(type.integer)
        case "zext" | "sext" | "trunc":
            return b.cast(name, p, type) if p.known is None else p.to(type)
        case "freeze":
            return p
    return functools.reduce(operator.or_, (_whole_lanes(poison, type) for poison in poisons))


def derive(history: History, value: Value, known: dict[str, Value | None]) -> Value | None:
    """`known` starts with the poison of what the instruction read. None stands for none at all."""
    if value.text not in known:
        operation = history.get(value.text)
        poisons = [derive(history, operand, known) for operand in operation.operands] if operation else []
        known[value.text] = None
        if operation and any(poison is not None for poison in poisons):
            pairs = zip(poisons, operation.operands, strict=True)
            filled = [
                value.b.constant(x.type.integer, 0) if poison is None else poison for poison, x in pairs
            ]
            known[value.text] = _apply(operation, value.type, filled)
    return known[value.text]


def influences(history: History, value: Value, known: dict[str, dict[str, bool]]) -> dict[str, bool]:
    """The sources that a value depends on, and for each whether it is computed with, or only moved."""
    if value.text not in known:
        found = known[value.text] = {}
        name, operands, *_ = history.get(value.text) or Operation("", ())
        for position, operand in enumerate(operands):
            moved = name in _MOVES or position in _MOVED_OPERANDS.get(name, ())
            for source, computed in influences(history, operand, known).items():
                found[source] = found.get(source, False) or computed or not moved
    return known[value.text]
