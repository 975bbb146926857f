"""Lower everything that some files define, for `ipusim cc`."""

from collections.abc import Iterator

from ipusim.compiler.unit import Unit
from ipusim.errors import CompileError
from ipusim.objects.model import SUPERVISOR_SUFFIX, ObjectFile


def lower_all(unit: Unit) -> Iterator[tuple[str, ObjectFile]]:
    """Each symbol in the modes that it can run in: a later link may call it from either."""
    for symbol in unit.symbols:
        if symbol.endswith(SUPERVISOR_SUFFIX):
            continue
        failures = []
        modes = [name for name in (symbol, symbol + SUPERVISOR_SUFFIX) if name in unit.symbols]
        for name in modes:
            try:
                if obj := unit.provide(name):
                    yield name, obj
            except CompileError as error:
                failures.append(error)
        if len(failures) == len(modes):
            raise failures[0]
