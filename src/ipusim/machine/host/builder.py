"""Functions and modules of LLVM IR text, with structured control flow.

Text is several times quicker to make than llvmlite's object graph, which llvmlite prints and parses anyway.
Every operation on a `Value` goes through one of the few methods under "Operations".
"""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ipusim.machine.host.ir import I1, I8, I32, I64, PTR, Number, Type, Value, literal

_FOLDS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "udiv": operator.floordiv,
    "urem": operator.mod,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "lshr": operator.rshift,
    "eq": operator.eq,
    "ne": operator.ne,
    "ult": operator.lt,
    "ule": operator.le,
}
_ZERO_IS_NEUTRAL = frozenset({"add", "sub", "or", "xor", "shl", "lshr", "ashr"})
_INLINE_BYTES = 512
_WEIGHTS = {None: "", True: ", !prof !0", False: ", !prof !1"}


class Module:
    def __init__(self) -> None:
        self.declarations: dict[str, str] = {}
        self.functions: list[Builder] = []

    def __str__(self) -> str:
        return "\n".join(
            [
                *self.declarations.values(),
                *map(str, self.functions),
                'attributes #0 = { nounwind "denormal-fp-math-f32"="preserve-sign" }',
                '!0 = !{!"branch_weights", i32 100000, i32 1}',
                '!1 = !{!"branch_weights", i32 1, i32 100000}',
            ]
        )


class Variable:
    """A mutable local, which LLVM turns into SSA values."""

    def __init__(self, b: "Builder", type: Type) -> None:
        self.b = b
        self.type = type
        self.pointer = b.allocate(type)

    def get(self) -> Value:
        return self.b.load(self.pointer, self.type)

    def set(self, value: Number) -> None:
        self.b.store(self.pointer, value if isinstance(value, Value) else self.b.constant(self.type, value))


class Loop(NamedTuple):
    b: "Builder"
    start: str
    end: str

    def leave_if(self, condition: Value) -> None:
        self.b.jump_if(condition, self.end)

    def leave(self) -> None:
        self.b.jump(self.end)

    def again(self) -> None:
        self.b.jump(self.start)


class Operation(NamedTuple):
    """How a value was made."""

    name: str
    operands: Sequence[Value]
    predicate: str = ""  # Of a comparison.
    lanes: Sequence[int] = ()  # Of a shuffle.


