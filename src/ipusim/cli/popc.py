"""`ipusim popc`: what builds call in place of the SDK's compiler. One `.gp` file serves several targets."""

import argparse
import sys

from ipusim import compiler
from ipusim.arch.target import ARCHITECTURES
from ipusim.cli import options, outputs
from ipusim.cli.options import Parser, UsageError
from ipusim.compiler.archiving import Build
from ipusim.compiler.flags import environment_flags
from ipusim.compiler.targets import SDK_VERSION
from ipusim.errors import printable


def _version() -> str:
    return f"POPLAR version {SDK_VERSION} ({outputs.own_version()})"  # Builds cut out the third word.


def add_arguments(parser: Parser) -> None:
    summary = f"names between commas, or a JSON list (default: {','.join(ARCHITECTURES)})"
    options.add_source_arguments(parser, type=options.target_list, action="extend", help=summary)
    outputs.add_arguments(parser, _version)


def execute(arguments: argparse.Namespace) -> None:
    files = arguments.files
    build = Build(files, arguments.target, [*outputs.compiler_flags(arguments), *environment_flags()])

    def make() -> bytes:
        if not outputs.wants_text(arguments):
            return build.archive()
        if not build.flags:
            raise UsageError(f"text is written only for {' or '.join(ARCHITECTURES)}; name one with --target")
        return next(build.each(lambda arch, flags: outputs.text(arguments, files, arch, flags)))

    def headers() -> list[str]:
        lists = build.each(lambda arch, flags: compiler.headers_of(files, arch=arch, flags=flags))
        return sorted({name for names in lists for name in names})

    outputs.write(arguments, make, headers)
    for arch, error in build.failures.items():
        reason = printable(str(error).partition("\n")[0])
        print(f"ipusim: warning: the output has no code for {arch}: {reason}", file=sys.stderr)
