"""The shadows of what one instruction computes, from the shadows of what it has read."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ipusim.machine.host.builder import Operation
from ipusim.machine.host.ir import I32, Type, Value
from ipusim.machine.probes.checker import poison, tags
from ipusim.machine.state.probe_records import Origin


class _Source(NamedTuple):
    """The shadows of something that the instruction has read: word by word, or accumulators as a whole."""

    type: Type
    poison: list[Value]
    labels: list[Value]

    def origins(self) -> list[Value]:
        """The label of each part that is poisoned, and otherwise zero."""
        return [p.ne(0).any().select(label, 0) for p, label in zip(self.poison, self.labels, strict=True)]

    def as_bits(self, only: int | None = None) -> Value:
        words = [p if only in (None, index) else p.like(0) for index, p in enumerate(self.poison)]
        while len(words) > 1:
            words = [low.join(high) for low, high in zip(words[::2], words[1::2], strict=True)]
        return words[0].to(self.type.integer) if self.type.size < 4 else words[0].view(self.type.integer)


def greatest(labels: Sequence[Value]) -> Value:
    return functools.reduce(Value.max, labels)


class Derivation:
    """`history` is for the builder to fill while the instruction is generated."""

    def __init__(self) -> None:
        self.history: dict[str, Operation] = {}
        self._sources: dict[str, _Source] = {}
        self._tags: dict[str, Value] = {}

    def add_input(self, value: Value, tag: Value) -> None:
        """The instruction has read a value. How it was fetched does not matter."""
        self.history.pop(value.text, None)
        if value.type == I32:
            self._tags[value.text] = tag

    def add_poison(self, value: Value, poisons: list[Value], labels: list[Value]) -> None:
        """The shadows of an input that may be poisoned."""
        self._sources[value.text] = _Source(value.type, poisons, labels)

    def tag_of(self, value: Value) -> Value:
        return tags.derive(self.history, value, self._tags)

    def poison_of(self, value: Value) -> Value | None:
        """None if it cannot have any."""
        known: dict[str, Value | None] = {text: source.as_bits() for text, source in self._sources.items()}
        return poison.derive(self.history, value, known)

    def origin_of(self, value: Value) -> Value:
        """The label to blame if it is poisoned."""
        return greatest(
            [label for text in self._influences(value) for label in self._sources[text].origins()]
        )

    def shadows_of(self, value: Value) -> list[tuple[Value, Value]]:
        """The poison and the label of each word."""
        count = value.type.size // 4
        tag = self.tag_of(value)
        if (spoiled := self.poison_of(value)) is None:
            return [(tag.like(0), tag)] * count
        candidates = list(self._origin_candidates(value))
        shadows = []
        for index in range(count):
            word = spoiled.view(I32)[index]
            labels = [share[index % share.type.lanes].ne(0).select(label, 0) for label, share in candidates]
            shadows.append((word, word.ne(0).select(greatest(labels), tag)))
        return shadows

    def _influences(self, value: Value) -> dict[str, bool]:
        return poison.influences(self.history, value, {text: {text: False} for text in self._sources})

    def _origin_candidates(self, value: Value) -> Iterator[tuple[Value, Value]]:
        """Labels, each with the bits of the value that it may account for."""
        for text, computed in self._influences(value).items():
            source = self._sources[text]
            for index, label in enumerate(source.origins()):
                share = (
                    None if computed else poison.derive(self.history, value, {text: source.as_bits(index)})
                )
                if share is None:
                    yield label.ne(0).select(label | self._computes(value), 0), label.like(-1)
                else:
                    yield label, share.view(I32)

    def _computes(self, value: Value) -> Value | int:
        """An `add` of separate bits is only a move, and so is an `xor` that flips no poisoned bit."""
        name, operands, *_ = self.history.get(value.text) or Operation("", ())
        if name not in ("add", "xor") or value.type != I32:
            return Origin.COMPUTED
        p, q = (value.like(0) if (spoiled := self.poison_of(each)) is None else spoiled for each in operands)
        x = operands[0] | p
        y = operands[1] | q
        return (x & y if name == "add" else p & y | q & x).ne(0).select(Origin.COMPUTED, 0)
