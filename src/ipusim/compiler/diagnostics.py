"""Warnings and errors as plain clang gives them for the source as it was written.

Code is compiled from expanded text, where clang can no longer tell what came from a macro: it quotes the
expansion, and warns of things that it forgives a macro. So when it has anything to say, it reads the real
files once more. That run meets popc's spellings unprepared, so an error counts only if both runs found it.
"""

import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ipusim import clang
from ipusim.compiler.preprocessing import Source
from ipusim.compiler.spellings import REGISTER, defines_half_suffix

_HEADLINE = re.compile(r"(?:.+?:\d+:(?:\d+:)? |[\w <>.-]+: )?(?:fatal )?(error|warning|remark): (.*)")
_QUOTATION = re.compile(r" *\d* \| ")
_PROMOTED = re.compile(r"\[-Werror,[^\]]*\]$")
_POPC_SPELLING = re.compile(
    r"unknown attribute '(?:poplar::)?_*(?:constraint|colossus_vertex)_*'"
    r"|'(?:supervisor|worker|both)' in the 'target' attribute"
)
_FROM_OPTIMISER = re.compile(r"\[-W(?:error,-W)?pass-failed")
_SPARE_REGISTERS = 64


class Diagnostic(NamedTuple):
    """One warning or error, with the includes that lead to it and the notes that follow it."""

    is_error: bool
    message: str
    text: str

    @property
    def is_warning_by_nature(self) -> bool:
        return not self.is_error or bool(_PROMOTED.search(self.message))


def parse(messages: str) -> list[Diagnostic]:
    found: list[Diagnostic] = []
    includes = ""
    for line in messages.split("\n"):
        if line.startswith("In file included from "):
            includes += line + "\n"
            continue
        headline = None if _QUOTATION.match(line) or ": note: " in line else _HEADLINE.fullmatch(line)
        if headline:
            found.append(Diagnostic(headline[1] == "error", headline[2], includes + line))
        elif found:
            found[-1] = found[-1]._replace(text=f"{found[-1].text}\n{includes}{line}")
        includes = ""
    return found


def join(diagnostics: Iterable[Diagnostic]) -> str:
    return "\n".join(diagnostic.text for diagnostic in diagnostics)


def as_written(
    source: Source, expanded: list[Diagnostic], appendix: str, flags: Sequence[str]
) -> list[Diagnostic]:
    """What stands for `expanded`, the diagnostics of the expanded text followed by `appendix`."""
    errors = [found for found in dict.fromkeys(expanded) if not found.is_warning_by_nature]
    wordings = {_wording(error) for error in errors}
    written = [
        found
        for found in parse(_check(source, appendix, flags))
        if _wording(found) in wordings
        or (found.is_warning_by_nature and not _POPC_SPELLING.search(found.message))
    ]
    if errors and _wording(errors[0]) not in map(_wording, written):
        return errors
    return written + [found for found in expanded if _FROM_OPTIMISER.search(found.message)]


def _wording(diagnostic: Diagnostic) -> str:
    """A message without the names of types, which the rewriting of popc's spellings may change."""
    if diagnostic.message.startswith("static assertion"):  # The stand-in's alignments may fail others.
        return diagnostic.message
    return re.sub(r" \((?:aka|vector of) [^()]*\)|'[^']*[ <][^']*'", "", diagnostic.message)


def _check(source: Source, appendix: str, flags: Sequence[str]) -> str:
    """Clang's messages. An unknown register would be an error, after which clang analyses no function."""
    language = source.language
    options = source.options
    arguments = [*clang.language_flags(language), *clang.preprocessor_flags(language, options.arch)]
    arguments += [*options.for_preprocessing(language), *flags, "-fsyntax-only", "-ferror-limit=50"]
    if not defines_half_suffix(source.text):
        arguments.append("-D__IPUSIM_HALF_SUFFIX")
    stand_ins: dict[str, str] = {}

    def stand_in(register: re.Match[str]) -> str:
        """A register's number in octal, which keeps the columns."""
        number = len(stand_ins) % _SPARE_REGISTERS
        return stand_ins.setdefault(register[0], f'"{number:0{len(register[0]) - 2}o}"')

    with tempfile.TemporaryDirectory() as folder:
        for index, name in enumerate(sorted({str(source.path), *clang.included_files(source.text)})):
            if os.path.isfile(name) and ";" not in name and not name.startswith(str(clang.home())):
                text = clang.decode(Path(name).read_bytes())
                changed = REGISTER.sub(stand_in, text) + (
                    f"\n\n{appendix}\n" if name == str(source.path) else ""
                )
                if changed != text:
                    (copy := Path(folder, str(index))).write_bytes(clang.encode(changed))
                    arguments += ["-Xclang", "-remap-file", "-Xclang", f"{name};{copy}"]
        messages = clang.attempt(
            [*arguments, "-x", language, str(source.path)], name=str(source.path)
        ).messages
    for register, number in stand_ins.items():
        messages = messages.replace(number, register)
    return messages
