"""`ipusim cc`: one ELF object, for one architecture."""

import argparse

from ipusim import compiler
from ipusim.cli import options, outputs
from ipusim.cli.options import Parser


def add_arguments(parser: Parser) -> None:
    options.add_source_arguments(parser)
    outputs.add_arguments(parser, outputs.own_version)


def execute(arguments: argparse.Namespace) -> None:
    arguments.flags = outputs.compiler_flags(arguments)
    settings = options.compiler_settings(arguments, arguments.files)
    files = options.files_for_target(arguments)

    def make() -> bytes:
        if outputs.wants_text(arguments):
            return outputs.text(arguments, files, **settings)
        return compiler.compile_to_object(files, **settings)

    outputs.write(arguments, make, lambda: compiler.headers_of(files, **settings))
