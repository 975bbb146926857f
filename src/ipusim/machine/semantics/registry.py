"""Binds mnemonics to the functions that define them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from ipusim.isa import forms_of

Define = TypeVar("Define", bound=Callable[..., None])


@dataclass(frozen=True)
class Definition:
    """`define` takes the cpu and an `Arg` for each operand. Its docstring is the instruction's reference."""

    define: Callable[..., None]
    static: tuple[int, ...] = ()  # Immediates that `Arg.constant` gives; each value gets its own handler.
    interpreted: bool = False  # It deals with the host or the fabric, so translated code stops before it.
    yields: bool = False  # It hands the context to the scheduler, so translated code stops after it.


DEFINITIONS: dict[str, Definition] = {}


def instruction(
    mnemonics: str, static: tuple[int, ...] = (), interpreted: bool = False, yields: bool = False
) -> Callable[[Define], Define]:
    """Define every form of the space-separated `mnemonics`."""

    def register(define: Define) -> Define:
        for mnemonic in mnemonics.split():
            assert forms_of(mnemonic) and mnemonic not in DEFINITIONS, mnemonic
            DEFINITIONS[mnemonic] = Definition(define, static, interpreted, yields)
        return define

    return register
