"""What each instruction does: one short function for each mnemonic, which emits LLVM IR."""

import functools
import importlib
import pkgutil

from ipusim.machine.semantics.registry import DEFINITIONS, Definition


@functools.cache
def _load_families() -> None:
    for family in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{family.name}")


def definition_of(mnemonic: str) -> Definition:
    _load_families()
    return DEFINITIONS[mnemonic]
