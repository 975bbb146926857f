"""What generated code depends on, besides the instructions that it runs."""

from typing import NamedTuple


class Setup(NamedTuple):
    arch: str
