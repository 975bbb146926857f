"""The `-M` options of `cc` and `popc`: a Makefile rule that names the headers which the sources read."""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path

from ipusim.cli.options import Parser


def add_arguments(parser: Parser) -> None:
    group = parser.add_argument_group("dependencies", "The forms with MM leave out ipusim's own headers.")
    parser.set_defaults(rule=None)
    for names, summary in (
        (("-M", "-MM"), "write only a Makefile rule, by default to standard output"),
        (("-MD", "-MMD"), "also write the rule, by default to the output's name with .d"),
    ):
        for name in names:
            group.add_argument(name, dest="rule", action="store_const", const=name, help=summary)
    group.add_argument("-MF", dest="rule_file", type=Path, metavar="FILE", help="where the rule goes")
    group.add_argument("-MT", dest="goals", action="append", metavar="TARGET", help="the rule's target")
    group.add_argument(
        "-MQ", dest="goals", action="append", metavar="TARGET", type=_quote, help="the same, quoted"
    )
    group.add_argument("-MP", dest="phony", action="store_true", help="add an empty rule for each header")


def rule(arguments: argparse.Namespace, goal: Path, headers: Iterable[str]) -> str:
    if arguments.rule.startswith("-MM"):
        from ipusim import clang

        headers = [name for name in headers if not clang.is_bundled(name)]
    here = Path.cwd()
    paths = [path.relative_to(here) if path.is_relative_to(here) else path for path in map(Path, headers)]
    names = [_quote(str(path)) for path in paths]
    goals = " ".join(arguments.goals or [_quote(str(goal))])
    text = " \\\n  ".join([f"{goals}:", *map(_quote, arguments.files), *names]) + "\n"
    return text + "".join(f"{name}:\n" for name in names if arguments.phony)


def _quote(name: str) -> str:
    return re.sub(r"[ #:]", r"\\\g<0>", name).replace("$", "$$")
