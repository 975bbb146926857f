"""An index of a module's text. Nothing is parsed until it is asked for."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.llvm import constrained
from ipusim.compiler.backend.llvm.literals import name_of, string
from ipusim.compiler.backend.llvm.model import (
    DebugRecord,
    Definition,
    Extension,
    Instruction,
    Storage,
    Value,
    Variable,
)
from ipusim.compiler.backend.llvm.parser import Parser
from ipusim.compiler.backend.llvm.types import Type

_NAME = r'(?:"[^"]*"|[-\w.$]+)'
_ENTRY = re.compile(
    rf"\n(?:(define|declare) ([^@\n]*)(@{_NAME})|(@{_NAME}) = ((?:\w+ )*)|(%{_NAME}) = type |module asm (.*))"
)
_LABEL = re.compile(rf"({_NAME}):")
_CONTINUES = re.compile(r"(?:%\S+ = )?callbr (?!.* to label )")
_GLOBAL = re.compile(rf'c"[^"]*"|(@{_NAME})')
_RECORD = re.compile(r"#dbg_(declare|value|assign)\((.*?), (!\d+), !DIExpression\((.*?)\),.* (!\d+)\)")
_UNKNOWN = re.compile(r"^!|\b(?:undef|poison)\b|\(")
_WEAK = {"weak", "weak_odr", "linkonce", "linkonce_odr", "common", "available_externally", "extern_weak"}


EntryKind = Literal["function", "variable", "alias"]
Binding = Literal["global", "weak", "internal"]


def _binding(words: list[str]) -> Binding:
    first = next((word for word in words if word[0] != "!"), "")  # Metadata may come before it.
    if first in ("internal", "private"):
        return "internal"
    return "weak" if first in _WEAK else "global"


@dataclass(frozen=True, slots=True)
class Entry:
    kind: EntryKind
    defined: bool
    binding: Binding
    start: int  # In the text.


class Index:
    def __init__(self, text: str) -> None:
        self.text = "\n" + text + "\n"
        self.entries: dict[str, Entry] = {}
        self.assembly: list[str] = []
        self._type_starts: dict[str, int] = {}
        self._types: dict[str, Type] = {}
        for match in _ENTRY.finditer(self.text):
            keyword, prefix, function, variable, words, type, assembly = match.groups()
            if function:
                self._add(function, "function", keyword == "define", prefix.split(), match.start(2))
            elif variable:
                words = words.split()
                defined = "external" not in words and "extern_weak" not in words
                kind: EntryKind = "alias" if "alias" in words else "variable"
                self._add(variable, kind, defined, words, match.start(5))
            elif type:
                self._type_starts[type] = match.end()
            else:
                self.assembly.append(string(assembly.strip()))

    def _add(self, token: str, kind: EntryKind, defined: bool, words: list[str], start: int) -> None:
        self.entries[name_of(token)] = Entry(kind, defined, _binding(words), start)

    def _line(self, start: int) -> str:
        return self.text[start : self.text.index("\n", start)]

    def _parser(self, line: str) -> Parser:
        return Parser(line, self._named_type)

    def _named_type(self, name: str) -> Type:
        if name not in self._types:
            self._types[name] = self._parser(self._line(self._type_starts[name])).type()
        return self._types[name]

    def storage(self, variable: str) -> Storage:
        return self._parser(self._line(self.entries[variable].start)).storage()

    def variable(self, name: str) -> Variable:
        return self._parser(self._line(self.entries[name].start)).variable()

    def _body(self, function: str) -> str:
        start = self.entries[function].start
        return self.text[start : self.text.index("\n}", start)]

    def is_constant(self, variable: str) -> bool:
        return re.match(r"(?:\w+ )*?constant ", self._line(self.entries[variable].start)) is not None

    @functools.cached_property
    def kept(self) -> set[str]:
        """The globals that are marked `used`, which assembly text may name."""
        lists = [name for name in ("llvm.used", "llvm.compiler.used") if name in self.entries]
        return {kept for name in lists for kept in self.references(name)}

    @functools.cached_property
    def addressed(self) -> set[str]:
        """The globals that are named other than to call them."""
        return set(map(name_of, re.findall(rf"(@{_NAME})(?![-\w.$(])", self.text)))

    def references(self, name: str) -> list[str]:
        """The globals that a variable's initial value or a function's body names."""
        entry = self.entries[name]
        text = self._body(name) if entry.kind == "function" else self._line(entry.start)
        return [name_of(token) for token in _GLOBAL.findall(text) if token]

    def table(self, name: str) -> list[Sequence[Value]]:
        """The rows of one of LLVM's own arrays of structures, such as `llvm.global_ctors`."""
        if name not in self.entries:
            return []
        return [row.members for row in self.variable(name).initial.members]

    def is_metadata(self, name: str) -> bool:
        """Whether a global is only for the compiler to read, as the text of an annotation is."""
        return 'section "llvm.metadata"' in self._line(self.entries[name].start)

    def location(self, name: str) -> str | None:
        match = re.search(r"!dbg (!\d+)", self._line(self.entries[name].start))
        return match[1] if match else None

    def members_of(self, node: str | None) -> list[str]:
        """The nodes that a plain node of metadata lists."""
        return re.findall(r"!\d+", self._tuples[node]) if node else []

    @functools.cached_property
    def _tuples(self) -> dict[str, str]:
        return dict(re.findall(r"\n(!\d+) = (?:distinct )?!\{([^\"\n]*)", self.text))

    def alignment(self, function: str) -> int:
        match = re.search(r"\)[^()]* align (\d+)[^()]*$", self._line(self.entries[function].start))
        return int(match[1]) if match else 1

    def is_strict(self, function: str) -> bool:
        """`always_inline` brings strict code into a function without passing the attribute on."""
        return self.has_attribute(function, "strictfp") or constrained.PREFIX in self._body(function)

    def has_attribute(self, function: str, keyword: str) -> bool:
        group = re.search(r" (#\d+)", self._line(self.entries[function].start))
        return group is not None and keyword in self._attribute_groups.get(group[1], ())

    @functools.cached_property
    def _attribute_groups(self) -> dict[str, list[str]]:
        groups = re.findall(r"\nattributes (#\d+) = ([^\"\n]*)", self.text)
        return {name: keywords.split() for name, keywords in groups}

    @functools.cached_property
    def label_numbers(self) -> dict[tuple[str, str], int]:
        """What stands for the address of a label: a small number, on which `indirectbr` switches."""
        found = re.findall(rf"blockaddress\((@{_NAME}), (%{_NAME})\)", self.text)
        labels = sorted({(name_of(function), name_of(label)) for function, label in found})
        return {label: number for number, label in enumerate(labels, 1)}

    def definition(self, name: str) -> Definition:
        first, *lines = self._body(name).split("\n")
        header = self._parser(first)
        extension: Extension = "signext" if "signext" in header.keywords() else ""
        result = header.type()
        header.take()
        parameters, variadic = header.arguments()
        unnamed = [value for value in parameters if not value.name or value.name.isdigit()]
        for number, parameter in enumerate(unnamed):
            parameter.name = parameter.name or str(number)
        blocks = self._blocks(lines, entry=str(len(unnamed)))
        return Definition(name, result, extension, parameters, variadic, blocks, header.after("!dbg"))

    def _record(self, match: re.Match[str]) -> DebugRecord:
        kind, operand, variable, expression, location = match.groups()
        value = None if _UNKNOWN.search(operand) else self._parser(operand).typed_value()
        return DebugRecord(kind == "declare", value, variable, expression, location)

    def _blocks(self, lines: list[str], entry: str) -> dict[str, list[Instruction]]:
        blocks: dict[str, list[Instruction]] = {}
        label = entry
        records: list[DebugRecord] = []
        remaining = map(str.strip, lines)
        for line in remaining:
            if not line or line[0] in ";#":
                records += map(self._record, _RECORD.finditer(line))
                continue
            if match := _LABEL.match(line):
                label = name_of("%" + match[1])
                continue
            while (line.startswith("switch") and "]" not in line) or _CONTINUES.match(line):
                line += " " + next(remaining)
            blocks.setdefault(label, []).append(self._parser(line).instruction())
            if records:
                blocks[label][-1].records, records = records, []
        if not blocks:
            raise Unsupported("cannot read the LLVM IR: a function has no body")
        return blocks
