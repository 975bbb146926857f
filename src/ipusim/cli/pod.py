"""`ipusim pod`: one of the ranks that share a program's chips."""

import argparse
from importlib.util import find_spec

from ipusim.cli.options import Parser, UsageError


def add_arguments(parser: Parser) -> None:
    parser.add_argument(
        "command",
        nargs=argparse.REMAINDER,
        default=[],
        metavar="COMMAND...",
        help="a program, and its arguments",
    )
    parser.epilog = (
        "For example: mpiexec -n 4 ipusim pod python train.py. The program runs once, beside rank 0."
    )


def execute(arguments: argparse.Namespace) -> None:
    if not (command := arguments.command[arguments.command[:1] == ["--"] :]):
        raise UsageError("name the program to run, as in: mpiexec -n 4 ipusim pod python train.py")
    if not find_spec("mpi4py"):
        raise UsageError("a pod needs MPI: pip install 'ipusim[pod]'")
    from ipusim.ranks.job import take_part

    raise SystemExit(take_part(command))
