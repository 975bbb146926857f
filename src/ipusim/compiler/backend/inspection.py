"""Requests to look at functions between passes. Importing this loads none of the back end."""

from typing import NamedTuple


class Inspection(NamedTuple):
    print_after: frozenset[str] = frozenset()  # Names of passes.
    verify: bool = False
