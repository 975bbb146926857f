"""The stream of statements that is left once conditionals, macros and repetitions have done their work."""

import itertools
import operator
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ipusim.assembler import limits
from ipusim.assembler.expressions import constant
from ipusim.assembler.macros import Macro, Template, split_arguments
from ipusim.assembler.source import NAME, STRING, Statement, split_list, string_bytes, symbol_name
from ipusim.assembler.symbols import SymbolTable
from ipusim.errors import CompileError
from ipusim.objects.model import Frame

_HEAD = re.compile(rf"([\w.$]+|{STRING})\s*(:|=(?!=))?\s*")
_SIGN_TESTS = {
    ".if": operator.ne,
    ".elseif": operator.ne,
    ".ifne": operator.ne,
    ".ifeq": operator.eq,
    ".ifgt": operator.gt,
    ".ifge": operator.ge,
    ".iflt": operator.lt,
    ".ifle": operator.le,
}
_OPPOSITES = {
    ".ifnb": ".ifb",
    ".ifnc": ".ifc",
    ".ifnes": ".ifeqs",
    ".ifndef": ".ifdef",
    ".ifnotdef": ".ifdef",
}
_CONDITIONALS = frozenset({*_SIGN_TESTS, *_OPPOSITES, *_OPPOSITES.values(), ".else", ".endif"})
_REPETITIONS = (".rept", ".rep", ".irp", ".irpc")
_MACRO_ENDS = (".endm", ".endmacro")
_CONTROLS = frozenset({*_REPETITIONS, *_MACRO_ENDS, ".endr", ".macro", ".purgem", ".exitm", ".end"})
DIRECTIVES = _CONDITIONALS | _CONTROLS


@dataclass
class _Branch:
    opening: Statement
    taken: bool  # Some arm has been chosen, or the whole conditional lies in skipped text.
    active: bool
    seen_else: bool = False


@dataclass
class _Level:
    """The file, a macro call or a repetition."""

    statements: Iterator[Statement]
    macro: str = ""
    callers: tuple[Frame, ...] = ()
    branches: list[_Branch] = field(default_factory=list)


