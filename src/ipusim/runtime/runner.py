"""Runs an executable on one chip, until it needs the host or the other chips."""

import copy
import functools
from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from ipusim.arch import launcher
from ipusim.arch.links import Links
from ipusim.arrays import Ints, ints
from ipusim.errors import Stopped, TileFault
from ipusim.executable.model import Executable
from ipusim.executable.pieces import Pieces
from ipusim.executable.steps import (
    Abort,
    Action,
    Barrier,
    Compute,
    CrossMove,
    Decide,
    Fetch,
    HostCall,
    Move,
    Print,
    Store,
    TimedAction,
    Transfer,
    Undefine,
)
from ipusim.machine.run.orders import ACCOUNT, Task
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.records import NEVER
from ipusim.machine.state.tile import Context
from ipusim.runtime import diagnosis, express
from ipusim.runtime.clocks import Clocks, Cost
from ipusim.runtime.host_calls import HeldOutput, HostCalls
from ipusim.runtime.instrument import Tool
from ipusim.runtime.loaded_chip import LoadedChip
from ipusim.runtime.loader import load
from ipusim.runtime.messages import Done, Faulted, Meeting, NeedsHost, Outcome, Parcel, Reply
from ipusim.runtime.options import RunOptions
from ipusim.runtime.position import Position

_FREE = Cost()
_RUNS_BEFORE_ORDERS = 2
_LONGEST_LIST = 256
_Result = TypeVar("_Result")
_Waiting = Generator[Outcome, Any, _Result]  # It yields what it waits for, and is sent the reply.


class _Launch(NamedTuple):
    """This chip's share of a `Compute`."""

    tiles: Ints
    entries: Ints
    tables: Ints


class Progress(NamedTuple):
    """Where a run is: all of its state that the chip does not hold."""

    position: Position
    action: int
    has_begun: bool  # If so, its tiles are between two rounds.
    actions_ended: int
    clocks: tuple[Ints, int, int]
    total: Cost
    free_actions: int
    held_output: HeldOutput


