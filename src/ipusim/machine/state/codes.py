"""The numbers by which generated code and the host tell each other what a context is doing."""

from enum import IntEnum


class Variant(IntEnum):
    """Code is generated for one of these, so that the usual case pays nothing for the others."""

    SUPERVISOR = 0
    WORKER = 1
    ROUNDING_WORKER = 2  # Stochastic or directed rounding is on.

    @property
    def is_worker(self) -> bool:
        return self is not Variant.SUPERVISOR

    @property
    def mode(self) -> str:
        """As the instruction table calls it."""
        return "worker" if self.is_worker else "supervisor"


class Status(IntEnum):
    """What a context is doing. All but the first two are requests of the supervisor."""

    IDLE = 0
    RUNNING = 1
    LAUNCH_ONE = 2
    LAUNCH_ALL = 3
    JOIN = 4
    RETURNED = 5
    BARRIER = 6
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
    HOT = 6  # The current context is at code that may be worth translating.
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
