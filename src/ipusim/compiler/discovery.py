"""Find the vertex classes of a file in its debug metadata."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ipusim.compiler.fields import FieldReader, alignment_of, data_members
from ipusim.compiler.metadata import Metadata, Node
from ipusim.compiler.spellings import CONSTRAINT_MEMBER, Rule
from ipusim.errors import CompileError, suggestion
from ipusim.objects.vertices import Constraint, Field, Vertex, VertexKind

ENTRY_PREFIX = "__runCodelet_"

_KINDS: dict[str, VertexKind] = {
    "poplar::Vertex": "worker",
    "poplar::MultiVertex": "multi",
    "poplar::SupervisorVertex": "supervisor",
}
_OPERAND = r"\s*(elem|region)\s*\(\s*\*{1,2}\s*(\w+)\s*\)\s*"
_RULE = re.compile(f"{_OPERAND}!={_OPERAND}")
_ANONYMOUS = "(anonymous namespace)::"
_CHARACTER = re.compile(r"(?:\((un)?signed char\))?'(\\?.\w*)'")
_ENTRY_SPELLINGS = {"_": "___", "::": "__", "<": "___", ", ": "_", " >": "", ">": "", " ": "_"}


class Declaration(NamedTuple):
    vertex: Vertex
    type: str  # As C++ that names the class.


def discover(ir: str, constraints: list[list[Rule]]) -> list[Declaration]:
    return _Discovery(Metadata(ir), constraints).declarations()


def entry_symbol(name: str) -> str:
    """The symbol that popc gives the entry function of the vertex `name`."""
    symbol = re.sub("|".join(_ENTRY_SPELLINGS), lambda match: _ENTRY_SPELLINGS[match[0]], name)
    return ENTRY_PREFIX + re.sub(r"\W", lambda match: f"_x{ord(match[0]):02x}", symbol)


def _kind(type: Node) -> VertexKind | None:
    names = (base.qualified_name for base in type.lineage() if base is not type)
    return next((_KINDS[name] for name in names if name in _KINDS), None)


def _placed_members(type: Node, offset: int = 0) -> Iterator[tuple[Node, int]]:
    for base in type.bases:
        if base.has_flag("Virtual"):
            raise CompileError(f"vertex {type.name} cannot have a virtual base class", *type.place)
        yield from _placed_members(base.type(), offset + base.offset)
    for member in data_members(type):
        if member.has_flag("Artificial"):
            message = f"vertex {type.name} cannot have virtual functions, because it is never constructed"
            raise CompileError(message, *type.place)
        if member.name:
            yield member, offset + member.offset
        elif member.type().is_class:
            yield from _placed_members(member.type(), offset + member.offset)


class _Discovery:
    def __init__(self, metadata: Metadata, constraints: list[list[Rule]]) -> None:
        self._metadata = metadata
        self._rules = constraints

    def declarations(self) -> list[Declaration]:
        kinds = {type: _kind(type) for type in self._metadata.declared_types() if type.is_class}
        bases = {base.type() for base in self._metadata.containing("tag: DW_TAG_inheritance")}
        return [
            Declaration(self._vertex(type, kind), type.qualified_name.replace(_ANONYMOUS, ""))
            for type, kind in kinds.items()
            if kind and (type not in bases or type.inherited("compute"))
        ]

    def _vertex(self, type: Node, kind: VertexKind) -> Vertex:
        name = self._spell(type.qualified_name)
        fields = {
            member.name: FieldReader(member, offset, self._spell).read()
            for member, offset in _placed_members(type)
        }
        external = type.inherited("isExternalCodelet")
        return Vertex(
            name,
            kind,
            entry_symbol(name),
            type.size,
            alignment_of(type),
            fields,
            tuple(dict.fromkeys(self._constraints(type, fields))),
            bool(external and external.number("extraData")),
            *type.place,
        )

    def _constraints(self, type: Node, fields: dict[str, Field]) -> Iterator[Constraint]:
        for owner in type.lineage():
            for member in owner.members:
                if member.name.startswith(CONSTRAINT_MEMBER):
                    for rule in self._rules[int(member.name.removeprefix(CONSTRAINT_MEMBER))]:
                        yield _constraint(rule, fields)

    def _spell(self, name: str) -> str:
        """A type's name as users write it: clang gives enumerators as casts, and numbers with suffixes."""
        name = name.replace(_ANONYMOUS, "").replace("std::__1::", "std::").replace("> >", ">>")
        name = re.sub(r"\b(?:__fp16|_Float16)\b", "half", name).replace("> >", ">>")
        name = re.sub(r"\b(\d+)[UL]+\b", r"\1", _CHARACTER.sub(_character_code, name))
        name = re.sub(_VECTOR_TYPE, _vector_name, name)
        return re.sub(r"\(([^()]+)\)(-?\d+)", self._enumerator, name)

    def _enumerator(self, cast: re.Match[str]) -> str:
        enumeration = self._metadata.enumerations.get(cast[1])
        if not enumeration:
            return cast[2]
        for member in enumeration.members:
            if member.number("value") == int(cast[2]):
                scope = cast[1] if enumeration.has_flag("EnumClass") else cast[1].rpartition("::")[0]
                return f"{scope}::{member.name}".removeprefix("::")
        return cast[2]


_VECTOR_TYPE = r"__attribute__\(\(__vector_size__\((\d+) \* sizeof\(([\w ]+)\)\)\)\) \2"


def _vector_name(match: re.Match[str]) -> str:
    return match[2].replace("unsigned ", "u").replace(" ", "") + match[1]


def _character_code(match: re.Match[str]) -> str:
    code = ord(match[2].encode().decode("unicode_escape"))
    return str(code - 256 if code > 127 and not match[1] else code)


def _constraint(rule: Rule, fields: dict[str, Field]) -> Constraint:
    match = _RULE.fullmatch(rule.text)
    if match is None or match[1] != match[3]:
        forms = '"elem(*a) != elem(*b)" or "region(*a) != region(*b)"'
        raise CompileError(f"the constraint {rule.text!r} is not of the form {forms}", rule.file, rule.line)
    for name in (match[2], match[4]):
        if name not in fields:
            message = f"the constraint {rule.text!r} names no field {name!r}{suggestion(name, fields)}"
            raise CompileError(message, rule.file, rule.line)
    kind: Literal["elem", "region"] = "elem" if match[1] == "elem" else "region"
    return Constraint(kind, match[2], match[4])
