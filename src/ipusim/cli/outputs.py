"""What `cc` and `popc` share: the options that choose an output, and the writing of it."""

import argparse
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ipusim.arch.target import ARCHITECTURES
from ipusim.cli import makefile, options
from ipusim.cli.options import Parser

_STANDARD_OUTPUT = Path("-")


class _Answer(argparse.Action):
    """Prints what `const` gives and ends the command, which then needs no files."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(self.const())
        parser.exit()


def own_version() -> str:
    from importlib.metadata import version

    return f"ipusim {version('ipusim')}"


def _targets() -> str:
    return ",".join(ARCHITECTURES)


def add_arguments(parser: Parser, version: Callable[[], str]) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="- is standard output (default: the first file's name with .gp, or standard output for text)",
    )
    add("-S", dest="assembly", action="store_true", help="write assembly text, not an object")
    add("--emit-llvm", "-emit-llvm", action="store_true", help="write LLVM IR as text, not an object")
    add("-E", dest="preprocess", action="store_true", help="write the preprocessed source, not an object")
    add("-c", action="store_true", help="accepted: the output is always an object")
    add(
        "--print-after",
        action="append",
        default=[],
        metavar="PASS",
        help="print each function's machine IR to standard error after this pass, or after `all`",
    )
    add("--verify-passes", action="store_true", help="check the machine IR after every pass")
    add("--list-targets", action=_Answer, nargs=0, const=_targets, help="print the architectures")
    add("--version", action=_Answer, nargs=0, const=version, help="print the version")
    makefile.add_arguments(parser)


def compiler_flags(arguments: argparse.Namespace) -> list[str]:
    inspections = [f"--print-after={name}" for name in arguments.print_after]
    return [*arguments.flags, *inspections, *(["--verify-passes"] if arguments.verify_passes else [])]


def wants_text(arguments: argparse.Namespace) -> bool:
    return bool(arguments.preprocess or arguments.emit_llvm or arguments.assembly)


def text(arguments: argparse.Namespace, files: Sequence[str], arch: str, flags: Sequence[str]) -> bytes:
    """The earliest step that was asked for ends the work."""
    from ipusim import clang, compiler

    if arguments.preprocess:
        return clang.encode(compiler.preprocess_files(files, arch=arch, flags=flags))
    if arguments.emit_llvm:
        return clang.encode(compiler.compile_to_ir(files, arch=arch, flags=flags))
    return clang.encode(compiler.compile_to_assembly(files, arch=arch, flags=flags))


def write(
    arguments: argparse.Namespace, make: Callable[[], bytes], headers: Callable[[], Iterable[str]]
) -> None:
    """Write what `make` gives, a rule that names the `headers`, or both."""
    only_rule = arguments.rule in ("-M", "-MM")
    default_object = Path(f"{Path(arguments.files[0]).stem}.gp")
    output: Path = arguments.output or (
        _STANDARD_OUTPUT if wants_text(arguments) or only_rule else default_object
    )
    goal = default_object if only_rule or output == _STANDARD_OUTPUT else output
    rule_file: Path = arguments.rule_file or (output if only_rule else goal.with_suffix(".d"))
    _check(output, arguments.files)
    if arguments.rule:
        _check(rule_file, arguments.files)
    if not only_rule:
        _write(output, make())
    if arguments.rule:
        _write(rule_file, os.fsencode(makefile.rule(arguments, goal, headers())))


def _check(path: Path, inputs: Sequence[str]) -> None:
    if path != _STANDARD_OUTPUT:
        options.check_output(path, inputs)


def _write(path: Path, data: bytes) -> None:
    if path == _STANDARD_OUTPUT:
        sys.stdout.buffer.write(data)
    else:
        path.write_bytes(data)
