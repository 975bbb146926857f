"""Lower everything that some files define, for `ipusim cc` and `ipusim popc`."""

import contextlib
from collections.abc import Iterable

from ipusim.compiler.unit import Unit
from ipusim.errors import CompileError
from ipusim.objects.codelets import Codelets
from ipusim.objects.model import SUPERVISOR_SUFFIX, ObjectFile
from ipusim.objects.vertices import Vertex


def object_file(codelets: Codelets) -> bytes:
    from ipusim.objects.elf import write_elf

    return write_elf(lowered_objects(codelets), codelets.vertices.values(), codelets.arch)


def lowered_objects(codelets: Codelets) -> list[ObjectFile]:
    objects = codelets.all_objects()
    objects += [
        ObjectFile(code.name, code.arch, initializers=code.initializers) for code in codelets.archives
    ]
    for unit in codelets.providers:
        assert isinstance(unit, Unit)
        lowered = _lower(unit, codelets.vertices.values())
        # Supervisor code in a file that is linked later may call any function that a supervisor can run.
        for symbol in unit.symbols:
            with contextlib.suppress(CompileError):
                if symbol not in lowered and (obj := unit.provide(symbol)):
                    lowered[symbol] = obj
        counting = [obj for symbol, obj in lowered.items() if _counts(codelets, symbol, obj)]
        objects += {id(obj): obj for obj in counting}.values()
        objects.append(ObjectFile(unit.name, codelets.arch, initializers=unit.initializers()))
    return objects


def assembly_text(unit: Unit, vertices: Iterable[Vertex]) -> str:
    return "\n".join(map(unit.assembly, dict.fromkeys(unit.symbols[name] for name in _lower(unit, vertices))))


def _counts(codelets: Codelets, symbol: str, obj: ObjectFile) -> bool:
    """Whether a link of these files would use this definition, and not one from another file."""
    return codelets.link_name(symbol) == symbol and codelets.resolve(symbol) is obj


def _lower(unit: Unit, vertices: Iterable[Vertex]) -> dict[str, ObjectFile]:
    """All that the vertices reach, then the rest: for workers, or failing that for the supervisor."""
    lowered: dict[str, ObjectFile] = {}
    for vertex in vertices:
        lowered |= _reach(unit, vertex.entry, lowered)
    for symbol in unit.symbols:
        copy = symbol + SUPERVISOR_SUFFIX
        if not symbol.endswith(SUPERVISOR_SUFFIX) and copy not in lowered:
            try:
                lowered |= _reach(unit, symbol, lowered)
            except CompileError as failure:
                if copy not in unit.symbols:
                    raise
                try:
                    lowered |= _reach(unit, copy, lowered)
                except CompileError:
                    raise failure from None
    return lowered


def _reach(unit: Unit, root: str, known: dict[str, ObjectFile]) -> dict[str, ObjectFile]:
    found: dict[str, ObjectFile] = {}
    pending = [root]
    while pending:
        symbol = pending.pop()
        if symbol not in known and symbol not in found and (obj := unit.provide(symbol)):
            found[symbol] = obj
            pending += [relocation.symbol for section in obj.sections for relocation in section.relocations]
    return found
