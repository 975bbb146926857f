"""`ipusim sdk`: install what C++ host programs build against."""

import argparse
import os
import shlex
from pathlib import Path

from ipusim.cli.options import Parser
from ipusim.sdk.install import install


def add_arguments(parser: Parser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a new or empty folder, or an earlier SDK to update")
    parser.epilog = "The libraries are built with $CXX, $CXXFLAGS and $LDFLAGS."


def execute(arguments: argparse.Namespace) -> None:
    root = Path(os.path.abspath(os.path.expanduser(arguments.folder)))
    install(root)
    print(f"The SDK is ready. To use it in this shell:\n  source {shlex.quote(str(root / 'enable.sh'))}")
