"""Shares a tile among its seven contexts.

The result is always that of lock-step: instructions issue in the order of their cycles, and within a cycle
the supervisor comes first, then the workers by number. There are three ways to get it. A context that is
alone just runs. Several take long turns in a window, which is undone if their order mattered. Where windows
fail, they really do issue in turn.
"""

from ipusim.arch import timing
from ipusim.arch.registers import LINK_REGISTER, VERTEX_BASE, WORKER_BASE
from ipusim.arch.target import WORKERS
from ipusim.machine.core.setup import Setup
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I1, I32, I64, PTR, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.interpret.interpreter import define_interpreter, translated_variant
from ipusim.machine.interpret.lock_step import define_lock_step
from ipusim.machine.run import pacing
from ipusim.machine.run.seclusion import Seclusion
from ipusim.machine.run.windows import Window
from ipusim.machine.semantics.csrs import worker_variant
from ipusim.machine.state.codes import Status, Stop
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.journal import select_footprint
from ipusim.machine.state.records import CHIP, NEVER, RETURN_ADDRESS, SUPERVISOR, TILE, tile_of

_NUMBER_BITS = 3  # Of a key in `_Workers`.
_INHERITED = {"FP_CTL": "FP_ICTL", "FP_NFMT": "FP_INFMT", "FP_SCL": "FP_ISCL"}


def _define_launch(module: Module, setup: Setup) -> Builder:
    b = Builder(module, "launch", (PTR, I32, I64, I32))
    tile = Record(b.arguments[0], TILE)
    number, cycle, vertex_base = b.arguments[1:]
    supervisor = tile.member(("contexts", SUPERVISOR))
    worker = tile.member(("contexts", number))
    worker["pc"] = tile["launch_entry"]
    worker["clock"] = cycle
    worker["status"] = Status.RUNNING
    worker["m", VERTEX_BASE] = vertex_base
    worker["m", WORKER_BASE] = b.load(b.offset(supervisor.address("WORKER0_BASE"), number * 4), I32)
    for own, initial in _INHERITED.items():
        worker[own] = supervisor[initial]
    worker["FP_STS"] = 0
    worker["REPEAT_COUNT"] = 0
    worker["inside_block"] = 0
    worker["variant"] = worker_variant(supervisor["FP_ICTL"])
    for probe in setup.probes:
        probe.launched(tile, worker)
    b.give(0)
    return b


def _clock_of(key: Value) -> Value:
    return key >> _NUMBER_BITS


def _number_of(key: Value) -> Value:
    return key & (1 << _NUMBER_BITS) - 1


class _Workers:
    """A survey of the workers. A key is a clock with the worker's number below it, so the least key wins."""

    def __init__(self, tile: Record) -> None:
        b = tile.b
        self.first_running = self.first_idle = b.constant(I64, NEVER)
        self.last_exit = b.constant(I64, 0)
        self.running = b.constant(I32, 0)
        for number in range(WORKERS):
            worker = tile.member(("contexts", number))
            running = worker["status"].eq(Status.RUNNING)
            clock = worker["clock"]
            key = running.select(clock << _NUMBER_BITS | number, NEVER)
            self.first_running = self.first_running.min(key)
            self.first_idle = self.first_idle.min(running.select(NEVER, clock << _NUMBER_BITS | number))
            self.last_exit = self.last_exit.max(clock)
            self.running += running.to(I32)


