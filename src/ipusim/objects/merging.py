"""Several objects as one."""

import dataclasses
import itertools
from collections.abc import Sequence

from ipusim.objects.codelets import Codelets
from ipusim.objects.model import ObjectFile


def unused_name(name: str, taken: set[str]) -> str:
    """`name`, or if that is taken, `name` with a number. The result is taken in its turn."""
    numbered = (f"{name}.{number}" for number in itertools.count(len(taken)))
    result = next(choice for choice in itertools.chain([name], numbered) if choice not in taken)
    taken.add(result)
    return result


def merge_objects(objects: Sequence[ObjectFile], arch: str) -> ObjectFile:
    """Names of sections and local symbols that would collide get a number."""
    codelets = Codelets(arch)
    for obj in objects:
        codelets.add_object(obj)
    merged = ObjectFile(", ".join(dict.fromkeys(obj.name for obj in objects)), arch)
    merged.initializers = codelets.initializers()
    taken: set[str] = set()
    for obj in codelets.objects:
        taken |= {symbol.name for symbol in obj.symbols.values() if symbol.binding != "local"}
        taken |= {r.symbol for section in obj.sections for r in section.relocations} - obj.symbols.keys()
    for obj in codelets.objects:
        _append(merged, obj, codelets, taken)
    return merged


def _append(merged: ObjectFile, obj: ObjectFile, codelets: Codelets, taken: set[str]) -> None:
    symbols = [s for s in obj.symbols.values() if s.binding == "local" or codelets.resolve(s.name) is obj]
    names = {s.name: unused_name(s.name, taken) if s.binding == "local" else s.name for s in symbols}
    labelled = {symbol.section for symbol in symbols}
    numbers: dict[int | None, int | None] = {None: None}
    for number, section in enumerate(obj.sections):
        if section.data or number in labelled:
            numbers[number] = len(merged.sections)
            name = unused_name(section.name, taken)
            relocations = [r._replace(symbol=names.get(r.symbol, r.symbol)) for r in section.relocations]
            merged.sections.append(dataclasses.replace(section, name=name, relocations=relocations))
            if section.name in obj.stack_usage:
                merged.stack_usage[name] = obj.stack_usage[section.name]
    for symbol in symbols:
        name = names[symbol.name]
        merged.symbols[name] = dataclasses.replace(symbol, name=name, section=numbers[symbol.section])
        if symbol.name in obj.stack_usage:
            merged.stack_usage[name] = obj.stack_usage[symbol.name]
