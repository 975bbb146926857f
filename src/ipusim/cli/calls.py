"""What a command line asks to run: a vertex with its fields, or an executable with its inputs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

import ipusim
from ipusim.cli import values
from ipusim.cli.options import UsageError
from ipusim.errors import suggestion
from ipusim.library import Library, VertexRun
from ipusim.objects.vertices import Vertex
from ipusim.values import Array

if TYPE_CHECKING:
    from ipusim.debug import Debugger
    from ipusim.engine import Engine, Run


class Result(NamedTuple):
    run: "Run | VertexRun"
    outputs: dict[str, Any]
    status: bool = True


class Call(Protocol):
    files: list[str]

    @property
    def name(self) -> str: ...

    @property
    def subject(self) -> dict[str, Any]:
        """What was run, for JSON."""

    def run(self, **more: Any) -> Result: ...

    def debugger(self) -> "Debugger": ...


@dataclass
class VertexCall:
    files: list[str]
    library: Library
    vertex: Vertex
    fields: dict[str, Any]
    options: dict[str, Any]  # Keyword arguments of `Library.run`: only those that were given.

    @property
    def name(self) -> str:
        return self.vertex.name

    @property
    def subject(self) -> dict[str, Any]:
        return {"vertex": self.name}

    def run(self, **more: Any) -> Result:
        run = self.library.run(self.name, self.fields, **self.options | more)
        outputs = {name: run[name] for name, field in self.vertex.fields.items() if field.is_written}
        return Result(run, outputs, bool(run.status))

    def debugger(self) -> "Debugger":
        from ipusim.debug import Debugger

        return Debugger(self.library, self.name, self.fields, **self.options)


class ExecutableCall:
    """Its inputs are the tensors that the host writes and the streams from it; its outputs, the reverse."""

    def __init__(self, path: str, program: int, texts: dict[str, str], options: dict[str, Any]) -> None:
        self.files = [path]
        self._executable = executable = ipusim.Executable.load(path)
        self._program = program
        self._options = dict(options)
        self._max_cycles = self._options.pop("max_cycles", None)
        inward = [each for each in executable.streams if each.direction == "host-to-device"]
        types = {each.name: each.dtype for each in inward} | {
            each.name: each.dtype for each in executable.host_writes
        }
        self._inputs = {}
        for name, text in texts.items():
            if name not in types:
                raise UsageError(f"{path} takes no host tensor or stream {name!r}{suggestion(name, types)}")
            recipient = values.Recipient(
                name, types[name], types[name].itemsize, tiles=executable.target.num_tiles
            )
            try:
                self._inputs[name] = values.parse(text, recipient)
            except UsageError as error:
                raise UsageError(f"{name!r} of {path}: {error}") from None
        for tensor in executable.host_writes:
            if tensor.name not in texts and not executable.is_initialised(tensor):
                raise UsageError(
                    f"{path} is missing a value for host tensor {tensor.name!r}, of shape {tensor.shape}"
                )

    @property
    def name(self) -> str:
        return self.files[0]

    @property
    def subject(self) -> dict[str, Any]:
        return {"executable": self.name, "program": self._program}

    def _load(self, **more: Any) -> tuple["Engine", dict[str, list[Array]]]:
        """With the transfers that each stream to the host will have made."""
        engine = ipusim.Engine(self._executable, **self._options | more)
        written = {each.name for each in self._executable.host_writes}
        for name, value in self._inputs.items():
            if name in written:
                engine.write(name, value)
            else:
                engine.connect_stream(name, value)
        received: dict[str, list[Array]] = {}
        for stream in self._executable.streams:
            if stream.direction == "device-to-host":
                engine.connect_stream(stream.name, received.setdefault(stream.name, []).append)
        return engine, received

    def run(self, **more: Any) -> Result:
        engine, received = self._load(**more)
        run = engine.run(self._program, self._max_cycles)
        outputs = {each.name: engine.read(each.name) for each in self._executable.host_reads}
        return Result(
            run, outputs | {name: np.stack(transfers) for name, transfers in received.items() if transfers}
        )

    def debugger(self) -> "Debugger":
        from ipusim.debug import Debugger

        return Debugger.of(self._load()[0], self._program, self._max_cycles)
