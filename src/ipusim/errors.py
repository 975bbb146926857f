"""Everything that ipusim raises on purpose."""

import difflib
import re
from collections.abc import Iterable

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Messages quote users' names and files, which must not steer the terminal. Lines and tabs stay."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


class Error(Exception):
    """The base of all ipusim errors."""

    def __str__(self) -> str:
        return printable(super().__str__())


class CompileError(Error):
    """A source or object file cannot be compiled, assembled, read or linked."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message, file, line)
        self.message, self.file, self.line = message, file, line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return printable(f"{place}: {self.message}" if place else self.message)


class LinkError(CompileError):
    """A symbol is undefined or defined twice, or code does not fit where it must go."""


class ObjectError(CompileError):
    """An object file is damaged, or made for another target."""


class GraphError(Error):
    """A graph or a vertex is wired wrongly, or does not fit its tiles."""


class UnknownVertex(GraphError):
    """No codelet declares a vertex of that name."""


class UnknownField(GraphError):
    """A vertex has no field of that name."""


class TypeMismatch(GraphError):
    """Two things that must have one type do not."""


class BadMapping(GraphError):
    """A tensor or a vertex has no tile, or one that the target lacks."""


class BadConnection(GraphError):
    """A field is unconnected or cannot hold its value, writes overlap, or a constant is written."""


class BadProgram(GraphError):
    """A program is put together wrongly."""


class Aborted(Error):
    """A run has reached an `Abort`, or an `AbortOnCondition` whose predicate holds."""


class Stopped(Aborted):
    """`Engine.stop` has ended a run."""


class BadRow(GraphError):
    """A remote buffer is asked for a row that it lacks."""


class GraphWarning(UserWarning):
    """A graph is valid, but probably not what was meant."""


class TileFault(Error):
    """Code on a tile faulted.

    The machine fills in what the chip knows. The engine adds `location`, `vertex`, `backtrace` and `notes`,
    which need the sources and the placement.
    """

    def __init__(
        self,
        kind: str,
        detail: str,
        tile: int,
        worker: int | None,
        pc: int,
        address: int | None = None,
    ) -> None:
        super().__init__(kind, detail, tile, worker, pc, address)
        self.kind, self.detail = kind, detail
        self.tile, self.worker, self.pc, self.address = tile, worker, pc, address
        self.replica: int | None = None  # With replicas, `tile` is one of this replica's.
        self.chip = 0  # Counted through all replicas.
        self.location: str | None = None
        self.vertex: str | None = None
        self.backtrace: list[str] = []
        self.notes: list[str] = []

    def __str__(self) -> str:
        context = "supervisor" if self.worker is None else f"worker {self.worker}"
        place = f"{self.location}: " if self.location else ""
        context += f", pc {self.pc:#x}" if self.pc else ""
        replica = "" if self.replica is None else f" of replica {self.replica} (chip {self.chip})"
        headline = f"{place}{self.kind} on tile {self.tile}{replica}, {context}: {self.detail}"
        return printable("\n  ".join([headline, *self.notes, *self.backtrace]))


class Deadlock(TileFault):
    """Replicas wait for each other at different steps. No one tile is at fault."""

    def __init__(self, detail: str) -> None:
        super().__init__("deadlock", detail, 0, None, 0)
        self.args = (detail,)

    def __str__(self) -> str:
        return printable("\n  ".join([f"deadlock: {self.detail}", *self.notes]))


def suggestion(name: str, valid: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest valid one, if there is any."""
    nearest = difflib.get_close_matches(name, list(valid), n=1, cutoff=0)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""
