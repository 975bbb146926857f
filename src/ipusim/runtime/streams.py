"""The host's end of streams."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ipusim.arrays import Bytes
from ipusim.declarations import Stream
from ipusim.errors import GraphError, suggestion
from ipusim.values import as_bytes, convert, expect_integer

_CHECKED_AT_ONCE = 1 << 22  # Values. The rest of a long array is checked as it is sent.


class StreamError(GraphError):
    """A stream is not connected, has run dry or is full, or its callback failed."""


class Connection:
    """An array is read or filled a transfer at a time. A run that finds it used up starts it again."""

    def __init__(self, stream: Stream, end: Any) -> None:
        self._stream, self._what, self._done = stream, f"stream {stream.name!r}", 0
        self._callback: Callable[..., Any] | None = end if callable(end) else None
        if self._callback:
            return
        if stream.direction == "host-to-device":
            self._array = end if isinstance(end, np.ndarray) else convert(end, stream.dtype, self._what)
            convert(self._array.flat[:_CHECKED_AT_ONCE], stream.dtype, self._what)
        elif isinstance(end, np.ndarray) and end.flags.writeable and end.dtype == stream.dtype:
            self._array = end
        else:
            raise StreamError(f"{self._what} writes to a callable or a writable array of {stream.dtype}")
        if self._array.size % max(stream.size, 1):
            raise StreamError(
                f"{self._what} moves {stream.size} elements at a time, but its array has {self._array.size}"
            )

    def _next(self, problem: str) -> tuple[Any, slice]:
        size, array = self._stream.size, self._array
        start = self._done * size
        if start + size > array.size:
            raise StreamError(f"{self._what} {problem} after {self._done} transfers of {size} elements")
        self._done += 1
        return array.reshape(-1) if array.flags.c_contiguous else array.flat, slice(start, start + size)

    def _call(self, *arguments: Any) -> Any:
        assert self._callback
        try:
            return self._callback(*arguments)
        except StopIteration:
            raise StreamError(f"{self._what} ran dry: its callback has no more values") from None
        except Exception as error:
            raise StreamError(f"the callback of {self._what} raised {error!r}") from error

    def take(self) -> Bytes:
        stream = self._stream
        if self._callback is None:
            flat, span = self._next("ran dry")
            values = flat[span]
        elif (values := self._call()) is None:
            raise StreamError(f"{self._what} ran dry: its callback returned None")
        array = values if isinstance(values, np.ndarray) else convert(values, stream.dtype, self._what)
        if array.size != stream.size:
            raise StreamError(f"{self._what} takes {stream.size} elements at a time, not {array.size}")
        return as_bytes(convert(array, stream.dtype, self._what))

    def give(self, data: Bytes) -> None:
        values = data.view(self._stream.dtype)
        if self._callback:
            self._call(values)
        else:
            flat, span = self._next("has filled its array")
            flat[span] = values

    def start_run(self) -> None:
        if self._callback is None and self._done * self._stream.size == self._array.size:
            self._done = 0


class Streams:
    def __init__(self, streams: Iterable[Stream], replicas: int) -> None:
        self._streams = {stream.name: stream for stream in streams}
        self._replicas = replicas
        self._connections: dict[tuple[Stream, int], Connection] = {}

    def connect(self, name: str | Stream, end: Any, replica: int | None) -> None:
        name = name.name if isinstance(name, Stream) else name
        if name not in self._streams:
            raise StreamError(f"there is no stream {name!r}{suggestion(str(name), self._streams)}")
        stream = self._streams[name]
        count = 1 if stream.is_broadcast else self._replicas
        if replica is not None:
            expect_integer(f"the replica of stream {name!r}", replica, 0, count - 1)
            ends = {replica: end}
        else:
            ends = dict(
                enumerate([end] * count if count == 1 or callable(end) else _parts(stream, end, count))
            )
        self._connections |= {(stream, each): Connection(stream, part) for each, part in ends.items()}

    def connection(self, stream: Stream, replica: int) -> Connection:
        if (stream, replica) not in self._connections:
            whose = f" of replica {replica}" if self._replicas > 1 else ""
            raise StreamError(f"stream {stream.name!r}{whose} is not connected: use Engine.connect_stream")
        return self._connections[stream, replica]

    def start_run(self) -> None:
        for connection in self._connections.values():
            connection.start_run()


def _parts(stream: Stream, end: Any, replicas: int) -> list[Any]:
    """Along the first axis."""
    if isinstance(end, np.ndarray) and end.ndim and len(end) % replicas == 0:
        return list(np.split(end, replicas))
    if isinstance(end, list | tuple) and len(end) == replicas:
        return list(end)
    raise StreamError(f"stream {stream.name!r} needs a first axis of {replicas} replicas, or else replica=")
