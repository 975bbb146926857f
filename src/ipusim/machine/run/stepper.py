"""Runs one step of a chip: tiles on host threads, then the fabric, then the barrier, until all have finished.

Tiles advance in rounds to a common horizon, so that a fault on one stops the others soon, and the earliest
fault is the one reported.
"""

import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ipusim.arch import geometry, timing
from ipusim.errors import Stopped, TileFault
from ipusim.isa import decode
from ipusim.machine.core.setup import Setup
from ipusim.machine.host.memory import Block
from ipusim.machine.host.threads import share
from ipusim.machine.interpret.handlers import handler_table
from ipusim.machine.run import native
from ipusim.machine.run.barriers import Barrier
from ipusim.machine.run.foreman import SOLO_BUDGET, Foreman
from ipusim.machine.run.orders import BUDGET, FIRST_ROUND, NEXT_PHASE
from ipusim.machine.run.stops import fault_of, stopped_context
from ipusim.machine.state.code import row_of
from ipusim.machine.state.codes import Status, Stop, Variant
from ipusim.machine.state.faults import FAULTS, Fault
from ipusim.machine.state.journal import journal_bytes
from ipusim.machine.state.records import BUS_HISTORY, NEVER
from ipusim.machine.state.storage import Storage
from ipusim.machine.state.tile import Context, set_csr
from ipusim.machine.translate.translations import Translations

Tiles = NDArray[np.int64]

LONGEST_ROUND = 1 << 25
_FABRIC_BUDGET = 1 << 18  # Windows times pairs.
# NumPy is slow to take an enum as a number.
_NONE = int(Stop.NONE)
_FINISHED = int(Stop.FINISHED)
_PAUSED = int(Stop.PAUSED)
_TRAPPED = int(Stop.TRAPPED)
_FOR_CODE = range(Stop.FAULTED + 1, Stop.TRAPPED)


