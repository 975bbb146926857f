"""`ipusim trace`: list each instruction that one vertex runs."""

import argparse

from ipusim.cli import invocation
from ipusim.cli.options import Parser, natural


def add_arguments(parser: Parser) -> None:
    invocation.add_arguments(parser)
    add = parser.add_argument_group("threads, by default all").add_argument
    add("--worker", dest="workers", action="append", type=natural, metavar="N", help="trace this worker")
    add("--supervisor", dest="workers", action="append_const", const=None, help="trace the supervisor")


def execute(arguments: argparse.Namespace) -> None:
    call = invocation.prepare(arguments)
    with call.debugger() as debugger:
        for instruction in debugger.trace(workers=arguments.workers):
            print(instruction)
