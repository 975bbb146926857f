"""`ipusim profile`: profile one vertex or an executable, or report on saved profiles."""

import argparse
from pathlib import Path

from ipusim import profile
from ipusim.cli import invocation
from ipusim.cli.options import Parser, UsageError, check_output, natural

_GZIP_MAGIC = b"\x1f\x8b"


def add_arguments(parser: Parser) -> None:
    invocation.add_arguments(parser)
    parser.usage = f"{parser.usage}\n       %(prog)s SAVED [options]\n       %(prog)s BEFORE AFTER"
    add = parser.add_argument_group("reports").add_argument
    add("--save", "-o", type=Path, metavar="FILE.profile", help="write the profile")
    add("--html", type=Path, metavar="FILE.html", help="write a page that works offline")
    add("--trace", type=Path, metavar="FILE.json", help="write a timeline for Perfetto")
    add("--rows", type=natural, default=8, metavar="N", help="of each table in the summary")


def _is_profile(operand: str) -> bool:
    path = Path(operand)
    if "=" in operand and not path.exists():
        return False
    with path.open("rb") as file:
        return path.suffix == ".profile" or file.read(2) == _GZIP_MAGIC


def execute(arguments: argparse.Namespace) -> None:
    operands = arguments.operands
    outputs = {"save": arguments.save, "save_html": arguments.html, "save_trace": arguments.trace}
    for path in filter(None, outputs.values()):
        check_output(path, operands)
    if not any(map(_is_profile, operands)):
        profiles = [invocation.prepare(arguments).run(profile=True).run.profile]
    elif len(operands) > 2:
        raise UsageError("give one saved profile to show it, or two to compare them")
    else:
        profiles = [profile.load(operand) for operand in operands]
    for method, path in outputs.items():
        if path:
            getattr(profiles[-1], method)(path)
    print(
        profile.compare(profiles[0], profiles[1], arguments.rows)
        if profiles[1:]
        else profiles[0].summary(arguments.rows)
    )
