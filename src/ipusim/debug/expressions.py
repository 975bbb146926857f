"""Taking the debugger's expressions apart: sums, and indices that may be expressions themselves."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from ipusim.debug.places import DebugError

_MAX_LENGTH = 200  # Characters, which also bounds the nesting.


class Terms(NamedTuple):
    rest: str
    sign: int
    last: str


def _outside_brackets(text: str) -> Iterator[int]:
    """The positions of such characters. A closing bracket counts as one."""
    if len(text) > _MAX_LENGTH:
        raise DebugError(f"an expression has at most {_MAX_LENGTH} characters")
    depth = 0
    for position, character in enumerate(text):
        depth += {"[": 1, "]": -1}.get(character, 0)
        if not depth:
            yield position


def split(text: str, separator: str) -> list[str]:
    cuts = [position for position in _outside_brackets(text) if text[position] == separator]
    return [text[start + 1 : stop] for start, stop in itertools.pairwise([-1, *cuts, len(text)])]


def bracketed(text: str) -> list[str]:
    """What stands in each outermost pair of brackets."""
    *items, rest = (part.strip() for part in split(text, "]"))
    if rest or not all(item.startswith("[") for item in items):
        raise DebugError(f"cannot read the indices {text}")
    return [item[1:] for item in items]


def last_term(text: str) -> Terms | None:
    """None unless the text is a sum."""
    for at in reversed(list(_outside_brackets(text))):
        if text[at] in "+-" and text[:at].rstrip()[-1:] not in "+-":
            return Terms(text[:at], 1 if text[at] == "+" else -1, text[at + 1 :])
    return None
