"""The definitions of all instructions. Each family registers its own as it is imported."""

from ipusim.machine.semantics import (  # noqa: F401
    accumulators,
    arithmetic,
    control,
    conversions,
    csrs,
    exchange,
    integer,
    loads_stores,
    matrix,
    paced,
    quarters,
    randomness,
    transcendentals,
    weights,
)
from ipusim.machine.semantics.registry import DEFINITIONS, Definition


def definition_of(mnemonic: str) -> Definition:
    return DEFINITIONS[mnemonic]
