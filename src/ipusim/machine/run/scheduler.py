"""Shares a tile among its seven contexts, and a chip's tiles among host threads.

The context with the earliest clock runs next, for a slice that depends on simulated time alone. So the order
is the same interpreted or translated, on any number of threads, and wherever the host pauses the tile.
"""

from ipusim.arch import timing
from ipusim.arch.memory import TILE_STRIDE
from ipusim.arch.registers import LINK_REGISTER, VERTEX_BASE, WORKER_BASE
from ipusim.arch.target import WORKERS
from ipusim.machine.core.setup import Setup
from ipusim.machine.host import jit
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I32, I64, PTR, Value
from ipusim.machine.host.records import Record
from ipusim.machine.interpret.interpreter import define_interpreter
from ipusim.machine.semantics.csrs import worker_variant
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.records import CHIP, NEVER, RETURN_ADDRESS, SUPERVISOR, TILE, Status, Stop

# Slices start short, so that the workers of a small vertex interleave finely, and grow after a launch.
SHORTEST_SLICE, LONGEST_SLICE, SLICE_FRACTION = 96, 12288, 4
FINE_SHORTEST_SLICE, FINE_SLICE_FRACTION = 6, 32  # On a tile that asks for `fine_slices`.
# After `runall`, worker 0 runs this far behind the others, and so sees all that they wrote before it reads.
# Kernels make it the slowest and have it gather results with no flag, which lock-step allows on the chip.
TRAIL = 48
TILE_OVERHEAD = 200  # What a visit to a tile costs the host, in simulated cycles.
_LOOK_AHEAD = 3  # Tiles between the one that runs and the one that is prefetched.
_LARGEST_SHARE, _BRIEF_SHARE = 32, 1 << 15  # Tiles that a thread claims at once, and their cycles.
_INHERITED = {"FP_CTL": "FP_ICTL", "FP_NFMT": "FP_INFMT", "FP_SCL": "FP_ISCL"}


def tile_of(chip: Record, number: Value) -> Record:
    return Record(chip.b.offset(chip["windows"], number.to(I64) * TILE_STRIDE), TILE)


def _define_launch(module: Module, setup: Setup) -> Builder:
    b = Builder(module, "launch", (PTR, I32, I64, I32))
    tile, (number, cycle, vertex_base) = Record(b.arguments[0], TILE), b.arguments[1:]
    supervisor, worker = tile.member(("contexts", SUPERVISOR)), tile.member(("contexts", number))
    worker["pc"], worker["clock"], worker["status"] = tile["launch_entry"], cycle, Status.RUNNING
    worker["m", VERTEX_BASE] = vertex_base
    worker["m", WORKER_BASE] = b.load(b.offset(supervisor.address("WORKER0_BASE"), number * 4), I32)
    for own, initial in _INHERITED.items():
        worker[own] = supervisor[initial]
    worker["FP_STS"], worker["REPEAT_COUNT"], worker["variant"] = 0, 0, worker_variant(supervisor["FP_ICTL"])
    for probe in setup.probes:
        probe.launched(tile, worker)
    b.give(0)
    return b


class _Workers:
    """A survey of the workers. A key is a clock with the worker's number below it, so the least key wins."""

    def __init__(self, tile: Record) -> None:
        b = tile.b
        self.first_running = self.first_other = self.first_idle = b.constant(I64, NEVER)
        self.last_exit, self.running = b.constant(I64, 0), b.constant(I32, 0)
        for number in range(WORKERS):
            worker = tile.member(("contexts", number))
            running, clock = worker["status"].eq(Status.RUNNING), worker["clock"]
            key = running.select(clock << 3 | number, NEVER)
            self.first_running = self.first_running.min(key)
            if number:
                self.first_other = self.first_other.min(key)
            self.first_idle = self.first_idle.min(running.select(NEVER, clock << 3 | number))
            self.last_exit = self.last_exit.max(clock)
            self.running += running.to(I32)


