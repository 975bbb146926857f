"""The options that `Engine` and `Library.run` share."""

import numbers
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ipusim.arch import memory
from ipusim.arch.floating_point import FloatingPoint
from ipusim.engine.sanitizer.settings import Sanitizer
from ipusim.errors import GraphError
from ipusim.machine.policy import Translate, policy_of

if TYPE_CHECKING:
    from ipusim.engine.instruments import Instrument

DEFAULT_STACK_SIZE = 4096


def expect_integer(name: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise GraphError(f"{name} must be an integer from {low} to {high}, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class Options:
    sanitize: Any = False
    profile: bool = False
    threads: int | None = None
    seed: int | None = None
    stack_size: int | None = None
    floating_point: FloatingPoint | None = None
    tight_alignment: bool = False
    translate: Translate = True
    instruments: tuple[type["Instrument"], ...] = ()  # Besides those that the options above ask for.

    def __post_init__(self) -> None:
        for name, low, high in (("threads", 1, 4096), ("seed", 0, 2**64 - 1), ("stack_size", 0, memory.SIZE)):
            if (value := getattr(self, name)) is not None:
                expect_integer(name, value, low, high)
        if not isinstance(self.sanitize, bool | int | np.bool_ | Sanitizer | None):
            raise GraphError(f"sanitize must be True, False or an ipusim.Sanitizer, not {self.sanitize!r}")
        if not isinstance(self.floating_point, FloatingPoint | None):
            raise GraphError(f"floating_point must be an ipusim.FloatingPoint, not {self.floating_point!r}")
        policy_of(self.translate)

    @property
    def fallback_stack(self) -> int:
        return DEFAULT_STACK_SIZE if self.stack_size is None else int(self.stack_size)