class Expander:
    """Yields `(head, operands)`. A label comes as `(":", name)`, an assignment as a `.set`.

    Statements are expanded one at a time, because a condition may depend on the code before it.
    """

    def __init__(self, statements: list[Statement], file: str, symbols: SymbolTable) -> None:
        self.macros: dict[str, Macro] = {}
        self.statement = Statement("", file, 0)
        self.function = ""  # Names the outermost frame.
        self._symbols = symbols
        self._level = _Level(iter(statements))
        self._outer: list[_Level] = []
        self._calls = self._statements = self._characters = 0

    def frames(self) -> tuple[Frame, ...]:
        """Where the current statement is: in the innermost macro, and then in each caller."""
        here = Frame(self.statement.file, self.statement.line, self._level.macro)
        *inner, outermost = here, *self._level.callers
        # A macro may have defined a function's label since it was called.
        return (*inner, Frame(outermost.file, outermost.line, self.function))

    def __iter__(self) -> Iterator[tuple[str, str]]:
        while True:
            level = self._level
            branches = level.branches
            for self.statement in level.statements:
                text = self.statement.text
                match = _HEAD.match(text)
                skipping = branches and not branches[-1].active
                while match and match[2] == ":":
                    if not skipping:
                        yield ":", match[1]
                    text = text[match.end() :]
                    match = _HEAD.match(text)
                head, rest = (match[1], text[match.end() :]) if match else (text, "")
                keyword = head.lower()
                if keyword in _CONDITIONALS:
                    self._conditional(keyword, rest)
                elif skipping or not head:
                    continue
                elif match and match[2]:
                    yield ".set", f"{head},{rest}"
                elif head in self.macros:
                    self._call(self.macros[head], rest)
                    break
                elif keyword in _CONTROLS:
                    self._control(keyword, rest)
                    break
                else:
                    yield head, rest
            else:
                if branches:
                    self.statement = branches[-1].opening
                    raise CompileError("expected a matching .endif")
                if not self._outer:
                    return
                self._level = self._outer.pop()

    def _conditional(self, keyword: str, rest: str) -> None:
        branches = self._level.branches
        if keyword.startswith(".if"):
            skipping = bool(branches) and not branches[-1].active
            active = not skipping and self._holds(keyword, rest)
            branches.append(_Branch(self.statement, active or skipping, active))
        elif not branches:
            raise CompileError(f"{keyword} without .if")
        elif keyword == ".endif":
            branches.pop()
        else:
            branch = branches[-1]
            if branch.seen_else:
                raise CompileError(f"expected .endif, not {keyword} after .else")
            branch.seen_else = keyword == ".else"
            if branch.seen_else and rest:
                raise CompileError(f"expected nothing after .else, not {rest!r}; a condition needs .elseif")
            branch.active = not branch.taken and (branch.seen_else or self._holds(keyword, rest))
            branch.taken |= branch.active

    def _holds(self, keyword: str, rest: str) -> bool:
        if keyword in _SIGN_TESTS:
            return bool(_SIGN_TESTS[keyword](constant(rest, self._symbols), 0))
        wanted = keyword not in _OPPOSITES
        keyword = _OPPOSITES.get(keyword, keyword)
        if keyword == ".ifb":
            return (not rest) == wanted
        if keyword == ".ifdef":
            return self._symbols.is_defined(symbol_name(rest)) == wanted
        first, *others = split_list(rest) or [""]
        if not others:
            raise CompileError("expected two strings with a comma between them")
        if keyword == ".ifc":
            return (first == ",".join(others)) == wanted
        return (string_bytes(first) == string_bytes(",".join(others))) == wanted

    def _control(self, keyword: str, rest: str) -> None:
        if keyword == ".macro":
            macro = Macro.define(rest, self._body((".macro",), _MACRO_ENDS))
            if self.macros.setdefault(macro.name, macro) is not macro:
                raise CompileError(f"macro {macro.name} is already defined")
        elif keyword in _REPETITIONS:
            self._repeat(keyword, rest, self._body(_REPETITIONS, (".endr",)))
        elif keyword == ".purgem":
            if not self.macros.pop(rest, None):
                raise CompileError(f"macro {rest} is not defined")
        elif keyword == ".exitm":
            if not self._outer:
                raise CompileError(".exitm outside a macro")
            self._level = self._outer.pop()
        elif keyword == ".end":
            self._level = _Level(iter(()))
            self._outer = []
        else:
            raise CompileError(f"{keyword} without {'.rept or .irp' if keyword == '.endr' else '.macro'}")

    def _body(self, openers: tuple[str, ...], closers: tuple[str, ...]) -> list[Statement]:
        body: list[Statement] = []
        depth = 1
        for statement in self._level.statements:
            if statement.text[0] == "." and (match := _HEAD.match(statement.text)):
                keyword = match[1].lower()
                if keyword in openers:
                    depth += 1
                elif keyword in closers:
                    depth -= 1
                if not depth:
                    return body
            body.append(statement)
        raise CompileError(f"expected a matching {closers[0]}")

    def _call(self, macro: Macro, arguments: str) -> None:
        statements = macro.template.fill(macro.bind(arguments) | {"@": str(self._calls)})
        self._calls += 1
        self._charge(statements)
        self._enter(_Level(iter(statements), macro.name, self.frames()))

    def _repeat(self, keyword: str, rest: str, body: list[Statement]) -> None:
        passes: Iterable[list[Statement]]
        if keyword in (".rept", ".rep"):
            count = constant(rest, self._symbols)
            if count < 0:
                raise CompileError(f"expected a count of 0 or more, not {count}")
            self._charge(body, count)
            passes = itertools.repeat(body, count)
        else:
            match = re.match(rf"({NAME})\s*,?\s*", rest)
            if not match:
                raise CompileError("expected a name, then a comma and the values")
            values = rest[match.end() :]
            template = Template(body)
            passes = []
            for value in (split_arguments(values) if keyword == ".irp" else values.strip('"')) or [""]:
                passes.append(template.fill({match[1]: value, "@": str(self._calls)}))
                self._charge(passes[-1])
        self._enter(_Level(itertools.chain.from_iterable(passes), self._level.macro, self._level.callers))

    def _charge(self, statements: list[Statement], times: int = 1) -> None:
        # Setting up an expansion costs as much as several plain statements.
        self._statements += max(len(statements), 1) * times + 4
        self._characters += sum([len(statement.text) for statement in statements]) * times
        if self._statements > limits.EXPANDED_STATEMENTS or self._characters > limits.EXPANDED_CHARACTERS:
            raise CompileError(
                f"macros and repetitions expand past the limit of {limits.EXPANDED_STATEMENTS:,} statements"
                f" or {limits.EXPANDED_CHARACTERS:,} characters"
            )

    def _enter(self, level: _Level) -> None:
        if len(self._outer) >= limits.MACRO_DEPTH:
            raise CompileError(f"macros are nested past the limit of {limits.MACRO_DEPTH}")
        self._outer.append(self._level)
        self._level = level
