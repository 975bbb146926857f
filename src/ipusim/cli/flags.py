"""`ipusim flags`: what clangd needs to understand a codelet."""

import argparse

from ipusim.cli import options
from ipusim.cli.options import Parser
from ipusim.compiler.for_editors import editor_flags


def add_arguments(parser: Parser) -> None:
    parser.add_argument("--language", choices=("c++", "c"), default="c++")
    options.add_compiler_arguments(parser)
    parser.epilog = "For example, in the folder of the codelets: ipusim flags -I include > compile_flags.txt"


def execute(arguments: argparse.Namespace) -> None:
    print(*editor_flags(arguments.language, **options.compiler_settings(arguments, [])), sep="\n")
