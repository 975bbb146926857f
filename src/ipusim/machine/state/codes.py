"""The numbers by which generated code and the host tell each other what a context is doing."""

from enum import IntEnum


class Variant(IntEnum):
    """Code is generated for one of these, so that the usual case pays nothing for the others."""

    SUPERVISOR = 0
    WORKER = 1
    ROUNDING_WORKER = 2  # Stochastic or directed rounding is on.
    # Translations of the last two for use in a window. Other code looks at run time whether it is in one.
    TENTATIVE_WORKER = 3
    TENTATIVE_ROUNDING_WORKER = 4

    @property
    def is_tentative(self) -> bool:
        return self >= Variant.TENTATIVE_WORKER

    @property
    def of_context(self) -> "Variant":
        """What the field `variant` holds while code of this variant runs."""
        return Variant(self - TENTATIVE_STEP) if self.is_tentative else self

    @property
    def is_worker(self) -> bool:
        return self is not Variant.SUPERVISOR

    @property
    def mode(self) -> str:
        """As the instruction table calls it."""
        return "worker" if self.is_worker else "supervisor"


TENTATIVE_STEP = Variant.TENTATIVE_WORKER - Variant.WORKER


class Status(IntEnum):
    """What a context is doing. All but the first two are requests of the supervisor."""

    IDLE = 0
    RUNNING = 1
    LAUNCH_ONE = 2
    LAUNCH_ALL = 3
    JOIN = 4
    RETURNED = 5
    BARRIER = 6  # From here on, it waits for something outside the tile.
    ABSTAINING = 7
    TIMED = 8  # The fabric is carrying out an exchange instruction.


class Stop(IntEnum):
    """Why native code gave up a tile."""

    NONE = 0
    PAUSED = 1  # It reached the horizon.
    FINISHED = 2
    WAITING = 3  # For a barrier or for the fabric.
    FAULTED = 4
    UNKNOWN_WORD = 5  # The interpreter has no handler for `TILE.word` yet.
    HOT = 6  # The code at `TILE.stop_pc` may be worth translating.
    MISPREDICTED = 7  # Region `TILE.word` keeps meeting infinities and NaNs.
    TRAPPED = 8


class Outcome(IntEnum):
    """How an interpreter handler or a translated region ended."""

    NEXT = 0
    FORWARD = 1  # To a later block.
    BACKWARD = 2  # Every loop has such a branch, so only here does a context yield.
    FAULTED = 3
    BAILED = 4  # A region met something that only the interpreter handles.
    REFUSED = 5  # A region has no entry for this state.
