"""Translated code leaves infinities and NaNs to the interpreter."""

import functools
import operator
from collections.abc import Iterable, Iterator

from ipusim.machine.host.ir import Type, Value

_LEAST_VECTOR = 16  # Bytes.


def are_finite(values: Iterable[Value]) -> Iterator[Value]:
    """Conditions that all hold only if they are. A sum is finite only if all its terms are."""
    by_type: dict[Type, list[Value]] = {}
    for value in values:
        by_type.setdefault(value.type, []).append(value)
    for type, terms in by_type.items():
        total = functools.reduce(operator.add, terms)
        zeros = total - total
        if type.size >= _LEAST_VECTOR:
            yield zeros.view(Type("int", 8 * type.size)).eq(0)
        else:
            yield zeros.compare("ord", 0.0).all()
