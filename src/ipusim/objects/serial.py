"""Objects and vertices as JSON: for the disk cache, archives, and what ELF has no place for.

Users' files hold these forms, so a change to one needs a new version of those formats.
"""

import base64
import dataclasses
import json
from typing import Any

from ipusim.objects.model import (
    Frame,
    LineRow,
    LocalRow,
    ObjectFile,
    Relocation,
    Section,
    StackUsage,
    StatementRow,
    Symbol,
    Traits,
    UnwindRow,
)
from ipusim.objects.vertices import Constraint, Field, Vertex


def rows_to_json(section: Section) -> dict[str, Any]:
    """A section's rows, and its variables. Each distinct frame is stored once."""
    numbers: dict[Frame, int] = {}
    lines = [
        [row.offset, *(numbers.setdefault(frame, len(numbers)) for frame in row.frames)]
        for row in section.lines
    ]
    traits = [row.traits for row in section.lines]
    stored = {"frames": list(numbers), "lines": lines, "traits": traits, "unwind": section.unwind}
    views = [row.view for row in section.lines] if section.variables else []
    seldom = {
        "views": views,
        "variables": section.variables,
        "locals": section.locals,
        "statements": section.statements,
    }
    return stored | {name: rows for name, rows in seldom.items() if rows}


def set_rows(section: Section, stored: dict[str, Any]) -> Section:
    frames = [Frame(*frame) for frame in stored["frames"]]
    none = [0] * len(stored["lines"])
    section.lines = [
        LineRow(row[0], tuple([frames[number] for number in row[1:]]), Traits(bits), view)
        for row, bits, view in zip(
            stored["lines"], stored.get("traits", none), stored.get("views", none), strict=True
        )
    ]
    section.unwind = [
        UnwindRow(offset, register, distance, tuple(map(tuple, saved)))
        for offset, register, distance, saved in stored["unwind"]
    ]
    section.locals = [LocalRow(*row) for row in stored.get("locals", ())]
    section.statements = [StatementRow(*row) for row in stored.get("statements", ())]
    section.variables = stored.get("variables", "")
    return section


def dump_object(obj: ObjectFile) -> bytes:
    sections = [
        (s.name, s.kind, base64.b64encode(s.data).decode(), s.alignment, s.relocations, rows_to_json(s))
        for s in obj.sections
    ]
    symbols = [(s.name, s.section, s.value, s.size, s.binding, s.kind) for s in obj.symbols.values()]
    stored = (
        obj.name,
        obj.arch,
        sections,
        symbols,
        obj.stack_usage,
        obj.initializers,
        obj.version,
        obj.warnings,
    )
    return json.dumps(stored, separators=(",", ":")).encode()


def _load_section(stored: list[Any]) -> Section:
    name, kind, data, alignment, relocations, rows = stored
    relocations = [Relocation(*relocation) for relocation in relocations]
    return set_rows(Section(name, kind, base64.b64decode(data), alignment, relocations), rows)


def load_object(data: bytes) -> ObjectFile:
    """Logs the object's warnings, so that they appear whether or not the cache had it."""
    name, arch, sections, symbols, stack_usage, initializers, version, warnings = json.loads(data)
    for warning in warnings:
        import logging

        logging.getLogger("ipusim").warning("%s", warning)
    return ObjectFile(
        name,
        arch,
        [_load_section(section) for section in sections],
        {symbol[0]: Symbol(*symbol) for symbol in symbols},
        {function: StackUsage(*usage) for function, usage in stack_usage.items()},
        initializers,
        version,
        warnings,
    )


def vertex_to_json(vertex: Vertex) -> dict[str, Any]:
    return vars(vertex) | {
        "fields": [vars(field) | {"shape": list(field.shape)} for field in vertex.fields.values()],
        "constraints": [dataclasses.asdict(constraint) for constraint in vertex.constraints],
    }


def vertex_from_json(stored: dict[str, Any]) -> Vertex:
    fields = {field["name"]: Field(**field | {"shape": tuple(field["shape"])}) for field in stored["fields"]}
    constraints = tuple(Constraint(**constraint) for constraint in stored["constraints"])
    members: dict[str, Any] = {"fields": fields, "constraints": constraints}
    return Vertex(**stored | members)
