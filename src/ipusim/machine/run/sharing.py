"""Shares a chip's tiles among host threads."""

from ipusim.arch.memory import TILE_STRIDE
from ipusim.arch.registers import LINK_REGISTER, VERTEX_BASE
from ipusim.arch.target import WORKERS
from ipusim.machine.core.setup import Setup
from ipusim.machine.host import jit
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I32, I64, PTR, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.run.orders import TILE_OVERHEAD
from ipusim.machine.run.scheduler import define_tile_scheduler
from ipusim.machine.state.codes import Stop
from ipusim.machine.state.records import CHIP, SUPERVISOR, tile_of

_LOOK_AHEAD = 3  # Tiles between the one that runs and the one that is prefetched.
_LARGEST_SHARE = 32  # Tiles that a thread claims at once.
_BRIEF_SHARE = 1 << 15  # A share of fewer cycles makes the next one larger.
_SUPERVISOR_FIELDS = (("m", LINK_REGISTER), "REPEAT_COUNT", "FP_ICTL", "FP_ISCL", "ANS_DCOUNT")


def _prefetch(chip: Record, number: Value, recent: Record) -> None:
    """In a short step, the host spends most of its time waiting for each tile's state.

    The tile probably runs the same code as a `recent` one.
    """
    b = chip.b
    tile = tile_of(chip, number)
    contexts = [tile.member(("contexts", index)) for index in range(WORKERS + 1)]
    first = contexts[0]
    supervisor = contexts[SUPERVISOR]
    addresses = [chip[name, number].to(I32) for name in ("arguments", "entries")] + [recent["launch_entry"]]
    pointers = [b.offset(tile.pointer, address % TILE_STRIDE) for address in addresses]
    pointers += [tile.address(name) for name in ("step", "window_length", "epoch", "verdicts")]
    pointers += [context.address("clock") for context in contexts]
    pointers += [first.address(key) for key in (("m", VERTEX_BASE), "REPEAT_COUNT", "FP_SCL")]
    pointers += [supervisor.address(key) for key in _SUPERVISOR_FIELDS]
    for pointer in pointers:
        b.intrinsic("prefetch.p0", None, [pointer, *(b.constant(I32, flag) for flag in (0, 3, 1))])


def define_sharing(module: Module, key: str, setup: Setup) -> None:
    """`<key>_tile` runs one tile. Threads share out the active tiles by calling `<key>`.

    That returns 0 when none is left, and 1 after about `budget` cycles of work, so that Ctrl-C is heard.
    """
    run_tile = define_tile_scheduler(module, f"{key}_tile", setup)
    b = Builder(module, key, (PTR, I64, PTR))
    chip = Record(b.arguments[0], CHIP)
    budget, journal = b.arguments[1:]
    work = b.variable(budget.like(0))
    share = b.variable(b.constant(I32, 1))
    with jit.flushing_denormals(b), b.loop() as loop:
        loop.leave_if(work.get().ge(budget))
        first = b.fetch_add(chip.address("claimed"), share.get())
        count = chip["active_count"]
        loop.leave_if(first.ge(count))
        earlier = work.get()
        with b.each(share.get().min(count - first)) as index:
            number = chip["active", first + index]
            before = chip["clocks", number]
            horizon = b.load(chip.address("horizon"), I64, volatile=True)
            stop = b.call(run_tile, chip.pointer, number, horizon, journal)
            upcoming = chip["active", (first + index + _LOOK_AHEAD).min(count - 1)]
            _prefetch(chip, upcoming, tile_of(chip, number))
            chip["stops", number] = stop
            after = chip["clocks", number]
            work.set(work.get() + after.max(before) - before + TILE_OVERHEAD)
            # Only an earlier fault on another tile can matter now.
            with b.when(stop.eq(Stop.FAULTED), likely=False):
                chip["horizon"] = chip["horizon"].min(after + 1)
            # It has undone a window for want of code, and so would the other tiles.
            with b.when(stop.gt(Stop.FAULTED) & tile_of(chip, number)["current"].eq(0), likely=False):
                chip["active_count"] = 0
                loop.leave()
        # Threads that took brief tiles one at a time would fight over the same cache lines.
        share.set((work.get() - earlier).lt(_BRIEF_SHARE).select((share.get() * 2).min(_LARGEST_SHARE), 1))
    b.give(work.get().ge(budget).to(I32))
