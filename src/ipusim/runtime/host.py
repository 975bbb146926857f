"""All that a pod asks of the world outside its chips."""

from typing import Protocol

from ipusim.arrays import Bytes, Ints
from ipusim.declarations import HostFunction, RemoteBuffer, Stream
from ipusim.executable.steps import Print


class Host(Protocol):
    """It is called on the thread that runs the program, and whatever it raises ends the run.

    It may keep the bytes that it is given. Those that it returns are used before its next call.
    """

    def start_run(self) -> None: ...

    def take(self, stream: Stream, replica: int) -> Bytes:
        """The next transfer of a stream to the device."""

    def give(self, stream: Stream, data: Bytes, replica: int) -> None: ...

    def fetch(self, buffer: RemoteBuffer, rows: Ints, replica: int) -> Bytes:
        """The rows, end to end. The buffer has them all, and one may be named twice."""

    def store(self, buffer: RemoteBuffer, rows: Ints, data: Bytes, replica: int) -> None: ...

    def call(self, function: HostFunction, inputs: list[Bytes], replica: int) -> list[Bytes]:
        """The outputs."""

    def print_text(self, text: str) -> None:
        """What `printf` has written in a step, tile by tile."""

    def show_text(self, text: str) -> None:
        """The same lines, which in a long step come while it runs."""

    def print_tensor(self, step: Print, data: Bytes, replica: int) -> None: ...