class Stepper:
    def __init__(self, storage: Storage, setup: Setup, threads: int, translations: Translations) -> None:
        self._storage = storage
        self._setup = setup
        self._threads = threads
        self._translations = translations
        self._chip = storage.chip
        self._handlers = handler_table(setup)
        self._run_tiles, self._run_tiles_address, run_tile = native.scheduler(setup)
        self._chip["run_tile"] = run_tile
        self._chip["handlers"] = self._handlers.block.address
        self._journals: list[Block] = []  # One for each thread.
        self._chip["fabric_journal"] = self._journal(0)
        self._active = self._chip["active"]
        self._stops = self._chip["stops"]
        self._clocks = self._chip["clocks"]
        self._unfinished = False
        self._foreman: Foreman | None = None
        self.cycles = 0
        self.longest_round = LONGEST_ROUND
        self.is_stopping = False  # Another thread may set it, to end a step that would never end.
        self.servers: dict[Fault, Callable[[Context], bool] | None] = {}
        self.on_phase_end: Callable[[], None] | None = None
        self.on_round_end: Callable[[], None] | None = None

    def run(
        self,
        tiles: Tiles,
        entries: Tiles,
        arguments: Tiles | int,
        members: Tiles,
        max_cycles: int | None,
        starts: Tiles | None = None,
    ) -> NDArray[np.int64]:
        """Run `tiles`, with barriers among `members`. Returns the cycles that each took.

        They start at the chip's clock, from which `max_cycles` counts, unless each has an earlier start.
        """
        self.recover()
        chip = self._chip
        start = self.cycles
        self._unfinished = True
        chip["step"] += 1
        chip["horizon"] = min(start + FIRST_ROUND, self._limit(max_cycles))
        chip["entries"][tiles] = entries
        chip["arguments"][tiles] = arguments
        self._stops[:] = _FINISHED
        self._stops[tiles] = _NONE
        self._clocks[tiles] = start if starts is None else starts
        self._begin_phase(start if starts is None else int(starts.min()))
        self._run_in_parallel(tiles)
        return self.complete(tiles, members, max_cycles, starts)

    def _limit(self, max_cycles: int | None) -> int:
        return NEVER if max_cycles is None else min(self.cycles + max_cycles + 1, NEVER)

    def follow(self, orders: NDArray[np.void], accounts: NDArray[np.void]) -> bool:
        """See `run.orders`. Returns whether a step is left to `complete`."""
        if not self._foreman:
            journal = functools.partial(Block, journal_bytes(self._setup.table_bytes))
            self._foreman = Foreman(self._storage, self._run_tiles_address, self._threads, journal)
        self._stops[:] = _FINISHED
        self._unfinished = True
        self._unfinished = self._foreman.follow(orders, accounts)
        return self._unfinished

    def complete(
        self, tiles: Tiles, members: Tiles, max_cycles: int | None, starts: Tiles | None
    ) -> NDArray[np.int64]:
        """The rest of a step that has begun."""
        chip = self._chip
        start = self.cycles
        limit = self._limit(max_cycles)
        length = FIRST_ROUND
        while not self._finished():
            self.stop_if_asked()
            self._advance(tiles)
            if self._finished():
                break
            if self._exchanging(tiles):
                if chip["window"] < chip["horizon"]:
                    self._exchange(tiles)
                    continue
            elif self._pass_barrier(tiles, members):
                continue
            if chip["horizon"] >= limit:
                raise self._timeout(tiles, limit, max_cycles)
            if self.on_round_end:
                self.on_round_end()
            length = min(4 * length, self.longest_round)
            chip["horizon"] = min(int(chip["horizon"]) + length, limit)
        self._end_phase()
        if self._storage.supervisors["ANS_DCOUNT"][tiles[:1]].any():
            Barrier(self._storage, members).fire()
        ends: NDArray[np.int64] = self._clocks[tiles].astype(np.int64)
        if (end := int(ends.max(initial=start))) >= limit:
            raise self._timeout(tiles, limit, max_cycles)
        self._unfinished = False
        self.cycles = end
        return ends - (start if starts is None else starts)

    def stop_if_asked(self) -> None:
        if self.is_stopping:
            raise Stopped("the run was stopped")

    def _finished(self) -> bool:
        return bool((self._stops == _FINISHED).all() and self._chip["window"] >= self._chip["quiet_from"])

    def recover(self) -> None:
        """Forget what a step that faulted or was interrupted left half done."""
        if not self._unfinished:
            return
        self._unfinished = False
        storage = self._storage
        tiles = np.arange(len(self._storage.tiles))
        self.cycles = max(self.cycles, int(storage.contexts["clock"].max())) + BUS_HISTORY
        storage.contexts["status"] = Status.IDLE
        storage.supervisors["ANS_DCOUNT"] = storage.supervisors["INCOMING_FORMAT"] = 0
        listening = tiles[storage.supervisors["INCOMING_MUX"] != geometry.NOBODY]
        set_csr(storage, "INCOMING_MUX", geometry.NOBODY, listening, None)

    def _begin_phase(self, cycle: int) -> None:
        chip = self._chip
        chip["window"] = chip["cycle"] = cycle
        chip["quiet_from"] = 0
        chip["next_event"] = NEVER
        chip["pair"] = 0
        chip["lagging"] = 0
        chip["phase"] = (int(chip["phase"]) + NEXT_PHASE) % 2**64

    def _end_phase(self) -> None:
        if self.on_phase_end and self._chip["quiet_from"]:
            self.on_phase_end()

    # Tiles

    def _advance(self, tiles: Tiles) -> None:
        """Run until every tile has reached the horizon, has finished, or waits for others."""
        while True:
            stops = self._stops[tiles]
            kinds = set(stops.tolist())  # Each `printf` comes by here, and NumPy is slow on few tiles.
            if not kinds.isdisjoint(_FOR_CODE):
                self._prepare_code(tiles[(stops >= _FOR_CODE.start) & (stops < _FOR_CODE.stop)])
            elif not kinds.isdisjoint((_NONE, _PAUSED)) and len(runnable := self._runnable(tiles, stops)):
                self._run_in_parallel(runnable)
            elif _TRAPPED in kinds:
                # Traps wait until here, so that their order does not depend on what was translated.
                trapped = tiles[stops == _TRAPPED] if len(kinds) > 1 else tiles
                served = [self._serve_trap(tile) for tile in trapped.tolist()]
                if all(served):
                    self._run_in_parallel(trapped)
            elif Stop.FAULTED in kinds:
                faulted = tiles[stops == Stop.FAULTED]
                raise fault_of(self._storage, self._setup.arch, int(faulted[self._clocks[faulted].argmin()]))
            else:
                return

    def _runnable(self, tiles: Tiles, stops: NDArray[np.uint32]) -> Tiles:
        is_early: NDArray[np.bool_] = self._clocks[tiles] < self._chip["horizon"]
        return tiles.compress((stops == _NONE) | (stops == _PAUSED) & is_early)

    def _journal(self, thread: int) -> int:
        while len(self._journals) <= thread:
            self._journals.append(Block(journal_bytes(self._setup.table_bytes)))
        return self._journals[thread].address

    def _run_in_parallel(self, tiles: Tiles) -> None:
        chip = self._chip
        address = self._storage.address
        self._active[: len(tiles)] = tiles
        chip["active_count"] = len(tiles)
        chip["claimed"] = 0
        threads = min(self._threads, len(tiles) - 1)
        if not self._run_tiles(address, SOLO_BUDGET if threads > 1 else BUDGET, self._journal(0)):
            return
        journals = [self._journal(thread) for thread in range(max(threads, 1))]

        def work() -> None:
            journal = journals.pop()
            while self._run_tiles(address, BUDGET, journal):
                pass

        def cancel() -> None:
            chip["active_count"] = 0

        share(work, cancel, threads - 1, self._threads - 1)

    def _prepare_code(self, tiles: Tiles) -> None:
        """Generate the handlers and translations that tiles have stopped for, once for each reason."""
        if not tiles.size:
            return
        storage = self._storage
        stops = self._stops[tiles]
        variants = storage.tiles["stop_variant"][tiles]
        pcs = storage.tiles["stop_pc"][tiles]
        subjects = storage.tiles["word"][tiles].astype(np.int64)
        hot = stops == Stop.HOT
        subjects[hot] = self._translations.sites.find(tiles[hot], variants[hot], row_of(pcs[hot]))
        reasons = subjects << 8 | stops << 4 | variants
        self._stops[tiles] = Stop.NONE
        for index in np.unique(reasons, return_index=True)[1]:
            variant = Variant(variants[index])
            subject = int(subjects[index])
            if stops[index] == Stop.HOT:
                self._translations.consider(int(tiles[index]), variant, int(pcs[index]))
            elif stops[index] == Stop.MISPREDICTED:
                self._translations.make_precise(subject)
            elif instruction := decode(subject, self._setup.arch, variant.mode):
                self._handlers.learn(variant, instruction)
            else:
                self._refuse_word(tiles[reasons == reasons[index]])

    def _refuse_word(self, tiles: Tiles) -> None:
        """A word that was met in a window is a fault only if lock-step comes to it too."""
        records = self._storage.tiles
        is_undone = records["current"][tiles] == 0
        records["lock_step_until"][tiles[is_undone]] = self._clocks[tiles[is_undone]] + 1
        if (broken := tiles[~is_undone]).size:
            self._stops[broken] = Stop.FAULTED
            records["fault"][broken] = Fault.BAD_WORD.code
            self._stop_others(broken)

    def _stop_others(self, faulted: Tiles | int) -> None:
        self._chip["horizon"] = min(int(self._chip["horizon"]), int(self._clocks[faulted].min()) + 1)

    def _serve_trap(self, tile: int) -> bool:
        """Whether the tile may go on."""
        context = stopped_context(self._storage, tile)
        record = self._storage.tiles[tile]
        reason = FAULTS[record["fault"]]
        if not ((serve := self.servers.get(reason)) and serve(context)):
            self._stops[tile] = Stop.FAULTED
            self._stop_others(tile)
            return False
        self._stops[tile] = _NONE
        if reason is Fault.TRAP:
            context.record["pc"] = context.record["next_pc"]
            context.record["clock"] += timing.SLOT
        else:
            context.record["inside_block"] = 1
        return True

    def _timeout(self, tiles: Tiles, limit: int, max_cycles: int | None) -> TileFault:
        late = (self._stops[tiles] == Stop.PAUSED) | (self._clocks[tiles] >= limit)
        context = stopped_context(self._storage, int(tiles[late.argmax()]))
        detail = f"still running after the limit of {max_cycles:,} cycles"
        return TileFault("timeout", detail, context.tile.id, context.worker, context.pc)

    # The fabric and the barrier

    def _exchanging(self, tiles: Tiles) -> bool:
        timed = self._storage.supervisors["status"][tiles] == Status.TIMED
        return bool(timed.any() or self._chip["window"] < self._chip["quiet_from"])

    def _exchange(self, tiles: Tiles) -> None:
        chip = self._chip
        run_fabric = native.fabric(self._setup)
        involved = self._storage.supervisors["INCOMING_MUX"] != geometry.NOBODY
        involved[tiles] = True
        pairs = 2 * np.flatnonzero(involved[::2] | involved[1::2])
        chip["pairs"][: len(pairs)] = pairs
        chip["pair_count"] = len(pairs)
        while needy := run_fabric(self._storage.address, _FABRIC_BUDGET // len(pairs)):
            tile = needy - 1
            if self._stops[tile] == Stop.TRAPPED:
                self._serve_trap(tile)
            elif self._stops[tile] != Stop.FAULTED:
                self._prepare_code(np.array([tile]))
            if self._stops[tile] == Stop.FAULTED:
                raise fault_of(self._storage, self._setup.arch, tile)

    def _pass_barrier(self, tiles: Tiles, members: Tiles) -> bool:
        barrier = Barrier(self._storage, members)
        paused = tiles[self._stops[tiles] == Stop.PAUSED]
        release = barrier.fire()
        if release is not None:
            self._end_phase()
            self._begin_phase(int(self._clocks[paused].min(initial=release)))
        elif not paused.size:
            raise barrier.deadlock()
        return release is not None
