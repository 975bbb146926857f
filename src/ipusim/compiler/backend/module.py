"""A translation unit's symbols, and the assembly text of each."""

import contextlib
import functools
import gc
import re
from collections.abc import Iterator

from ipusim import clang
from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.inspection import Inspection
from ipusim.compiler.backend.llvm.index import Index
from ipusim.compiler.backend.llvm.locations import Locations
from ipusim.compiler.backend.llvm.model import Variable
from ipusim.compiler.backend.mir.model import Address, Function
from ipusim.compiler.backend.output.emission import write_function
from ipusim.compiler.backend.output.globals import data_lines
from ipusim.compiler.backend.output.text import Listing, operand_text, quoted, symbol
from ipusim.compiler.backend.pipeline import run_passes
from ipusim.compiler.backend.target.linkage import Linkage
from ipusim.compiler.backend.target.storage import check_limits, copies_and_stride
from ipusim.compiler.backend.variables.tracker import Tracker, table_of_global
from ipusim.compiler.metadata import Metadata
from ipusim.errors import CompileError
from ipusim.objects.model import SUPERVISOR_SUFFIX

_DEFINED_IN_ASSEMBLY = re.compile(r"(?:^|;)\s*([A-Za-z_][\w.]*)\s*:|\.globa?l\s+([\w.]+)", re.MULTILINE)
_SHARED_ASSEMBLY = re.compile(r"\.macro\b(?s:.*?)\.endm\b|\.(?:equ|set)\s+\w+\s*,[^;\n]*")


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Machine IR lives until its function is written, so searching it for garbage only takes time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _section_kind(variable: Variable) -> str:
    if variable.constant:
        return "rodata"
    return "bss" if variable.initial.kind == "zero" else "data"


