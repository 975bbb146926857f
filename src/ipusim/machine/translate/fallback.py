"""What happens when code cannot be translated: the interpreter keeps it, and the user hears of it once."""

import warnings
from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")


class TranslationWarning(RuntimeWarning):
    """Some code could not be translated. It is interpreted: slower, with the same bits and cycles."""


class Fallback:
    def __init__(self) -> None:
        self._has_warned = False

    def attempt(self, action: Callable[[], _Result], pc: int) -> _Result | None:
        """The result of a step in translating the code at `pc`, or None if it fails for any reason."""
        try:
            return action()
        except TranslationWarning:
            raise  # From an attempt inside this one, under a filter that makes it an error.
        except Exception as error:
            if not self._has_warned:
                self._has_warned = True
                cause = str(error).partition("\n")[0]
                message = (
                    f"ipusim could not translate the code at {pc:#x} ({type(error).__name__}: {cause}), so "
                    "it is interpreted: slower, with the same results and cycles. translate=False or "
                    "--no-translate switches translation off"
                )
                warnings.warn(message, TranslationWarning, stacklevel=1)
            return None
