"""What every command that reads source files shares: the files, the target and the compiler's flags."""

import argparse
import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ipusim.arch.target import ARCHITECTURES
from ipusim.compiler.targets import UNSIMULATED, Target, flags_for, parse_targets
from ipusim.errors import Error, suggestion

DEFAULT_ARCH = "ipu21"
_FLAG_WITH_VALUE = re.compile(r"-(?:[IDUX]|include|isystem|iquote|idirafter|ivfsoverlay|mllvm)")
_FLAG = re.compile(r"-(?:[IDUXOWgfm].*|w|std=.*|i[sqdn].*|pedantic.*|pipe)", re.DOTALL)
_JOINED_VALUE = re.compile(r"(-M[FTQ])(.+)", re.DOTALL)


class UsageError(Error):
    """A command line asks for something that cannot be done."""


class Parser(argparse.ArgumentParser):
    """Takes options and operands in any order, and gathers the compiler's flags, in order, as `flags`."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings, allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter)

    def read(self, words: Sequence[str]) -> argparse.Namespace:
        if self.get_default("command") is not None:  # The words are another program's.
            return self.parse_args(words)
        flags: list[str] = []
        others: list[str] = []
        remaining = iter(words)
        for word in remaining:
            if word == "--":
                others += map(_as_operand, remaining)
            elif _names_a_source(word):
                others.append(_as_operand(word))
            elif joined := _JOINED_VALUE.fullmatch(word):
                others += joined.groups()
            elif self.get_default("flags") is not None and (
                _FLAG.fullmatch(word) or _FLAG_WITH_VALUE.fullmatch(word)
            ):
                flags += self._flag(word, remaining)
            else:
                others.append(word)
        arguments, unknown = self.parse_known_intermixed_args(others)
        if unknown:
            name = unknown[0].partition("=")[0]
            hint = suggestion(name, self._option_string_actions) if name.startswith("--") else ""
            self.error(f"unknown argument {unknown[0]!r}{hint}")
        arguments.flags = flags
        return arguments

    def _flag(self, word: str, remaining: Iterator[str]) -> list[str]:
        """A compiler's flag with its value, which `-X` may bring in as a flag that needs a value too."""
        if not _FLAG_WITH_VALUE.fullmatch(word.removeprefix("-X").removeprefix("=") or word):
            return [word]
        if (value := next(remaining, None)) is None:
            self.error(f"{word} needs a value")
        return [word, *self._flag(value, remaining)]


def _names_a_source(word: str) -> bool:
    """Whether a word that looks like an option is a file, as `-k.cpp` may be."""
    return word.startswith("-") and "." in word and os.path.isfile(word)


def _as_operand(word: str) -> str:
    return os.path.join(os.curdir, word) if word.startswith("-") else word


def natural(text: str) -> int:
    """An option's value: an integer that is not negative, in any of Python's bases."""
    try:
        if (number := int(text, 0)) >= 0:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")


class _Choice(NamedTuple):
    """What a list of targets comes to."""

    arch: str
    flags: list[str]
    others: list[str]  # The simulated architectures that were listed and not chosen.


def target_list(text: str) -> list[Target]:
    """The value of `--target`."""
    try:
        targets = parse_targets(text)
    except Error as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    for name in (target.arch for target in targets):
        if name not in (*ARCHITECTURES, *UNSIMULATED):
            raise argparse.ArgumentTypeError(f"unknown target {name!r}{suggestion(name, ARCHITECTURES)}")
    return targets


def _choose_target(text: str) -> _Choice:
    targets = target_list(text)
    names = [target.arch for target in targets]
    if not (simulated := [arch for arch in ARCHITECTURES if arch in names]):
        raise argparse.ArgumentTypeError(f"{text} is not simulated; use {' or '.join(ARCHITECTURES)}")
    *others, arch = simulated
    if others:
        print(f"ipusim: note: one architecture at a time; using {arch}", file=sys.stderr)
    return _Choice(arch, flags_for(arch, targets) or [], others)


def add_compiler_arguments(parser: Parser, **target: Any) -> None:
    """`target` overrides the settings of `--target`."""
    parser.set_defaults(flags=[])
    group = parser.add_argument_group(
        "compiler", "-O0 to -O3, -I DIR, -D NAME=VALUE, -g, -W... and their kin, as for popc."
    )
    summary = f"ipu2 or ipu21 (default: that of the first object built for only one, or {DEFAULT_ARCH})"
    settings: dict[str, Any] = {"type": _choose_target, "help": summary} | target
    group.add_argument("--target", "--arch", "-target", "-t", **settings)


def add_source_arguments(parser: Parser, **target: Any) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="C++, C, assembly, LLVM IR, ELF or .gp")
    add_compiler_arguments(parser, **target)


def compiler_settings(arguments: argparse.Namespace, files: Sequence[str]) -> dict[str, Any]:
    """The keyword arguments of `ipusim.compile`."""
    if target := arguments.target:
        return {"arch": target.arch, "flags": [*arguments.flags, *target.flags]}
    return {"arch": next(filter(None, map(_architecture_of, files)), DEFAULT_ARCH), "flags": arguments.flags}


def files_for_target(arguments: argparse.Namespace) -> list[str]:
    """A build for several targets joins the objects of all. Those of the targets not chosen stay out."""
    others = arguments.target.others if arguments.target else []
    return [name for name in arguments.files if _architecture_of(name) not in others] or arguments.files


def _architecture_of(name: str) -> str | None:
    """That of an ELF file, or of an archive that has code for only one."""
    from ipusim.objects import archive
    from ipusim.objects.elf import layout

    if not os.path.isfile(name):
        return None
    with open(name, "rb") as file:
        head = file.read(layout.FILE_HEADER.size)
        if head.startswith(archive.MAGIC):
            held = list(archive.Archive(head + file.read(), name).indexes)
            return held[0] if len(held) == 1 else None
    if not head.startswith(layout.MAGIC) or len(head) < layout.FILE_HEADER.size:
        return None
    flags = layout.FILE_HEADER.unpack(head)[7] & 0xFF
    return "ipu2" if flags == layout.ARCH_FLAGS["ipu2"] else DEFAULT_ARCH


def check_output(path: Path, inputs: Sequence[str]) -> None:
    """Refuse, before any work is done, a place that cannot be written or that holds one of `inputs`."""
    if path.is_dir():
        raise UsageError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise UsageError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and any(Path(name).exists() and path.samefile(name) for name in inputs):
        raise UsageError(f"cannot write {path}: it is one of the input files")