class _Scheduler:
    """Runs a tile until its earliest context reaches a horizon. Returns a `Stop`, and notes the clock."""

    def __init__(self, module: Module, name: str, setup: Setup) -> None:
        self._interpret = define_interpreter(module, setup)
        self._lock_step = define_lock_step(module, setup)
        self.launch = _define_launch(module, setup)
        self._setup = setup
        self._probes = setup.probes
        b = self.b = Builder(module, name, (PTR, I32, I64, PTR))
        self.chip = Record(b.arguments[0], CHIP)
        self.number, self.horizon, journal = b.arguments[1:]
        tile = self.tile = tile_of(self.chip, self.number)
        self.supervisor = tile.member(("contexts", SUPERVISOR))
        self.window = Window(module, setup, tile, journal)
        self._seclusion = Seclusion(tile, setup.looks_for_races)
        # The labels of the loop's parts.
        self._choosing, self._dispatching, self._granting = (b.label() for _ in range(3))
        self._turn, self._stepping, self._stopped = (b.label() for _ in range(3))
        # What the survey finds, or what is known without one.
        self._now, self._granted_at = (b.variable(b.constant(I64, 0)) for _ in range(2))
        self._first = b.variable(b.constant(I32, 0))
        self._alone, self._crowded = (b.variable(b.constant(I1, 0)) for _ in range(2))
        self._is_joined = b.variable(b.constant(I1, 0))  # All workers have ended, and no window is open.
        self._limit = b.variable(b.constant(I64, 0))  # Of the lock-step that is to come.
        self._stop = b.variable(b.constant(I32, Stop.NONE))  # Of the current context.

        with b.when(tile["step"].ne(self.chip["step"])):
            self._begin_step()
            self._supervise_alone()
        b.jump_if(tile["current"].ne(0) & tile["deadline"].ne(0), self._turn, likely=False)
        b.jump(self._choosing)
        for label, write in (
            (self._choosing, self._choose),
            (self._dispatching, self._dispatch),
            (self._granting, self._grant),
            (self._turn, self._run_turn),
            (self._stepping, self._run_in_lock_step),
            (self._stopped, self._attend_to_stop),
        ):
            with b.block(label):
                write()

    @property
    def _current(self) -> Record:
        return self.tile.member(("contexts", self.tile["current"] - 1))

    def _give_up_if(self, condition: Value, stop: Value | Stop, clock: Value) -> None:
        """Only while no window is open."""
        with self.b.when(condition, likely=False):
            self.chip["clocks", self.number] = clock
            self.b.give(stop)

    def _context_stops_if(self, condition: Value, stop: Value | Stop) -> None:
        self._stop.set(stop)
        self.b.jump_if(condition, self._stopped, likely=False)

    def _attend_to_stop(self) -> None:
        """The host may supply code at any time. All else that it sees must have happened in turn."""
        b = self.b
        tile = self.tile
        window = self.window
        context = self._current
        stop = self._stop.get()
        clock = context["clock"]
        tile["stop_pc"] = context["pc"]
        tile["stop_variant"] = stop.eq(Stop.HOT).select(translated_variant(tile, context), context["variant"])
        with b.when(window.is_open):
            window.close(is_spoilt=b.constant(I1, 1))
            tile["current"] = 0
            with b.when(stop.eq(Stop.FAULTED) | stop.eq(Stop.TRAPPED)):
                self._note_failure(clock)
                b.jump(self._choosing)
        self.chip["clocks", self.number] = clock
        b.give(stop)

    def _begin_step(self) -> None:
        tile = self.tile
        supervisor = self.supervisor
        start = self.chip["clocks", self.number]
        tile["step"] = self.chip["step"]
        tile["busy_since"] = start
        tile["full_since"] = NEVER
        tile["current"] = 0
        tile["main_half_outcome"] = 0
        pacing.start_afresh(tile)
        self._seclusion.end_shift()
        for number in range(WORKERS + 1):
            context = tile.member(("contexts", number))
            context["clock"] = start
            context["status"] = Status.IDLE
        supervisor["pc"] = self.chip["entries", self.number]
        supervisor["m", LINK_REGISTER] = RETURN_ADDRESS
        supervisor["status"] = Status.RUNNING
        supervisor["unready"] = 0
        supervisor["inside_block"] = 0
        argument = self.chip["arguments", self.number]
        supervisor["m", 1] = argument.slt(0).select(supervisor["m", 1], argument.to(I32))
        for probe in self._probes:
            probe.step_began(tile, start)

    def _ready(self, workers: _Workers) -> Value:
        """The cycle in which the supervisor can go on, as far as is known yet."""
        status = self.supervisor["status"]
        clock = self.supervisor["clock"]
        full_since = self.tile["full_since"]
        # Six workers leave the supervisor no slot. It runs on regardless, and repays the time after an exit.
        first_exit = _clock_of(workers.first_idle)
        freed = full_since.eq(NEVER).select(clock.max(first_exit), clock.max(first_exit + clock - full_since))
        abstained = self.tile.b.variable(clock.like(NEVER))
        with self.b.when(status.eq(Status.ABSTAINING) & self.supervisor["ANS_DCOUNT"].eq(0), likely=False):
            abstained.set(clock.max(self.tile.member("port")["abstaining_since"]))
        joined = workers.running.eq(0).select(freed.max(workers.last_exit), NEVER)
        ready = clock.like(NEVER)
        for request, cycle in (
            (Status.RUNNING, clock),
            (Status.LAUNCH_ALL, clock),
            (Status.LAUNCH_ONE, workers.running.lt(WORKERS).select(freed, NEVER)),
            (Status.JOIN, joined),
            (Status.RETURNED, joined),
            (Status.ABSTAINING, abstained.get()),
        ):
            ready = status.eq(request).select(cycle, ready)
        return ready

    def _choose(self) -> None:
        b = self.b
        tile = self.tile
        window = self.window
        tile["current"] = 0
        self._is_joined.set(0)
        workers = _Workers(tile)
        ready = self._ready(workers)
        first_worker = workers.running.eq(0).select(NEVER, _clock_of(workers.first_running))
        now = ready.min(first_worker)
        supervises = ready.le(first_worker)
        requests = self.supervisor["status"].ne(Status.RUNNING)
        alone = (workers.running + ready.ne(NEVER).to(I32)).le(1)
        is_unfinished = self._seclusion.is_unfinished(workers.running)
        with b.when(window.is_open & now.ge(window.frontier) & (alone & ~is_unfinished | now.ge(window.end))):
            self._settle_window(is_unfinished)
        self._give_up_if(now.eq(NEVER), Stop.WAITING, self.supervisor["clock"])
        self._now.set(now)
        self._crowded.set(workers.running.ne(0) | workers.last_exit.gt(now))
        b.jump_if(supervises & requests, self._granting)
        self._first.set(supervises.select(SUPERVISOR, _number_of(workers.first_running.to(I32))))
        self._granted_at.set(requests.select(ready, NEVER))
        self._alone.set(alone)
        b.jump(self._dispatching)

    def _supervise_alone(self) -> None:
        """No worker runs, so the supervisor needs no survey."""
        self._is_joined.set(1)
        self._seclusion.begin_lone_turn()
        with self.b.when(self.supervisor["clock"].lt(self.horizon), likely=True):
            self._give_turn(self.b.constant(I32, SUPERVISOR), self.horizon)

    def _dispatch(self) -> None:
        window = self.window
        now, first, granted_at = self._now.get(), self._first.get(), self._granted_at.get()
        with self.b.when(~window.is_open):
            self._choose_way(now, first, self._alone.get(), granted_at)
        self._step_if(now.ge(window.end), window.frontier.min(granted_at))
        window.admit(first)
        self._give_turn(first, window.end)

    def _choose_way(self, now: Value, first: Value, alone: Value, granted_at: Value) -> None:
        """Go on with a turn or in lock-step, or else open a window."""
        b = self.b
        tile = self.tile
        self._give_up_if(now.ge(self.horizon), Stop.PAUSED, now)
        self._seclusion.begin_lock_step()
        with b.when(self._awaits_others(granted_at), likely=False):
            # It may go on in any cycle after its clock, so the workers must not pass that.
            clock = self.supervisor["clock"]
            self._give_up_if(now.ge(clock), Stop.WAITING, clock)
            self._step_if(b.constant(I1, 1), clock.min(self.horizon))
        with b.when(alone):
            self._seclusion.begin_lone_turn()
            self._give_turn(first, self.horizon)
        limit = self.horizon.min(granted_at)
        self._step_if(b.constant(I1, not self._setup.allows_windows), limit)
        self._step_if((self.horizon - now).lt(pacing.SHORTEST_WINDOW), limit)
        until = tile["lock_step_until"].max(now + tile["main_half_outcome"].ne(0).to(I64))
        self._step_if(now.lt(until), limit.min(until))
        length = self._seclusion.open_window(now, tile["window_length"])
        self.window.open(now, (now + length).min(self.horizon))

    def _awaits_others(self, granted_at: Value) -> Value:
        """Whether the supervisor waits for other tiles or for the fabric."""
        return self.supervisor["status"].ge(Status.BARRIER) & granted_at.eq(NEVER)

    def _settle_window(self, is_spoilt: Value) -> None:
        with self.b.when(~self.window.close(is_spoilt), likely=False):
            self._note_failure(self.window.frontier)
            self.b.jump(self._choosing)
        pacing.note_success(self.tile)

    def _note_failure(self, reached: Value) -> None:
        with self.b.when(self._seclusion.holds):
            self._seclusion.give_up()
            self.b.jump(self._choosing)
        pacing.note_failure(self.tile, self.window.start, reached)

    def _give_turn(self, number: Value, deadline: Value) -> None:
        self.tile["current"] = number + 1
        self.tile["deadline"] = deadline
        self.b.jump(self._turn)

    def _run_turn(self) -> None:
        b = self.b
        tile = self.tile
        window = self.window
        number = tile["current"] - 1
        context = self._current
        select_footprint(tile, number)
        stop = b.call(self._interpret, self.chip.pointer, tile.pointer, context.pointer)
        self._context_stops_if(stop.ne(Stop.NONE), stop)
        with b.when(window.is_open):
            clock = context["clock"]
            supervises = number.eq(SUPERVISOR)
            # The few instructions from a launch to its `sync` should not keep a lone worker in a window.
            is_unseen = supervises & tile["supervisor_accessed"].eq(0) & clock.le(window.start + timing.SLOT)
            after_last_issue = supervises.select(clock, clock - (timing.SLOT - 1))
            window.push_frontier(is_unseen.select(0, after_last_issue))
            with b.when(number.lt(WORKERS - 1)):  # Within a window, any order of turns will do.
                following = tile.member(("contexts", number + 1))
                with b.when(following["status"].eq(Status.RUNNING) & following["clock"].lt(window.end)):
                    window.admit(number + 1)
                    self._give_turn(number + 1, window.end)
        request = self.supervisor["status"]
        with b.when(self._is_joined.get() & request.ge(Status.LAUNCH_ONE) & request.le(Status.RETURNED)):
            tile["current"] = 0
            self._now.set(self.supervisor["clock"])
            self._crowded.set(0)
            b.jump(self._granting)
        b.jump(self._choosing)

    def _step_if(self, condition: Value, limit: Value) -> None:
        self._limit.set(limit)
        self.b.jump_if(condition, self._stepping)

    def _run_in_lock_step(self) -> None:
        b = self.b
        with b.when(self.window.is_open):
            self.window.admit_running()
        self.tile["deadline"] = 0
        stop = b.call(self._lock_step, self.chip.pointer, self.tile.pointer, self._limit.get())
        self._context_stops_if(stop.ne(Stop.NONE), stop)
        b.jump(self._choosing)

    def _grant(self) -> None:
        b = self.b
        now, crowded = self._now.get(), self._crowded.get()
        tile = self.tile
        supervisor = self.supervisor
        request = supervisor["status"]
        start = now + timing.WORKER_START
        for probe in self._probes:
            with b.when(request.eq(Status.RETURNED) | request.eq(Status.JOIN)):
                probe.joined(tile, now)
            with b.when(request.eq(Status.RETURNED)):
                probe.step_ended(tile, self.chip)
        self._give_up_if(request.eq(Status.RETURNED), Stop.FINISHED, now)
        with b.when(request.eq(Status.LAUNCH_ALL) & crowded, likely=False):
            tile["fault"] = Fault.WORKERS_ACTIVE.code
            tile["current"] = SUPERVISOR + 1
            supervisor["pc"] -= 4
            self._context_stops_if(crowded, Stop.FAULTED)
        with b.when(now.gt(supervisor["clock"] + timing.RESULT_LATENCY)):
            supervisor["unready"] = 0
        supervisor["status"] = Status.RUNNING
        supervisor["clock"] = now
        tile["full_since"] = NEVER
        with b.when(request.eq(Status.JOIN)):
            supervisor["clock"] = now + timing.LOCAL_SYNC
            supervisor["unready"] = 0
            pacing.start_afresh(tile)
            self._seclusion.end_shift()
            with b.when(~self.window.is_open):
                self._supervise_alone()
        with b.when(request.eq(Status.LAUNCH_ALL)):
            self._launch_all(now, start)
        with b.when(request.eq(Status.LAUNCH_ONE)):
            self._launch_one(now, start)
        b.jump_if(~self._is_joined.get() | request.eq(Status.JOIN), self._choosing)
        # The supervisor comes before the workers that it has just started.
        self._is_joined.set(0)
        self._first.set(SUPERVISOR)
        self._granted_at.set(NEVER)
        self._alone.set(0)
        b.jump(self._dispatching)

    def _launch_all(self, now: Value, start: Value) -> None:
        b = self.b
        tile = self.tile
        with b.each(b.constant(I32, WORKERS)) as number:
            base = tile["launch_base"] + number * tile["launch_stride"]
            self._launch(number, start + number.to(I64), base)
        tile["full_since"] = now
        tile["busy_since"] = start

    def _launch_one(self, now: Value, start: Value) -> None:
        b = self.b
        tile = self.tile
        lowest = b.constant(I32, 0)
        free = b.constant(I32, 0)
        for index in reversed(range(WORKERS)):
            worker = tile.member(("contexts", index))
            idle = worker["status"].eq(Status.IDLE) & worker["clock"].le(now)
            lowest = idle.select(index, lowest)
            free = free + idle.to(I32)
        self._launch(lowest, start, tile["launch_base"])
        tile["busy_since"] = start
        tile["full_since"] = free.eq(1).select(now, NEVER)

    def _launch(self, number: Value, cycle: Value, vertex_base: Value) -> None:
        with self.b.when(self.window.is_open):
            self.window.admit(number)
        self._seclusion.note_launch(cycle)
        self.b.call(self.launch, self.tile.pointer, number, cycle, vertex_base)


def define_tile_scheduler(module: Module, name: str, setup: Setup) -> Builder:
    return _Scheduler(module, name, setup).b
