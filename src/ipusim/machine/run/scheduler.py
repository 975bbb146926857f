"""Shares a tile among its seven contexts.

The context with the earliest clock runs next, for a slice that depends on simulated time alone. So the order
is the same interpreted or translated, on any number of threads, and wherever the host pauses the tile.
"""

from ipusim.arch import timing
from ipusim.arch.registers import LINK_REGISTER, VERTEX_BASE, WORKER_BASE
from ipusim.arch.target import WORKERS
from ipusim.machine.core.setup import Setup
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I32, I64, PTR, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.interpret.interpreter import define_interpreter
from ipusim.machine.semantics.csrs import worker_variant
from ipusim.machine.state.codes import Status, Stop
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.records import CHIP, NEVER, RETURN_ADDRESS, SUPERVISOR, TILE, tile_of

# Slices start short, so that the workers of a small vertex interleave finely, and grow after a launch.
SHORTEST_SLICE = 96
LONGEST_SLICE = 12288
SLICE_FRACTION = 4
# On a tile that asks for `fine_slices`.
FINE_SHORTEST_SLICE = 6
FINE_SLICE_FRACTION = 32
# After `runall`, worker 0 runs this far behind the others, and so sees all that they wrote before it reads.
# Kernels make it the slowest and have it gather results with no flag, which lock-step allows on the chip.
TRAIL = 48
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
        self.first_running = self.first_other = self.first_idle = b.constant(I64, NEVER)
        self.last_exit = b.constant(I64, 0)
        self.running = b.constant(I32, 0)
        for number in range(WORKERS):
            worker = tile.member(("contexts", number))
            running = worker["status"].eq(Status.RUNNING)
            clock = worker["clock"]
            key = running.select(clock << _NUMBER_BITS | number, NEVER)
            self.first_running = self.first_running.min(key)
            if number:
                self.first_other = self.first_other.min(key)
            self.first_idle = self.first_idle.min(running.select(NEVER, clock << _NUMBER_BITS | number))
            self.last_exit = self.last_exit.max(clock)
            self.running += running.to(I32)


