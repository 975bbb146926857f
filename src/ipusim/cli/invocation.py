"""One run of a vertex or an executable as a command line describes it, for every command that runs one.

`add_arguments(parser)` adds the files, the values and the options of a run, and `prepare(arguments)` compiles
or loads, and gives a `Call`.
"""

import argparse
import dataclasses
import os
import re

import ipusim
from ipusim.arch.floating_point import FloatingPoint
from ipusim.cli import options, values
from ipusim.cli.calls import Call, ExecutableCall, VertexCall
from ipusim.cli.options import Parser, UsageError, natural
from ipusim.declarations import connectable
from ipusim.errors import suggestion
from ipusim.executable.file import is_executable
from ipusim.graph.fields import describe, find
from ipusim.library import Library
from ipusim.objects.vertices import Vertex

_ASSIGNMENT = re.compile(r"(?!\d)(\w[\w.:/-]*)=(.*)", re.DOTALL)
_RUN_OPTIONS = (
    "sanitize",
    "max_cycles",
    "seed",
    "stack_size",
    "floating_point",
    "tight_alignment",
    "translate",
)


def _floating_point(text: str) -> FloatingPoint:
    known = [field.name for field in dataclasses.fields(FloatingPoint)]
    for name in text.split(","):
        if name not in known:
            raise argparse.ArgumentTypeError(f"unknown behaviour {name!r}{suggestion(name, known)}")
    return FloatingPoint(**dict.fromkeys(text.split(","), True))


def add_arguments(parser: Parser) -> None:
    parser.usage = "%(prog)s FILE... [--vertex NAME] [FIELD=VALUE...] [options]"
    parser.usage += "\n       %(prog)s EXECUTABLE [--program N] [TENSOR=VALUE...] [options]"
    parser.epilog = f"A value is {values.SYNTAX}."
    parser.add_argument(
        "operands",
        nargs="+",
        metavar="FILE, FIELD=VALUE",
        help="source or object files, and a value for each field; or an executable, and its inputs",
    )
    parser.add_argument("--vertex", "-v", metavar="NAME", help="needed if the files declare more than one")
    parser.add_argument("--program", type=natural, metavar="N", help="of an executable; by default 0")
    options.add_compiler_arguments(parser)
    add = parser.add_argument_group("machine").add_argument
    add(
        "--sanitize",
        action="store_true",
        default=None,
        help="find bad indices, uninitialised values and races",
    )
    add(
        "--tight-alignment",
        action="store_true",
        default=None,
        help="align fields only as far as they declare",
    )
    add(
        "--no-translate",
        dest="translate",
        action="store_false",
        default=None,
        help="interpret all code: slower, with the same results and cycles",
    )
    add("--max-cycles", type=natural, metavar="N", help="fault with a timeout after N cycles")
    add("--seed", type=natural, metavar="N", help="seed the random number generators")
    add("--stack-size", type=natural, metavar="BYTES", help="for code with recursion or indirect calls")
    add(
        "--floating-point",
        type=_floating_point,
        metavar="LIST",
        help="switch on any of invalid,divide,overflow,stochastic,nanoo",
    )


def _split(operands: list[str]) -> tuple[list[str], dict[str, str]]:
    files, texts = [], {}
    for operand in operands:
        assignment = _ASSIGNMENT.fullmatch(operand)
        if not assignment or os.path.isfile(operand):
            files.append(operand)
        elif assignment[1] in texts:
            raise UsageError(f"field {assignment[1]!r} is given more than one value")
        else:
            texts[assignment[1]] = assignment[2]
    if not files:
        raise UsageError("no source or object file is given")
    return files, texts


def _choose(library: Library, name: str | None, files: list[str]) -> Vertex:
    if name is not None:
        return library.codelets.find_vertex(name)
    vertices = list(library.codelets.vertices.values())
    if not vertices:
        raise UsageError(f"no vertex is declared in {', '.join(files)}")
    if len(vertices) > 1:
        names = [vertex.name for vertex in vertices[:10]]
        names += [f"and {len(vertices) - 10} more, which `ipusim info` lists"] if len(vertices) > 10 else []
        raise UsageError("\n  ".join(["choose one of these with --vertex:", *names]))
    return vertices[0]


def prepare(arguments: argparse.Namespace) -> Call:
    files, texts = _split(arguments.operands)
    given = {name: value for name in _RUN_OPTIONS if (value := getattr(arguments, name)) is not None}
    if any(map(_names_an_executable, files)):
        if len(files) > 1 or arguments.vertex or arguments.flags:
            raise UsageError("an executable is complete: give no other file, vertex or compiler flag with it")
        return ExecutableCall(files[0], arguments.program or 0, texts, given)
    if arguments.program is not None:
        raise UsageError("--program chooses among the programs of an executable")
    library = ipusim.compile(*files, **options.compiler_settings(arguments, files))
    vertex = _choose(library, arguments.vertex, files)
    known, fields = connectable(vertex), {}
    for name, text in texts.items():
        field = find(vertex, known, name)
        try:
            fields[name] = values.parse(text, values.Recipient.of(field))
        except UsageError as error:
            raise UsageError(f"{describe(vertex, field)}: {error}") from None
    return VertexCall(files, library, vertex, fields, given)


def _names_an_executable(path: str) -> bool:
    return path.endswith(".ipuexe") or (os.path.isfile(path) and is_executable(path))
