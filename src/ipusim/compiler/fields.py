"""From the C++ type of a vertex's member to a description of the field."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

from ipusim.compiler.metadata import Node
from ipusim.errors import CompileError
from ipusim.objects.vertices import Direction, Field

_DIRECTIONS: dict[str, Direction] = {"Input": "input", "Output": "output", "InOut": "inout"}
_FIELD_TEMPLATES = (*_DIRECTIONS, "Vector", "VectorList")
_SCALES = {"SCALED_PTR32": 4, "SCALED_PTR64": 8, "SCALED_PTR128": 16}
_POINTER_SIZE = 4
_MAX_NATURAL_ALIGNMENT = 8
_NAMES = {"__fp16": "half", "_Float16": "half"}


class Element(NamedTuple):
    type: str
    dtype: str
    size: int


def field_template(type: Node) -> str | None:
    """Which of Poplar's field templates `type` instantiates."""
    scope = type.link("scope")
    name = type.name.partition("<")[0]
    return name if name in _FIELD_TEMPLATES and scope and scope.qualified_name == "poplar" else None


def data_members(type: Node) -> list[Node]:
    return [m for m in type.members if m.tag == "member" and not m.has_flag("StaticMember")]


def alignment_of(type: Node) -> int:
    if type.number("align"):
        return type.number("align") // 8
    if type.tag in ("member", "inheritance") or (type.tag == "array_type" and not type.has_flag("Vector")):
        return alignment_of(type.type())
    if type.is_class or type.tag == "union_type":
        return max(map(alignment_of, [*type.bases, *data_members(type)]), default=1)
    return min(type.size or _POINTER_SIZE, _MAX_NATURAL_ALIGNMENT)


class FieldReader:
    def __init__(self, member: Node, offset: int, spell: Callable[[str], str]) -> None:
        self._member = member
        self._offset = offset
        self._spell = spell

    def read(self) -> Field:
        type = self._member.type()
        if self._member.has_flag("BitField"):
            raise self._error("is a bit-field, which the host cannot set")
        if not field_template(type):
            return self._inline(type)
        field = self._connected(type)
        if field.type == "quarter":
            return dataclasses.replace(field, metadata_offset=self._offset + type.size - _POINTER_SIZE)
        return field

    def _error(self, problem: str) -> CompileError:
        return CompileError(f"field {self._member.name!r} {problem}", *self._member.place)

    def _field(self, direction: Direction, element: Node, layout: str, alignment: int) -> Field:
        return Field(self._member.name, direction, *self._element(element), layout, self._offset, alignment)

    def _inline(self, type: Node) -> Field:
        shape: list[int] = []
        while True:
            if type.tag == "array_type" and not type.has_flag("Vector"):
                shape += [max(extent.number("count"), 0) for extent in type.members]
                type = type.type()
            elif type.qualified_name.startswith("std::__1::array<"):
                element, count = type.children("templateParams")
                shape.append(count.number("value"))
                type = element.type("type")
            else:
                field = self._field("plain", type, "INLINE", alignment_of(self._member))
                return dataclasses.replace(field, shape=tuple(shape))

    def _connected(self, type: Node) -> Field:
        direction: Direction = "plain"
        layouts: list[str] = []
        holder = type
        interleaved = False
        while template := field_template(type):
            element, *options = type.children("templateParams")
            if template in _DIRECTIONS:
                if direction != "plain":
                    raise self._error("has more than one of Input, Output and InOut")
                direction = _DIRECTIONS[template]
                holder = type
            else:
                if direction != "plain" and type is not _argument(holder):
                    raise self._error("must be written as Vector<Input<Vector<T>>> or Input<VectorList<T>>")
                holder = type
                interleaved = bool(options[2].number("value"))
                layouts.append(_enumerator(options[0]) if template == "Vector" else "DELTANELEMENTS")
            type = element.type("type")
        if len(layouts) > 2 or (len(layouts) == 2 and "DELTANELEMENTS" in layouts):
            raise self._error("has more than two dimensions")
        if layouts and field_template(holder) in _DIRECTIONS:
            layouts.append("POINTER")
        declared = holder.inherited("__alignment")
        assert declared is not None
        layout, row_layout, *_ = [*layouts, None, None]
        alignment = max(declared.number("extraData"), _SCALES.get(row_layout or layout or "", 1))
        field = self._field(direction, type, layout or "POINTER", alignment)
        return dataclasses.replace(field, interleaved=interleaved, row_layout=row_layout)

    def _element(self, type: Node) -> Element:
        if type.tag in ("pointer_type", "reference_type"):
            return Element(f"{self._spell(type.type().qualified_name)} *".lstrip(), "uint32", _POINTER_SIZE)
        if type.tag == "enumeration_type":
            dtype = self._element(type.type()).dtype if type.link("baseType") else f"int{8 * type.size}"
            return Element(self._spell(type.qualified_name), dtype, type.size)
        if type.tag == "array_type":
            lane = self._element(type.type())
            counts = [extent.number("count") for extent in type.members]
            if type.has_flag("Vector"):
                name = lane.type.replace("unsigned ", "u").replace(" ", "") + str(counts[0])
            else:
                name = lane.type + "".join(f"[{count}]" for count in counts)
            return Element(name, lane.dtype, type.size)
        if type.kind == "DIBasicType":
            return Element(_NAMES.get(type.name, type.name), _dtype(type), type.size)
        if _holds_field(type):
            raise self._error(
                "holds Input, Output or Vector members, which must be fields of the vertex itself"
            )
        return Element(self._spell(type.qualified_name), "uint8", type.size)


def _argument(type: Node) -> Node | None:
    """The type that an Input, Output or InOut wraps."""
    return type.children("templateParams")[0].type("type") if field_template(type) in _DIRECTIONS else None


def _holds_field(type: Node) -> bool:
    if type.tag == "array_type":
        return _holds_field(type.type())
    parts = [*type.bases, *data_members(type)] if type.is_class else []
    return bool(field_template(type)) or any(_holds_field(part.type()) for part in parts)


def _enumerator(parameter: Node) -> str:
    names = {member.number("value"): member.name for member in parameter.type("type").members}
    return names[parameter.number("value")]


def _dtype(type: Node) -> str:
    encoding = type.text("encoding").removeprefix("DW_ATE_")
    kinds = {"float": "float", "complex_float": "complex", "signed": "int", "signed_char": "int"}
    return "bool" if encoding == "boolean" else f"{kinds.get(encoding, 'uint')}{8 * type.size}"
