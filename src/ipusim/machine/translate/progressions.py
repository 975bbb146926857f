"""Which values move by a fixed step from one pass of a loop to the next, from the operations of one pass."""

import functools
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ipusim.machine.host.builder import Operation
from ipusim.machine.host.ir import I32, Value

_MODULUS = 1 << 32
Terms = dict[str, int]  # The factor of each value, by its text. That of "" is a constant.


class Step(NamedTuple):
    """What a value gains in each pass."""

    movers: frozenset[tuple[str, int]]  # Its terms that move. Values with the same stay as far apart.
    amount: Value


def _combined(*parts: tuple[Terms, int]) -> Terms:
    total: Terms = {}
    for terms, scale in parts:
        for name, factor in terms.items():
            total[name] = (total.get(name, 0) + scale * factor) % _MODULUS
    return {name: factor for name, factor in total.items() if factor}


class Progressions:
    """`carried` has the values of the state before and after the pass."""

    def __init__(self, history: Mapping[str, Operation], carried: Iterable[tuple[Value, Value]]) -> None:
        self._history = history
        self._values: dict[str, Value] = {}
        self._known_terms: dict[str, Terms] = {}
        changes = {
            before.text: _combined((self._terms(after), 1), (self._terms(before), -1))
            for before, after in carried
            if before.known is None
        }
        self._is_fixed = {text: not change for text, change in changes.items()}
        self._steps = {text: change for text, change in changes.items() if all(map(self._stays, change))}
        self._amounts: dict[frozenset[tuple[str, int]], Value] = {}

    def _terms(self, value: Value) -> Terms:
        if value.text not in self._known_terms:
            self._values[value.text] = value
            self._known_terms[value.text] = self._expand(value)
        return self._known_terms[value.text]

    def _expand(self, value: Value) -> Terms:
        if value.known is not None:
            return {"": value.known}
        if value.type != I32:
            return {value.text: 1}
        match self._history.get(value.text):
            case Operation("add" | "sub" as name, (left, right)):
                return _combined((self._terms(left), 1), (self._terms(right), 1 if name == "add" else -1))
            case Operation("mul" | "shl" as name, (left, right)) if right.known is not None:
                return _combined((self._terms(left), right.known if name == "mul" else 1 << right.known))
        return {value.text: 1}

    def _stays(self, text: str) -> bool:
        if text not in self._is_fixed:
            made = self._history.get(text)
            is_constant = not text.startswith("%")
            self._is_fixed[text] = is_constant or bool(
                made and all(self._stays(each.text) for each in made.operands)
            )
        return self._is_fixed[text]

    def step_of(self, value: Value) -> Step | None:
        """None unless it is the same in every pass."""
        movers = frozenset(term for term in self._terms(value).items() if not self._stays(term[0]))
        if not all(name in self._steps for name, _ in movers):
            return None
        if movers not in self._amounts:
            zero = value.b.constant(I32, 0)
            terms = _combined(*((self._steps[name], factor) for name, factor in movers))
            parts = (
                self._values[name] * factor if name else zero.like(factor) for name, factor in terms.items()
            )
            self._amounts[movers] = functools.reduce(Value.__add__, parts, zero)
        return Step(movers, self._amounts[movers])
