"""Preprocess one file, leaving nothing in the text that still needs a macro."""

import re
from dataclasses import dataclass
from pathlib import Path

from ipusim import clang
from ipusim.compiler.flags import Options

# The pragmas whose arguments clang's parser expands, and its preprocessor therefore does not.
_PRAGMA = re.compile(
    r"\n#pragma (?:(?:GCC )?unroll\w*|pack|float_control|weak|unused|redefine_extname|align"
    r"|clang (?:loop|fp|attribute|section|optimize))\b(.*)"
)
_OPTION = re.compile(
    r'"[^"]*"|\b\d\w*|\b(?:push|pop|enable|disable|full|assume_safety|on|off|fast|ignore|maytrap|strict'
    r"|(?:unroll|vectorize|interleave|distribute|pipeline)(?:_[a-z_]+)?|contract|exceptions|reassociate)\b"
)


@dataclass(frozen=True)
class Source:
    """A file and what preprocessing it gave."""

    path: Path
    language: clang.Language
    options: Options
    text: str
    warnings: str


def preprocess(path: Path, language: clang.Language, options: Options) -> Source:
    flags = options.for_preprocessing(language)
    text, warnings = clang.preprocess(path, language, arch=options.arch, flags=flags)
    pragmas = list(_PRAGMA.finditer(text))
    if language in ("c", "c++") and any(map(_may_name_a_macro, pragmas)):
        # In Microsoft's dialect the preprocessor expands pragmas. Nothing else is taken from that run.
        other = clang.preprocess(
            path, language, arch=options.arch, flags=[*flags, "-fms-extensions", "-w"]
        ).text
        expanded = [match[0] for match in _PRAGMA.finditer(other)]
        if len(expanded) == len(pragmas):
            text = _PRAGMA.sub(lambda _: expanded.pop(0), text)
    return Source(path, language, options, text, warnings)


def _may_name_a_macro(pragma: re.Match[str]) -> bool:
    if not re.search(r"\w", _OPTION.sub("", pragma[1])):
        return False
    return not clang.is_bundled(clang.place_of(pragma.string, pragma.end())[0])
