"""What every command that reads source files shares: the files, the target and the compiler's flags."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ipusim.errors import Error, suggestion

DEFAULT_ARCH = "ipu21"
_UNSIMULATED_TARGETS = ("cpu", "ipu1")  # A Makefile for popc may list these beside an IPU that we simulate.
_FLAG_WITH_VALUE = re.compile(r"-(?:[IDUX]|include|isystem|iquote|idirafter|ivfsoverlay)")
_FLAG = re.compile(r"-(?:[IDUXOWMgfm].*|w|std=.*|i[sqdn].*|pedantic.*|pipe)", re.DOTALL)


class UsageError(Error):
    """A command line asks for something that cannot be done."""


class Parser(argparse.ArgumentParser):
    """Takes options and operands in any order, and gathers the compiler's flags, in order, as `flags`."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings, allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter)

    def read(self, words: Sequence[str]) -> argparse.Namespace:
        flags: list[str] = []
        others: list[str] = []
        remaining = iter(words)
        for word in remaining:
            if self.get_default("flags") is None or not (
                _FLAG_WITH_VALUE.fullmatch(word) or _FLAG.fullmatch(word)
            ):
                others.append(word)
                continue
            flags.append(word)
            if _FLAG_WITH_VALUE.fullmatch(word):
                if (value := next(remaining, None)) is None:
                    self.error(f"{word} needs a value")
                flags.append(value)
        arguments, unknown = self.parse_known_intermixed_args(others)
        if unknown:
            name = unknown[0].partition("=")[0]
            hint = suggestion(name, self._option_string_actions) if name.startswith("--") else ""
            self.error(f"unknown argument {unknown[0]!r}{hint}")
        arguments.flags = flags
        return arguments


def natural(text: str) -> int:
    """An option's value: an integer that is not negative, in any of Python's bases."""
    try:
        if (number := int(text, 0)) >= 0:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")


def _architecture(text: str) -> str:
    from ipusim.arch.target import ARCHITECTURES

    names = text.split(",")
    for name in names:
        if name not in (*ARCHITECTURES, *_UNSIMULATED_TARGETS):
            raise argparse.ArgumentTypeError(f"unknown target {name!r}{suggestion(name, ARCHITECTURES)}")
    if not (simulated := [arch for arch in ARCHITECTURES if arch in names]):
        raise argparse.ArgumentTypeError(f"{text} is not simulated; use {' or '.join(ARCHITECTURES)}")
    if len(simulated) > 1:
        print(f"ipusim: note: one architecture at a time; using {simulated[-1]}", file=sys.stderr)
    return simulated[-1]


def add_compiler_arguments(parser: Parser) -> None:
    parser.set_defaults(flags=[])
    group = parser.add_argument_group(
        "compiler", "-O0 to -O3, -I DIR, -D NAME=VALUE, -g, -W... and their kin, as for popc."
    )
    group.add_argument(
        "--target",
        "--arch",
        "-target",
        "-t",
        type=_architecture,
        help=f"ipu2 or ipu21 (default: that of the first ELF file, or {DEFAULT_ARCH})",
    )


def add_source_arguments(parser: Parser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="C++, C, assembly, LLVM IR, ELF or .gp")
    add_compiler_arguments(parser)


def compiler_settings(arguments: argparse.Namespace, files: Sequence[str]) -> dict[str, Any]:
    """The keyword arguments of `ipusim.compile`."""
    return {"arch": arguments.target or _architecture_of(files), "flags": arguments.flags}


def _architecture_of(files: Sequence[str]) -> str:
    from ipusim.objects.elf import layout

    for path in filter(Path.is_file, map(Path, files)):
        with path.open("rb") as file:
            head = file.read(layout.FILE_HEADER.size)
        if head.startswith(layout.MAGIC) and len(head) == layout.FILE_HEADER.size:
            flags = layout.FILE_HEADER.unpack(head)[7] & 0xFF
            return "ipu2" if flags == layout.ARCH_FLAGS["ipu2"] else DEFAULT_ARCH
    return DEFAULT_ARCH


def check_output(path: Path, inputs: Sequence[str]) -> None:
    """Refuse, before any work is done, a place that cannot be written or that holds one of `inputs`."""
    if path.is_dir():
        raise UsageError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise UsageError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and any(Path(name).exists() and path.samefile(name) for name in inputs):
        raise UsageError(f"cannot write {path}: it is one of the input files")
