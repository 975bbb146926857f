"""`ipusim cc`: stands in for popc."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from ipusim import clang
from ipusim.arch.target import ARCHITECTURES
from ipusim.cli import makefile, options
from ipusim.cli.options import Parser
from ipusim.compiler import driver

_STANDARD_OUTPUT = Path("-")


class _Answer(argparse.Action):
    """Prints what `const` gives and ends the command, which then needs no files."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(self.const())
        parser.exit()


def _version() -> str:
    from importlib.metadata import version

    return f"ipusim {version('ipusim')}"


def _targets() -> str:
    return ",".join(ARCHITECTURES)


def add_arguments(parser: Parser) -> None:
    options.add_source_arguments(parser)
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
    add("--version", action=_Answer, nargs=0, const=_version, help="print the version")
    makefile.add_arguments(parser)


def _text_step(arguments: argparse.Namespace) -> Callable[..., str] | None:
    """The earliest step that was asked for ends the work."""
    if arguments.preprocess:
        return driver.preprocess_files
    if arguments.emit_llvm:
        return driver.compile_to_ir
    return driver.compile_to_assembly if arguments.assembly else None


def execute(arguments: argparse.Namespace) -> None:
    arguments.flags += [f"--print-after={name}" for name in arguments.print_after]
    if arguments.verify_passes:
        arguments.flags.append("--verify-passes")
    settings = options.compiler_settings(arguments, arguments.files)
    files = options.files_for_target(arguments)
    step = _text_step(arguments)
    only_rule = arguments.rule in ("-M", "-MM")
    default_object = Path(f"{Path(files[0]).stem}.gp")
    output: Path = arguments.output or (_STANDARD_OUTPUT if step or only_rule else default_object)
    goal = default_object if only_rule or output == _STANDARD_OUTPUT else output
    rule_file: Path = arguments.rule_file or (output if only_rule else goal.with_suffix(".d"))
    _check(output, arguments.files)
    if arguments.rule:
        _check(rule_file, arguments.files)
    if not only_rule:
        data = clang.encode(step(files, **settings)) if step else driver.compile_to_object(files, **settings)
        _write(output, data)
    if arguments.rule:
        _write(rule_file, clang.encode(makefile.rule(arguments, goal, driver.headers_of(files, **settings))))


def _check(path: Path, inputs: Sequence[str]) -> None:
    if path != _STANDARD_OUTPUT:
        options.check_output(path, inputs)


def _write(path: Path, data: bytes) -> None:
    if path == _STANDARD_OUTPUT:
        sys.stdout.buffer.write(data)
    else:
        path.write_bytes(data)