class Runner:
    """`start` a program, and `resume` until it is `Done` or `Faulted`. Memory persists between runs."""

    def __init__(
        self, executable: Executable, chip: int, options: RunOptions, tools: Sequence[Tool] = ()
    ) -> None:
        self.executable = executable
        self.loaded = LoadedChip(executable, chip, options, [tool.probe for tool in tools])
        self.host_calls = HostCalls(executable, self.loaded.replica)
        self.instruments = [tool.attach(self.loaded) for tool in tools]
        self._serve(Fault.TRAP, self.host_calls.on_trap)
        self.now_and_then: Callable[[], None] = lambda: None  # However long a run is.
        self.skip_ahead: Callable[[], Progress | None] = lambda: None  # As a run begins. It sets the chip.
        self.loaded.chip.stepper.on_round_end = self._between_rounds
        for instrument in self.instruments:
            self._serve(instrument.stop, instrument.serve)
        load(self.loaded, options)
        self.is_constructed = False  # Whether the constructors of global variables have run.
        self._is_alone = executable.target.ipus == 1
        self._launchers = ints([each.image.symbols[launcher.LAUNCH] for each in executable.memory.images])
        self._launches: dict[Compute, _Launch] = {}
        self._shares: dict[Pieces, Pieces] = {}
        self._clocks = Clocks(self.loaded.tiles, options.links or Links())
        self._runs = [0] * len(executable.steps)
        self._orders = express.Orders()
        self._accounts = np.zeros(1, ACCOUNT)
        self._clocks_address = self._clocks.of_tile.ctypes.data
        self._origin = 0  # The chip's clock at the start of the run.
        self.start(None, None)

    def _serve(self, stop: Fault, server: Callable[[int, Context], bool]) -> None:
        first = self.loaded.tiles.start
        self.loaded.chip.serve(stop, lambda context: server(first + context.tile.id, context))

    def _between_rounds(self) -> None:
        self._has_begun = True
        self.host_calls.show_new_lines()
        self.now_and_then()

    def close(self) -> None:
        """The chip and its instruments refer to each other, and would wait for the garbage collector."""
        self._running.close()
        self.loaded.chip.drop_callbacks()
        self.host_calls.write = self.host_calls.show = lambda text: None

    def start(self, program: int | None, max_cycles: int | None) -> None:
        self._max_cycles = max_cycles
        self.loaded.chip.stepper.is_stopping = False
        self.action: Action | None = None  # The one at hand.
        self._clocks.begin_run()
        self._total = Cost()
        self._free_actions = 0
        self.actions_ended = 0  # Under Python.
        self._number: int | None = None  # Of the action at hand.
        self._has_begun = False
        self.position = Position([] if program is None else [[self.executable.programs[program], 0]])
        self._running = self._run()

    def progress(self) -> Progress | None:
        """For `now_and_then`, if no action runs as orders. None before the first."""
        if self._number is None:
            return None
        place = copy.deepcopy(self.position), self._number, self._has_begun, self.actions_ended
        return Progress(*place, self._clocks.save(), self._total, self._free_actions, self.host_calls.save())

    def _go_on_from(self, progress: Progress) -> None:
        self.position = copy.deepcopy(progress.position)
        self.actions_ended = progress.actions_ended
        self._clocks.restore(progress.clocks)
        self._total = progress.total
        self._free_actions = progress.free_actions
        self.host_calls.restore(progress.held_output)

    def stop(self) -> None:
        """From any thread. `resume` then ends with `Stopped`."""
        self.loaded.chip.stepper.is_stopping = True

    @property
    def cycles(self) -> int:
        """Of the actions that have ended in this run."""
        return self._clocks.latest

    @property
    def horizon(self) -> int:
        """The cycle of this run up to which the tiles are running, or ran last."""
        return int(self.loaded.chip.storage.chip["horizon"]) - self._origin

    def resume(self, reply: Reply = None) -> Outcome:
        try:
            return self._running.send(reply)
        except TileFault as fault:
            if fault.kind == "timeout" and fault.pc:  # The chip knew only what was left of the limit.
                fault.detail = f"still running after the limit of {self._max_cycles:,} cycles"
            self.loaded.name_chip(fault)
            return Faulted(fault)
        except Stopped as stop:
            return Faulted(stop)

    def _run(self) -> _Waiting[None]:
        chip = self.loaded.chip
        chip.stepper.recover()
        self._construct()
        self._origin = chip.cycles
        self._has_begun = False
        for instrument in self.instruments:
            instrument.begin_run()
        coming: list[int] = []
        if progress := self.skip_ahead():
            self._go_on_from(progress)
            coming, self._has_begun = [progress.action], progress.has_begun
        position = self.position
        while coming := coming or self._look_ahead(position):
            self._number = coming[0]
            self.action = self._action(coming[0])
            self.now_and_then()
            chip.stepper.stop_if_asked()
            has_begun = self._has_begun
            if coming[0] in self._orders.known:
                has_begun = self._follow_orders(coming, position)
                if not has_begun:
                    continue
            number = coming.pop(0)
            action = self.action = self._action(number)
            if isinstance(action, Compute):
                cost = yield from self._settle(*self._run_vertices(action, has_begun))
            else:
                yield from self._move_bytes(number, action, position)
                cost = (
                    (yield from self._take_time(number, action)) if isinstance(action, TimedAction) else _FREE
                )
            self._has_begun = False
            self._end(number, cost)
            self._count_run(number, action)
        yield Done(self._total, tuple(instrument.report() for instrument in self.instruments))

    def _action(self, number: int) -> Action:
        return cast(Action, self.executable.steps[number])

    # Actions that native code runs by itself

    def _count_run(self, number: int, action: Action) -> None:
        """Orders pay only for an action that is repeated. Its runs so far have also checked its addresses."""
        self._runs[number] += 1
        if self._runs[number] != _RUNS_BEFORE_ORDERS or not self._is_alone:
            return
        parts = [*(each.orders_for(action) for each in self.instruments), self._orders_for(action)]
        if None not in parts:
            self._orders.add(number, [order for part in parts for order in part or ()])

    def _orders_for(self, action: Action) -> list[express.Order] | None:
        match action:
            case Compute() if len(action.tiles):
                return [(Task.RUN, self._launch_of(action))]
            case Undefine():
                return []
            case Move() | Barrier() | Decide():
                if (copies := express.copies_of(action) if isinstance(action, Move) else []) is not None:
                    return copies + express.time_of(self._clocks.shares_of(action.timing).phases)
        return None

    def _look_ahead(self, position: Position) -> list[int]:
        """Actions that have orders, as far as the way is known, and perhaps one that has none."""
        steps = self.executable.steps
        coming: list[int] = []
        while len(coming) < _LONGEST_LIST and (number := position.next_action(steps)) is not None:
            coming.append(number)
            if number not in self._orders.known or type(steps[number]) is Decide:
                break
        return coming

    def _follow_orders(self, coming: list[int], position: Position) -> bool:
        """Take from the list those that end. Returns whether the next has begun."""
        clocks, stepper = self._clocks, self.loaded.chip.stepper
        listed = tuple(coming if coming[-1] in self._orders.known else coming[:-1])
        limit = NEVER if self._max_cycles is None else self._max_cycles
        self._accounts[0] = self._clocks_address, clocks.latest, limit, self._origin, 0, 0, 0, 0, 0
        has_begun = stepper.follow(self._orders.joined(listed), self._accounts)
        _, clocks.latest, _, _, compute, exchange, sync, ended, _ = self._accounts.item(0)
        stepper.cycles = self._origin + clocks.latest
        del coming[:ended]
        if ended:
            self.action = self._action(listed[ended - 1])
            if isinstance(self.action, Decide):
                position.decided = int.from_bytes(self.loaded.read(self.action.pieces).tobytes(), "little")
            self._add_up(Cost(compute, exchange, sync) if compute + exchange + sync else _FREE)
        return has_begun

    # Other actions

    def _move_bytes(self, number: int, action: Action, position: Position) -> _Waiting[None]:
        loaded = self.loaded
        match action:
            case Move() if self._is_alone or not self._clocks.shares_of(action.timing).joins_chips:
                yield from self._exchange(action, [])
            case Decide():
                share = self.share_of(action.pieces)
                value = Parcel(loaded.read(share))
                if not self._is_alone:
                    everyone = range(
                        loaded.first_chip, loaded.first_chip + self.executable.target.ipus * bool(len(share))
                    )
                    (value,) = (yield Meeting(dict.fromkeys(everyone, value))).parcels.values()
                position.decided = int.from_bytes(value.data.tobytes(), "little")
            case Transfer() | Fetch() | Store() | HostCall() | Print() | Abort():
                sent, received = self.executable.host_ends(action)
                answers = yield NeedsHost(number, [loaded.read(self.share_of(each)) for each in sent])
                for pieces, data in zip(received, answers, strict=True):
                    loaded.write(self.share_of(pieces), data)

    def _take_time(self, number: int, action: TimedAction) -> _Waiting[Cost]:
        if not action.timing.phases:
            return _FREE
        shares = self._clocks.shares_of(action.timing)
        for share in shares.phases:
            arrival = self._clocks.arrival(share)
            if share.across_chips is not None:
                (arrival,) = yield from self._meet(number, action, [arrival])
            self._clocks.take(share, arrival)
        return (yield from self._settle(shares.tiles, shares.busy))

    def _meet(self, number: int, action: TimedAction, readings: list[int]) -> _Waiting[list[int]]:
        """At a barrier of several chips. A move's bytes go along, to save the processes a message."""
        if isinstance(action, Move):
            return (yield from self._exchange(action, readings))
        if isinstance(action, CrossMove):
            return (yield from self._cross(number, action, readings))
        meeting: Meeting = yield Meeting(readings=readings)
        return meeting.readings

    def _settle(self, tiles: Ints, busy: Ints) -> _Waiting[Cost]:
        readings = self._clocks.readings()
        if not self._is_alone:
            readings = (yield Meeting(readings=readings)).readings
        cost = self._clocks.settle(readings, tiles, busy)
        self.loaded.chip.stepper.cycles = self._origin + self._clocks.latest
        return cost

    def _end(self, number: int, cost: Cost) -> None:
        for instrument in self.instruments:
            instrument.after(number, cost, self.position)
        self.actions_ended += 1
        self._add_up(cost)

    def _add_up(self, cost: Cost) -> None:
        compute, exchange, sync, host, *_ = self._total
        self._total = Cost(
            compute + cost.compute, exchange + cost.exchange, sync + cost.sync, host + cost.host
        )
        if self._max_cycles is None:
            return
        # A loop of actions that take no cycles must end too.
        if cost is _FREE:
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

    def _exchange(self, move: Move, readings: list[int]) -> _Waiting[list[int]]:
        meeting = Meeting(self._send(move), readings)
        if readings or any(route.sender != route.receiver for route in move.routes):
            meeting = yield meeting
        self._receive(move, meeting.parcels)
        return meeting.readings

    def _send(self, move: Move) -> dict[int, Parcel]:
        """Copy what can be copied at once, and pack the rest for its receiver."""
        parcels = {}
        for route in move.routes:
            if route.sender != self.loaded.number:
                continue
            if route.receiver == route.sender and not move.may_overlap:
                self.loaded.copy(route.source, route.destination)
            else:
                parcels[self.loaded.first_chip + route.receiver] = self.loaded.pack(route.source)
        return parcels

    def _receive(self, move: Move, parcels: dict[int, Parcel]) -> None:
        for route in move.routes:
            if route.receiver == self.loaded.number and (
                parcel := parcels.get(self.loaded.first_chip + route.sender)
            ):
                self.loaded.unpack(route.destination, parcel)
        for echo in move.echoes:
            if echo.receiver == self.loaded.number:
                self.loaded.copy(echo.source, echo.destination)

    def _cross(self, number: int, move: CrossMove, readings: list[int]) -> _Waiting[list[int]]:
        loaded, ipus = self.loaded, self.executable.target.ipus
        ahead, behind = move.receivers[loaded.replica] * ipus, move.receivers.index(loaded.replica) * ipus
        sent = {
            ahead + each.receiver: loaded.pack(each.source)
            for each in move.routes
            if each.sender == loaded.number
        }
        meeting: Meeting = yield Meeting(sent, readings, number)
        for route in move.routes:
            if route.receiver == loaded.number:
                loaded.unpack(route.destination, meeting.parcels[behind + route.sender])
        return meeting.readings

    # Code

    def _launch_of(self, step: Compute) -> _Launch:
        if step not in self._launches:
            own = slice(*np.searchsorted(step.tiles, [self.loaded.tiles.start, self.loaded.tiles.stop]))
            entries = self._launchers[self.executable.memory.image_of_tile[step.tiles[own]]]
            self._launches[step] = _Launch(step.tiles[own], entries, step.launches[own])
        return self._launches[step]

    def _run_vertices(self, step: Compute, has_begun: bool) -> tuple[Ints, Ints]:
        """The tiles, and the cycles of each."""
        launch = self._launch_of(step)
        own = launch.tiles - self.loaded.tiles.start
        if not len(own):
            self._clocks.compute(own, own)
            return own, own
        starts = self._origin + self._clocks.of_tile[own]
        left = None if self._max_cycles is None else self._max_cycles - self.cycles
        run: Callable[[], Ints] = functools.partial(self._launch, launch, step, left, starts, has_begun)
        for instrument in reversed(self.instruments):
            run = functools.partial(instrument.around, step, run)
        cycles = run()
        self._clocks.compute(own, cycles)
        return launch.tiles, cycles

    def _launch(
        self,
        launch: _Launch,
        step: Compute | None,
        max_cycles: int | None,
        starts: Ints | None = None,
        has_begun: bool = False,
    ) -> Ints:
        try:
            return self.loaded.launch(*launch, max_cycles, starts, has_begun)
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
