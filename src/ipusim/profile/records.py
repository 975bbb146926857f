"""What a profile consists of. A profile file is these records as JSON, so changing one needs a new version.

`tiles` lists give tile numbers, and lists beside them a value for each. Other integers that name a record are
indices into the `Recording`'s list of them.
"""

from typing import NamedTuple


class Step(NamedTuple):
    """A compute set, a copy or another step of the program, summed over the times it ran.

    Its cycles are what it added to the run: none, if it always ended before other tiles' earlier work.
    """

    name: str
    kind: str  # "compute set", "copy", "stream" or "control"
    runs: int
    compute: int
    exchange: int
    sync: int
    tiles: list[int]
    busy: list[int]
    worker_cycles: int  # The time that workers were running, summed over them.
    host: int  # The part of `exchange` that was spent on the host.
    computing: list[int]  # Of each tile's `busy`, the part in vertices, those that copy included,
    hosting: list[int]  # and the part in transfers with the host. The rest is exchange.
    nbytes: int  # That one run of it moves.
    tensors: list[str]  # The first few that it moves.
    is_estimated: bool  # Whether a formula gave any of its cycles. If not, they are counted from code.

    @property
    def cycles(self) -> int:
        return self.compute + self.exchange + self.sync

    def __repr__(self) -> str:
        runs = f"{self.runs:,} runs on {len(self.tiles):,} tiles"
        return f"<Step {self.name!r}: {self.cycles:,} cycles in {runs}>"


class Vertices(NamedTuple):
    """The vertices of one class in one step."""

    name: str
    step: int
    tiles: list[int]
    worker_cycles: list[int]
    supervisor_cycles: list[int]

    def __repr__(self) -> str:
        return f"<{len(self.tiles):,} vertices of {self.name} in step {self.step}>"


class Instruction(NamedTuple):
    """One instruction or bundle. Its line is the innermost one in the user's source, if there is any."""

    address: int
    text: str
    function: str
    source: int  # Or -1.
    line: int
    flop: int  # Each time it runs.
    marks: list[str]  # Any of "bundle", "rpt" (in the body of one), "call", "division" and "narrow store".
    target: int  # Of a branch, or 0.


class Counts(NamedTuple):
    """How often some tiles each ran some instructions, and the cycles that this took."""

    tiles: list[int]
    supervisor: bool
    instructions: list[int]
    runs: list[int]
    cycles: list[int]


class Source(NamedTuple):
    path: str
    text: str


class Allocation(NamedTuple):
    name: str
    kind: str
    address: int  # Or -1, on a tile that does not fit.
    size: int
    at_peak: bool  # Whether it is live when the tile is fullest.


class Layout(NamedTuple):
    """The memory of tiles that are laid out alike."""

    tiles: list[int]
    allocations: list[Allocation]


class Stacks(NamedTuple):
    """Bytes: for each tile, the most that any worker and the supervisor used, and had."""

    tiles: list[int]
    worker_used: list[int]
    worker_size: list[int]
    supervisor_used: list[int]
    supervisor_size: list[int]


class Timeline(NamedTuple):
    """The start of the run. Thread 6 is the supervisor."""

    steps: list[list[int]]  # Step, start, compute, exchange, sync.
    spans: list[list[int]]  # Tile, thread, start, cycles, vertices.
    complete: bool


class Recording(NamedTuple):
    arch: str
    tile_count: int
    fits: bool
    steps: list[Step]
    vertices: list[Vertices]
    instructions: list[Instruction]
    counts: list[Counts]
    sources: list[Source]
    layouts: list[Layout]
    stacks: Stacks
    timeline: Timeline