class Module:
    """One translation unit. `unit` makes the names of its static functions and variables unique."""

    def __init__(self, ir: str, *, unit: str, optimise: bool, repeats_any_count: bool = False) -> None:
        self._index = Index(ir)
        self._optimise = optimise
        self._repeats_any_count = repeats_any_count
        self._linkage = Linkage(self._index, unit)
        self._has_variables = "emissionKind: FullDebug" in ir
        self._locations = Locations(self._index.text)
        self._assembly = self._linkage.rename_symbols("\n".join(self._index.assembly))

    @functools.cached_property
    def _metadata(self) -> Metadata:
        return Metadata(self._index.text)

    @functools.cached_property
    def _assembly_symbols(self) -> list[str]:
        """What `asm` outside any function defines for others."""
        found = _DEFINED_IN_ASSEMBLY.findall(self._assembly)
        names = (exported or label for label, exported in found if exported or label in self._index.entries)
        return [name for name in dict.fromkeys(names) if name not in self._linkage.definitions]

    @functools.cached_property
    def symbols(self) -> dict[str, str]:
        """Each symbol that the module defines, and the symbol whose text holds its definition."""
        linkage = self._linkage
        homes = dict.fromkeys(self._assembly_symbols, "".join(self._assembly_symbols[:1]))
        for link_name, name in linkage.definitions.items():
            if self._index.is_metadata(name):
                continue
            target, _ = linkage.resolve(name)
            homes[link_name] = linkage.link_name(target)
            if linkage.has_second_copy(target):
                homes[link_name + SUPERVISOR_SUFFIX] = homes[link_name] + SUPERVISOR_SUFFIX
        return homes

    @functools.cached_property
    def _aliases(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, home in self.symbols.items():
            if name != home:
                found.setdefault(home, []).append(name)
        return found

    @property
    def initializers(self) -> list[str]:
        rows = sorted(self._index.table("llvm.global_ctors"), key=lambda row: row[0].number)
        return [self._linkage.link_name(row[1].name) for row in rows]

    def lower(self, link_name: str, inspection: Inspection) -> str:
        """The assembly text of a symbol that is its own home."""
        listing = Listing(self._locations)
        if link_name in self._assembly_symbols:
            listing.add(*(f".globl {name}" for name in self._assembly_symbols))
            listing.add(".text", ".pad_repeats", self._assembly)
            return "\n".join(listing.lines) + "\n"
        name = self._linkage.definitions[link_name.removesuffix(SUPERVISOR_SUFFIX)]
        try:
            if self._index.entries[name].kind == "function":
                self._function(name, link_name, listing, inspection)
            else:
                self._variable(name, link_name, listing)
        except Unsupported as error:
            positions = self._locations.positions(error.location or self._index.location(name))
            places = [(each.file, each.line) for each in positions if not clang.is_bundled(each.file)]
            raise CompileError(str(error), *places[0] if places else [self._locations.source_file]) from None
        for exported in (link_name, *self._aliases.get(link_name, ())):
            own = self._linkage.definitions[exported.removesuffix(SUPERVISOR_SUFFIX)]
            binding = ".weak" if self._index.entries[own].binding == "weak" else ".globl"
            listing.add(f"{binding} {symbol(exported)}")
            if exported != link_name:
                target = Address(link_name, self._linkage.resolve(own)[1])
                listing.add(f".set {symbol(exported)}, {operand_text(target)}")
        text = "\n".join(listing.lines) + "\n"
        optional = (weak + suffix for weak in self._optional for suffix in ("", SUPERVISOR_SUFFIX))
        return text + "".join(f"\t.weak {symbol(weak)}\n" for weak in optional if weak in text)

    @functools.cached_property
    def _optional(self) -> list[str]:
        return [
            name
            for name, entry in self._index.entries.items()
            if entry.binding == "weak" and not entry.defined
        ]

    @_collector_paused()
    def _function(self, name: str, link_name: str, listing: Listing, inspection: Inspection) -> None:
        supervisor = link_name.endswith(SUPERVISOR_SUFFIX) or self._linkage.is_only_for_supervisor(name)
        number = 2 * self._index.entries[name].start + (1 if supervisor else 0)
        function = Function(link_name, number, supervisor, self._linkage.has(name, "vertex"))
        definition = self._index.definition(name)
        function.naked = self._index.has_attribute(name, "naked")
        function.optimise = self._optimise
        function.repeats_any_count = self._repeats_any_count
        function.strict_float = not self._optimise or self._index.is_strict(name)
        function.location = definition.location
        if not supervisor and self._linkage.serves_both_modes(name):
            function.other_copy = link_name + SUPERVISOR_SUFFIX
        elif supervisor and self._linkage.may_get_workers(name):
            function.other_copy = link_name.removesuffix(SUPERVISOR_SUFFIX)
        tracker = Tracker(function, definition, self._metadata) if self._has_variables else None
        function.keeps_values = self._has_variables
        run_passes(function, definition, self._linkage, inspection, tracker)
        shared = _SHARED_ASSEMBLY.findall(self._assembly) if definition.assembly_templates() else []
        listing.add(*shared, f'.section {quoted(".text." + link_name)}, "ax"')
        listing.add(f".balign {max(self._index.alignment(name), 4)}")
        write_function(function, listing, tracker)
        listing.add_variables(tracker.table() if tracker else None)

    def _variable(self, name: str, link_name: str, listing: Listing) -> None:
        check_limits(name, self._index.storage(name))
        variable = self._index.variable(name)
        label = symbol(link_name)
        copies, stride = copies_and_stride(variable.storage)
        kind = _section_kind(variable)
        listing.add(f".section {quoted(f'.{kind}.{link_name}')}", f".balign {max(variable.storage.align, 4)}")
        listing.add(f".type {label}, @object", label + ":")
        listing.add_variables(
            table_of_global(self._metadata, variable.location)
            if self._has_variables and copies == 1
            else None
        )
        lines = data_lines(variable.initial, self._linkage, link_name.endswith(SUPERVISOR_SUFFIX))
        for _ in range(copies - 1):
            listing.add(*lines, f".zero {stride - variable.initial.type.size}")
        listing.add(*lines, f".size {label}, . - {label}")
