"""Follows one function's variables from selection to emission, and makes its table."""

import functools
from collections.abc import Iterator, Mapping, Sequence

from ipusim.compiler.backend.llvm.model import DebugRecord, Definition, Instruction, Value
from ipusim.compiler.backend.mir import arithmetic
from ipusim.compiler.backend.mir.model import (
    VERTEX_BASE,
    Address,
    Function,
    Instr,
    Operand,
    Reg,
    Slot,
    resolve,
)
from ipusim.compiler.backend.variables import bindings, holders
from ipusim.compiler.backend.variables.bindings import Bindings, Instance, Part
from ipusim.compiler.backend.variables.displacement import displaced
from ipusim.compiler.backend.variables.holders import Facts, Holder
from ipusim.compiler.backend.variables.types import Rows
from ipusim.compiler.metadata import Metadata, Node
from ipusim.objects.variables import Located, Piece, VariableTable, View

_FROM_BOOL = (
    "DW_OP_LLVM_convert, 1, DW_ATE_unsigned, DW_OP_LLVM_convert, 8, DW_ATE_unsigned, DW_OP_stack_value"
)


class Tracker:
    def __init__(self, function: Function, definition: Definition, metadata: Metadata) -> None:
        self._function = function
        self._definition = definition
        self._metadata = metadata
        self._points: list[Bindings] = [{}]  # A location such as "!12@3" names one.
        self._by_scope: dict[tuple[Node | None, Node | None], dict[Instance, None]] = {}
        self._fixed: dict[Instance, DebugRecord] = {}  # Locals that have one address throughout.
        self._changing: set[Instance] = set()  # Those that are given more than one value.
        self._displaced: set[int] = set()  # The identities of instructions.
        self._rows = Rows()
        self._views: dict[View, int] = {}
        self.values: Mapping[str, Sequence[Operand]] = {}  # As selected, by name.
        self.kept_addresses: dict[str, Operand] = {}  # Where those that are computed have been stored.

    # Selection

    def begin(self, order: Sequence[str]) -> None:
        self._entering = bindings.on_entry(self._definition, order, self._metadata)
        first: dict[Part, DebugRecord] = {}
        for record in (record for each in self._definition.instructions() for record in each.records):
            part = bindings.part_of(record, self._metadata)
            scope = part.instance.variable.link("scope"), part.instance.inlined_at
            self._by_scope.setdefault(scope, {})[part.instance] = None
            if not first.setdefault(part, record).agrees(record):
                self._changing.add(part.instance)
        if self._function.optimise:
            self._displaced = set(map(id, displaced(self._definition, self._metadata)))

    def enter(self, label: str) -> None:
        self._points.append(self._entering[label])

    def locate(self, instruction: Instruction, location: str | None) -> str | None:
        """The location, with the bindings before an instruction."""
        if instruction.records:
            self._points.append(bindings.after(self._points[-1], instruction.records, self._metadata))
        for record in instruction.records:
            if record.is_address and record.value and isinstance(self._words(record.value)[0], Address):
                instance = bindings.part_of(record, self._metadata).instance
                if not instance.variable.number("arg"):
                    self._fixed[instance] = record
        if not location or (not instruction.location and "@" in location and self._function.optimise):
            return location  # It counts as part of the line before.
        point = len(self._points) - 1
        if id(instruction) in self._displaced:
            now = self._points[point]
            self._points += {part: now[part] for part in now if part.instance not in self._changing}, now
            point += 1
        return f"{location.partition('@')[0]}@{point}"

    def name_at(self, alloca: str) -> str:
        """Of the variable that an `alloca` holds."""
        node = self._metadata.node(self._declared.get(alloca, ""))
        return node.name if node else ""

    @functools.cached_property
    def _declared(self) -> dict[str, str]:
        records = (record for each in self._definition.instructions() for record in each.records)
        return {each.value.name: each.variable for each in records if each.is_address and each.value}

    def _words(self, value: Value) -> Sequence[Operand | None]:
        if value.kind == "local":
            return self.values.get(value.name) or [None]
        is_number = (
            value.kind in ("number", "zero") and not value.type.members and value.type.kind != "vector"
        )
        return arithmetic.constant(value.number, value.type.bits) if is_number else [None]

    # Emission

    @functools.cached_property
    def _facts(self) -> dict[Instr, Facts]:
        return holders.holders_before(self._function) if self._function.optimise else {}

    def view_at(self, location: str | None, state: Instr | None) -> int:
        """Its number, or 0. Registers are as before `state`, and without one they are unknown."""
        name, _, point = (location or "").partition("@")
        if not point:
            return 0
        facts = self._facts.get(state, frozenset()) if state else frozenset()
        if state and not state.lane:  # It may be several instructions.
            facts = holders.overwritten(state, facts)
        # A register that is not saved is no use to a caller's frame, so memory comes first, then the highest.
        places = {unit: holder for unit, holder in sorted(facts) if unit not in self._function.ambiguous}
        parts: dict[Instance, list[tuple[Part, DebugRecord]]] = {}
        for part, record in self._points[int(point)].items():
            parts.setdefault(part.instance, []).append((part, record))
        frames = []
        node = self._metadata.node(name)
        while node:
            frames.append(
                tuple(self._located(each, parts.get(each, ()), places) for each in self._in_scope(node))
            )
            node = node.link("inlinedAt")
        return self._views.setdefault(tuple(frames), len(self._views) + 1)

    def _in_scope(self, location: Node) -> Iterator[Instance]:
        scopes = [location.link("scope") if location.kind == "DILocation" else location]
        while (last := scopes[-1]) and last.kind != "DISubprogram":
            scopes.append(last.link("scope"))
        inlined_at = location.link("inlinedAt")
        retained = (
            [each for each in last.children("retainedNodes") if each.kind == "DILocalVariable"]
            if last
            else []
        )
        for scope in scopes:
            unbound = [Instance(each, inlined_at) for each in retained if each.link("scope") is scope]
            found = dict.fromkeys([*unbound, *self._by_scope.get((scope, inlined_at), ())])
            yield from (each for each in found if each.variable.name)

    def _located(
        self, instance: Instance, parts: Sequence[tuple[Part, DebugRecord]], places: Mapping[int, Holder]
    ) -> Located:
        index = self._rows.variable(instance.variable)
        declared = self._fixed.get(instance) or next(
            (record for _, record in parts if record.is_address), None
        )
        if declared:
            return index, self._in_memory(declared)
        size = instance.variable.type("type").size or 4  # A reference has none.
        pieces = [piece for part, record in parts for piece in self._pieces(part, record, size, places)]
        return index, tuple(sorted(pieces))

    def _in_memory(self, record: DebugRecord) -> tuple[Piece, ...]:
        """Optimised code moves and drops stores, so its memory may not have the value of the line."""
        pointers = {"": 0, "DW_OP_deref": 1}.get(record.expression)
        if self._function.optimise or pointers is None or not record.value:
            return ()
        kept = self.kept_addresses.get(record.value.name)
        holder = self._holder(kept or self._words(record.value)[0], {})
        return (Piece(pointers + bool(kept), 0, *holder),) if holder else ()

    def _pieces(
        self, part: Part, record: DebugRecord, size: int, places: Mapping[int, Holder]
    ) -> Iterator[Piece]:
        value = record.value
        if not value or value.type.is_aggregate or bindings.operations_of(record) not in ("", _FROM_BOOL):
            return
        size = min(size, part.bits // 8)
        is_plain = value.type.kind != "vector" or value.type.element.bits % 8 == 0
        if part.offset % 8 or value.type.size < size or not is_plain:
            return
        for at, word in zip(range(0, size, 4), self._words(value), strict=False):
            if holder := self._holder(word, places):
                yield Piece(part.offset // 8 + at, min(size - at, 4), *holder)

    def _holder(self, word: Operand | None, places: Mapping[int, Holder]) -> Holder | None:
        word = None if word is None else resolve(word, self._function.replaced)
        if isinstance(word, int):
            return "constant", word
        if isinstance(word, Address) and isinstance(word.base, Slot):
            return "frame", word.base.offset + word.offset - self._function.frame_size
        if word is VERTEX_BASE:
            return "register", VERTEX_BASE.id
        return places.get(word.id) if isinstance(word, Reg) else None

    def table(self) -> VariableTable:
        return VariableTable(self._rows.types, self._rows.variables, list(self._views))


def table_of_global(metadata: Metadata, location: str | None) -> VariableTable | None:
    """None if the optimiser has changed its form."""
    node = metadata.node(location or "")
    variable = node and node.link("var")
    if not node or not variable or node.text("expr") != "!DIExpression(":
        return None
    rows = Rows()
    located = rows.variable(variable), (Piece(0, 0, "section", 0),)
    return VariableTable(rows.types, rows.variables, [((located,),)])
