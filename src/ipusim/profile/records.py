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
    path: str  # Its own, unlike `name`. Slashes part the loops, blocks and operators around its first use.
    link: int  # The part of `exchange` that was spent waiting for the links between chips,
    linking: list[int]  # and that part of each tile's `busy`.

    @property
    def cycles(self) -> int:
        return self.compute + self.exchange + self.sync

    def __repr__(self) -> str:
        runs = f"{self.runs:,} runs on {len(self.tiles):,} tiles"
        return f"<Step {self.name!r}: {self.cycles:,} cycles in {runs}>"


class Loop(NamedTuple):
    """A `Repeat` or a `RepeatWhile...`, with the cycles of all its passes."""

    path: str
    passes: int
    compute: int
    exchange: int
    sync: int
    host: int
    link: int

    @property
    def cycles(self) -> int:
        return self.compute + self.exchange + self.sync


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
    # Any of "bundle", "main only", "aux only", "rpt" (in the body of one), "call", "division", "narrow store"
    # and "spill".
    marks: list[str]
    target: int  # Of a branch, or 0.
    title: str  # Of its function, as the source would spell it.
    inlined_at: list[
        list[int]
    ]  # The source and the line of each of the user's calls that it is inlined into.

    @property
    def waits(self) -> bool:
        """Whether a supervisor spends its cycles waiting for workers."""
        return self.text.startswith(("sync", "run"))


class Counts(NamedTuple):
    """How often some tiles each ran some instructions on one path of calls, and the cycles that this took."""

    tiles: list[int]
    supervisor: bool
    instructions: list[int]
    runs: list[int]
    cycles: list[int]
    step: int  # Or -1, in a file of version 1.
    vertices: int  # Or -1, there and for the launcher.
    calls: list[int]  # The instructions of the calls that are open, outermost first.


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
    lifetimes: list[int]  # For each of them.


class Moment(NamedTuple):
    """A point in the text of the programs. Memory is in use or free for all of it."""

    name: str
    steps: list[int]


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
    tiles_per_chip: int
    loops: list[Loop]
    moments: list[Moment]
    lifetimes: list[list[int]]  # Each has the first moment and the one past the last, for each of its spells.
    titles: list[
        list[str]
    ]  # The name of an allocation of code or a global, and how the source would spell it.
