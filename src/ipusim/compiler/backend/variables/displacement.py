"""Instructions that LLVM has moved away from their line, so that the bindings there are another line's."""

import itertools
from collections.abc import Iterator

from ipusim.compiler.backend.llvm.model import Definition, Instruction
from ipusim.compiler.metadata import Metadata

_Placed = list[tuple[tuple[int, ...], Instruction]]  # Each with its lines.


def _lines(instruction: Instruction, metadata: Metadata) -> tuple[int, ...]:
    """One for each inlined frame, outermost first."""
    lines = []
    node = metadata.node(instruction.location or "")
    while node:
        lines.append(node.number("line"))
        node = node.link("inlinedAt")
    return tuple(reversed(lines))


def _placed(block: list[Instruction], metadata: Metadata) -> _Placed:
    return [(lines, each) for each in block if (lines := _lines(each, metadata)) and all(lines)]


def _is_not_after(one: tuple[int, ...], other: tuple[int, ...]) -> bool:
    return one[: len(other)] <= other[: len(one)]


def _is_movable(instruction: Instruction) -> bool:
    return instruction.opcode not in ("store", "call") and not instruction.labels


def _out_of_order(placed: _Placed) -> Iterator[Instruction]:
    """Between neighbours that are in order."""
    runs = [(lines, list(run)) for lines, run in itertools.groupby(placed, lambda each: each[0])]
    for (before, _), (lines, run), (after, _) in zip(runs, runs[1:], runs[2:], strict=False):
        if _is_not_after(before, after) and not (
            _is_not_after(before, lines) and _is_not_after(lines, after)
        ):
            yield from (each for _, each in run if _is_movable(each))


def _sunk(placed: _Placed, before: _Placed) -> Iterator[Instruction]:
    """At the start of a block, from lines that the only block before it has passed."""
    for lines, instruction in placed:
        if not _is_movable(instruction) or not any(_is_not_after(lines, other) for other, _ in before):
            return
        yield instruction


def displaced(definition: Definition, metadata: Metadata) -> Iterator[Instruction]:
    placed = {label: _placed(block, metadata) for label, block in definition.blocks.items()}
    ways_in: dict[str, list[str]] = {}
    for label, block in definition.blocks.items():
        for successor in block[-1].labels:
            ways_in.setdefault(successor, []).append(label)
    for label, own in placed.items():
        before = placed[ways_in[label][0]] if len(ways_in.get(label, ())) == 1 else []
        yield from _sunk(own, before)
        yield from _out_of_order(before[-1:] + own)
