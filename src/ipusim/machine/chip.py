"""One IPU: its tiles, its fabric and its clock."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ipusim.arch.registers import WRITABLE
from ipusim.arch.target import WORKERS, Target
from ipusim.errors import GraphError, suggestion
from ipusim.machine.core.probe import Probe
from ipusim.machine.core.setup import Setup
from ipusim.machine.host import jit
from ipusim.machine.host.memory import Block
from ipusim.machine.run import bulk
from ipusim.machine.run.stepper import Stepper
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.records import STORED_CSRS, SUPERVISOR
from ipusim.machine.state.storage import Storage
from ipusim.machine.state.tile import Context, Tile, checked_index, set_csr, words
from ipusim.machine.translate.policy import Translate, policy_of
from ipusim.machine.translate.translations import Translations

_PRNG_REGISTERS = ("PRNG_0_0", "PRNG_0_1", "PRNG_1_0", "PRNG_1_1")


def _positive(name: str, number: object, least: int = 1) -> int:
    if not isinstance(number, int | float | np.integer) or not least <= number < math.inf or number % 1:
        raise GraphError(f"{name} must be an integer of at least {least}, or None, not {number!r}")
    return int(number)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _probe_class(probe: type[Probe] | str) -> type[Probe]:
    """The probes that come with ipusim can also be asked for by name."""
    if not isinstance(probe, str):
        return probe
    from ipusim.machine.probes.checker.probe import Checker
    from ipusim.machine.probes.counter import Counter
    from ipusim.machine.probes.watcher import Watcher

    by_name: dict[str, type[Probe]] = {"checker": Checker, "counter": Counter, "watcher": Watcher}
    if probe not in by_name:
        raise GraphError(f"there is no probe {probe!r}{suggestion(probe, by_name)}")
    return by_name[probe]


class Chip:
    """The first `target.tiles` tiles of a chip. Bits and cycles depend on neither `threads` nor `translate`.

    The bulk methods take chip addresses: `tile * 2**20 + address`. A `plane` is one of the sanitizer's
    shadows of memory, to use in its place.
    """

    def __init__(
        self,
        target: Target | None = None,
        *,
        threads: int | None = None,
        translate: Translate = True,
        probes: Sequence[type[Probe] | str] = (),
    ) -> None:
        self.target = Target() if target is None else target
        if not isinstance(self.target, Target):
            raise GraphError(f"a Chip is made from a Target, not from {target!r}")
        threads = usable_cores() if threads is None else _positive("threads", threads)
        jit.architecture()  # Refuses an unknown host before any memory is mapped.
        setup = Setup(self.target.arch, tuple(map(_probe_class, probes)))
        self.storage = Storage(self.target.tiles, setup.table_bytes)
        self.translations = Translations(self.storage, setup, policy_of(translate))
        self.stepper = Stepper(self.storage, setup, threads, self.translations)
        self._everyone = np.arange(self.target.tiles)

    @property
    def cycles(self) -> int:
        return self.stepper.cycles

    def advance(self, cycles: int) -> None:
        """Let time pass, for work that is costed by a model."""
        self.stepper.cycles += _positive("cycles", cycles, least=0)

    @property
    def on_trap(self) -> Callable[[Context], bool] | None:
        """Called for a `trap` instruction. The context goes on if it returns true, and faults otherwise."""
        return self.stepper.servers.get(Fault.TRAP)

    @on_trap.setter
    def on_trap(self, handler: Callable[[Context], bool] | None) -> None:
        self.stepper.servers[Fault.TRAP] = handler

    def serve(self, stop: Fault, server: Callable[[Context], bool]) -> None:
        """As `on_trap`, for any stop that the host serves. After a probe's, the instruction runs again."""
        self.stepper.servers[stop] = server

    def after_exchange(self, observer: Callable[[], None]) -> None:
        """Have it called at each barrier, and at the end of each step, before which words were sent."""
        self.stepper.on_phase_end = observer

    def drop_callbacks(self) -> None:
        self.stepper.servers.clear()
        self.stepper.on_phase_end = self.stepper.on_round_end = None

    def interleave_finely(self, tiles: ArrayLike) -> None:
        """Has no effect, since every tile gives the results of lock-step. Earlier releases needed it."""
        self._tiles(tiles)

    def state_of(self, probe: type[Probe]) -> NDArray[Any]:
        """A live view of the probe's record on each tile."""
        return self.storage.tiles[probe.record]

    def attach_table(self, probe: type[Probe], pointer: str, dtype: DTypeLike, rows: int) -> NDArray[Any]:
        """A zeroed array, indexed by tile and row, to which that field of the probe's record now leads."""
        return self.storage.attach_table(self.state_of(probe)[pointer], dtype, rows)

    def tile(self, id: int) -> Tile:
        """A tile, by its logical id."""
        return Tile(self.storage, id)

    def _tiles(self, tiles: ArrayLike | None) -> NDArray[np.int64]:
        if tiles is None:
            return self._everyone
        numbers = np.atleast_1d(tiles)
        are_integers = numbers.dtype.kind in "iu" and numbers.size
        suspects = np.array([numbers.min(), numbers.max()]) if are_integers else numbers
        for number in suspects.tolist():
            checked_index("tile", number, self.target.tiles)
        return numbers.astype(np.int64, copy=False)

    def _run(
        self, tiles: ArrayLike, entries: ArrayLike, max_cycles: int | None, *, alone: bool
    ) -> NDArray[np.int64]:
        numbers = self._tiles(tiles)
        if np.bincount(numbers, minlength=1).max() > 1:
            raise GraphError("a tile is listed twice in one step")
        starts = words(entries).astype(np.int64) if numbers.size else numbers
        limit = None if max_cycles is None else _positive("max_cycles", max_cycles, least=0)
        return self.stepper.run(numbers, starts, -1, np.sort(numbers) if alone else self._everyone, limit)

    def call(self, entries: Mapping[int, int], max_cycles: int | None = None) -> int:
        """Run each tile's supervisor from an address until it returns through `$lr`.

        The other tiles sit out every barrier. Returns the cycles taken.
        """
        return int(self._run(list(entries), list(entries.values()), max_cycles, alone=True).max(initial=0))

    def step(self, tiles: ArrayLike, entries: ArrayLike, max_cycles: int | None = None) -> NDArray[np.int64]:
        """As `call`, but a barrier waits for the other tiles too. Returns the cycles of each tile."""
        return self._run(tiles, entries, max_cycles, alone=False)

    def launch(
        self,
        tiles: NDArray[np.int64],
        entries: NDArray[np.int64],
        arguments: NDArray[np.int64],
        max_cycles: int | None,
        starts: NDArray[np.int64] | None = None,
        has_begun: bool = False,
    ) -> NDArray[np.int64]:
        """As `step`, with an argument for each `$m1`, and no checks: the engine repeats this very often."""
        if has_begun:
            return self.stepper.complete(tiles, self._everyone, max_cycles, starts)
        return self.stepper.run(tiles, entries, arguments, self._everyone, max_cycles, starts)

    @property
    def poison(self) -> Block | None:
        """With the sanitizer, the plane that has a bit for each bit without a proper value."""
        return self.storage.poison

    def copy(self, sources: ArrayLike, destinations: ArrayLike, sizes: ArrayLike) -> None:
        """Copy runs of bytes, in order. No simulated time passes."""
        bulk.copy(self.storage, sources, destinations, sizes)
        if self.poison:
            bulk.copy(self.storage, sources, destinations, sizes, self.poison)

    def write(
        self, addresses: ArrayLike, sizes: ArrayLike, data: ArrayLike | bytes, plane: Block | None = None
    ) -> None:
        """Spread the bytes of `data` over runs of memory."""
        bulk.write(self.storage, addresses, sizes, data, plane)
        if self.poison and plane is None:
            self.fill(addresses, sizes, 0, self.poison)

    def fill(self, addresses: ArrayLike, sizes: ArrayLike, byte: int, plane: Block) -> None:
        bulk.fill(self.storage, addresses, sizes, byte, plane)

    def read(self, addresses: ArrayLike, sizes: ArrayLike, plane: Block | None = None) -> NDArray[np.uint8]:
        """The bytes of runs of memory, joined."""
        return bulk.read(self.storage, addresses, sizes, plane)

    def set_csr(
        self, name: str, values: ArrayLike, tiles: ArrayLike | None = None, worker: int | None = None
    ) -> None:
        """Set a CSR of the supervisor, or of a worker, on many tiles."""
        set_csr(self.storage, name, values, self._tiles(tiles), worker)

    def set_up_workers(self, tiles: ArrayLike, stack_tops: ArrayLike, random_states: ArrayLike) -> None:
        """Both are by tile and worker, and a state has four words."""
        numbers = self._tiles(tiles)
        tops = words(stack_tops)
        states = words(random_states)
        for worker in range(WORKERS):
            self.storage.contexts[f"WORKER{worker}_BASE"][numbers, SUPERVISOR] = tops[:, worker]
        for word, name in enumerate(_PRNG_REGISTERS):
            self.storage.contexts[name][numbers, :WORKERS] = states[:, :, word]

    def save_csrs(self) -> NDArray[np.void]:
        """Those of every context, for `restore_csrs` on a chip of the same size."""
        saved: NDArray[np.void] = self.storage.contexts[list(STORED_CSRS)].copy()
        return saved

    def restore_csrs(self, saved: NDArray[np.void]) -> None:
        self.storage.contexts[list(STORED_CSRS)] = saved

    def set_register(self, number: int, values: ArrayLike, tiles: ArrayLike | None = None) -> None:
        """Set a register of the supervisor on many tiles."""
        index = checked_index("writable register", number, WRITABLE["m"])
        self.storage.supervisors["m"][self._tiles(tiles), index] = words(values)
