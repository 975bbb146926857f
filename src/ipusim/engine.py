"""What users call to compile a graph and to run it: the lowering, the runtime and their tools together."""

import dataclasses
import numbers
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ipusim.arch.floating_point import FloatingPoint
from ipusim.arch.links import Links
from ipusim.declarations import HostFunction, RemoteBuffer, Stream
from ipusim.errors import GraphError, TileFault
from ipusim.executable.memory_map import MemoryMap
from ipusim.executable.model import Executable
from ipusim.graph import Graph, Tensor
from ipusim.graph.flat import FlatGraph
from ipusim.graph.flatten import flatten
from ipusim.graph.program import Program
from ipusim.host_access import HostAccess
from ipusim.lowering.code import CodeCache
from ipusim.lowering.no_room import NoRoom
from ipusim.lowering.options import LayoutOptions
from ipusim.lowering.pipeline import lower
from ipusim.machine.translate.policy import Translate
from ipusim.progress import progress
from ipusim.ranks import ADDRESS_VARIABLE
from ipusim.runtime.crew import Chips, Crew
from ipusim.runtime.footprint import check_room
from ipusim.runtime.host import Host
from ipusim.runtime.instrument import Tool
from ipusim.runtime.messages import Done
from ipusim.runtime.options import RunOptions
from ipusim.runtime.pod import Pod
from ipusim.runtime.python_host import PythonHost
from ipusim.sanitizer.settings import Sanitizer
from ipusim.values import Array, expect_integer

if TYPE_CHECKING:
    from ipusim.profile.model import Profile

_MOST_CYCLES = 2**62


class DoesNotFit(GraphError):
    """A tile is full, or its constraints cannot be met."""

    memory: MemoryMap
    is_constraint: bool  # Whether a constraint is at fault, and not the size.

    @property
    def profile(self) -> "Profile":
        """The memory of each tile, by variable."""
        from ipusim.profiler.memory import memory_profile

        return memory_profile(self.memory)


@dataclass(frozen=True, kw_only=True)
class Run:
    """What one run of a program took and printed."""

    compute_cycles: int
    exchange_cycles: int
    sync_cycles: int
    stdout: str
    host_cycles: int = 0  # The part of `exchange_cycles` that is spent on the host.
    profile: Any = None  # An `ipusim.profile.Profile`, with `profile=True`.
    findings: Sequence[TileFault] = ()  # What the sanitizer collected or logged.
    excused: int = 0  # Instructions at which a strict sanitizer would have stopped.
    # With replicas, the run of each. The cycles and the profile above are those of the one that ended last.
    by_replica: Sequence["Run"] = dataclasses.field(default=(), repr=False)

    @property
    def cycles(self) -> int:
        return self.compute_cycles + self.exchange_cycles + self.sync_cycles


@dataclass(frozen=True, kw_only=True)
class Settings:
    """All that an engine needs besides its executable."""

    options: RunOptions = dataclasses.field(default_factory=RunOptions)
    sanitize: bool | Sanitizer | None = False
    profile: bool = False
    echo: bool = False  # Whether what the tiles print also goes to `sys.stdout` at once.
    more_tools: tuple[Tool, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.sanitize, bool | int | np.bool_ | Sanitizer | None):
            raise GraphError(f"sanitize must be True, False or an ipusim.Sanitizer, not {self.sanitize!r}")

    def tools(self, executable: Executable) -> list[Tool]:
        """Each is imported only if it is wanted."""
        tools = list(self.more_tools)
        if self.sanitize:
            from ipusim.sanitizer.checks import checking

            tools.append(
                checking(executable, self.sanitize if isinstance(self.sanitize, Sanitizer) else Sanitizer())
            )
        if self.profile:
            from ipusim.profiler.recorder import Profiling

            tools.append(Profiling())
        return tools


def build(
    graph: Graph, programs: Program | Sequence[Program], options: LayoutOptions, code: CodeCache
) -> Executable:
    roots: list[Any] = list(programs) if isinstance(programs, list | tuple) else [programs]
    with progress(lambda: f"building a graph of {len(graph.vertex_log):,} vertices"):
        return build_flat(flatten(graph, roots), options, code)


