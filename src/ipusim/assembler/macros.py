"""Macro definitions, and LLVM's way of splitting and substituting their arguments."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ipusim.assembler import limits
from ipusim.assembler.source import CHARACTER, NAME, STRING, Statement, split_line
from ipusim.errors import CompileError, suggestion

_TOKEN = re.compile(rf"{STRING}|{CHARACTER}|\s+|[\w.$]+|.")
_OPERATORS = frozenset("+-~/*.=|^&!<>")
_PARAMETER = re.compile(rf"({NAME})(?:\s*:\s*(req|vararg)\b)?\s*(=\s*)?")
_KEYWORD = re.compile(rf"({NAME})\s*=(?!=)\s*")
_SEPARATOR = re.compile(r"\s*,?\s*")
_REFERENCE = re.compile(r"\\(@|\(\)|[\w.$]+)")


def _argument(text: str, position: int) -> tuple[str | None, int]:
    """One argument (None if it is left out) and where the next begins.

    Outside parentheses a comma ends an argument, and so does a space unless an operator is next to it.
    """
    pieces: list[str] = []
    depth = 0
    after_operator = False
    end = len(text)
    for match in _TOKEN.finditer(text, position):
        token = match[0]
        if depth == 0 and token.isspace():
            following = _TOKEN.match(text, match.end())
            if (after_operator and pieces[-1] != "=") or (following and following[0] in _OPERATORS):
                continue
        if depth == 0 and (token == "," or token.isspace()):
            if token != "," and "".join(pieces[-2:]) in ("==", "!=", "<=", ">="):
                continue
            end = match.start()
            break
        if token == "(":
            depth += 1
        elif token == ")" and depth:
            depth -= 1
        after_operator = token in _OPERATORS
        pieces.append(token)
    if depth:
        raise CompileError("expected ')' in a macro argument")
    separator = _SEPARATOR.match(text, end)
    assert separator
    unquoted = (piece[1:-1] if piece[0] == '"' and len(piece) > 1 else piece for piece in pieces)
    return "".join(unquoted) if pieces else None, separator.end()


def split_arguments(text: str) -> list[str]:
    arguments = []
    position = 0
    while position < len(text):
        argument, position = _argument(text, position)
        arguments.append(argument or "")
    return arguments


class Template:
    """Statements with `\\name` references in them."""

    def __init__(self, body: Sequence[Statement]) -> None:
        self._body = [(statement, _REFERENCE.split(statement.text)) for statement in body]

    def fill(self, values: Mapping[str, str]) -> list[Statement]:
        values = {**values, "()": ""}
        statements = []
        characters = 0
        for statement, pieces in self._body:
            if len(pieces) == 1:
                statements.append(statement)
                continue
            pieces = pieces.copy()
            pieces[1::2] = [values[name] if name in values else "\\" + name for name in pieces[1::2]]
            length = sum(map(len, pieces))
            characters += length
            if length > limits.STATEMENT_CHARACTERS:
                raise CompileError(f"a statement expands to over {limits.STATEMENT_CHARACTERS:,} characters")
            if characters > limits.EXPANDED_CHARACTERS:
                raise CompileError(f"a macro expands to over {limits.EXPANDED_CHARACTERS:,} characters")
            for text in split_line("".join(pieces))[0]:  # An argument may bring separators and braces.
                statements.append(Statement(text, statement.file, statement.line))
        return statements


@dataclass(frozen=True)
class Macro:
    name: str
    defaults: dict[str, str | None]  # By parameter, in order. None: the argument is required.
    variadic: bool
    template: Template

    @staticmethod
    def define(header: str, body: Sequence[Statement]) -> "Macro":
        named = re.match(rf"({NAME})\s*,?\s*", header)
        if not named:
            raise CompileError("expected the name of the macro")
        defaults: dict[str, str | None] = {}
        position = named.end()
        variadic = False
        while position < len(header):
            match = _PARAMETER.match(header, position)
            if not match or variadic:
                expected = "nothing after a :vararg parameter" if variadic else "a parameter name"
                raise CompileError(f"expected {expected}, not {header[position:]!r}")
            name, qualifier, has_default = match.groups()
            if name in defaults:
                raise CompileError(f"macro {named[1]} has two parameters called {name}")
            if has_default:
                default, position = _argument(header, match.end())
            else:
                default = ""
                position = len(header) - len(header[match.end() :].lstrip(", \t"))
            defaults[name] = None if qualifier == "req" else default or ""
            variadic = qualifier == "vararg"
        return Macro(named[1], defaults, variadic, Template(body))

    def bind(self, text: str) -> dict[str, str]:
        """The value of each parameter in a call with these arguments."""
        given = dict(self.defaults)
        names = list(self.defaults)
        position = count = 0
        while position < len(text):
            if keyword := _KEYWORD.match(text, position):
                name = keyword[1]
                position = keyword.end()
                if name not in given:
                    raise CompileError(
                        f"macro {self.name} has no parameter {name!r}{suggestion(name, names)}"
                    )
            elif count < len(names):
                name = names[count]
                count += 1
            else:
                raise CompileError(
                    f"too many arguments: macro {self.name} takes {len(names)} ({', '.join(names) or 'none'})"
                )
            if self.variadic and name == names[-1]:
                given[name] = text[position:]
                break
            argument, position = _argument(text, position)
            if argument is not None:
                given[name] = argument
        values = {name: value for name, value in given.items() if value is not None}
        if len(values) < len(names):
            missing = ", ".join(name for name in names if name not in values)
            raise CompileError(f"macro {self.name} needs a value for {missing}")
        return values
