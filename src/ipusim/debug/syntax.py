"""C expressions as trees. Beyond C they have registers such as `$m0`, and slices such as `x[2:5]`."""

import ast
import re
from typing import NamedTuple

from ipusim.debug.places import DebugError

MAX_LENGTH = 200  # Characters, which also bounds the nesting.
_TOKEN = re.compile(
    r"""\s*(0[xX][0-9a-fA-F]+\w*|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\w*|\$?\w+(?:::\w+)*|'(?:\\.\w*|[^'])'"""
    r"|->|<<|>>|<=|>=|==|!=|&&|\|\||\S)"
)
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}
_PREFIXES = ("-", "+", "!", "~", "*", "&")
TYPE_WORDS = {
    *("void", "bool", "char", "short", "int", "long", "signed", "unsigned", "half", "float", "double"),
    *("const", "size_t", *(f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64))),
}


class Node(NamedTuple):
    """`kind` is "number", "name", "prefix", "binary", "choice", "index", "slice", "member", "size", "cast",
    "sizeof", or "nothing" for a bound that is left out.
    """

    kind: str
    text: str
    operands: tuple["Node", ...] = ()


_NOTHING = Node("nothing", "")


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text.strip()
        self._tokens = ["", *_TOKEN.findall(text)[::-1]]

    def _accept(self, token: str) -> bool:
        return self._tokens[-1] == token and bool(self._tokens.pop())

    def _error(self, expected: str) -> DebugError:
        found = self._tokens[-1]
        if found == "=":
            return DebugError(f"cannot read {self._text!r}: the debugger changes no values; `==` compares")
        return DebugError(
            f"cannot read {self._text!r}: expected {expected}{f', not {found!r}' * bool(found)}"
        )

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise self._error(repr(token))

    def whole(self) -> Node:
        tree = self._expression()
        if self._tokens[-1]:
            raise self._error("an operator")
        return tree

    def _expression(self) -> Node:
        condition = self._binary(0)
        if not self._accept("?"):
            return condition
        first = self._expression()
        self._expect(":")
        return Node("choice", "?", (condition, first, self._expression()))

    def _binary(self, lowest: int) -> Node:
        tree = self._operand()
        while _PRECEDENCE.get(self._tokens[-1], -1) >= lowest:
            operator = self._tokens.pop()
            tree = Node("binary", operator, (tree, self._binary(_PRECEDENCE[operator] + 1)))
        return tree

    def _type_name(self) -> str | None:
        """In parentheses, if one comes next."""
        if self._tokens[-1] != "(" or self._tokens[-2] not in TYPE_WORDS:
            return None
        self._tokens.pop()
        words = []
        while self._tokens[-1] in TYPE_WORDS or self._tokens[-1] == "*":
            words.append(self._tokens.pop())
        self._expect(")")
        return " ".join(words)

    def _operand(self) -> Node:
        if self._tokens[-1] in _PREFIXES:
            return Node("prefix", self._tokens.pop(), (self._operand(),))
        if self._accept("sizeof"):
            type = self._type_name()
            return Node(
                "sizeof", "", (Node("cast", type, (Node("number", "0"),)) if type else self._operand(),)
            )
        if type := self._type_name():
            return Node("cast", type, (self._operand(),))
        tree = self._primary()
        while self._tokens[-1] in ("[", ".", "->"):
            tree = self._subscript(tree) if self._accept("[") else self._member(tree)
        return tree

    def _primary(self) -> Node:
        token = self._tokens[-1]
        if self._accept("("):
            tree = self._expression()
            self._expect(")")
            return tree
        if len(token) > 2 and token[0] == "'":
            return Node("number", str(_character(self._tokens.pop())))
        if re.match(r"\.?\d", token):
            return Node("number", self._tokens.pop())
        if re.match(r"\$?\w", token):
            return Node("name", self._tokens.pop())
        raise self._error("a number, a register, a variable or a field")

    def _subscript(self, array: Node) -> Node:
        bounds = [self._bound()]
        while len(bounds) < 3 and self._accept(":"):
            bounds.append(self._bound())
        if bounds == [_NOTHING]:
            raise self._error("an index")
        self._expect("]")
        return Node("index" if len(bounds) == 1 else "slice", "", (array, *bounds))

    def _bound(self) -> Node:
        return _NOTHING if self._tokens[-1] in (":", "]") else self._expression()

    def _member(self, owner: Node) -> Node:
        if self._tokens.pop() == "->":
            owner = Node("prefix", "*", (owner,))
        if not self._tokens[-1].isidentifier():
            raise self._error("the name of a member")
        name = self._tokens.pop()
        if not self._accept("("):
            return Node("member", name, (owner,))
        if name != "size":
            raise DebugError(f"cannot call {name}: of functions, the debugger knows only `size()`")
        self._expect(")")
        return Node("size", "", (owner,))


def _character(quoted: str) -> int:
    try:
        return ord(ast.literal_eval(quoted))
    except (SyntaxError, TypeError):
        raise DebugError(f"cannot read the character {quoted}") from None


def parse(text: str) -> Node:
    if len(text) > MAX_LENGTH:
        raise DebugError(f"an expression has at most {MAX_LENGTH} characters")
    return _Parser(text).whole()
