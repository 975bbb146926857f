"""What the user's program and the ranks tell each other."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Order(NamedTuple):
    """To call a method of every crew of an engine, or to `open` or `close` them, or to `quit`."""

    verb: str
    arguments: tuple[Any, ...] = ()
    by_chip: Mapping[int, Any] | None = None  # One more argument, of which each crew gets its own part.
    engine: int = 0


class Printed(NamedTuple):
    text: str
    is_shown: bool  # Which of a `Printer`'s two it is for.


STOP = Order("stop")  # It has no answer, and may come while another order is being carried out.
