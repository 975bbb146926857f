"""The host of a run, when it is a C++ program. libpoplar's HostEnds.cpp answers."""

from collections.abc import Callable, Sequence
from typing import Any

from ipusim.arrays import Bytes, Ints
from ipusim.bridge.channel import Channel, encode
from ipusim.bridge.tensor_text import tensor_text
from ipusim.declarations import HostFunction, RemoteBuffer, Stream
from ipusim.errors import Stopped
from ipusim.executable.model import Executable
from ipusim.executable.steps import Print
from ipusim.values import as_bytes


class RemoteHost:
    def __init__(self, channel: Channel, executable: Executable, on_start: Callable[[], None]) -> None:
        self._channel = channel
        self._on_start = on_start
        self._numbers: dict[object, int] = {
            each: number
            for of_one_kind in (executable.streams, executable.remote_buffers, executable.host_functions)
            for number, each in enumerate(of_one_kind)
        }

    def _ask(self, verb: str, subject: Any, replica: int, parts: Sequence[Bytes] = ()) -> list[Bytes]:
        self._channel.send([verb, self._numbers[subject], replica], parts)
        reply = self._channel.receive()
        if reply.verb == "stop":
            raise Stopped("the host has stopped the run")
        return reply.parts

    def start_run(self) -> None:
        self._on_start()

    def take(self, stream: Stream, replica: int) -> Bytes:
        return self._ask("take", stream, replica)[0]

    def give(self, stream: Stream, data: Bytes, replica: int) -> None:
        self._channel.send(["give", self._numbers[stream], replica], [data])

    def fetch(self, buffer: RemoteBuffer, rows: Ints, replica: int) -> Bytes:
        return self._ask("fetch", buffer, replica, [as_bytes(rows)])[0]

    def store(self, buffer: RemoteBuffer, rows: Ints, data: Bytes, replica: int) -> None:
        self._channel.send(["store", self._numbers[buffer], replica], [as_bytes(rows), data])

    def call(self, function: HostFunction, inputs: list[Bytes], replica: int) -> list[Bytes]:
        return self._ask("call", function, replica, inputs)

    def print_text(self, text: str) -> None:
        """A C++ program keeps no transcript."""

    def show_text(self, text: str) -> None:
        self._channel.send(["printf"], [encode(text)])

    def print_tensor(self, step: Print, data: Bytes, replica: int) -> None:
        self._channel.send(["print_tensor"], [encode(tensor_text(step, data))])
