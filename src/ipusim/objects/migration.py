"""Objects of format 1, whose calling convention differs in two ways.

They pad a 64-bit variadic argument to a multiple of 8 bytes, and return a 128-bit vector through a pointer.
Among themselves they agree, and the runtime keeps a `printf` family for them. To catch a call between old and
new code, each side marks function names with weak symbols, which survive when objects are joined.
"""

from collections.abc import Container, Iterable
from dataclasses import replace

from ipusim.errors import LinkError
from ipusim.objects.model import SUPERVISOR_SUFFIX, TEMPORARY_PREFIX, ObjectFile, Symbol

OLD_MARK = f"{TEMPORARY_PREFIX}convention1."  # On every global name that old code defines or uses.
_NEW_MARK = f"{TEMPORARY_PREFIX}convention2."  # On those for which new code would disagree with it.
_PADDED = {
    f"{list}{sink}printf{mode}": f"__ipusim_padded_{list}{sink}printf{mode}"
    for list in ("", "v")
    for sink in ("", "f", "s", "sn")
    for mode in ("", SUPERVISOR_SUFFIX)
}


def migrate(obj: ObjectFile) -> None:
    """Make an object that was read from the file of an earlier release fit to link."""
    if obj.version != 1:
        return
    for name, padded in _PADDED.items():
        if name in obj.symbols:  # Other old objects will look for this `printf` under the new name.
            obj.symbols[padded] = replace(obj.symbols[name], name=padded)
    for section in obj.sections:
        section.relocations = [
            r._replace(symbol=_PADDED.get(r.symbol, r.symbol)) for r in section.relocations
        ]
    _mark(obj, OLD_MARK, _global_names(obj))


def mark_changed(obj: ObjectFile, functions: Container[str]) -> None:
    """Note which of `functions`, whose convention is not that of format 1, a new object defines or uses."""
    _mark(obj, _NEW_MARK, [name for name in _global_names(obj) if name in functions])


def check_conventions(obj: ObjectFile, old_marks: dict[str, ObjectFile]) -> None:
    """Refuse `obj` if it disagrees about a function with one of the objects that hold `old_marks`."""
    for mark in obj.symbols:
        function = mark.removeprefix(_NEW_MARK)
        if function != mark and (old := old_marks.get(OLD_MARK + function)):
            raise LinkError(
                f"this object is from an earlier ipusim, and disagrees with {obj.name} on how {function!r} is"
                " called: 64-bit variadic arguments and 128-bit vector results have moved."
                " Compile its sources again",
                old.name,
            )


def _global_names(obj: ObjectFile) -> list[str]:
    used = {relocation.symbol for section in obj.sections for relocation in section.relocations}
    exported = {name for name, symbol in obj.symbols.items() if symbol.binding != "local"}
    return sorted({name.removesuffix(SUPERVISOR_SUFFIX) for name in exported | (used - obj.symbols.keys())})


def _mark(obj: ObjectFile, prefix: str, names: Iterable[str]) -> None:
    obj.symbols |= {prefix + name: Symbol(prefix + name, None, 0, binding="weak") for name in names}
