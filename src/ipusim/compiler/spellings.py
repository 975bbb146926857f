"""Rewrite what only popc understands, in preprocessed text, keeping every line where it is."""

import re
from typing import NamedTuple

from ipusim import clang
from ipusim.errors import CompileError

CONSTRAINT_MEMBER = "__ipusim_constraint_"  # With a number: the member that stands for a class's attribute.

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_GAP = r"(?:\s|(?<=\n)#[^\n]*)*"  # Line markers may come between any two tokens.
_RAW_STRING = r'R"(?P<delimiter>[^\s()\\]{0,16})\((?s:.*?)\)(?P=delimiter)"'
_FROM_RAW_STRING = re.compile(rf'(?P<text>(?=R"[^\s()\\"]*\()(?:{_RAW_STRING}|[^\n])*)(?P<ends>\n+)')
LITERAL = (
    rf"(?<=\n)#[ ]\d[^\n]*|\b(?:u8|[uUL])?{_RAW_STRING}"
    rf"|{_STRING}|(?:\b(?:u8|[uUL])|(?<!\w))'(?:[^'\\\n]|\\.)+'"
)
_SPELLING = re.compile(
    rf"(?P<assembly>\b(?:asm|__asm|__asm__)\b)"
    rf"|(?P<constraint>\bpoplar\s*::\s*constraint\s*\((?P<rules>(?:{_GAP}(?:{_STRING}|,))*){_GAP}\))"
    rf'|(?P<target>(?P<scope>\bgnu\s*::\s*)?\b(?:target|__target__)\s*\(\s*"(?P<mode>supervisor|worker|both)"\s*\))'
    r"|(?P<entry>\b(?:__)?colossus_vertex(?:__)?(?=\s*[,)]))"
    r"|(?<![\w.])(?P<half>\.?\d(?:[eEpP][-+]|'?[^\W_]|\.)*)_h\b"
    rf"|{LITERAL}"
)
_STRUCTURE = re.compile(rf"[(){{}};]|{LITERAL}")
REGISTER = re.compile(r'"\$(?:([ma])(\d+)(?::(\d+))?|(\w+))"')
_ALIASES = {"bp": 8, "fp": 9, "lr": 10, "sp": 11, "mworker_base": 12, "mvertex_base": 13, "mzero": 15}
_ALIASES |= {"azero": 31, "azeros": 30}
_OWN_HALF_SUFFIX = re.compile(r'operator\s*""\s*_h\b')
_MAY_MATTER = re.compile(r'"\$|constraint|target|colossus_vertex|_h\b')


class Rule(NamedTuple):
    text: str
    file: str
    line: int


class Rewritten(NamedTuple):
    text: str
    constraints: list[list[Rule]]  # By the number in CONSTRAINT_MEMBER.


def rewrite(text: str) -> Rewritten:
    return _Rewriter(_FROM_RAW_STRING.sub(_without_padding, text) if 'R"' in text else text).run()


def _without_padding(line: re.Match[str]) -> str:
    """Clang's preprocessor does not count the lines of a raw string, and adds as many empty ones."""
    return line["text"] + "\n" * max(len(line["ends"]) - line["text"].count("\n"), 1)


def defines_half_suffix(text: str) -> bool:
    return "_h" in text and bool(_OWN_HALF_SUFFIX.search(text))


def line_ends(removed: str) -> str:
    """What must stand in for removed text so that later lines keep their numbers."""
    return "".join(re.findall(r"\n(?:#[^\n]*)?", removed))