class _Scheduler:
    """Runs a tile until its earliest context reaches a horizon. Returns a `Stop`, and notes the clock."""

    def __init__(self, module: Module, name: str, setup: Setup) -> None:
        interpret = define_interpreter(module, setup)
        self.launch = _define_launch(module, setup)
        self._probes = setup.probes
        b = self.b = Builder(module, name, (PTR, I32, I64))
        self.chip = Record(b.arguments[0], CHIP)
        self.number, self.horizon = b.arguments[1:]
        tile = self.tile = tile_of(self.chip, self.number)
        self.supervisor = tile.member(("contexts", SUPERVISOR))
        with b.when(tile["step"].ne(self.chip["step"])):
            self._begin_step()
        with b.loop() as self.loop:
            with b.when(tile["current"].eq(0), likely=True):
                self._choose()
            context = tile.member(("contexts", tile["current"] - 1))
            stop = b.call(interpret, self.chip.pointer, tile.pointer, context.pointer)
            self._stop_if(stop.ne(Stop.NONE), stop, context["clock"])
            tile["current"] = 0
        b.unreachable()

    def _stop_if(self, condition: Value, stop: Value | Stop, clock: Value) -> None:
        with self.b.when(condition, likely=False):
            self.chip["clocks", self.number] = clock
            self.b.give(stop)

    def _begin_step(self) -> None:
        tile = self.tile
        supervisor = self.supervisor
        start = self.chip["start"]
        tile["step"] = self.chip["step"]
        tile["busy_since"] = start
        tile["full_since"] = NEVER
        tile["current"] = 0
        tile["inside_block"] = 0
        tile["busy_base"] = 0
        tile["main_half_outcome"] = 0
        for number in range(WORKERS + 1):
            context = tile.member(("contexts", number))
            context["clock"] = start
            context["status"] = Status.IDLE
        supervisor["pc"] = self.chip["entries", self.number]
        supervisor["m", LINK_REGISTER] = RETURN_ADDRESS
        supervisor["status"] = Status.RUNNING
        supervisor["unready"] = 0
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
        abstained = clock.max(self.tile.member("port")["abstaining_since"])
        joined = workers.running.eq(0).select(freed.max(workers.last_exit), NEVER)
        ready = clock.like(NEVER)
        for request, cycle in (
            (Status.RUNNING, clock),
            (Status.LAUNCH_ALL, clock),
            (Status.LAUNCH_ONE, workers.running.lt(WORKERS).select(freed, NEVER)),
            (Status.JOIN, joined),
            (Status.RETURNED, joined),
            (Status.ABSTAINING, self.supervisor["ANS_DCOUNT"].eq(0).select(abstained, NEVER)),
        ):
            ready = status.eq(request).select(cycle, ready)
        return ready

    def _choose(self) -> None:
        b = self.b
        tile = self.tile
        workers = _Workers(tile)
        ready = self._ready(workers)
        self._stop_if(ready.eq(NEVER) & workers.running.eq(0), Stop.WAITING, self.supervisor["clock"])
        supervises = ready.le(_clock_of(workers.first_running))
        now = ready.min(_clock_of(workers.first_running))
        with b.when(supervises & self.supervisor["status"].ne(Status.RUNNING), likely=False):
            self._grant(ready, workers)
            self.loop.again()
        self._stop_if(now.ge(self.horizon), Stop.PAUSED, now)
        self._give_turn(workers, supervises, ready, now)

    def _give_turn(self, workers: _Workers, supervises: Value, ready: Value, now: Value) -> None:
        """Say which context runs, and until when. `ready` is the supervisor's cycle."""
        tile = self.tile
        trail = tile["trail"]
        others = _clock_of(workers.first_other)
        trailing = ~supervises & _number_of(workers.first_running).eq(0) & trail.ne(0)
        turn = (trailing & others.lt(now + trail)).select(workers.first_other, workers.first_running)
        tile["current"] = supervises.select(SUPERVISOR, _number_of(turn.to(I32))) + 1
        alone = (workers.running + ready.ne(NEVER).to(I32)).eq(1)
        elapsed = now - tile["busy_since"].min(now)
        fine = (elapsed // FINE_SLICE_FRACTION).max(FINE_SHORTEST_SLICE)
        usual = (elapsed // SLICE_FRACTION).max(SHORTEST_SLICE)
        length = tile["fine_slices"].ne(0).select(fine, usual).min(LONGEST_SLICE)
        deadline = supervises.select(now, _clock_of(turn)) + length
        deadline = (trailing & _number_of(turn).eq(0)).select(deadline.min(others - trail), deadline)
        tile["deadline"] = alone.select(self.horizon, deadline)

    def _grant(self, now: Value, workers: _Workers) -> None:
        b = self.b
        tile = self.tile
        supervisor = self.supervisor
        request = supervisor["status"]
        start = now + timing.WORKER_START
        for probe in self._probes:
            with b.when(request.eq(Status.RETURNED) | request.eq(Status.JOIN)):
                probe.joined(tile, now)
        self._stop_if(request.eq(Status.RETURNED), Stop.FINISHED, now)
        crowded = workers.running.ne(0) | workers.last_exit.gt(now)
        with b.when(request.eq(Status.LAUNCH_ALL) & crowded, likely=False):
            tile["fault"] = Fault.WORKERS_ACTIVE.code
            tile["current"] = SUPERVISOR + 1
            supervisor["pc"] -= 4
            self._stop_if(crowded, Stop.FAULTED, now)
        with b.when(now.gt(supervisor["clock"] + timing.RESULT_LATENCY)):
            supervisor["unready"] = 0
        supervisor["status"] = Status.RUNNING
        supervisor["clock"] = now
        tile["full_since"] = NEVER
        with b.when(request.eq(Status.JOIN)):
            supervisor["clock"] = now + timing.LOCAL_SYNC
            supervisor["unready"] = 0
        with b.when(request.eq(Status.LAUNCH_ALL)):
            self._launch_all(now, start)
        with b.when(request.eq(Status.LAUNCH_ONE)):
            self._launch_one(now, start)

    def _launch_all(self, now: Value, start: Value) -> None:
        b = self.b
        tile = self.tile
        # A supervisor that launches the same state again orders its workers by `sync`, not by lock-step.
        with b.when(tile["launch_base"].ne(tile["busy_base"])):
            tile["busy_since"] = start + (WORKERS - 1)
            tile["busy_base"] = tile["launch_base"]
        with b.each(b.constant(I32, WORKERS)) as number:
            base = tile["launch_base"] + number * tile["launch_stride"]
            b.call(self.launch, tile.pointer, number, start + number.to(I64), base)
        tile["full_since"] = now
        tile["trail"] = TRAIL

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
        b.call(self.launch, tile.pointer, lowest, start, tile["launch_base"])
        tile["busy_since"] = start
        tile["busy_base"] = 0
        tile["full_since"] = free.eq(1).select(now, NEVER)
        tile["trail"] = 0


def define_tile_scheduler(module: Module, name: str, setup: Setup) -> Builder:
    return _Scheduler(module, name, setup).b
