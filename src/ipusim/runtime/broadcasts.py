"""Streams that feed all replicas. Each gets every transfer, whenever it asks."""

from collections import defaultdict, deque
from collections.abc import Callable

from ipusim.arrays import Bytes
from ipusim.declarations import Stream


class Broadcasts:
    def __init__(self, replicas: int) -> None:
        self._untaken: defaultdict[Stream, list[deque[Bytes]]] = defaultdict(
            lambda: [deque() for _ in range(replicas)]
        )

    def take(self, stream: Stream, replica: int, take_next: Callable[[], Bytes]) -> Bytes:
        queues = self._untaken[stream]
        if not queues[replica]:
            data = take_next().copy()
            for queue in queues:
                queue.append(data)
        return queues[replica].popleft()
