"""A graph loaded on simulated chips."""

import functools
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ipusim.arch.floating_point import FloatingPoint
from ipusim.engine.build import Build
from ipusim.engine.chips import Chips
from ipusim.engine.instruments import Instrument
from ipusim.engine.loading import load
from ipusim.engine.options import Options, expect_integer
from ipusim.engine.outline import refuse_constants
from ipusim.engine.progress import progress
from ipusim.engine.schedule import Schedule
from ipusim.engine.services import Services
from ipusim.engine.steps import Compute, Step
from ipusim.engine.streams import Streams
from ipusim.engine.system import CONSTRUCT
from ipusim.engine.transfers import Cost, Pieces
from ipusim.errors import GraphError, TileFault
from ipusim.graph import Graph, Tensor
from ipusim.graph.program import Program, Stream
from ipusim.graph.tensor import variables_of
from ipusim.graph.values import Array, as_bytes, fit
from ipusim.machine.faults import Fault
from ipusim.machine.policy import Translate

_REMEMBERED_VIEWS = 256
_SHOWN_OUTPUT = 10  # Lines that a fault's message repeats.


@dataclass(frozen=True, kw_only=True)
class Run:
    """What one run of a program took and printed."""

    compute_cycles: int
    exchange_cycles: int
    sync_cycles: int
    stdout: str
    profile: Any = None  # An `ipusim.profile.Profile`, with `profile=True`.
    findings: Sequence[TileFault] = ()  # What the sanitizer collected or logged.
    excused: int = 0  # Instructions at which a strict sanitizer would have stopped.

    @property
    def cycles(self) -> int:
        return self.compute_cycles + self.exchange_cycles + self.sync_cycles


def _instruments(options: Options) -> list[type[Instrument]]:
    kinds = list(options.instruments)
    if options.sanitize:
        from ipusim.engine.sanitizer.checks import Checks

        kinds.append(Checks)
    if options.profile:
        from ipusim.engine.profiling.recorder import Recorder

        kinds.append(Recorder)
    return kinds


