"""Which values of the IR make up each variable, before each of its instructions.

A machine instruction keeps the bindings of the one that it came from, wherever it is moved. So the debugger
shows the variables as they are at that instruction's line, or not at all.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ipusim.compiler.backend.llvm.model import DebugRecord, Definition
from ipusim.compiler.metadata import Metadata, Node

_FRAGMENT = re.compile(r"(?:, )?DW_OP_LLVM_fragment, (\d+), (\d+)$")
_WHOLE = 0, 1 << 32


class Instance(NamedTuple):
    """A variable, in one copy of its function."""

    variable: Node
    inlined_at: Node | None


class Part(NamedTuple):
    instance: Instance
    offset: int  # In bits.
    bits: int

    def overlaps(self, other: "Part") -> bool:
        return (
            self.instance == other.instance
            and self.offset < other.offset + other.bits
            and other.offset < self.offset + self.bits
        )


Bindings = Mapping[Part, DebugRecord]


def part_of(record: DebugRecord, metadata: Metadata) -> Part:
    variable, location = metadata.node(record.variable), metadata.node(record.location)
    assert variable and location
    match = _FRAGMENT.search(record.expression)
    offset, bits = (int(match[1]), int(match[2])) if match else _WHOLE
    return Part(Instance(variable, location.link("inlinedAt")), offset, bits)


def operations_of(record: DebugRecord) -> str:
    return _FRAGMENT.sub("", record.expression)


def after(bindings: Bindings, records: Sequence[DebugRecord], metadata: Metadata) -> Bindings:
    for record in records:
        part = part_of(record, metadata)
        bindings = {other: old for other, old in bindings.items() if not other.overlaps(part)} | {
            part: record
        }
    return bindings


def on_entry(definition: Definition, order: Sequence[str], metadata: Metadata) -> dict[str, Bindings]:
    """For each block, those on which all ways into it agree. `order` is reverse postorder."""
    found: dict[str, Bindings] = {order[0]: {}}
    stale = {order[0]}
    while stale:
        for label in order:
            if label not in stale:
                continue
            stale.remove(label)
            block = definition.blocks[label]
            leaving = after(found[label], [record for each in block for record in each.records], metadata)
            for successor in block[-1].labels:
                known = found.get(successor, leaving)
                agreed = {
                    part: old for part, old in known.items() if part in leaving and old.agrees(leaving[part])
                }
                if successor not in found or len(agreed) < len(known):
                    found[successor] = agreed
                    stale.add(successor)
    return found
