"""Expressions with LLVM's rules, folded as far as the symbols known so far allow."""

import operator
import re
import struct
from collections.abc import Callable
from typing import NamedTuple, Protocol

from ipusim.assembler import limits
from ipusim.assembler.source import CHARACTER, NAME, STRING, string_text, unescape
from ipusim.errors import CompileError
from ipusim.objects import relocations


class Address(NamedTuple):
    """A label, or a symbol that is not defined yet, plus a constant."""

    symbol: str
    addend: int = 0
    relocation: int | None = None  # Chosen by a suffix such as `@abs19@s2`.


class Pending(NamedTuple):
    """An operation that must wait for a later definition."""

    operator: str
    left: "Value"
    right: "Value"
    size: int  # Operations in the whole tree.


Value = int | Address | Pending


class Scope(Protocol):
    def lookup(self, name: str) -> Value:
        """What a name stands for now: a symbol, `.`, `1f` or `1b`."""

    def distance(self, to: str, start: str) -> int | None:
        """Bytes between two labels, if both are defined in one section."""


def _quotient(left: int, right: int) -> int:
    if not right:
        raise CompileError("division by zero")
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _comparison(compare: Callable[[int, int], bool]) -> tuple[int, Callable[[int, int], int]]:
    return 3, lambda left, right: -compare(left, right)


_MASK = (1 << 64) - 1
# Unlike in C, bitwise operators bind tighter than sums, shifts as tight as products, and true is -1.
_BINARY: dict[str, tuple[int, Callable[[int, int], int]]] = {
    "||": (1, lambda left, right: int(bool(left or right))),
    "&&": (2, lambda left, right: int(bool(left and right))),
    "==": _comparison(operator.eq),
    "!=": _comparison(operator.ne),
    "<>": _comparison(operator.ne),
    "<": _comparison(operator.lt),
    "<=": _comparison(operator.le),
    ">": _comparison(operator.gt),
    ">=": _comparison(operator.ge),
    "+": (4, operator.add),
    "-": (4, operator.sub),
    "|": (5, operator.or_),
    "!": (5, lambda left, right: left | ~right),
    "^": (5, operator.xor),
    "&": (5, operator.and_),
    "*": (6, operator.mul),
    "/": (6, _quotient),
    "%": (6, lambda left, right: left - right * _quotient(left, right)),
    "<<": (6, lambda left, right: left << right if 0 <= right < 64 else 0),
    ">>": (6, lambda left, right: (left & _MASK) >> right if right >= 0 else 0),
}
_SUFFIXES = {
    "@relative@16@s2": relocations.RELATIVE_16_S2,
    "@abs18@s2": relocations.ABS_18_S2,
    "@abs19@s2": relocations.ABS_19_S2,
}
_HALF = re.compile(r"(?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][-+]?\d+)?h|infh|nanh")
_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]+|0[bB][01]+|[1-9][0-9]{0,30}|(0[0-7]*))[uU]?[lL]{0,2}")
_SYMBOL = re.compile(rf"({NAME}|{STRING}|[0-9]+[bf])((?:@\w+)*)")
_TOKEN = re.compile(
    rf"(?:{_HALF.pattern})\b|(?:{STRING}|[\w.$]+)(?:@\w+)*|(?:@\w+)+|{CHARACTER}|<<|>>|<>|[<>=!]=|&&|\|\||\S"
)


def _wrap(value: int) -> int:
    return (value + (1 << 63) & _MASK) - (1 << 63)


def combine(symbol: str, left: Value, right: Value, scope: Scope) -> Value:
    if isinstance(left, int) and isinstance(right, int):
        return _wrap(_BINARY[symbol][1](left, right))
    if symbol == "+" and isinstance(left, int):
        left, right = right, left
    if isinstance(left, Address):
        if symbol in ("+", "-") and isinstance(right, int):
            return left._replace(addend=_wrap(_BINARY[symbol][1](left.addend, right)))
        if symbol == "-" and isinstance(right, Address):
            distance = scope.distance(left.symbol, right.symbol)
            if distance is not None:
                return distance + left.addend - right.addend
    size = 1 + sum(side.size for side in (left, right) if isinstance(side, Pending))
    if size > limits.EXPRESSION_DEPTH:
        raise CompileError(f"more than {limits.EXPRESSION_DEPTH} operations wait for undefined symbols")
    return Pending(symbol, left, right, size)