class _Rewriter:
    def __init__(self, text: str) -> None:
        self._text = text
        self._edits: list[tuple[int, int, str]] = []
        self._constraints: list[list[Rule]] = []
        self._half_suffix = not defines_half_suffix(text)

    def run(self) -> Rewritten:
        text = self._text
        end = 0
        for _, part in clang.split_by_file(text):
            start = end
            end = end + len(part)
            if _MAY_MATTER.search(text, start, end):
                for match in _SPELLING.finditer(text, start, end):
                    self._visit(match)
        pieces = []
        position = 0
        for start, end, replacement in sorted(set(self._edits)):
            pieces += [text[position:start], replacement, line_ends(text[start:end])]
            position = end
        return Rewritten("".join([*pieces, text[position:]]), self._constraints)

    def _replace(self, match: re.Match[str], replacement: str) -> None:
        # Padding keeps the columns of later tokens for clang's messages.
        self._edits.append((*match.span(), replacement.ljust(len(match[0].partition("\n")[0]))))

    def _visit(self, match: re.Match[str]) -> None:
        if match["assembly"]:
            self._registers(match.end())
        elif match["constraint"]:
            self._constraint(match)
        elif match["target"]:
            self._replace(match, f'{"clang::" if match["scope"] else ""}annotate("ipusim.{match["mode"]}")')
        elif match["entry"]:
            self._replace(match, 'annotate("ipusim.vertex")')
        elif match["half"] and self._half_suffix:
            self._replace(match, f"((__fp16){match['half']})")

    def _registers(self, start: int) -> None:
        """Give clobbers, and the register of a variable, names that the stand-in target knows."""
        depth = 0
        clobbering = False
        for token in _STRUCTURE.finditer(self._text, start):
            depth += {"(": 1, ")": -1}.get(token[0], 0)
            if token[0] == ";" or (token[0] == ")" and depth <= 0):
                return
            if depth != 1:
                continue
            before = self._text[start : token.start()].rstrip()
            start = token.end()
            clobbering |= before.endswith(":")
            register = REGISTER.fullmatch(self._text, *token.span())
            if register and clobbering:
                self._replace(register, ",".join(f'"r{number}"' for number in self._numbers(register)))
            elif register and self._text[token.start() - 99 : token.start()].rstrip().endswith("("):
                first, *rest = self._numbers(register)
                self._replace(register, f'"r{rest[-1]}:{first}"' if rest else f'"r{first}"')

    def _numbers(self, register: re.Match[str]) -> range:
        file, first, last, alias = register.groups()
        if alias in _ALIASES:
            return range(_ALIASES[alias], _ALIASES[alias] + (2 if alias == "azeros" else 1))
        if alias or not int(first) <= int(last or first) < 16:
            place = clang.place_of(self._text, register.start())
            raise CompileError(f"unknown register name {register[0]} in asm", *place)
        base = 16 if file == "a" else 0
        return range(base + int(first), base + int(last or first) + 1)

    def _constraint(self, match: re.Match[str]) -> None:
        """Debug metadata drops a class's attributes but keeps its members, so the attribute becomes one."""
        place = clang.place_of(self._text, match.start())
        rules = [""]
        for token in re.findall(rf"\n#[^\n]*|({_STRING}|,)", match["rules"]):
            rules[-1:] = [rules[-1], ""] if token == "," else [rules[-1] + token[1:-1]]
        self._replace(match, "")
        depth = 0
        for token in _STRUCTURE.finditer(self._text, match.end()):
            depth += {"(": 1, ")": -1}.get(token[0], 0)
            if token[0] == ";" and not depth:
                return
            if token[0] == "{" and not depth and not _in_angles(self._text[match.end() : token.start()]):
                member = f"[[maybe_unused]] static const int {CONSTRAINT_MEMBER}{len(self._constraints)} = 0;"
                self._edits.append((token.end(), token.end(), member))
                self._constraints.append([Rule(rule, *place) for rule in rules])
                return


def _in_angles(head: str) -> bool:
    """Whether a brace after `head` starts a value among template arguments, as in `Base<Flag{}>`."""
    head = re.sub(rf"{LITERAL}|<<|<=|>=|->", "", head)
    while (shorter := re.sub(r"\([^()]*\)", "", head)) != head:
        head = shorter
    return head.count("<") > head.count(">") and not head.rstrip().endswith(">")
