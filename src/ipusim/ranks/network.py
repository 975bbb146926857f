"""Messages between ranks. MPI's own waiting would hold a core, so this polls, and sleeps ever longer."""

import os
import pickle
import time
from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import Any

from mpi4py import MPI

_SPINNING = 0.002  # Seconds.
_LONGEST_SLEEP = 0.01
_SLEEP_SHARE = 0.05  # Of the time waited so far.


class Tag(IntEnum):
    ORDER = 0
    RESULT = 1
    ROUND = 2
    STOP = 3
    TEXT = 4


class Network:
    def __init__(self) -> None:
        self._world = MPI.COMM_WORLD
        self._status = MPI.Status()
        self.rank: int = self._world.Get_rank()
        self.size: int = self._world.Get_size()
        hosts = self._world.allgather(MPI.Get_processor_name())
        self.neighbours = [rank for rank, host in enumerate(hosts) if host == hosts[self.rank]]
        self.while_waiting: Callable[[], None] = lambda: None
        self._unfinished: list[Any] = []

    def share_of(self, chips: int, rank: int) -> range:
        return range(-(-rank * chips // self.size), -(-(rank + 1) * chips // self.size))

    def send(self, rank: int, tag: Tag, message: object) -> None:
        request = self._world.Isend(pickle.dumps(message, pickle.HIGHEST_PROTOCOL), rank, tag)
        if not request.Test():
            self._unfinished.append(request)

    def arrived(self, tag: Tag) -> Iterator[Any]:
        while message := self._world.Improbe(MPI.ANY_SOURCE, tag, self._status):
            yield self._read(message)

    def receive(self, rank: int, tag: Tag) -> Any:
        return self._read(self._wait(lambda: self._world.Improbe(rank, tag, self._status)))

    def _read(self, message: Any) -> Any:
        """The one that was found last."""
        message.Recv(data := bytearray(self._status.Get_count()))
        return pickle.loads(data)

    def flush(self) -> None:
        """A large message moves only while both ends are in MPI."""
        if self._unfinished:
            self._wait(lambda: MPI.Request.Testall(self._unfinished))
            self._unfinished.clear()

    def close(self) -> None:
        """MPI cannot end while a message is unread, so each rank sends None as the last of each kind."""
        ends = [(rank, tag) for rank in range(self.size) if rank != self.rank for tag in (Tag.STOP, Tag.TEXT)]
        for rank, tag in ends:
            self.send(rank, tag, None)
        for rank, tag in ends:
            while self.receive(rank, tag) is not None:
                pass
        self.flush()
        MPI.Finalize()

    def _wait(self, look: Callable[[], Any]) -> Any:
        start = time.monotonic()
        while not (found := look()):
            if (waited := time.monotonic() - start) < _SPINNING:
                os.sched_yield()
            else:
                self.while_waiting()
                time.sleep(min(waited * _SLEEP_SHARE, _LONGEST_SLEEP))
        return found
