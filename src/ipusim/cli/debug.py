"""`ipusim debug`: run one vertex, or an executable, under the debugger."""

import argparse

from ipusim.cli import invocation
from ipusim.cli.options import Parser
from ipusim.debug.console import Console


def add_arguments(parser: Parser) -> None:
    invocation.add_arguments(parser)
    add = parser.add_argument_group("debugger").add_argument
    add("--run", action="store_true", help="run at once, and open at the fault if there is one")
    add("-ex", dest="commands", action="append", default=[], metavar="COMMAND", help="do this first")


def execute(arguments: argparse.Namespace) -> None:
    call = invocation.prepare(arguments)
    with call.debugger() as debugger:
        console = Console(debugger)
        print(
            f"Debugging {call.name}.",
            "`run` goes to the first breakpoint or fault; `help` lists the commands.",
        )
        if not any(map(console.onecmd, [*arguments.commands, *["run"] * arguments.run])):
            console.converse()
