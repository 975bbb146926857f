"""The host of a Python program: arrays and callables behind streams, remote buffers and host functions."""

import numpy as np

from ipusim.arrays import Bytes, Ints
from ipusim.declarations import HostFunction, RemoteBuffer, Stream
from ipusim.executable.model import Executable
from ipusim.executable.steps import Print
from ipusim.runtime.host_functions import HostFunctions
from ipusim.runtime.remote_memory import RemoteMemory
from ipusim.runtime.streams import Streams
from ipusim.runtime.transcript import Transcript


class PythonHost:
    def __init__(self, executable: Executable, echo: bool = False) -> None:
        self.streams = Streams(executable.streams, executable.replicas)
        self.functions = HostFunctions(executable.host_functions, executable.replicas)
        self._memories = {
            buffer: [RemoteMemory(buffer) for _ in range(executable.replicas)]
            for buffer in executable.remote_buffers
        }
        self._is_replicated = executable.replicas > 1
        self._echo = echo
        self._transcript = Transcript()

    @property
    def stdout(self) -> str:
        """What the latest run has printed, also if it faulted."""
        return str(self._transcript)

    def start_run(self) -> None:
        self._transcript = Transcript()
        self.streams.start_run()

    def take(self, stream: Stream, replica: int) -> Bytes:
        return self.streams.connection(stream, replica).take()

    def give(self, stream: Stream, data: Bytes, replica: int) -> None:
        self.streams.connection(stream, replica).give(data)

    def fetch(self, buffer: RemoteBuffer, rows: Ints, replica: int) -> Bytes:
        return self._memories[buffer][replica].fetch(rows)

    def store(self, buffer: RemoteBuffer, rows: Ints, data: Bytes, replica: int) -> None:
        self._memories[buffer][replica].store(rows, data)

    def call(self, function: HostFunction, inputs: list[Bytes], replica: int) -> list[Bytes]:
        return self.functions.call(function, inputs, replica)

    def print_text(self, text: str) -> None:
        self._transcript.add(text)

    def show_text(self, text: str) -> None:
        if self._echo:
            print(text, end="", flush=True)

    def print_tensor(self, step: Print, data: Bytes, replica: int) -> None:
        if self._echo or not self._transcript.is_full:
            values = data.view(step.dtype).reshape(step.shape)
            tag = f"[replica {replica}] " if self._is_replicated else ""
            text = f"{tag}{step.title}: {np.array2string(values, threshold=values.size)}\n"
            self.print_text(text)
            self.show_text(text)
