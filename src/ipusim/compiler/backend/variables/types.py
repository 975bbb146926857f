"""The types and variables of debug metadata, as the rows of a table."""

from ipusim.compiler.metadata import Node
from ipusim.objects.variables import Member, Type, TypeKind, Variable

_ENCODINGS: dict[str, TypeKind] = {
    **dict.fromkeys(("signed", "signed_char"), "signed"),
    **dict.fromkeys(("unsigned", "unsigned_char", "UTF"), "unsigned"),
    "boolean": "bool",
    "float": "float",
}
_POINTERS: dict[str, tuple[TypeKind, str]] = {
    "pointer_type": ("pointer", "*"),
    "reference_type": ("reference", "&"),
    "rvalue_reference_type": ("reference", "&&"),
}
_QUALIFIERS = {"const_type": "const ", "volatile_type": "volatile ", "restrict_type": "", "atomic_type": ""}
_VOID = Type("opaque", "void", 0)


def _name_of(node: Node | None) -> str:
    if node is None:
        return "void"
    base = node.link("baseType")
    if node.tag in _POINTERS:
        return f"{_name_of(base)} {_POINTERS[node.tag][1]}".replace("* *", "**")
    if node.tag in _QUALIFIERS:
        word = _QUALIFIERS[node.tag]
        return f"{_name_of(base)}{word}".rstrip() if base and base.tag in _POINTERS else word + _name_of(base)
    if node.tag == "array_type":
        return _name_of(base) + "".join(map(_brackets, map(_count_of, node.members)))
    return node.name or ("function" if node.kind == "DISubroutineType" else "(unnamed)")


def _count_of(dimension: Node) -> int | str:
    holder = dimension.link("count")
    return holder.name if holder else max(dimension.number("count"), 0)


def _brackets(count: int | str) -> str:
    return f"[{count}]" if isinstance(count, int) else "[]"


class Rows:
    def __init__(self) -> None:
        self.types: list[Type] = []
        self.variables: list[Variable] = []
        self._type_numbers: dict[Node | None, int] = {}
        self._variable_numbers: dict[Node, int] = {}
        self._undescribed: list[Node] = []

    def variable(self, node: Node) -> int:
        if node not in self._variable_numbers:
            self._variable_numbers[node] = len(self.variables)
            scope = node.link("scope")
            is_static_local = node.kind == "DIGlobalVariable" and scope and scope.kind == "DISubprogram"
            function = scope.name if scope and is_static_local else ""
            self.variables.append(
                Variable(node.name, self._number(node.link("type")), node.number("arg") > 0, function)
            )
            while self._undescribed:  # Types lead to each other in long chains.
                type = self._undescribed.pop()
                self.types[self._type_numbers[type]] = self._describe(type)
        return self._variable_numbers[node]

    def _number(self, node: Node | None) -> int:
        if node not in self._type_numbers:
            self._type_numbers[node] = len(self.types)
            self.types.append(_VOID)
            self._undescribed += filter(None, [node])
        return self._type_numbers[node]

    def _describe(self, node: Node) -> Type:
        name = _name_of(node)
        if node.kind == "DIBasicType":
            return Type(
                _ENCODINGS.get(node.text("encoding").removeprefix("DW_ATE_"), "opaque"), name, node.size
            )
        if node.tag in _POINTERS:
            return Type(_POINTERS[node.tag][0], name, 4, self._number(node.link("baseType")))
        if node.tag in (*_QUALIFIERS, "typedef", "template_alias"):
            return Type("alias", name, 0, self._number(node.link("baseType")))
        if node.tag == "array_type":
            return self._array(node)
        if node.tag == "enumeration_type":
            values = [(each.name, each.number("value")) for each in node.members]
            return Type("enum", name, node.size, self._number(node.link("baseType")), enumerators=values)
        if node.is_class or node.tag == "union_type":
            members = [each for each in node.members if each.tag in ("member", "inheritance")]
            own = [
                each for each in members if not each.has_flag("StaticMember") and not each.has_flag("Virtual")
            ]
            return Type("struct", name, node.size, members=[*map(self._member, own)])
        return Type("opaque", name, node.size)

    def _member(self, node: Node) -> Member:
        bits = node.number("size") if node.has_flag("BitField") else 0
        return Member(node.name, self._number(node.link("baseType")), node.number("offset"), bits)

    def _array(self, node: Node) -> Type:
        """Each further dimension is a type of its own."""
        item = node.link("baseType")
        counts = [*map(_count_of, node.members)] or [0]
        target = self._number(item)
        for depth in range(len(counts) - 1, 0, -1):
            name = _name_of(item) + "".join(map(_brackets, counts[depth:]))
            self.types.append(Type("array", name, 0, target, counts[depth]))
            target = len(self.types) - 1
        return Type("array", _name_of(node), node.size, target, counts[0])
