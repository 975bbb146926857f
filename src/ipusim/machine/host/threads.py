"""Host threads that share out a piece of work."""

import functools
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from ipusim.machine.host.memory import threads_refused

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor


@functools.cache
def _pool(process: int, size: int) -> "ThreadPoolExecutor":
    """Threads do not survive a fork, so each process has its own."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(size, "ipusim")


def share(work: Callable[[], None], cancel: Callable[[], None], helpers: int, pool_size: int) -> None:
    """Call `work` here and on `helpers` more threads. `cancel` must make every call of it return soon."""
    started: list[Future[None]] = []
    try:
        for _ in range(helpers):
            pool = _pool(os.getpid(), pool_size)
            try:
                started.append(pool.submit(work))
            except RuntimeError:
                # The refused call is still in the pool's queue, and must not start during a later step.
                cancel()
                _pool.cache_clear()
                pool.shutdown()
                raise threads_refused(helpers - len(started)) from None
        work()
    finally:
        cancel()
        for helper in started:
            helper.result()


class Volunteers:
    """Threads that come when they can, and go when they please. Nobody waits for them."""

    def __init__(self, count: int, pool_size: int) -> None:
        self.count = count
        self._pool_size = pool_size
        self._calls: list[Future[None]] = []
        self.have_started = False

    def call(self, work: Callable[[], None]) -> None:
        """On as many as are not at it still."""
        self.have_started = True
        self._calls = [each for each in self._calls if not each.done()]
        try:
            while len(self._calls) < self.count:
                self._calls.append(_pool(os.getpid(), self._pool_size).submit(work))
        except RuntimeError:
            self.count = 0