def integer(text: str) -> int | None:
    """The value of an integer literal, or None if `text` is something else."""
    match = _INTEGER.fullmatch(text)
    if match is None:
        return None
    value = int(match[1], 8 if match[2] else 0)
    if value > _MASK:
        raise CompileError(f"{text} does not fit in 64 bits")
    return _wrap(value)


def _half_bits(text: str) -> int:
    try:
        return int.from_bytes(struct.pack("<e", float(text[:-1])), "little")
    except OverflowError:
        raise CompileError(f"{text} is too large for a half") from None


class _Parser:
    def __init__(self, text: str, scope: Scope) -> None:
        self.tokens: list[str] = ["", *reversed(_TOKEN.findall(text))]
        self.scope = scope

    def expression(self, depth: int, weakest: int = 1) -> Value:
        value = self.term(depth)
        while (binary := _BINARY.get(self.tokens[-1])) and binary[0] >= weakest:
            symbol = self.tokens.pop()
            value = combine(symbol, value, self.expression(depth, binary[0] + 1), self.scope)
        return value

    def term(self, depth: int) -> Value:
        if depth > limits.EXPRESSION_DEPTH:
            raise CompileError(f"the expression is nested more than {limits.EXPRESSION_DEPTH} deep")
        token = self.tokens.pop()
        if token == "(":
            value = self.expression(depth + 1)
            if (closing := self.tokens.pop()) != ")":
                raise _expected("')'", closing)
            return _with_suffix(value, self.tokens.pop()) if self.tokens[-1][:1] == "@" else value
        if token == "-" and _HALF.fullmatch(self.tokens[-1]):
            return _half_bits(self.tokens.pop()) ^ 0x8000
        if token in ("+", "-", "~", "!"):
            return self.prefixed(token, self.term(depth + 1))
        if (number := integer(token)) is not None:
            return number
        if _HALF.fullmatch(token):
            return _half_bits(token)
        if len(token) > 2 and token[0] == "'":
            return unescape(token[1:-1])[0]
        if reference := _SYMBOL.fullmatch(token):
            name, suffix = reference.groups()
            value = self.scope.lookup(string_text(name) if name[0] == '"' else name)
            return _with_suffix(value, suffix) if suffix else value
        if re.fullmatch(r"\d+\.\d*[ef]?\d*", token):
            raise CompileError(f"expected an integer or a half literal such as 1.5h, not {token!r}")
        raise _expected("a number or a symbol", token)

    def prefixed(self, symbol: str, value: Value) -> Value:
        if symbol == "~":
            return combine("^", value, -1, self.scope)
        if symbol == "!":
            return combine("&", combine("==", value, 0, self.scope), 1, self.scope)
        return combine(symbol, 0, value, self.scope)


def _with_suffix(value: Value, suffix: str) -> Address:
    if suffix.lower() not in _SUFFIXES or not isinstance(value, Address):
        raise CompileError(f"expected an address and then one of {', '.join(_SUFFIXES)}, not {suffix}")
    return value._replace(relocation=_SUFFIXES[suffix.lower()])


def _expected(what: str, found: str) -> CompileError:
    return CompileError(f"expected {what}, not {found!r}" if found else f"expected {what} at the end")


def evaluate(text: str, scope: Scope) -> Value:
    if (number := integer(text)) is not None:
        return number
    parser = _Parser(text, scope)
    value = parser.expression(0)
    if parser.tokens[-1]:
        raise _expected("an operator or a comma", parser.tokens[-1])
    return value


def constant(text: str, scope: Scope) -> int:
    value = evaluate(text, scope)
    if not isinstance(value, int):
        raise not_constant(value)
    return value


def symbols_in(value: Value) -> list[str]:
    if isinstance(value, Pending):
        return symbols_in(value.left) + symbols_in(value.right)
    return [value.symbol] if isinstance(value, Address) else []


def not_constant(value: Value) -> CompileError:
    first = symbols_in(value)[0]
    if first.startswith("$"):
        return CompileError(f"{first} is neither a register nor a symbol with a value")
    name = "a label" if "#" in first else first  # Numeric labels and `.` have made-up names.
    return CompileError(f"expected a constant, but {name} is an address or is not defined before this line")
