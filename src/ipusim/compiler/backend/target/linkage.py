"""The names under which a module's functions and variables are linked, and the mode of each function."""

import functools
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.llvm.constants import split_constant
from ipusim.compiler.backend.llvm.index import EntryKind, Index
from ipusim.compiler.backend.llvm.types import FLOAT, HALF
from ipusim.compiler.backend.mir.model import Address
from ipusim.objects.model import SUPERVISOR_SUFFIX

_WORD = re.compile(r"(?<![\w.$])[A-Za-z_][\w.]*")
_EXIT = re.compile(r"\bexit(?:n?z|pos|neg)\b")  # In inline assembly.

Annotation = Literal["vertex", "worker", "supervisor", "both"]


class _Contents(NamedTuple):
    """What a function's body holds that bears on the modes in which it can run."""

    floats: bool = False
    assembly: bool = False
    exits: bool = False


class Linkage:
    def __init__(self, index: Index, unit: str) -> None:
        self.index = index
        self._unit = re.sub(r"\W", "_", unit)
        self._supervisor_copies: dict[str, bool] = {}
        self._contents: dict[str, _Contents] = {}

    def link_name(self, name: str) -> str:
        entry = self.index.entries.get(name)
        return f"{name}.{self._unit}" if entry and entry.binding == "internal" else name

    @functools.cached_property
    def definitions(self) -> dict[str, str]:
        """The IR's name for each link name that the module defines."""
        names = (name for name, entry in self.index.entries.items() if entry.defined)
        return {self.link_name(name): name for name in names if not name.startswith("llvm.")}

    @functools.cached_property
    def annotations(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        text_of = functools.cache(lambda name: self.index.variable(name).initial.data)
        for subject, text, *_ in self.index.table("llvm.global.annotations"):
            found.setdefault(subject.name, set()).add(text_of(text.name).rstrip(b"\0").decode("latin-1"))
        return found

    def has(self, name: str, *wanted: Annotation) -> bool:
        """Whether a function has any of these annotations."""
        found = self.annotations.get(name, ())
        return any(f"ipusim.{annotation}" in found for annotation in wanted)

    def is_only_for_supervisor(self, name: str) -> bool:
        """Whether a function's plain name is that of the supervisor's copy."""
        return self.has(name, "supervisor") and not self.has(name, "worker", "both")

    def has_second_copy(self, name: str) -> bool:
        """Whether a function or variable has a copy for the supervisor, under another name."""
        if self.index.entries[name].kind == "function" and not self.has(name, "vertex"):
            return self.has(name, "worker") or not self.has(name, "supervisor")
        return self._has_supervisor_address(name)

    def is_aligned(self, symbol: str) -> bool:
        """Whether a symbol is known to be at a multiple of 4, as everything that we lay out is."""
        name = self.definitions.get(symbol)
        return name is not None and self.index.entries[name].binding != "weak"

    def resolve(self, name: str) -> tuple[str, int]:
        """What an alias stands for, and the offset from it."""
        entry = self.index.entries.get(name)
        if entry is None or entry.kind != "alias":
            return name, 0
        target, offset = split_constant(self.index.variable(name).initial)
        target, more = self.resolve(target or "")
        return target, offset + more

    def callee(self, name: str, supervisor: bool) -> Address:
        name, offset = self.resolve(name)
        if self.is_only_for_supervisor(name):
            if not supervisor:
                raise Unsupported(f"worker code cannot call the supervisor function {name}")
            return Address(self.link_name(name), offset)
        return Address(self._copy_name(name, supervisor), offset)

    def _copy_name(self, name: str, supervisor: bool) -> str:
        return self.link_name(name) + SUPERVISOR_SUFFIX if supervisor else self.link_name(name)

    def address(self, name: str, supervisor: bool) -> Address:
        name, offset = self.resolve(name)
        is_own = supervisor and self._has_supervisor_address(name) and not self.serves_both_modes(name)
        if is_own and self._has_floats(name):
            is_own = self._suits_supervisor(name)  # If not, the address can only be meant for workers.
        return Address(self._copy_name(name, is_own), offset)

    def _has_supervisor_address(self, name: str) -> bool:
        """Whether supervisor code that takes this address means to call through it itself.

        That goes for functions that a supervisor can run, and for constant tables of them, such as vtables.
        """
        if name not in self._supervisor_copies:
            self._supervisor_copies[name] = False
            entry = self.index.entries.get(name)
            if entry is None or not entry.defined or self.has(name, "worker", "supervisor", "vertex"):
                return False
            if entry.kind == "function":
                self._supervisor_copies[name] = not self._needs_worker(name)
            elif self.index.is_constant(name):
                targets = (self.resolve(other)[0] for other in self.index.references(name))
                self._supervisor_copies[name] = any(map(self._has_supervisor_address, targets))
        return self._supervisor_copies[name]

    def _reached(self, roots: Iterable[str], through: EntryKind) -> set[str]:
        """These globals, and those that they name by way of definitions of one kind."""
        found = set()
        pending = list(roots)
        while pending:
            name = self.resolve(pending.pop())[0]
            if name not in found and name in self.index.entries and not name.startswith("llvm."):
                found.add(name)
                if (entry := self.index.entries[name]).kind == through and entry.defined:
                    pending += self.index.references(name)
        return found

    @functools.cached_property
    def _in_variables(self) -> set[str]:
        """What supervisor code may find in the initial values of variables, which both modes share."""
        if not any(self.has(name, "supervisor") for name in self.annotations):
            return set()
        variables = (name for name, entry in self.index.entries.items() if entry.kind == "variable")
        return self._reached((name for name in variables if not self.index.is_constant(name)), "variable")

    def serves_both_modes(self, name: str) -> bool:
        """Whether the workers' copy of a function must send the supervisor on to its own."""
        if name not in self._in_variables or self.index.entries[name].kind != "function":
            return False
        return self._suits_supervisor(name)

    def may_get_workers(self, name: str) -> bool:
        """Whether the supervisor's copy must send on a worker that has its address: floats differ there."""
        return name in self.index.addressed and self._has_supervisor_address(name) and self._has_floats(name)

    def _has_floats(self, name: str) -> bool:
        return self.index.entries[name].kind == "function" and self._contents_of(name).floats

    def _needs_worker(self, function: str) -> bool:
        contents = self._contents_of(function)
        return contents.exits or (contents.assembly and contents.floats)

    def _contents_of(self, function: str) -> _Contents:
        if function not in self._contents:
            self._contents[function] = self._survey(function)
        return self._contents[function]

    def _survey(self, function: str) -> _Contents:
        try:
            definition = self.index.definition(function)
        except Unsupported:  # That is reported if a link ever reaches the function.
            return _Contents()
        templates = definition.assembly_templates()
        return _Contents(
            floats=any(type.contains(HALF, FLOAT) for type in definition.types()),
            assembly=bool(templates),
            exits=any(map(_EXIT.search, templates)),
        )

    def _suits_supervisor(self, name: str) -> bool:
        """Whether the supervisor can run a function and all that it calls."""
        return all(
            self._has_supervisor_address(other)
            for other in self._reached([name], "function")
            if self.index.entries[other].kind == "function"
        )

    def rename_symbols(self, assembly: str) -> str:
        """Assembly text with the link names of the static functions and variables that it mentions."""
        return _WORD.sub(
            lambda word: self.link_name(word[0]) if word[0] in self.index.kept else word[0], assembly
        )
