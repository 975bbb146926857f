"""Cap the alignment of vectors at 8 bytes, as Graphcore's clang does, in preprocessed text.

The stand-in target aligns a vector to its size. An attribute of a typedef lowers that, but a template
argument loses it. So the cap goes where alignment shows: on the members of classes, `alignof` and `alignas`.
Packing every class instead would also lower the alignments that the source asks for.
"""

import os
import re
from collections.abc import Iterator

from ipusim import clang
from ipusim.compiler.spellings import LITERAL

# The standard headers whose classes hold a value of their template's argument.
_HOLDERS = ("array", "pair.h", "tuple", "optional", "variant", "expected.h", "complex")
_OWN_HEADER = str(clang.DEVICE_INCLUDE / "ipusim" / "abi.h")


def _nested(opening: str, closing: str, others: str) -> str:
    pattern = "(?!)"
    for _ in range(5):
        pattern = f"{opening}(?:{others}|{pattern})*{closing}"
    return pattern


_PARENTHESES = _nested(r"\(", r"\)", "[^()]")
_ANGLES = _nested("<", ">", f"[^<>()]|{_PARENTHESES}")
_ATTRIBUTE = rf"\[\[[^\]]*\]\]|\b(?:__attribute__|alignas|_Alignas)\s*{_PARENTHESES}"
_SPACE = r"(?:\s|(?<=\n)#[^\n]*\n)"  # Line markers may come between any two tokens.
_DELIMITER = re.compile(rf"[{{}};]|{LITERAL}")
_NOISE = re.compile(rf"(?<=\n)#[^\n]*|{_ATTRIBUTE}")
_CLASS_HEAD = re.compile(
    rf"(?<!enum )\b(?:class|struct|union)\b\s*(?P<name>[\w:]*?)\s*(?:{_ANGLES})?\s*"
    r"(?:final\s*)?(?::[^:].*)?$",
    re.S,
)
_MEMBER = re.compile(
    rf"(?:{_SPACE}|{_ATTRIBUTE}|(?:public|protected|private)\s*:|(?:mutable|const|volatile|__extension__)\b)*"
    rf"(?P<type>(?:typename\s+)?(?:::)?"
    rf"(?:(?:decltype|__typeof__|typeof)\s*{_PARENTHESES}|(?P<first>\w+)\b(?:\s*{_ANGLES})?)"
    rf"(?:\s*::\s*(?:template\s+)?\w+\b(?:\s*{_ANGLES})?)*)"
    rf"{_SPACE}*(?:(?:const|volatile)\s+)*(?!operator\b)\w+\s*(?:[\[=,]|__attribute__|$)"
)
_KEYWORDS = re.compile(
    r"using|typedef|friend|static|template|enum|class|struct|union|operator|virtual|explicit|inline|const(expr)?"
    r"|(un)?signed|bool|char|short|int|long|float|double|half|__fp16|void|auto|typename"
    r"|mutable|volatile|__extension__|_Complex|return|goto|delete|throw|else|do|case|co_\w+"
)
_VECTOR_ATTRIBUTE = re.compile(rf"\b_*(vector_size|ext_vector_type)_*\s*({_PARENTHESES})")
_ALIAS = re.compile(r"(?:\btypedef\b|\busing\b|\})[^;{}]*;")  # A brace may end `typedef struct { ... }`.
_ALIGNED = re.compile(r"\b_*aligned_*\s*[(),]")
_QUERY = re.compile(
    rf"\b(?P<keyword>alignof|__alignof__|__alignof|_Alignof|alignas)\s*(?P<of>{_PARENTHESES})"
)
_QUERY_OR_LITERAL = re.compile(f"{_QUERY.pattern}|{LITERAL}")


def cap_vectors(text: str, *, aggregates_deduce: bool) -> str:
    """`aggregates_deduce`: the language deduces a template's arguments from its members, as C++20 does."""
    files = clang.split_by_file(text)
    own = clang.own_text(text)
    capper = _Capper(own, "__ipusim_capped" in text, aggregates_deduce)
    return "".join(part if file == _OWN_HEADER else capper.rewrite(file, part) for file, part in files)


def _declared_names(alias: str) -> list[str]:
    bare = re.sub(rf"\[.*\]|{_ANGLES}", "", _NOISE.sub(" ", alias).partition("=")[0])
    return re.findall(r"(\w+)\s*(?:[,;]|$)", bare)


