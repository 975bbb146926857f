"""Choose a command, run it, and turn its errors into an exit status.

Each command is the module of its name, with `add_arguments(parser)` and `execute(arguments)`. Only the chosen
one is imported.
"""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import ipusim
from ipusim.cli.options import Parser
from ipusim.errors import Error, suggestion
from ipusim.version import VERSION

COMMANDS = {
    "run": "compile source files and run one vertex, or run an executable",
    "debug": "run a vertex or an executable under the debugger, forwards and backwards",
    "dap": "be an editor's debugger, by the Debug Adapter Protocol on standard input and output",
    "flags": "print a compile_flags.txt, with which clangd understands codelets",
    "trace": "list each instruction that one vertex runs",
    "profile": "show where the cycles of a vertex, an executable or a profile go, or compare two profiles",
    "info": "list the vertices of source or object files, with their fields",
    "cc": "compile source files to an ELF object for one architecture",
    "popc": "compile source files to a .gp file for every architecture, as the SDK's popc does",
    "objdump": "disassemble an object or source file",
    "pod": "under mpiexec, run a program once, with its chips shared among the ranks",
    "sdk": "build and install the SDK that C++ host programs compile against",
    "demo": "run a small codelet, written in C++ and in assembly",
}
_FAILED, _INTERRUPTED, _PIPE_CLOSED = 1, 130, 141  # The last two are what shells report for the signals.
_YOUNG_OBJECTS = 200_000  # More than starting up makes.


def _overview(words: Sequence[str]) -> None:
    """Answer a command line that names no command, and exit."""
    parser = argparse.ArgumentParser(
        prog="ipusim",
        usage="ipusim COMMAND ...",
        description=ipusim.__doc__,
        epilog="commands:\n"
        + "".join(f"  {name:9}{summary}\n" for name, summary in COMMANDS.items())
        + "\n`ipusim COMMAND --help` lists a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"ipusim {VERSION}")
    if not words:
        parser.exit(2, parser.format_help())
    parser.parse_known_args(words[:1])
    parser.error(f"unknown command {words[0]!r}{suggestion(words[0], COMMANDS)}")


def _execute(words: Sequence[str]) -> None:
    if not words or words[0] not in COMMANDS:
        _overview(words)
    command = import_module(f"{__package__}.{words[0]}")
    summary = COMMANDS[words[0]]
    parser = Parser(prog=f"ipusim {words[0]}", description=f"{summary[0].upper()}{summary[1:]}.")
    command.add_arguments(parser)
    command.execute(parser.read(words[1:]))
    sys.stdout.flush()


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    # Importing NumPy would start a BLAS thread for each core, and no command needs them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if argv is None:  # The process is ours. Collections among modules' objects would free nothing.
        gc.set_threshold(_YOUNG_OBJECTS)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _execute(sys.argv[1:] if argv is None else argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt as interrupt:
        print("ipusim: interrupted", *getattr(interrupt, "__notes__", ()), sep="\n", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it again at exit.
        return _PIPE_CLOSED
    except Error as error:
        print(f"ipusim: error: {error}", file=sys.stderr)
        return _FAILED
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"ipusim: error: {place}{error.strerror or error}", file=sys.stderr)
        return _FAILED
    return 0
