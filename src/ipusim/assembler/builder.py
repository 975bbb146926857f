"""The object under construction: sections, the values that are filled in last, and line rows."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from ipusim.assembler import limits
from ipusim.assembler.bundles import BUNDLE_SIZE, bundle_fault, repeat_body, repeat_fault
from ipusim.assembler.expansion import Expander
from ipusim.assembler.expressions import Address, Pending, Value, symbols_in
from ipusim.assembler.instructions import Encoded, encode
from ipusim.assembler.source import read_statements
from ipusim.assembler.stack_declarations import undeclared_stacks
from ipusim.assembler.symbols import Settings, SymbolTable
from ipusim.errors import CompileError, suggestion
from ipusim.isa import COISSUE_BIT
from ipusim.objects import relocations
from ipusim.objects.model import (
    NO_TRAITS,
    Frame,
    LineRow,
    LocalRow,
    ObjectFile,
    Relocation,
    Section,
    SectionKind,
    StackUsage,
    StatementRow,
    Traits,
    UnwindRow,
)

_DATA_RELOCATIONS = {
    1: relocations.ABS_8,
    2: relocations.ABS_16,
    4: relocations.ABS_32,
    8: relocations.ABS_64,
}
_SHOWN_CALLERS = 8


class Site(NamedTuple):
    """A statement, remembered for a message."""

    text: str
    frames: tuple[Frame, ...]
    traits: Traits = NO_TRAITS
    view: int = 0

    def error(self, message: str) -> CompileError:
        text = self.text if len(self.text) <= 200 else self.text[:200] + "..."
        notes = [f"  {text}"] if text else []
        calls = [
            f"in {inner.function or 'a function'}, from {outer.file}:{outer.line}"
            for inner, outer in zip(self.frames, self.frames[1:], strict=False)
        ]
        if len(calls) > _SHOWN_CALLERS:
            calls[_SHOWN_CALLERS - 1 : -1] = ["..."]
        return CompileError("\n  ".join([message, *notes, *calls]), self.frames[0].file, self.frames[0].line)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except CompileError as error:
            raise (error if error.file else self.error(error.message)) from None


class _Fixup(NamedTuple):
    offset: int
    type: int
    value: Value
    site: Site
    data_size: int = 0  # Zero in an instruction.


@dataclass
class Draft:
    """A section that is still growing."""

    name: str
    kind: SectionKind | None  # None: code if it comes to hold instructions, else constant.
    number: int
    origin: int | None = None  # Its address, where that is known already.
    alignment: int = 4
    data: bytearray = field(default_factory=bytearray)
    lines: list[LineRow] = field(default_factory=list)
    unwind: list[UnwindRow] = field(default_factory=list)
    remembered: list[UnwindRow] = field(default_factory=list)
    location: tuple[Frame, ...] = ()  # From `.loc`, which stands in for the place in the assembly text.
    traits: Traits = NO_TRAITS
    view: int = 0
    variables: list[str] = field(default_factory=list)
    locals: list[LocalRow] = field(default_factory=list)
    statements: list[StatementRow] = field(default_factory=list)
    fixups: list[_Fixup] = field(default_factory=list)
    repeats: list[tuple[int, Site]] = field(default_factory=list)

    @property
    def address(self) -> int:
        """Of the next byte, as far as alignment is concerned."""
        return (self.origin or 0) + len(self.data)


def pack_integer(value: int, size: int) -> bytes:
    bits = 8 * size
    if not -(1 << bits - 1) <= value < 1 << bits:
        raise CompileError(f"{value} does not fit in {bits} bits")
    return (value & (1 << bits) - 1).to_bytes(size, "little")


class ObjectBuilder:
    def __init__(self, text: str, name: str, settings: Settings, origin: int | None = None) -> None:
        self.name = name
        self.settings = settings
        self.section = self.previous = Draft(".text", "code", 0, origin)
        self.sections = {".text": self.section}
        self.pushed: list[tuple[Draft, Draft]] = []
        self.symbols = SymbolTable(settings, lambda: (self.section.number, len(self.section.data)))
        self.expander = Expander(read_statements(text, name), name, self.symbols)
        self.files: dict[int, str] = {}
        self.sizes: list[tuple[str, Value, Site]] = []
        self.stack_usage: dict[str, StackUsage] = {}
        self.stack_sites: dict[str, Site] = {}
        self._bundle: list[tuple[Encoded, Site]] | None = None
        self._bundle_start = Site("", ())
        self._reserved = 0

    def site(self) -> Site:
        frames = self.section.location or self.expander.frames()
        return Site(self.expander.statement.text, frames, self.section.traits, self.section.view)

    def warn(self, message: str) -> None:
        warnings.warn(str(self.site().error(message)), stacklevel=1)

    def switch(self, name: str, kind: SectionKind | None) -> None:
        self._refuse_in_bundle()
        if name not in self.sections:
            self.sections[name] = Draft(name, kind, len(self.sections))
        self.previous = self.section
        self.section = self.sections[name]

    def _refuse_in_bundle(self) -> None:
        if self._bundle is not None:
            raise CompileError("expected an instruction or '}': a bundle is open")

    def _mark(self, site: Site) -> None:
        rows = self.section.lines
        if not rows or rows[-1][1:] != site[1:]:
            rows.append(LineRow(len(self.section.data), *site[1:]))

    def emit_bytes(self, data: bytes) -> None:
        self._refuse_in_bundle()
        if self.section.kind == "zero" and any(data):
            raise CompileError(f"section {self.section.name} can hold only zeros")
        if data and (self.section.kind == "code" or not self.section.lines):
            self._mark(self.site())
        self.section.data += data

    def emit_value(self, value: Value, size: int) -> None:
        if not isinstance(value, int):
            site = self.site()
            section = self.section
            if section.kind == "zero":
                raise CompileError(f"section {section.name} can hold only zeros")
            self._mark(site)
            section.fixups.append(_Fixup(len(section.data), _DATA_RELOCATIONS[size], value, site, size))
            value = 0
        self.emit_bytes(pack_integer(value, size))

    def reserve(self, count: int, pattern: bytes) -> None:
        if count < 0:
            raise CompileError(f"expected a size of 0 or more, not {count}")
        self._reserved += count * len(pattern)
        if self._reserved > limits.RESERVED_BYTES:
            raise CompileError(f"the file reserves more than the limit of {limits.RESERVED_BYTES:,} bytes")
        self.emit_bytes(pattern * count)

    def align(self, alignment: int, fill: bytes | None = None, at_most: int | None = None) -> None:
        if not 0 < alignment <= limits.ALIGNMENT or alignment & alignment - 1:
            raise CompileError(f"expected a power of two up to {limits.ALIGNMENT}, not {alignment}")
        self.section.alignment = max(self.section.alignment, alignment)
        padding = -self.section.address % alignment
        if at_most and padding > at_most:
            return
        if fill is None and self.section.kind == "code":
            (nop,) = encode("nop", "", self.settings, self.symbols)
            self.reserve(padding % 4, b"\0")
            self.reserve(padding // 4, nop.word.to_bytes(4, "little"))
        else:
            self.reserve(padding, fill or b"\0")

    def instruction(self, mnemonic: str, operands: str) -> None:
        words = encode(mnemonic, operands, self.settings, self.symbols)
        site = self.site()
        if self._bundle is None:
            if mnemonic == "rpt":
                self._pad_repeat(4)
            for encoded in words:
                self._emit(encoded, site, 0)
        elif mnemonic == "ldconst":
            raise CompileError("ldconst cannot be in a bundle")
        elif len(self._bundle) == 2:
            raise CompileError("expected '}': a bundle holds exactly two instructions")
        else:
            self._bundle.append((words[0], site))

    def open_bundle(self) -> None:
        self._refuse_in_bundle()
        self._bundle = []
        self._bundle_start = self.site()

    def close_bundle(self) -> None:
        halves = self._bundle
        self._bundle = None
        if halves is None:
            raise CompileError("'}' without '{'")
        if len(halves) != 2:
            raise self._bundle_start.error(f"expected two instructions in a bundle, not {len(halves)}")
        if self.settings.optimise:
            halves.sort(key=lambda half: half[0].form.lane == "aux")
        (main, main_site), (aux, aux_site) = halves
        if fault := bundle_fault(main.form, main.word, aux.form, aux.word):
            error = Site(f"{{ {main_site.text} ; {aux_site.text} }}", main_site.frames).error(fault)
            if not self.settings.any_bundles:
                raise error
            warnings.warn(str(error), stacklevel=1)
        if main.form.mnemonic == "rpt":
            if self._unbundling_aligns(main, aux):
                self._emit(main, main_site, 0)
                return
            self._pad_repeat(BUNDLE_SIZE)
        self._emit(main, main_site, COISSUE_BIT)
        self._emit(aux, aux_site, COISSUE_BIT)

    def _unbundling_aligns(self, repeat: Encoded, aux: Encoded) -> bool:
        if not self.settings.optimise or self.section.address % BUNDLE_SIZE == 0:
            return False
        bounds = set(symbols_in(repeat.fixup[1])) if repeat.fixup else set()
        if self.settings.pad_repeats and bounds and bounds.intersection(self.symbols.labels_here()):
            return False  # The length is measured from the bundle itself.
        return [aux] == encode("fnop", "", self.settings, self.symbols)

    def _pad_repeat(self, size: int) -> None:
        """Align the body of an `rpt` of `size` bytes. Its labels move with it, so that distances hold."""
        if self.settings.pad_repeats and (self.section.address + size) % BUNDLE_SIZE:
            labels = self.symbols.labels_here()
            self.instruction("nop", "")
            self.symbols.labels.update(dict.fromkeys(labels, (self.section.number, len(self.section.data))))

    def _emit(self, encoded: Encoded, site: Site, coissue: int) -> None:
        section = self.section
        offset = len(section.data)
        if offset % 4:
            raise site.error("an instruction must start on a 4-byte boundary: expected .align 4 before it")
        if section.kind != "code":
            if section.kind == "zero":
                raise site.error(f"section {section.name} can hold only zeros")
            section.kind = section.kind or "code"
        self._mark(site)
        if encoded.fixup:
            section.fixups.append(_Fixup(offset, *encoded.fixup, site))
        if encoded.form.mnemonic == "rpt":
            section.repeats.append((offset, site))
            if self.settings.optimise or self.settings.pad_repeats:
                section.alignment = max(section.alignment, BUNDLE_SIZE)
        section.data += (encoded.word | coissue).to_bytes(4, "little")

    def finish(self) -> ObjectFile:
        if self._bundle is not None:
            raise self._bundle_start.error("expected a matching '}'")
        sections = [self._finish_section(draft) for draft in self.sections.values()]
        for name, value, site in self.sizes:
            if not self.symbols.is_defined(name):
                continue  # PopLibs sizes symbols that it never defines, and LLVM never looks at those.
            with site.blamed():
                size = self.symbols.settle(value)
            if isinstance(size, int):
                self.symbols.attributes(name).size = size & 0xFFFFFFFF
        referenced = {relocation.symbol for section in sections for relocation in section.relocations}
        symbols = self.symbols.export(referenced)
        obj = ObjectFile(self.name, self.settings.arch, sections, symbols, self.stack_usage)
        obj.warnings = [*self._idle_declarations(), *undeclared_stacks(obj)]
        return obj

    def _idle_declarations(self) -> Iterator[str]:
        for name, site in self.stack_sites.items():
            if name not in self.sections and not self.symbols.is_defined(name):
                place = site.frames[-1]
                hint = suggestion(name, [*self.symbols.labels, *self.sections])
                yield (
                    f"{place.file}:{place.line}: warning: DEF_STACK_USAGE names {name!r},"
                    f" which is no function or section of this file{hint}"
                )

    def _finish_section(self, draft: Draft) -> Section:
        left = []
        for fixup in draft.fixups:
            try:
                if relocation := self._apply(draft.data, fixup):
                    left.append(relocation)
            except CompileError as error:
                raise fixup.site.error(error.message) from None
        kind = draft.kind or "constant"
        section = Section(
            draft.name, kind, bytes(draft.data), draft.alignment, left, draft.lines, draft.unwind
        )
        section.locals = draft.locals
        section.statements = draft.statements
        section.variables = "".join(draft.variables)
        if not self.settings.any_repeat:
            for offset, site in draft.repeats:
                self._check_repeat(section, draft.origin, offset, site)
        return section

    def _apply(self, data: bytearray, fixup: _Fixup) -> Relocation | None:
        """Fill in a value, or leave it to the linker."""
        value = self.symbols.settle(fixup.value)
        if isinstance(value, Pending):
            raise self._unresolved(value)
        if isinstance(value, Address):
            type = fixup.type if value.relocation is None else value.relocation
            kind = relocations.KINDS[type]
            if value.relocation is not None and kind.size != (fixup.data_size or 4):
                raise CompileError(f"R_COLOSSUS_{kind.name} needs a field of {kind.size} bytes")
            if abs(value.addend) >= 1 << 31:
                raise CompileError(f"the offset {value.addend} from {value.symbol} does not fit in 32 bits")
            return Relocation(fixup.offset, type, value.symbol, value.addend)
        if fixup.data_size:
            data[fixup.offset : fixup.offset + fixup.data_size] = pack_integer(value, fixup.data_size)
        else:
            relocations.relocate(data, fixup.offset, fixup.type, value)
        return None

    def _unresolved(self, value: Value) -> CompileError:
        for name in symbols_in(value):
            if name not in self.symbols.labels:
                return CompileError(
                    f"undefined symbol {name!r} in an expression that the linker cannot finish"
                )
        return CompileError("expected a constant, a symbol plus a constant, or a distance within one section")

    def _check_repeat(self, section: Section, origin: int | None, offset: int, site: Site) -> None:
        if origin is None and section.alignment < BUNDLE_SIZE:
            raise site.error("a section with rpt must be aligned to 8 bytes: expected .align 8 in it")
        if origin is not None and repeat_body(section.data, offset).start == len(section.data):
            return  # A piece of bare-metal code may leave the body to another piece.
        if any(relocation.offset == offset for relocation in section.relocations):
            return  # Only the linker will know the length.
        if fault := repeat_fault(section.data, offset, origin or 0, self.settings.arch):
            position, message = fault
            if position != offset:
                message += f" (the rpt is on line {site.frames[0].line})"
                site = Site("", section.frames_at(position))
            raise site.error(message)
