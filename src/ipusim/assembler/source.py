"""Text to statements: comments go, and line markers give each statement its place."""

import re
from typing import NamedTuple

from ipusim.errors import CompileError

STRING = r'"(?:[^"\\]|\\.)*"'
CHARACTER = r"'(?:[^'\\]|\\.)'"
NAME = r"(?:[^\W\d]|[.$])[\w.$]*"

_SPECIAL = re.compile(r"[#/;{}]")
_MARKER = re.compile(rf"\s*#\s*(?:line\s+)?(\d{{1,9}})\s+({STRING})[\s\d]*")
_PIECE = re.compile(rf"""{STRING}|{CHARACTER}|/\*.*?\*/|/\*|//|[^"'#/;{{}}]+|.""")
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|[xX]([0-9a-fA-F]+)|(.))", re.DOTALL)
_LIST_PIECE = re.compile(rf"""{STRING}|{CHARACTER}|[^"',]+|.""")
_QUOTED = re.compile(STRING)


class Statement(NamedTuple):
    text: str
    file: str
    line: int


def split_line(line: str) -> tuple[list[str], bool]:
    """A line's statements, and whether it ends inside a comment. Each brace is a statement of its own."""
    if not _SPECIAL.search(line):
        line = line.strip()
        return [line] if line else [], False
    parts = [""]
    piece = ""
    for piece in _PIECE.findall(line):
        if piece in ("#", "//", "/*"):
            break
        if piece == ";":
            parts.append("")
        elif piece in ("{", "}"):
            parts += [piece, ""]
        else:
            parts[-1] += " " if piece.startswith("/*") else piece
    return [text for part in parts if (text := part.strip())], piece == "/*"


def read_statements(text: str, file: str) -> list[Statement]:
    statements = []
    number = 0
    comment: tuple[str, int] | None = None  # Where an unfinished comment began.
    for line in text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n"):
        number += 1
        if comment:
            _, closed, line = line.partition("*/")
            if not closed:
                continue
        elif "#" in line and (marker := _MARKER.fullmatch(line)):
            number = int(marker[1]) - 1
            file = string_text(marker[2])
            continue
        parts, unfinished = split_line(line)
        comment = (file, number) if unfinished else None
        for part in parts:
            statements.append(Statement(part, file, number))
    if comment:
        raise CompileError("this comment has no closing */", *comment)
    return statements


def split_list(text: str) -> list[str]:
    """The items between commas."""
    if '"' not in text and "'" not in text:
        return [item.strip() for item in text.split(",")] if text else []
    items = [""]
    for piece in _LIST_PIECE.findall(text):
        if piece == ",":
            items.append("")
        else:
            items[-1] += piece
    return [item.strip() for item in items]


def _unescape(match: re.Match[bytes]) -> bytes:
    octal, hexadecimal, other = match.groups()
    if other:
        return bytes(other.translate(bytes.maketrans(b"abfnrtv", b"\a\b\f\n\r\t\v")))
    return bytes([(int(octal, 8) if octal else int(hexadecimal, 16)) & 0xFF])


def unescape(text: str) -> bytes:
    return _ESCAPE.sub(_unescape, text.encode(errors="surrogateescape"))


def string_bytes(text: str) -> bytes:
    if not _QUOTED.fullmatch(text):
        raise CompileError(f"expected a string in double quotes, not {text!r}")
    return unescape(text[1:-1])


def string_text(text: str) -> str:
    return string_bytes(text).decode(errors="surrogateescape")


def symbol_name(text: str) -> str:
    """A symbol's name, which may be quoted."""
    if text.startswith('"'):
        return string_text(text)
    if not re.fullmatch(NAME, text):
        raise CompileError(f"expected a symbol name, not {text!r}")
    return text
