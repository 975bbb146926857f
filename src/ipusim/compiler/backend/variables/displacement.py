"""Instructions that LLVM has moved away from their line, so that the bindings there are another line's."""

import itertools
from collections.abc import Iterator

from ipusim.compiler.backend.llvm.model import Definition, Instruction
from ipusim.compiler.metadata import Metadata


def _lines(instruction: Instruction, metadata: Metadata) -> tuple[int, ...]:
    """One for each inlined frame, outermost first."""
    lines = []
    node = metadata.node(instruction.location or "")
    while node:
        lines.append(node.number("line"))
        node = node.link("inlinedAt")
    return tuple(reversed(lines))


def displaced(definition: Definition, metadata: Metadata) -> Iterator[Instruction]:
    """Those whose line is out of order, between neighbours that are in order."""
    ways_in: dict[str, list[Instruction]] = {}
    for block in definition.blocks.values():
        for label in block[-1].labels:
            ways_in.setdefault(label, []).append(block[-1])
    for label, block in definition.blocks.items():
        way_in = ways_in[label] if len(ways_in.get(label, ())) == 1 else []
        placed = [
            (lines, each) for each in way_in + block if (lines := _lines(each, metadata)) and all(lines)
        ]
        runs = [(lines, list(run)) for lines, run in itertools.groupby(placed, lambda each: each[0])]
        for (before, _), (lines, run), (after, _) in zip(runs, runs[1:], runs[2:], strict=False):
            depth = min(map(len, (before, lines, after)))
            if before[:depth] <= after[:depth] and not before[:depth] <= lines[:depth] <= after[:depth]:
                yield from (each for _, each in run if each.opcode not in ("store", "call"))