class Builder:
    """One function under construction. It returns a 32-bit integer."""

    def __init__(self, module: Module, name: str, parameters: Sequence[Type]) -> None:
        self.module = module
        self.name = name
        self.arguments = [Value(self, type, f"%p{index}") for index, type in enumerate(parameters)]
        self.history: dict[str, Operation] | None = None  # By the text of each value, if someone wants it.
        self.unforeseeable: set[str] = set()  # Values that LLVM cannot turn into constants.
        self._locals: list[str] = []
        self._lines: list[str] = []
        self._count = 0
        self._open = True
        module.functions.append(self)

    def __str__(self) -> str:
        header = f"define i32 @{self.name}({', '.join(map(str, self.arguments))}) #0 {{"
        return "\n".join([header, *self._locals, *self._lines, "}"])

    def _emit(self, text: str) -> None:
        if not self._open:
            self.begin(self.label())
        self._lines.append(text)

    def _define(self, type: Type, text: str) -> Value:
        self._count += 1
        name = f"%v{self._count}"
        self._emit(f"{name} = {text}")
        return Value(self, type, name)

    def _compute(
        self,
        type: Type,
        text: str,
        name: str,
        operands: Sequence[Value],
        predicate: str = "",
        lanes: Sequence[int] = (),
    ) -> Value:
        value = self._define(type, text)
        if self.history is not None:
            self.history[value.text] = Operation(name, operands, predicate, lanes)
        return value

    # Operations

    def constant(self, type: Type, number: float) -> Value:
        text = literal(type, number)
        if type.lanes > 1:
            return Value(self, type, f"splat ({type.times(1)} {text})")
        return Value(self, type, text, int(text) if type.kind == "int" else None)

    def vector(self, element: Type, numbers: Sequence[float]) -> Value:
        lanes = ", ".join(f"{element} {literal(element, number)}" for number in numbers)
        return Value(self, element.times(len(numbers)), f"<{lanes}>")

    def binary(self, operation: str, left: Value, right: Value) -> Value:
        if left.known is not None and right.known is not None and operation in _FOLDS:
            return self.constant(left.type, _FOLDS[operation](left.known, right.known))
        if right.known == 0 and operation in _ZERO_IS_NEUTRAL:
            return left
        if left.known == 0 and operation in ("add", "or", "xor"):
            return right
        assert left.type == right.type, f"{operation} of {left.type} and {right.type}"
        result = self._compute(left.type, f"{operation} {left}, {right.text}", operation, (left, right))
        if left.type.is_float and {left.text, right.text} <= self.unforeseeable:
            self.unforeseeable.add(result.text)
        return result

    def compare(self, predicate: str, left: Value, right: Value) -> Value:
        if left.known is not None and right.known is not None and predicate in _FOLDS:
            return self.constant(I1, _FOLDS[predicate](left.known, right.known))
        assert left.type == right.type, f"{predicate} of {left.type} and {right.type}"
        instruction = "fcmp" if left.type.is_float else "icmp"
        text = f"{instruction} {predicate} {left}, {right.text}"
        return self._compute(I1.times(left.type.lanes), text, instruction, (left, right), predicate)

    def cast(self, operation: str, value: Value, type: Type) -> Value:
        if value.known is not None and operation in ("zext", "trunc"):
            return self.constant(type, value.known)
        return self._compute(type, f"{operation} {value} to {type}", operation, (value,))

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        if condition.known is not None:
            return if_true if condition.known else if_false
        operands = condition, if_true, if_false
        return self._compute(if_true.type, f"select {condition}, {if_true}, {if_false}", "select", operands)

    def freeze(self, value: Value) -> Value:
        """Some fixed value in place of the poison that an out-of-range conversion gives."""
        return self._compute(value.type, f"freeze {value}", "freeze", (value,))

    def shuffle(self, first: Value, second: Value, lanes: Sequence[int]) -> Value:
        element = first.type.times(1)
        count = first.type.lanes
        if len(lanes) == 1:
            source = first if lanes[0] < count else second
            if count == 1:
                return source
            text = f"extractelement {source}, i32 {lanes[0] % count}"
            return self._compute(element, text, "shuffle", (source, source), lanes=[lanes[0] % count])
        operands = [str(first), str(second)]
        if count == 1:
            single = f"<1 x {element}>"
            inserts = [f"insertelement {single} poison, {operand}, i32 0" for operand in operands]
            operands = [f"{single} {self._define(element, insert).text}" for insert in inserts]
        text = f"shufflevector {', '.join(operands)}, {self.vector(I32, lanes)}"
        return self._compute(element.times(len(lanes)), text, "shuffle", (first, second), lanes=lanes)

    def intrinsic(self, name: str, result: Type | None, operands: Sequence[Value]) -> Value:
        """Call `llvm.<name>`. The value of one without a result means nothing."""
        returned = result or "void"
        types = ", ".join(str(operand.type) for operand in operands)
        self.module.declarations[name] = f"declare {returned} @llvm.{name}({types})"
        call = f"call {returned} @llvm.{name}({', '.join(map(str, operands))})"
        if result is None:
            self._emit(call)
            return self.constant(I32, 0)
        return self._compute(result, call, "llvm." + name.rpartition(".")[0], operands)

    # Memory

    def allocate(self, type: Type) -> Value:
        name = f"%l{len(self._locals)}"
        self._locals.append(f"{name} = alloca {type}")
        return Value(self, PTR, name)

    def variable(self, initial: Value) -> Variable:
        variable = Variable(self, initial.type)
        variable.set(initial)
        return variable

    def offset(self, pointer: Value, distance: Value | int) -> Value:
        """A pointer `distance` bytes on. A narrow distance is unsigned."""
        wide = distance.to(I64) if isinstance(distance, Value) else self.constant(I64, distance)
        return pointer if wide.known == 0 else self._define(PTR, f"getelementptr {I8}, {pointer}, {wide}")

    def load(self, pointer: Value, type: Type, volatile: bool = False) -> Value:
        load = "load volatile" if volatile else "load"
        value = self._define(type, f"{load} {type}, {pointer}, align {_alignment(type)}")
        if volatile:
            self.unforeseeable.add(value.text)
        return value

    def store(self, pointer: Value, value: Value, volatile: bool = False) -> None:
        store = "store volatile" if volatile else "store"
        self._emit(f"{store} {value}, {pointer}, align {_alignment(value.type)}")

    def fill(self, pointer: Value, byte: Value | int, size: Value) -> None:
        pattern = byte if isinstance(byte, Value) else self.constant(I8, byte)
        self.intrinsic("memset.p0.i64", None, [pointer, pattern, size.to(I64), self.constant(I1, 0)])

    def copy(self, destination: Value, source: Value, size: int) -> None:
        """A short one is made in line, since a call would cost the code around it its registers."""
        operands = [destination, source, self.constant(I64, size), self.constant(I1, 0)]
        self.intrinsic(f"{'memcpy.inline' if size <= _INLINE_BYTES else 'memcpy'}.p0.p0.i64", None, operands)

    def fetch_add(self, pointer: Value, amount: Value) -> Value:
        return self._define(amount.type, f"atomicrmw add {pointer}, {amount} seq_cst")

    def load_shared(self, pointer: Value, type: Type) -> Value:
        """Of what other threads change by `fetch_add`."""
        return self._define(type, f"load atomic {type}, {pointer} seq_cst, align {_alignment(type)}")

    # Control

    def label(self) -> str:
        self._count += 1
        return f"b{self._count}"

    def begin(self, label: str) -> None:
        """Start a block; the one before falls into it."""
        if self._open:
            self.jump(label)
        self._lines.append(f"{label}:")
        self._open = True

    @contextmanager
    def block(self, label: str) -> Iterator[None]:
        """Code that is entered and left only by jumps, so that its place in the function cannot matter."""
        if self._open:
            raise AssertionError(f"the code before block {label} would fall into it")
        self.begin(label)
        yield
        if self._open:
            raise AssertionError(f"block {label} has no end")

    def _terminate(self, text: str) -> None:
        self._emit(text)
        self._open = False

    def jump(self, label: str) -> None:
        self._terminate(f"br label %{label}")

    def unreachable(self) -> None:
        self._terminate("unreachable")

    def jump_if(self, condition: Value, label: str, likely: bool | None = None) -> None:
        if condition.known != 0:
            otherwise = self.label()
            self._terminate(f"br {condition}, label %{label}, label %{otherwise}{_WEIGHTS[likely]}")
            self.begin(otherwise)

    def switch(self, value: Value, cases: Mapping[int, str], default: str) -> None:
        arms = " ".join(f"{value.like(number)}, label %{label}" for number, label in cases.items())
        self._terminate(f"switch {value}, label %{default} [{arms}]")

    def give(self, result: Value | int) -> None:
        self._terminate(f"ret {result if isinstance(result, Value) else self.constant(I32, result)}")

    def give_if(self, condition: Value, result: Value | int, likely: bool | None = None) -> None:
        with self.when(condition, likely):
            self.give(result)

    def call(self, function: "Builder | Value", *arguments: Value) -> Value:
        callee = function.text if isinstance(function, Value) else f"@{function.name}"
        return self._define(I32, f"call i32 {callee}({', '.join(map(str, arguments))})")

    @contextmanager
    def when(self, condition: Value, likely: bool | None = None) -> Iterator[None]:
        if condition.known == 1:
            yield  # No path leads around the body, so none is left open if the body jumps away.
            return
        body = self.label()
        end = self.label()
        self._terminate(f"br {condition}, label %{body}, label %{end}{_WEIGHTS[likely]}")
        self.begin(body)
        yield
        self.begin(end)

    @contextmanager
    def loop(self) -> Iterator[Loop]:
        loop = Loop(self, self.label(), self.label())
        self.begin(loop.start)
        yield loop
        if self._open:
            loop.again()
        self.begin(loop.end)

    @contextmanager
    def each(self, count: Value) -> Iterator[Value]:
        """The body runs for each index below `count`."""
        counter = self.variable(count.like(0))
        with self.loop() as loop:
            index = counter.get()
            loop.leave_if(index.ge(count))
            counter.set(index + 1)
            yield index


def _alignment(type: Type) -> int:
    return max(1, type.bits // 8)