class _Scheduler:
    """Runs a tile until its earliest context reaches a horizon. Returns a `Stop`, and notes the clock."""

    def __init__(self, module: Module, name: str, setup: Setup) -> None:
        interpret, self.launch = define_interpreter(module, setup), _define_launch(module, setup)
        self._probes = setup.probes
        b = self.b = Builder(module, name, (PTR, I32, I64))
        self.chip, (self.number, self.horizon) = Record(b.arguments[0], CHIP), b.arguments[1:]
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
        tile, supervisor, start = self.tile, self.supervisor, self.chip["start"]
        tile["step"], tile["busy_since"], tile["full_since"] = self.chip["step"], start, NEVER
        tile["current"], tile["inside_block"], tile["busy_base"] = 0, 0, 0
        tile["main_half_flow"] = 0
        for number in range(WORKERS + 1):
            context = tile.member(("contexts", number))
            context["clock"], context["status"] = start, Status.IDLE
        supervisor["pc"], supervisor["m", LINK_REGISTER] = self.chip["entries", self.number], RETURN_ADDRESS
        supervisor["status"], supervisor["unready"] = Status.RUNNING, 0
        argument = self.chip["arguments", self.number]
        supervisor["m", 1] = argument.slt(0).select(supervisor["m", 1], argument.to(I32))
        for probe in self._probes:
            probe.step_began(tile, start)

    def _ready(self, workers: _Workers) -> Value:
        """The cycle in which the supervisor can go on, as far as is known yet."""
        status, clock, full_since = (
            self.supervisor["status"],
            self.supervisor["clock"],
            self.tile["full_since"],
        )
        # Six workers leave the supervisor no slot. It runs on regardless, and repays the time after an exit.
        first_exit = workers.first_idle >> 3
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
        b, tile = self.b, self.tile
        workers = _Workers(tile)
        ready = self._ready(workers)
        self._stop_if(ready.eq(NEVER) & workers.running.eq(0), Stop.WAITING, self.supervisor["clock"])
        supervises = ready.le(workers.first_running >> 3)
        now = ready.min(workers.first_running >> 3)
        with b.when(supervises & self.supervisor["status"].ne(Status.RUNNING), likely=False):
            self._grant(ready, workers)
            self.loop.again()
        self._stop_if(now.ge(self.horizon), Stop.PAUSED, now)
        trail, others = tile["trail"], workers.first_other >> 3
        trailing = ~supervises & (workers.first_running & 7).eq(0) & trail.ne(0)
        turn = (trailing & others.lt(now + trail)).select(workers.first_other, workers.first_running)
        tile["current"] = supervises.select(SUPERVISOR, turn.to(I32) & 7) + 1
        alone = (workers.running + ready.ne(NEVER).to(I32)).eq(1)
        elapsed = now - tile["busy_since"].min(now)
        fine = (elapsed // FINE_SLICE_FRACTION).max(FINE_SHORTEST_SLICE)
        usual = (elapsed // SLICE_FRACTION).max(SHORTEST_SLICE)
        length = tile["fine_slices"].ne(0).select(fine, usual).min(LONGEST_SLICE)
        deadline = supervises.select(now, turn >> 3) + length
        deadline = (trailing & (turn & 7).eq(0)).select(deadline.min(others - trail), deadline)
        tile["deadline"] = alone.select(self.horizon, deadline)

    def _grant(self, now: Value, workers: _Workers) -> None:
        b, tile, supervisor = self.b, self.tile, self.supervisor
        request, start = supervisor["status"], now + timing.WORKER_START
        for probe in self._probes:
            with b.when(request.eq(Status.RETURNED) | request.eq(Status.JOIN)):
                probe.joined(tile, now)
        self._stop_if(request.eq(Status.RETURNED), Stop.FINISHED, now)
        crowded = workers.running.ne(0) | workers.last_exit.gt(now)
        with b.when(request.eq(Status.LAUNCH_ALL) & crowded, likely=False):
            tile["fault"], tile["current"] = Fault.WORKERS_ACTIVE.code, SUPERVISOR + 1
            supervisor["pc"] -= 4
            self._stop_if(crowded, Stop.FAULTED, now)
        with b.when(now.gt(supervisor["clock"] + timing.RESULT_LATENCY)):
            supervisor["unready"] = 0
        supervisor["status"], supervisor["clock"], tile["full_since"] = Status.RUNNING, now, NEVER
        with b.when(request.eq(Status.JOIN)):
            supervisor["clock"], supervisor["unready"] = now + timing.LOCAL_SYNC, 0
        with b.when(request.eq(Status.LAUNCH_ALL)):
            # A supervisor that launches the same state again orders its workers by `sync`, not by lock-step.
            with b.when(tile["launch_base"].ne(tile["busy_base"])):
                tile["busy_since"], tile["busy_base"] = start + (WORKERS - 1), tile["launch_base"]
            with b.each(b.constant(I32, WORKERS)) as number:
                base = tile["launch_base"] + number * tile["launch_stride"]
                b.call(self.launch, tile.pointer, number, start + number.to(I64), base)
            tile["full_since"], tile["trail"] = now, TRAIL
        with b.when(request.eq(Status.LAUNCH_ONE)):
            lowest, free = b.constant(I32, 0), b.constant(I32, 0)
            for index in reversed(range(WORKERS)):
                worker = tile.member(("contexts", index))
                idle = worker["status"].eq(Status.IDLE) & worker["clock"].le(now)
                lowest, free = idle.select(index, lowest), free + idle.to(I32)
            b.call(self.launch, tile.pointer, lowest, start, tile["launch_base"])
            tile["busy_since"], tile["busy_base"] = start, 0
            tile["full_since"], tile["trail"] = free.eq(1).select(now, NEVER), 0


def _prefetch(chip: Record, number: Value, recent: Record) -> None:
    """In a short step, the host spends most of its time waiting for each tile's state.

    The tile probably runs the same code as a `recent` one.
    """
    b, tile = chip.b, tile_of(chip, number)
    contexts = [tile.member(("contexts", index)) for index in range(WORKERS + 1)]
    first, supervisor = contexts[0], contexts[SUPERVISOR]
    for pointer in (
        *(
            b.offset(tile.pointer, chip[name, number].to(I32) % TILE_STRIDE)
            for name in ("arguments", "entries")
        ),
        b.offset(tile.pointer, recent["launch_entry"] % TILE_STRIDE),
        *(tile.address(name) for name in ("step", "epoch", "verdicts")),
        *(context.address("clock") for context in contexts),
        *(first.address(key) for key in (("m", VERTEX_BASE), "REPEAT_COUNT", "FP_SCL")),
        *(
            supervisor.address(key)
            for key in (("m", LINK_REGISTER), "REPEAT_COUNT", "FP_ICTL", "FP_ISCL", "ANS_DCOUNT")
        ),
        tile.member("port").address("abstaining_since"),
    ):
        b.intrinsic("prefetch.p0", None, [pointer, *(b.constant(I32, flag) for flag in (0, 3, 1))])


def define_scheduler(module: Module, key: str, setup: Setup) -> None:
    """`<key>_tile` runs one tile. Threads share out the active tiles by calling `<key>`.

    That returns 0 when none is left, and 1 after about `budget` cycles of work, so that Ctrl-C is heard.
    """
    run_tile = _Scheduler(module, f"{key}_tile", setup).b
    b = Builder(module, key, (PTR, I64))
    chip, budget = Record(b.arguments[0], CHIP), b.arguments[1]
    work, share = b.variable(budget.like(0)), b.variable(b.constant(I32, 1))
    with jit.flushing_denormals(b), b.loop() as loop:
        loop.leave_if(work.get().ge(budget))
        first, count = b.fetch_add(chip.address("claimed"), share.get()), chip["active_count"]
        loop.leave_if(first.ge(count))
        earlier = work.get()
        with b.each(share.get().min(count - first)) as index:
            number = chip["active", first + index]
            before = chip["clocks", number]
            stop = b.call(run_tile, chip.pointer, number, b.load(chip.address("horizon"), I64, volatile=True))
            _prefetch(
                chip, chip["active", (first + index + _LOOK_AHEAD).min(count - 1)], tile_of(chip, number)
            )
            chip["stops", number], after = stop, chip["clocks", number]
            work.set(work.get() + after.max(before) - before + TILE_OVERHEAD)
            # Only an earlier fault on another tile can matter now.
            with b.when(stop.eq(Stop.FAULTED), likely=False):
                chip["horizon"] = chip["horizon"].min(after + 1)
        # Threads that took brief tiles one at a time would fight over the same cache lines.
        share.set((work.get() - earlier).lt(_BRIEF_SHARE).select((share.get() * 2).min(_LARGEST_SHARE), 1))
    b.give(work.get().ge(budget).to(I32))
