"""Put one architecture's objects into an archive, in parts small enough to load for one vertex."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ipusim.objects import serial
from ipusim.objects.archive import ArchiveWriter, Extent
from ipusim.objects.codelets import Codelets
from ipusim.objects.migration import OLD_MARK
from ipusim.objects.model import ObjectFile
from ipusim.objects.vertices import Vertex


def add_code(
    writer: ArchiveWriter, arch: str, objects: Sequence[ObjectFile], vertices: Iterable[Vertex]
) -> None:
    """Of several definitions of a symbol, the index names the one that a link would use."""
    codelets = Codelets(arch)
    for obj in objects:
        codelets.add_object(obj)
    extents: list[Extent] = []
    exporters: dict[str, int] = {}
    old_objects = []
    for obj in codelets.objects:
        won = {
            s.name for s in obj.symbols.values() if s.binding != "local" and codelets.resolve(s.name) is obj
        }
        is_old = any(name.startswith(OLD_MARK) for name in obj.symbols)
        is_anonymous = all(symbol.binding == "local" for symbol in obj.symbols.values())
        if not won and not is_anonymous:
            continue
        if is_old:
            old_objects.append(len(extents))
        for part in [obj] if is_old else split(obj):
            for name in part.symbols:
                if name in won:
                    exporters.setdefault(name, len(extents))
            extents.append(writer.add(serial.dump_object(replace(part, initializers=[], warnings=[]))))
    writer.indexes[arch] = writer.add_json(
        {
            "objects": extents,
            "symbols": exporters,
            "old_objects": old_objects,
            "vertices": {vertex.name: writer.add_json(serial.vertex_to_json(vertex)) for vertex in vertices},
            "initializers": codelets.initializers(),
        }
    )


def split(obj: ObjectFile) -> list[ObjectFile]:
    """Objects that together link as `obj` does. Sections that share a local symbol stay together."""
    groups = _groups(obj)
    if len(groups) < 2:
        return [obj] if obj.symbols else []
    parts = [
        ObjectFile(obj.name, obj.arch, [obj.sections[n] for n in group], version=obj.version)
        for group in groups
    ]
    homes = {
        number: (part, position)
        for part, group in zip(parts, groups, strict=True)
        for position, number in enumerate(group)
    }
    shared = {}
    for name, symbol in obj.symbols.items():
        if symbol.section is not None:
            part, position = homes[symbol.section]
            part.symbols[name] = replace(symbol, section=position)
        elif symbol.binding != "local":
            shared[name] = symbol
    for part in parts:
        used = (obj.symbols.get(r.symbol) for section in part.sections for r in section.relocations)
        part.symbols |= shared | {symbol.name: symbol for symbol in used if symbol and symbol.section is None}
        names = [*part.symbols, *(section.name for section in part.sections)]
        part.stack_usage = {name: obj.stack_usage[name] for name in names if name in obj.stack_usage}
    return [part for part in parts if part.symbols]


def _groups(obj: ObjectFile) -> list[list[int]]:
    """The numbers of the sections, grouped by references to local symbols."""
    leaders = list(range(len(obj.sections)))

    def leader(number: int) -> int:
        while leaders[number] != number:
            leaders[number] = leaders[leaders[number]]
            number = leaders[number]
        return number

    for number, section in enumerate(obj.sections):
        for relocation in section.relocations:
            symbol = obj.symbols.get(relocation.symbol)
            if symbol and symbol.binding == "local" and symbol.section is not None:
                leaders[leader(symbol.section)] = leader(number)
    groups: dict[int, list[int]] = {}
    for number in range(len(obj.sections)):
        groups.setdefault(leader(number), []).append(number)
    return list(groups.values())