class _Capper:
    def __init__(self, own: str, has_templates: bool, aggregates_deduce: bool) -> None:
        self._own = own
        self._has_templates = has_templates
        self._aggregates_deduce = aggregates_deduce
        self._in_class = [False]  # For each open brace.
        self._aliases: set[str] = set()
        self._explicit: set[str] = set()  # Aliases that state an alignment, which a template would lose.
        for alias in _ALIAS.findall(own):
            names = _declared_names(alias)
            self._aliases.update(names)
            if _ALIGNED.search(alias) or (not alias.startswith("}") and self._is_explicit(alias)):
                self._explicit.update(names)

    def _is_explicit(self, type: str) -> bool:
        return bool(self._explicit) and not self._explicit.isdisjoint(
            re.findall(r"\w+", re.sub(_ANGLES, "", type))
        )

    def rewrite(self, file: str, text: str) -> str:
        if not clang.is_bundled(file) or os.path.basename(file) in _HOLDERS:
            text = "".join(self._statements(text))
        if self._has_templates and _QUERY.search(text):
            text = _QUERY_OR_LITERAL.sub(self._query, text)
        return text

    def _statements(self, text: str) -> Iterator[str]:
        start = 0
        for token in _DELIMITER.finditer(text):
            delimiter = token[0]
            if delimiter not in ("{", "}", ";"):
                continue
            statement = text[start : token.start()]
            start = token.end()
            if delimiter == ";" and not self._has_templates and re.search(r"\btypedef\b", statement):
                yield _capped_typedef(statement)
            else:
                yield self._member(statement) if self._in_class[-1] and delimiter != "}" else statement
            yield delimiter
            if delimiter == "{":
                self._in_class.append(self._opens_class(statement))
            elif delimiter == "}" and len(self._in_class) > 1:
                self._in_class.pop()
        yield text[start:]

    def _opens_class(self, head: str) -> bool:
        if not re.search("class|struct|union", head):
            return False
        head = re.sub(rf"\btemplate\s*{_ANGLES}", "template ", _NOISE.sub(" ", head))
        match = _CLASS_HEAD.search(head)
        if match and self._aggregates_deduce and "template " in head:
            deduced = rf"(?<!class )(?<!struct )(?<!union )\b{match['name']}\b\s*(?:\w+\s*=?\s*)?\{{"
            return not re.search(deduced, self._own)
        return match is not None

    def _member(self, statement: str) -> str:
        if (vector := _VECTOR_ATTRIBUTE.search(statement)) and not re.search(
            "typedef|using|static", statement
        ):
            is_value = re.fullmatch(r"[\w\s:,\[\]]*(=.*)?", _NOISE.sub("", statement), re.S)
            if _ALIGNED.search(statement) or not is_value or vector[1] != "vector_size":
                return statement
            size = " ".join(_NOISE.sub("", vector[2]).split())
            cap = f", __packed__, __aligned__({size} > 4 ? 8 : {size} > 2 ? 4 : {size})"
            return statement[: vector.end()] + cap + statement[vector.end() :]
        match = _MEMBER.match(statement) if self._has_templates else None
        if not match or _KEYWORDS.fullmatch(match["first"] or "") or self._is_explicit(match["type"]):
            return statement
        type = match["type"]
        scope, _, name = re.sub(rf"{_ANGLES}|{_PARENTHESES}|\s", "", type).rpartition("::")
        if type.endswith(">") and name not in self._aliases and not name.endswith("_t"):
            return statement  # A class, whose own members have the cap.
        if scope and not re.match(r"typename\b", type):  # A member may omit it; a template argument may not.
            type = f"typename {type}"
        capped = f" typename ::__ipusim_capped<{type} >::__type "
        return statement[: match.start("type")] + capped + statement[match.end("type") :]

    def _query(self, match: re.Match[str]) -> str:
        if not match["keyword"] or self._is_explicit(match["of"]):
            return match[0]
        operand = " ".join(re.sub(r"\n#[^\n]*", "", match["of"][1:-1]).split())
        if match["keyword"] != "alignas":
            return f" ::__ipusim_capped<__remove_reference_t(__typeof__({operand}))>::__cap({match[0]})"
        if re.fullmatch(r"(?:typename )?[A-Za-z_:][\w:]*", match["of"][1:-1]):
            return f"alignas(::__ipusim_alignment<{operand}>())"
        return match["keyword"] + _QUERY_OR_LITERAL.sub(self._query, match["of"])


def _capped_typedef(statement: str) -> str:
    """In C, where nothing loses a typedef: a second one that has the cap takes over the name."""
    if not _VECTOR_ATTRIBUTE.search(statement) or _ALIGNED.search(statement):
        return statement
    if not re.fullmatch(r"[\w\s]*", _NOISE.sub(" ", statement)):
        return statement
    (name,) = _declared_names(statement)
    natural = f"__ipusim_natural_{name}"
    renamed = re.sub(
        rf"{LITERAL}|\b{name}\b", lambda word: natural if word[0] == name else word[0], statement
    )
    cap = f"__alignof__({natural}) < 8 ? __alignof__({natural}) : 8"
    return f"{renamed}; typedef {natural} {name} __attribute__((__aligned__({cap})))"
