"""Runs an executable on one chip, until it needs the host or the other chips."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ipusim.arch import launcher
from ipusim.arrays import Ints, ints
from ipusim.errors import TileFault
from ipusim.executable.model import Executable
from ipusim.executable.pieces import Pieces
from ipusim.executable.steps import (
    Abort,
    Action,
    Barrier,
    Compute,
    Control,
    Cost,
    Decide,
    Fetch,
    HostCall,
    Move,
    Print,
    Store,
    Transfer,
)
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.tile import Context
from ipusim.runtime import diagnosis
from ipusim.runtime.host_calls import HostCalls
from ipusim.runtime.instrument import Tool
from ipusim.runtime.loaded_chip import LoadedChip
from ipusim.runtime.loader import load
from ipusim.runtime.messages import Done, Faulted, Meeting, NeedsHost, Outcome, Parcel, Reply
from ipusim.runtime.options import RunOptions
from ipusim.runtime.position import Position

_FREE = Cost()


class _Launch(NamedTuple):
    """This chip's share of a `Compute`."""

    tiles: Ints
    entries: Ints
    tables: Ints


class Runner:
    """`start` a program, and `resume` until it is `Done` or `Faulted`. Memory persists between runs."""

    def __init__(
        self, executable: Executable, chip: int, options: RunOptions, tools: Sequence[Tool] = ()
    ) -> None:
        self.executable = executable
        self.loaded = LoadedChip(executable, chip, options, [tool.probe for tool in tools])
        self.host_calls = HostCalls(executable)
        self.instruments = [tool.attach(self.loaded) for tool in tools]
        self._serve(Fault.TRAP, self.host_calls.on_trap)
        self.loaded.chip.stepper.on_round_end = self.host_calls.show_new_lines
        for instrument in self.instruments:
            self._serve(instrument.stop, instrument.serve)
        load(self.loaded, options)
        self.is_constructed = False  # Whether the constructors of global variables have run.
        self._is_alone = executable.target.ipus == 1
        self._launchers = ints([each.image.symbols[launcher.LAUNCH] for each in executable.memory.images])
        self._launches: dict[Compute, _Launch] = {}
        self._shares: dict[Pieces, Pieces] = {}
        self.start(None, None)

    def _serve(self, stop: Fault, server: Callable[[int, Context], bool]) -> None:
        first = self.loaded.tiles.start
        self.loaded.chip.serve(stop, lambda context: server(first + context.tile.id, context))

    def close(self) -> None:
        """The chip and its instruments refer to each other, and would wait for the garbage collector."""
        self.loaded.chip.drop_callbacks()
        self.host_calls.write = self.host_calls.show = lambda text: None

    def start(self, program: int | None, max_cycles: int | None) -> None:
        self._position = Position([] if program is None else [[self.executable.programs[program], 0]])
        self._max_cycles = max_cycles
        self._has_begun = False
        self.loaded.chip.stepper.is_stopping = False
        self._number = 0  # Of the action at hand,
        self.action: Action | None = None  # which is this.
        self._own_cost = _FREE  # Of a `Compute`, on this chip.
        self._compute = self._exchange = self._sync = 0
        self._free_actions = 0

    def stop(self) -> None:
        """From any thread. `resume` then raises `Stopped`."""
        self.loaded.chip.stepper.is_stopping = True

    @property
    def cycles(self) -> int:
        """Of the actions that have ended in this run."""
        return self._compute + self._exchange + self._sync

    def resume(self, reply: Reply = None) -> Outcome:
        try:
            return self._run(reply)
        except TileFault as fault:
            if fault.kind == "timeout" and fault.pc:  # The chip knew only what was left of the limit.
                fault.detail = f"still running after the limit of {self._max_cycles:,} cycles"
            return Faulted(fault)

    def _run(self, reply: Reply) -> Outcome:
        if self._has_begun:
            self._end(self._finish(reply))
        else:
            self._has_begun = True
            self._construct()
            for instrument in self.instruments:
                instrument.begin_run()
        steps = self.executable.steps
        while (number := self._position.next_action(steps)) is not None:
            action = steps[number]
            assert not isinstance(action, Control)
            self._number, self.action = number, action
            self.loaded.chip.stepper.stop_if_asked()
            result = self._begin(action)
            if not isinstance(result, Cost):
                return result
            self._end(result)
        cost = Cost(self._compute, self._exchange, self._sync)
        return Done(cost, tuple(instrument.report() for instrument in self.instruments))

    def _begin(self, action: Action) -> Cost | Meeting | NeedsHost:
        """Its cost if it is complete, or else what it waits for."""
        loaded = self.loaded
        match action:
            case Compute():
                self._own_cost = self._run_vertices(action)
                return self._own_cost if self._is_alone else Meeting(cycles=self._own_cost.compute)
            case Move():
                parcels = self._send(action)
                if not self._is_alone and any(route.sender != route.receiver for route in action.routes):
                    return Meeting(parcels)
                return self._receive(action, parcels)
            case Decide():
                share = self.share_of(action.pieces)
                value = Parcel(loaded.read(share))
                if self._is_alone:
                    return self._decide(action, value)
                return Meeting(dict.fromkeys(range(self.executable.target.ipus), value) if len(share) else {})
            case Transfer() | Fetch() | Store() | HostCall() | Print() | Abort():
                sent, _ = self.executable.host_ends(action)
                return NeedsHost(self._number, [loaded.read(self.share_of(each)) for each in sent])
            case Barrier():
                return self._wait(action.cost)
        return _FREE

    def _finish(self, reply: Reply) -> Cost:
        match self.action, reply:
            case Compute(), Meeting(cycles=slowest):
                self.loaded.chip.advance(slowest - self._own_cost.compute)
                return self._own_cost._replace(compute=slowest)
            case Move() as move, Meeting(parcels=parcels):
                return self._receive(move, parcels)
            case Decide() as decide, Meeting(parcels=parcels):
                return self._decide(decide, *parcels.values())
            case Transfer() | Fetch() | Store() | HostCall() as action, list(answers):
                for pieces, data in zip(self.executable.host_ends(action)[1], answers, strict=True):
                    self.loaded.write(self.share_of(pieces), data)
                return self._wait(action.cost)
        return _FREE

    def _end(self, cost: Cost) -> None:
        for instrument in self.instruments:
            instrument.after(self._number, cost)
        self._compute += cost.compute
        self._exchange += cost.exchange
        self._sync += cost.sync
        if self._max_cycles is None:
            return
        # A loop of actions that take no cycles must end too.
        if not cost.total:
            self._free_actions += 1
        if max(self.cycles, self._free_actions - len(self.executable.steps)) > self._max_cycles:
            assert self.action
            detail = f"the limit of {self._max_cycles:,} cycles ran out in {self.action.name}"
            raise TileFault("timeout", detail, 0, None, 0)

    def share_of(self, pieces: Pieces) -> Pieces:
        """Of an action's pieces, those on this chip."""
        if pieces not in self._shares:
            self._shares[pieces] = self.loaded.share_of(pieces)
        return self._shares[pieces]

    # Actions that run no code

    def _wait(self, cost: Cost) -> Cost:
        self.loaded.chip.advance(cost.total)
        return cost

    def _send(self, move: Move) -> dict[int, Parcel]:
        """Copy what can be copied at once, and pack the rest for its receiver."""
        parcels = {}
        for route in move.routes:
            if route.sender != self.loaded.number:
                continue
            if route.receiver == route.sender and not move.may_overlap:
                self.loaded.copy(route.source, route.destination)
            else:
                parcels[route.receiver] = self.loaded.pack(route.source)
        return parcels

    def _receive(self, move: Move, parcels: dict[int, Parcel]) -> Cost:
        for route in move.routes:
            if route.receiver == self.loaded.number and route.sender in parcels:
                self.loaded.unpack(route.destination, parcels[route.sender])
        for echo in move.echoes:
            if echo.receiver == self.loaded.number:
                self.loaded.copy(echo.source, echo.destination)
        return self._wait(move.cost)

    def _decide(self, decide: Decide, value: Parcel) -> Cost:
        self._position.decided = int.from_bytes(value.data.tobytes(), "little")
        return self._wait(decide.cost)

    # Code

    def _launch_of(self, step: Compute) -> _Launch:
        if step not in self._launches:
            own = slice(*np.searchsorted(step.tiles, [self.loaded.tiles.start, self.loaded.tiles.stop]))
            entries = self._launchers[self.executable.memory.image_of_tile[step.tiles[own]]]
            self._launches[step] = _Launch(step.tiles[own], entries, step.launches[own])
        return self._launches[step]

    def _run_vertices(self, step: Compute) -> Cost:
        launch = self._launch_of(step)
        if not len(launch.tiles):
            return _FREE
        left = None if self._max_cycles is None else self._max_cycles - self.cycles
        run: Callable[[], Ints] = functools.partial(self._launch, launch, step, left)
        for instrument in reversed(self.instruments):
            run = functools.partial(instrument.around, step, run)
        cycles = run()
        return Cost(int(cycles.max()), 0, 0, launch.tiles, cycles)

    def _launch(self, launch: _Launch, step: Compute | None, max_cycles: int | None) -> Ints:
        try:
            return self.loaded.launch(*launch, max_cycles)
        except TileFault as fault:
            raise self._explained(fault, step) from None
        except KeyboardInterrupt as interrupt:
            for note in diagnosis.whereabouts(self.loaded, launch.tiles, step):
                interrupt.add_note(note)
            raise
        finally:
            self.host_calls.flush()

    def _construct(self) -> None:
        """Run the constructors of global variables, once. They belong to loading, and are not counted."""
        if self.is_constructed:
            return
        for image, tiles in self.loaded.images:
            for constructor in image.constructors:
                entries = np.full(len(tiles), image.image.symbols[launcher.CONSTRUCT])
                self._launch(
                    _Launch(tiles, entries, np.full(len(tiles), constructor)), None, self._max_cycles
                )
        self.is_constructed = True

    def _explained(self, fault: TileFault, step: Compute | None) -> TileFault:
        fault = self.host_calls.cause_of(fault)
        if causes := list(filter(None, [instrument.cause_of(fault) for instrument in self.instruments])):
            return causes[0]
        diagnosis.explain(fault, self.loaded, step)
        return fault
