"""What `__restrict` on parameters says about loads and stores, also once their function is inlined."""

import functools

from ipusim.compiler.backend.llvm.index import Index
from ipusim.compiler.backend.llvm.model import Definition, Instruction, Value
from ipusim.compiler.backend.mir.model import Exclusion

_SAME_OBJECT = {
    "getelementptr": slice(0, 1),
    "phi": slice(None),
    "select": slice(1, None),
    "freeze": slice(0, 1),
}
_MOST_POINTERS = 50  # That are followed back from one access.


class Aliasing:
    def __init__(self, definition: Definition, index: Index) -> None:
        self._definition = definition
        self._index = index
        self._restricted = frozenset(each.name for each in definition.parameters if each.is_restricted)

    @functools.cached_property
    def _makers(self) -> dict[str, Instruction]:
        return {each.name: each for each in self._definition.instructions()}

    def exclusion_of(self, access: Instruction, label: str) -> Exclusion | None:
        """`label` is that of its block."""
        within, apart = self._of_inlined_calls(access, label)
        if self._restricted and (bases := self._bases(access.operands[-1])):
            apart |= self._restricted - bases
            if bases <= self._restricted:
                within.append(bases)
        return Exclusion(tuple(within), apart) if within or apart else None

    def _bases(self, pointer: Value) -> frozenset[str]:
        """The parameters, variables and globals that it is made from. None, if there may be anything else."""
        bases = set()
        seen: set[str] = set()
        pending = [pointer]
        while pending:
            value = pending.pop()
            if value.kind not in ("local", "global") or len(seen) > _MOST_POINTERS:
                return frozenset()
            maker = self._makers.get(value.name) if value.kind == "local" else None
            if not maker or maker.opcode == "alloca":
                bases.add(value.name if value.kind == "local" else "@")
            elif maker.opcode not in _SAME_OBJECT:
                return frozenset()
            elif value.name not in seen:
                seen.add(value.name)
                pending += maker.operands[_SAME_OBJECT[maker.opcode]]
        return frozenset(bases)

    def _of_inlined_calls(
        self, access: Instruction, label: str
    ) -> tuple[list[frozenset[str]], frozenset[str]]:
        """A scope holds for one call, so it serves only a loop that the call is not made in."""
        block = self._definition.blocks[label]
        if not any(access.scopes) or label not in block[-1].labels:
            return [], frozenset()
        members = self._index.members_of
        begun = {scope for each in block if each.opcode == "call" for scope in members(each.scopes.begun)}
        domains: dict[str, set[str]] = {}
        for scope in members(access.scopes.within):
            domains.setdefault(members(scope)[1], set()).add(scope)
        return [*map(frozenset, domains.values())], frozenset(members(access.scopes.apart)) - begun
