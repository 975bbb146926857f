"""The steps of programs. An action does one thing to the chips; a control step runs others, by number."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ipusim.arrays import Ints
from ipusim.executable.pieces import Pieces
from ipusim.executable.timing import Timing

# Actions. All but `Compute` run no code, and have their timing worked out.


@dataclass(frozen=True, eq=False)
class Compute:
    """Run a compute set's vertices."""

    name: str
    vertices: range  # In the executable's `VertexTable`.
    tiles: Ints  # Ascending.
    launches: Ints  # On each tile, the address of the launcher's table, which the vertex states follow.
    launch_sizes: Ints
    lifetime: int  # The times at which it runs.


@dataclass(frozen=True, eq=False)
class Route:
    """Bytes that go from one chip to another, or to itself. The two ends have the same sizes and counts."""

    sender: int
    receiver: int
    source: Pieces
    destination: Pieces


@dataclass(frozen=True, eq=False)
class Move:
    """A `Copy` between tensors, or one that fills or empties a compute set's temporaries.

    A multicast is listed once in `routes`. Its other receivers on a chip then get an echo of the first.
    """

    name: str
    timing: Timing
    routes: tuple[Route, ...]
    echoes: tuple[Route, ...]
    may_overlap: bool  # Whether all must be read before any is written.


@dataclass(frozen=True, eq=False)
class CrossMove:
    """A `CrossReplicaCopy`. Each route ends in the replica that receives."""

    name: str
    timing: Timing
    routes: tuple[Route, ...]
    receivers: tuple[int, ...]  # For each replica.


@dataclass(frozen=True, eq=False)
class Transfer:
    """A `Copy` from or to a stream."""

    name: str
    timing: Timing
    stream: int
    pieces: Pieces


@dataclass(frozen=True, eq=False)
class RemoteCopy:
    """A `Copy` of whole rows from or to a remote buffer."""

    name: str
    timing: Timing
    buffer: int
    pieces: Pieces
    rows: int  # How many.
    offsets: Pieces  # Their numbers. If it is empty, they count from 0.


@dataclass(frozen=True, eq=False)
class Fetch(RemoteCopy):
    pass


@dataclass(frozen=True, eq=False)
class Store(RemoteCopy):
    pass


@dataclass(frozen=True, eq=False)
class HostCall:
    name: str
    timing: Timing
    function: int
    inputs: tuple[Pieces, ...]
    outputs: tuple[Pieces, ...]


@dataclass(frozen=True, eq=False)
class Abort:
    message: str

    @property
    def name(self) -> str:
        return "abort"


@dataclass(frozen=True, eq=False)
class Decide:
    """Read a predicate or a selector, for the control step around it."""

    name: str
    timing: Timing
    pieces: Pieces


@dataclass(frozen=True, eq=False)
class Barrier:
    name: str
    timing: Timing


@dataclass(frozen=True, eq=False)
class Print:
    """An aid to debugging, so it costs nothing."""

    title: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    pieces: Pieces
    style: str = ""  # For a `Host` that has its own way to print.

    @property
    def name(self) -> str:
        return f"print {self.title}"


@dataclass(frozen=True, eq=False)
class Undefine:
    """The life of new values begins in this memory. Only the sanitizer takes note."""

    pieces: Pieces

    @property
    def name(self) -> str:
        return "undefine"


# Control steps. `part` gives the step to run at each visit, or None at the end.
# `decided` is the bits that the latest `Decide` read.


@dataclass(frozen=True, eq=False)
class Series:
    parts: tuple[int, ...]

    def part(self, visit: int, decided: int) -> int | None:
        return self.parts[visit] if visit < len(self.parts) else None


@dataclass(frozen=True, eq=False)
class Repeat:
    count: int
    body: int

    @property
    def parts(self) -> tuple[int, ...]:
        return (self.body,)

    def part(self, visit: int, decided: int) -> int | None:
        return self.body if visit < self.count else None

    def is_in_body(self, visits: int) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class While:
    prepare: int
    decision: int
    body: int
    until: bool = False  # Whether the body runs while the predicate is zero.

    @property
    def parts(self) -> tuple[int, ...]:
        return self.prepare, self.decision, self.body

    def part(self, visit: int, decided: int) -> int | None:
        return (self.prepare, self.decision, self.body if bool(decided) != self.until else None)[visit % 3]

    def is_in_body(self, visits: int) -> bool:
        return visits % 3 == 0


@dataclass(frozen=True, eq=False)
class Switch:
    decision: int
    cases: dict[int, int]
    default: int

    @property
    def parts(self) -> tuple[int, ...]:
        return self.decision, *self.cases.values(), self.default

    def part(self, visit: int, decided: int) -> int | None:
        return (self.decision, self.cases.get(decided, self.default), None)[visit]


@dataclass(frozen=True, eq=False)
class Block:
    """A named part of a program, for profiles."""

    name: str
    body: int

    @property
    def parts(self) -> tuple[int, ...]:
        return (self.body,)

    def part(self, visit: int, decided: int) -> int | None:
        return None if visit else self.body


HostAction = Transfer | Fetch | Store | HostCall | Print | Abort
Action = Compute | Move | CrossMove | Decide | Barrier | Undefine | HostAction
TimedAction = Move | CrossMove | Decide | Barrier | Transfer | Fetch | Store | HostCall
Control = Series | Repeat | While | Switch | Block
Step = Action | Control
