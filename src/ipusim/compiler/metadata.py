"""Read types from the debug metadata in clang's IR text."""

import functools
import os
import re
from collections.abc import Iterator

from ipusim import clang

_ATTRIBUTE = re.compile(r'(\w+): ("[^"]*"|[^,)]+)')
_ESCAPE = re.compile(rb"\\(\\|[0-9A-Fa-f]{2})")
_CLASS_TAGS = ("class_type", "structure_type")
_SUGAR_TAGS = ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type", "template_alias")


def unquote(quoted: str) -> str:
    """The text of an IR string."""
    if "\\" not in quoted:
        return quoted[1:-1]
    data = clang.encode(quoted[1:-1])
    return clang.decode(_ESCAPE.sub(lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1], 16)]), data))


class Node:
    def __init__(self, metadata: "Metadata", text: str) -> None:
        self._metadata = metadata
        self._text = text.removeprefix("distinct ")
        self.kind = self._text[1:].partition("(")[0]
        self._attributes: dict[str, str] = dict(_ATTRIBUTE.findall(self._text))
        self.tag = self._attributes.get("tag", "").removeprefix("DW_TAG_")
        self.name = self.text("name")

    def text(self, attribute: str) -> str:
        value = self._attributes.get(attribute, "")
        return unquote(value) if value.startswith('"') else value

    def number(self, attribute: str) -> int:
        """An integer, bare or with its type, as in `i1 true`."""
        word = self._attributes.get(attribute, "0").split()[-1]
        return int(word == "true") if word in ("true", "false") else int(word)

    def has_flag(self, flag: str) -> bool:
        return f"DIFlag{flag}" in self.text("flags")

    def link(self, attribute: str) -> "Node | None":
        return self._metadata.node(self._attributes.get(attribute, ""))

    def children(self, attribute: str) -> list["Node"]:
        group = self.link(attribute)
        nodes = map(self._metadata.node, re.findall(r"!\d+", group._text) if group else ())
        return [node for node in nodes if node]

    def type(self, attribute: str = "baseType") -> "Node":
        """The type that an attribute names, without typedefs and qualifiers."""
        node = self.link(attribute) or Node(self._metadata, '!DIBasicType(name: "void")')
        return node.type() if node.tag in _SUGAR_TAGS else node

    @property
    def is_class(self) -> bool:
        return self.tag in _CLASS_TAGS

    @property
    def size(self) -> int:
        return self.number("size") // 8

    @property
    def offset(self) -> int:
        return self.number("offset") // 8

    @property
    def place(self) -> tuple[str, int]:
        file = self.link("file")
        path = os.path.join(file.text("directory"), file.text("filename")) if file else ""
        return path, self.number("line")

    @functools.cached_property
    def qualified_name(self) -> str:
        if self.tag and not self.name and (alias := self._metadata.first_typedefs.get(self)):
            return alias.qualified_name
        scope = self.link("scope")
        outer = scope.qualified_name if scope and scope.kind != "DIFile" else ""
        return "::".join(filter(None, (outer, self.name)))

    @functools.cached_property
    def members(self) -> list["Node"]:
        return self.children("elements")

    @functools.cached_property
    def bases(self) -> list["Node"]:
        return [member for member in self.members if member.tag == "inheritance"]

    def lineage(self) -> Iterator["Node"]:
        """A class, then its bases."""
        yield self
        for base in self.bases:
            yield from base.type().lineage()

    def inherited(self, name: str) -> "Node | None":
        """The nearest member of that name."""
        return next((m for owner in self.lineage() for m in owner.members if m.name == name), None)


class Metadata:
    def __init__(self, ir: str) -> None:
        self._texts: dict[str, str] = dict(re.findall(r"\n(!\d+) = (.*)", ir))
        self._nodes: dict[str, Node] = {}

    def node(self, name: str) -> Node | None:
        if name not in self._nodes and name in self._texts:
            self._nodes[name] = Node(self, self._texts[name])
        return self._nodes.get(name)

    def containing(self, marker: str) -> list[Node]:
        nodes = (self.node(name) for name, text in self._texts.items() if marker in text)
        return [node for node in nodes if node]

    @functools.cached_property
    def enumerations(self) -> dict[str, Node]:
        return {node.qualified_name: node for node in self.containing("tag: DW_TAG_enumeration_type")}

    @functools.cached_property
    def first_typedefs(self) -> dict[Node | None, Node]:
        """For types without a name of their own, as in `typedef struct { ... } Point`."""
        return {node.link("baseType"): node for node in reversed(self.containing("tag: DW_TAG_typedef"))}

    def declared_types(self) -> list[Node]:
        """Plain types and explicit instantiations, whether or not anything uses them."""
        units = self.containing("!DICompileUnit(")
        return [node for unit in units for node in unit.children("retainedTypes")]
