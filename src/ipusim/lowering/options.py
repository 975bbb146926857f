"""The options that shape a layout."""

from dataclasses import dataclass

from ipusim.arch import memory
from ipusim.values import expect_integer

DEFAULT_STACK_SIZE = 4096


@dataclass(frozen=True, kw_only=True)
class LayoutOptions:
    stack_size: int | None = None
    tight_alignment: bool = False
    keeps_variables_whole: bool = False  # As Poplar does. A kernel may then reach beyond its field.
    copies_must_fit: bool = False  # If not, a tile too full for the code of its copies gets only a warning.

    def __post_init__(self) -> None:
        if self.stack_size is not None:
            expect_integer("stack_size", self.stack_size, 0, memory.SIZE)

    @property
    def fallback_stack(self) -> int:
        """Bytes for code whose need is unknown."""
        return DEFAULT_STACK_SIZE if self.stack_size is None else int(self.stack_size)