class Engine:
    """Places a graph on its target and runs its programs. Tile memory persists between runs."""

    def __init__(
        self,
        graph: Graph,
        programs: Program | Sequence[Program] = (),
        sanitize: Any = False,
        threads: int | None = None,
        *,
        profile: bool = False,
        seed: int | None = None,
        stack_size: int | None = None,
        floating_point: FloatingPoint | None = None,
        tight_alignment: bool = False,
        translate: Translate = True,
    ) -> None:
        if not isinstance(graph, Graph):
            raise GraphError(f"an Engine takes a Graph first, not {graph!r}")
        options = Options(
            sanitize=sanitize,
            threads=threads,
            profile=profile,
            seed=seed,
            stack_size=stack_size,
            floating_point=floating_point,
            tight_alignment=tight_alignment,
            translate=translate,
        )
        roots: list[Any] = list(programs) if isinstance(programs, list | tuple) else [programs]
        vertices = sum(len(compute_set.vertices) for compute_set in graph.compute_sets)
        with progress(lambda: f"compiling and placing {vertices:,} vertices"):
            build = Build(graph, roots, options)
            build.check()
            self._load(build, Schedule(build), options)

    @classmethod
    def of(cls, build: Build, schedule: Schedule, options: Options) -> "Engine":
        """Fresh chips for a build that exists."""
        engine = cls.__new__(cls)
        engine._load(build, schedule, options)
        return engine

    def _load(self, build: Build, schedule: Schedule, options: Options) -> None:
        self.build, self.schedule, self.options = build, schedule, options
        self.services = Services(build)
        self.streams = Streams(build.graph.streams)
        kinds = _instruments(options)
        self.chips = Chips(build.target, options.threads, [kind.probe for kind in kinds], options.translate)
        self.chips.serve(Fault.TRAP, self.services.on_trap)
        self.instruments = [kind(self) for kind in kinds]
        for instrument in self.instruments:
            self.chips.serve(instrument.stop, instrument.serve)
        self._views: dict[Any, Pieces] = {}
        self.constructed = False
        load(self.chips, build, options)

    # The host's access

    def _pieces(self, tensor: Tensor, verb: str) -> Pieces:
        key = tensor.key()
        if key not in self._views:
            for variable in variables_of(tensor):
                if variable.base >= self.build.element_count:
                    raise GraphError(f"cannot {verb} {variable.name!r}: it is newer than the engine")
                if variable.scope:
                    raise GraphError(f"cannot {verb} {variable.name!r}: it holds values only in its scope")
            if len(self._views) >= _REMEMBERED_VIEWS:
                self._views.clear()
            self._views[key] = self.build.pieces(tensor)
        return self._views[key]

    def write(self, tensor: Tensor, values: Any) -> None:
        """Set a view's elements, from anything that broadcasts to its shape."""
        self.build.graph.check(tensor)
        refuse_constants(tensor, "cannot write")
        order = tensor.storage_order()
        array = fit(values, tensor.dtype, tensor.shape, repr(tensor)).transpose(order)
        self.chips.write(self._pieces(tensor.transpose(order), "write"), as_bytes(array))

    def read(self, tensor: Tensor) -> Array:
        """A view's elements, as a new array."""
        self.build.graph.check(tensor)
        order = tensor.storage_order()
        stored = tensor.transpose(order)
        array = self.chips.read(self._pieces(stored, "read")).view(tensor.dtype).reshape(stored.shape)
        return np.asarray(array.transpose(np.argsort(order)), order="C")

    def connect_stream(self, name: str | Stream, array_or_callable: Any) -> None:
        """An array holds one transfer after another. A callable returns each transfer, or is passed it."""
        self.streams.connect(name, array_or_callable)

    # Running

    @property
    def stdout(self) -> str:
        """What the latest run has printed, also if it faulted."""
        return "".join(self.services.output)

    def run(self, index: int = 0, max_cycles: int | None = None) -> Run:
        """Run one of the programs."""
        walks = self.schedule.walks
        if not isinstance(index, numbers.Integral) or not 0 <= index < len(walks):
            raise GraphError(f"there is no program {index!r}: the engine has {len(walks)}, numbered from 0")
        if max_cycles is not None:
            max_cycles = (
                int(max_cycles) if isinstance(max_cycles, float) and max_cycles.is_integer() else max_cycles
            )
            expect_integer("max_cycles", max_cycles, 0, 2**64)
            max_cycles = min(int(max_cycles), 2**62)
        self.services.output.clear()
        self.streams.start_run()
        compute = exchange = sync = 0
        step: Step | None = None

        def describe() -> str:
            return f"running {step.name if step else 'constructors'}, at cycle {compute + exchange + sync:,}"

        with progress(describe):
            self._construct(max_cycles)
            for instrument in self.instruments:
                instrument.begin_run()
            for step in walks[index]():
                left = None if max_cycles is None else max_cycles - compute - exchange - sync
                perform: Callable[[], Cost] = functools.partial(self._perform, step, left)
                for instrument in reversed(self.instruments):
                    perform = functools.partial(instrument.observe, step, perform)
                try:
                    cost = perform()
                except TileFault as fault:
                    if fault.kind == "timeout":  # The step knew only what was left of the limit.
                        fault.detail = f"still running after the limit of {max_cycles:,} cycles"
                    raise
                compute, exchange, sync = compute + cost.compute, exchange + cost.exchange, sync + cost.sync
                if left is not None and cost.total > left:
                    raise TileFault(
                        "timeout", f"the limit of {max_cycles:,} cycles ran out in {step.name}", 0, None, 0
                    )
        results = {name: value for each in self.instruments for name, value in each.results().items()}
        return Run(
            compute_cycles=compute, exchange_cycles=exchange, sync_cycles=sync, stdout=self.stdout, **results
        )

    def _perform(self, step: Step, max_cycles: int | None) -> Cost:
        try:
            return step.perform(self, max_cycles)
        except TileFault as fault:
            if not isinstance(step, Compute):
                raise
            raise self._explained(fault, step) from None
        finally:
            self.services.flush()

    def _construct(self, max_cycles: int | None) -> None:
        """Run the constructors of global variables, once. They belong to loading, and are not counted."""
        if self.constructed:
            return
        try:
            for linked, tiles in self.build.tiles_by_system.items():
                for constructor in linked.constructors:
                    entries = np.full(len(tiles), linked.image.symbols[CONSTRUCT])
                    self.chips.step(tiles, entries, np.full(len(tiles), constructor), max_cycles)
        except TileFault as fault:
            raise self._explained(fault, None) from None
        self.services.flush()
        self.constructed = True

    def _explained(self, fault: TileFault, step: Compute | None) -> TileFault:
        from ipusim.engine.faults import explain

        fault = self.services.cause_of(fault)
        if cause := next(filter(None, [instrument.cause_of(fault) for instrument in self.instruments]), None):
            fault = cause
        else:
            explain(fault, self.build, self.chips.tile(fault.tile), step)
        self.services.flush()
        fault.notes += [f"printed: {line}" for line in self.stdout.splitlines()[-_SHOWN_OUTPUT:]]
        return fault