def build_flat(flat: FlatGraph, options: LayoutOptions, code: CodeCache) -> Executable:
    try:
        return lower(flat, code, options)
    except NoRoom as refusal:
        error = DoesNotFit(*refusal.args)
        error.memory, error.is_constraint = refusal.memory, refusal.is_constraint
    raise error


def compile_graph(
    graph: Graph,
    programs: Program | Sequence[Program] = (),
    *,
    stack_size: int | None = None,
    tight_alignment: bool = False,
) -> Executable:
    """Compile the vertices that the programs run, and give everything its place in tile memory."""
    if not isinstance(graph, Graph):
        raise GraphError(f"compile_graph takes a Graph first, not {graph!r}")
    options = LayoutOptions(stack_size=stack_size, tight_alignment=tight_alignment)
    return build(graph, programs, options, CodeCache(graph.codelets))


class Engine:
    """Runs the programs of a graph, or of an executable. Tile memory persists between runs."""

    # Makes each run, under `ipusim dap`.
    attendant: ClassVar[Callable[["Engine", int, int | None], Run] | None] = None

    def __init__(
        self,
        graph: Graph | Executable,
        programs: Program | Sequence[Program] = (),
        sanitize: bool | Sanitizer | None = False,
        threads: int | None = None,
        *,
        profile: bool = False,
        seed: int | None = None,
        stack_size: int | None = None,
        floating_point: FloatingPoint | None = None,
        tight_alignment: bool = False,
        translate: Translate = True,
        echo: bool = False,
        links: Links | None = None,
    ) -> None:
        options = RunOptions(
            threads=threads, seed=seed, floating_point=floating_point, translate=translate, links=links
        )
        settings = Settings(options=options, sanitize=sanitize, profile=profile, echo=echo)
        if isinstance(graph, Graph):
            layout = LayoutOptions(stack_size=stack_size, tight_alignment=tight_alignment)
            executable = build(graph, programs, layout, CodeCache(graph.codelets))
            self._load(HostAccess(executable, graph.variables), settings)
        elif not isinstance(graph, Executable):
            raise GraphError(f"an Engine takes a Graph or an Executable first, not {graph!r}")
        elif programs or stack_size is not None or tight_alignment:
            raise GraphError(
                "an executable has its programs and its layout already: "
                "give programs, stack_size and tight_alignment to compile_graph"
            )
        else:
            self._load(HostAccess(graph), settings)

    @classmethod
    def of(cls, access: HostAccess, settings: Settings, host: Host | None = None) -> "Engine":
        """Fresh chips for an executable. A `host` takes all that `connect_stream` and its kin would."""
        engine = cls.__new__(cls)
        engine._load(access, settings, host)
        return engine

    def _load(self, access: HostAccess, settings: Settings, host: Host | None = None) -> None:
        self.access = access
        self.settings = settings
        self.executable = access.executable
        self._own_host = host if isinstance(host, PythonHost) else PythonHost(self.executable, settings.echo)
        self.pod = Pod(
            self.executable, _chips_for(self.executable, settings), self._own_host if host is None else host
        )
        self._running = threading.Lock()
        self.on_stop: Callable[[], None] | None = None  # Tells a debugger's copy of this engine.
        weakref.finalize(self, self.pod.chips.close).atexit = False

    def __repr__(self) -> str:
        return repr(self.executable).replace("<Executable", "<Engine", 1)

    def write(self, tensor: Tensor | RemoteBuffer | str, values: Any, rows: Any = None) -> None:
        """Set a view, a host tensor or a remote buffer from anything that broadcasts to its shape.

        `rows` picks some of a buffer's, as an index of an array does. Replicas add a first axis.
        """
        self.access.write(self.pod, tensor, values, rows)

    def read(self, tensor: Tensor | RemoteBuffer | str, rows: Any = None) -> Array:
        """What `write` sets, as a new array."""
        return self.access.read(self.pod, tensor, rows)

    def connect_stream(self, name: str | Stream, array_or_callable: Any, replica: int | None = None) -> None:
        """An array holds one transfer after another. A callable returns each transfer, or is passed it.

        Without `replica`, an array has a first axis of replicas, and a callable serves them all.
        """
        self._own_host.streams.connect(name, array_or_callable, replica)

    def connect_host_function(
        self, name: str | HostFunction, function: Callable[..., Any], replica: int | None = None
    ) -> None:
        """It is passed a flat array for each input, and returns its one output or a tuple of them."""
        self._own_host.functions.connect(name, function, replica)

    @property
    def stdout(self) -> str:
        """What the latest run has printed, also if it faulted."""
        return self._own_host.stdout

    def run(self, index: int = 0, max_cycles: int | None = None) -> Run:
        """Run one of the programs."""
        if Engine.attendant:
            return Engine.attendant(self, index, max_cycles)
        with progress(self.pod.chips.describe):
            return self.run_unattended(index, max_cycles)

    def run_unattended(self, index: int, max_cycles: int | None) -> Run:
        """For tools: with no line of progress, and no debugger."""
        count = len(self.executable.programs)
        if not isinstance(index, numbers.Integral) or not 0 <= index < count:
            raise GraphError(f"there is no program {index!r}: the engine has {count}, numbered from 0")
        limit = _cycle_limit(max_cycles)
        if not self._running.acquire(blocking=False):
            raise GraphError("the engine is running already: wait for that run, or make another engine")
        try:
            return self._result(self.pod.run(index, limit))
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"ipusim was {self.pod.chips.describe()}")
            raise
        finally:
            self._running.release()

    def stop(self) -> None:
        """End the run in progress, from a callback or another thread. It raises `Stopped`."""
        self.pod.chips.stop()
        if self.on_stop:
            self.on_stop()

    def _result(self, replicas: list[list[Done]]) -> Run:
        runs = list(map(self._result_of_replica, replicas))
        if len(runs) == 1:
            return runs[0]
        run = dataclasses.replace(max(runs, key=lambda each: each.cycles), by_replica=runs)
        return self._with_findings(run, [outcome for outcomes in replicas for outcome in outcomes])

    def _with_findings(self, run: Run, outcomes: list[Done]) -> Run:
        if not self.settings.sanitize:
            return run
        from ipusim.sanitizer.checks import Report, merge

        findings, excused = merge(
            [each for done in outcomes for each in done.reports if isinstance(each, Report)]
        )
        return dataclasses.replace(run, findings=findings, excused=excused)

    def _result_of_replica(self, outcomes: list[Done]) -> Run:
        cost = outcomes[0].cost
        run = Run(
            compute_cycles=cost.compute,
            exchange_cycles=cost.exchange,
            sync_cycles=cost.sync,
            host_cycles=cost.host,
            stdout=self.stdout,
        )
        if self.settings.profile:
            from ipusim.profiler.recording import profile_of

            harvests: list[Any] = [outcome.reports[-1] for outcome in outcomes]
            run = dataclasses.replace(run, profile=profile_of(self.executable, harvests))
        return self._with_findings(run, outcomes)


def _chips_for(executable: Executable, settings: Settings) -> Chips:
    """One chip gains nothing from the ranks of `ipusim pod`."""
    tools = settings.tools(executable)
    if executable.chips > 1 and (address := os.environ.get(ADDRESS_VARIABLE)):
        from ipusim.ranks.client import RemoteChips

        return RemoteChips(address, executable, settings.options, tools)
    check_room(executable, tools, executable.chips)
    return Crew(executable, settings.options, tools)


def _cycle_limit(max_cycles: float | None) -> int | None:
    if max_cycles is None:
        return None
    if isinstance(max_cycles, float) and max_cycles.is_integer():
        max_cycles = int(max_cycles)
    expect_integer("max_cycles", max_cycles, 0, 2**64)
    return min(int(max_cycles), _MOST_CYCLES)
