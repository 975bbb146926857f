"""`ipusim cc`: stands in for popc."""

import argparse
import sys
from pathlib import Path

from ipusim import clang, compiler
from ipusim.cli import options
from ipusim.cli.options import Parser

_STANDARD_OUTPUT = Path("-")


def add_arguments(parser: Parser) -> None:
    options.add_source_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="- is standard output (default: the first file's name with .gp, or standard output for -S)",
    )
    parser.add_argument("-S", dest="assembly", action="store_true", help="write assembly text, not an object")
    parser.add_argument("-c", action="store_true", help="accepted: the output is always an object")


def execute(arguments: argparse.Namespace) -> None:
    files = arguments.files
    default = _STANDARD_OUTPUT if arguments.assembly else Path(f"{Path(files[0]).stem}.gp")
    output: Path = arguments.output or default
    if output != _STANDARD_OUTPUT:
        options.check_output(output, files)
    settings = options.compiler_settings(arguments, files)
    if arguments.assembly:
        data = clang.encode(compiler.compile_to_assembly(files, **settings))
    else:
        data = compiler.compile_to_object(files, **settings)
    if output == _STANDARD_OUTPUT:
        sys.stdout.buffer.write(data)
    else:
        output.write_bytes(data)
