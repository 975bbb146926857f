"""`ipusim info`: the vertices that files declare."""

import argparse
import dataclasses
import json

from ipusim import compiler
from ipusim.cli import options
from ipusim.cli.options import Parser
from ipusim.objects.vertices import Field, Vertex

_BASES = {"worker": "Vertex", "multi": "MultiVertex", "supervisor": "SupervisorVertex"}
_JSON_VERTEX = ("name", "kind", "entry", "size", "external", "file", "line")
_JSON_FIELD = (
    "name",
    "direction",
    "type",
    "dtype",
    "layout",
    "row_layout",
    "shape",
    "offset",
    "alignment",
    "interleaved",
)


def add_arguments(parser: Parser) -> None:
    options.add_source_arguments(parser)
    parser.add_argument("--vertex", "-v", metavar="NAME", help="show only this one")
    parser.add_argument("--json", action="store_true", help="print a JSON list of the vertices")


def _columns(field: Field) -> list[str]:
    dimensions = "".join(f"[{length}]" for length in field.shape)
    if field.layout not in ("INLINE", "POINTER"):
        dimensions = "[][]" if field.nested else "[]"
    details = [f"{field.layout} of {field.row_layout}" if field.row_layout else field.layout]
    details += [f"aligned to {field.alignment}"] if field.alignment > field.element_size else []
    details += ["interleaved"] if field.interleaved else []
    return [field.name, field.direction, field.type + dimensions, f"at {field.offset}", ", ".join(details)]


def _show(vertex: Vertex) -> None:
    facts = [_BASES[vertex.kind], f"{vertex.size} bytes of state"]
    facts += [f"external: {vertex.entry}"] if vertex.external else []
    facts += [f"{vertex.file}:{vertex.line}"] if vertex.file else []
    print(f"{vertex.name}  ({', '.join(facts)})")
    rows = [_columns(field) for field in vertex.fields.values()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(" ", "  ".join(map(str.ljust, row, widths)).rstrip())
    for constraint in vertex.constraints:
        print(f"  {constraint.kind}({constraint.first}) != {constraint.kind}({constraint.second})")


def _as_json(vertex: Vertex) -> dict[str, object]:
    return {
        **{key: getattr(vertex, key) for key in _JSON_VERTEX},
        "fields": [{key: getattr(field, key) for key in _JSON_FIELD} for field in vertex.fields.values()],
        "constraints": [dataclasses.asdict(constraint) for constraint in vertex.constraints],
    }


def execute(arguments: argparse.Namespace) -> None:
    codelets = compiler.compile_files(
        arguments.files, **options.compiler_settings(arguments, arguments.files)
    )
    vertices = (
        [codelets.find_vertex(arguments.vertex)] if arguments.vertex else list(codelets.vertices.values())
    )
    if arguments.json:
        print(json.dumps([_as_json(vertex) for vertex in vertices], indent=2))
        return
    for vertex in vertices:
        _show(vertex)
    if not vertices:
        print(f"no vertex is declared in {', '.join(arguments.files)}")
