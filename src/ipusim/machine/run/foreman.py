"""Gives lists of orders to native code, and keeps helper threads at hand while the steps are heavy."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipusim.machine.host.threads import Volunteers
from ipusim.machine.run import native
from ipusim.machine.run.orders import BOARD, BUDGET
from ipusim.machine.state.storage import Storage

SOLO_BUDGET = 1 << 17  # Cycles of work before threads help.


class Foreman:
    def __init__(self, storage: Storage, run_tiles: int, threads: int, journal: Callable[[], Any]) -> None:
        """`journal` makes the block that a thread needs."""
        self._storage = storage
        self._follow, self._help = native.orders()
        self._boards = np.zeros(1, BOARD)
        self._board = self._boards[0]
        self._board["chip"] = storage.address
        self._board["run_tiles"] = run_tiles
        if storage.poison:
            self._board["poison"] = storage.poison.address
            self._board["has_poison"] = 1
        self._address = self._boards.ctypes.data
        self._new_journal = journal
        self._journal = journal()
        self._spare_journals: list[Any] = []
        self._helpers = Volunteers(min(threads, storage.tile_count) - 1, threads - 1)
        self._is_heavy = False

    def _lend_a_hand(self) -> None:
        journal = self._spare_journals.pop()
        self._help(self._address, journal.address)
        self._spare_journals.append(journal)

    def follow(self, orders: NDArray[np.void], accounts: NDArray[np.void]) -> bool:
        """Whether it has left a step's tiles unfinished. `accounts` has one `ACCOUNT`."""
        if self._is_heavy and self._helpers.count:
            if not self._helpers.have_started:
                self._spare_journals = [self._new_journal() for _ in range(self._helpers.count)]
            self._helpers.call(self._lend_a_hand)
        self._board["budget"] = BUDGET if self._is_heavy or not self._helpers.count else SOLO_BUDGET
        tables = accounts.ctypes.data, orders.ctypes.data, len(orders)
        is_unfinished = bool(self._follow(self._address, self._journal.address, *tables))
        self._is_heavy = is_unfinished or accounts[0]["heaviest"] >= SOLO_BUDGET
        return is_unfinished
