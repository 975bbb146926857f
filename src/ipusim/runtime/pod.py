"""The runners of all chips in one process. It carries parcels between them, and to the host."""

from collections.abc import Sequence

import numpy as np

from ipusim.arrays import Bytes, Ints
from ipusim.errors import Aborted, BadRow, Error
from ipusim.executable.model import Executable
from ipusim.executable.pieces import Pieces
from ipusim.executable.steps import Abort, Fetch, HostCall, Print, RemoteCopy, Step, Store, Transfer
from ipusim.machine.state.tile import Tile
from ipusim.runtime.host import Host
from ipusim.runtime.instrument import Tool
from ipusim.runtime.messages import Done, Faulted, Meeting, NeedsHost, Outcome, Reply
from ipusim.runtime.options import RunOptions
from ipusim.runtime.runner import Runner

_SHOWN_LINES = 10  # Of the output, that a fault's message repeats.
_SHOWN_CHARACTERS = 4000


class Pod:
    def __init__(
        self, executable: Executable, options: RunOptions, tools: Sequence[Tool], host: Host
    ) -> None:
        self.executable = executable
        self.runners = [Runner(executable, chip, options, tools) for chip in range(executable.target.ipus)]
        self.host = host
        self._latest = ""  # The end of what `printf` has written in this run.

    def close(self) -> None:
        for runner in self.runners:
            runner.close()

    def runner_of(self, tile: int) -> Runner:
        return self.runners[tile // self.executable.target.tiles]

    def tile(self, number: int) -> Tile:
        return self.runner_of(number).loaded.tile(number)

    def describe(self) -> str:
        """Where the run is."""
        runner = self.runners[0]
        return (
            f"running {runner.action.name if runner.action else 'constructors'}, from cycle {runner.cycles:,}"
        )

    # Memory

    def _join(self, pieces: Pieces, shares: Sequence[Bytes]) -> Bytes:
        if len(shares) == 1:
            return shares[0]
        data = np.empty(pieces.nbytes, np.uint8)
        for runner, share in zip(self.runners, shares, strict=True):
            data[pieces.bytes_of(runner.loaded.holds(pieces))] = share
        return data

    def _split(self, pieces: Pieces, data: Bytes) -> list[Bytes]:
        if len(self.runners) == 1:
            return [data]
        return [data[pieces.bytes_of(runner.loaded.holds(pieces))] for runner in self.runners]

    def read(self, pieces: Pieces) -> Bytes:
        return self._join(pieces, [each.loaded.read(each.loaded.share_of(pieces)) for each in self.runners])

    def write(self, pieces: Pieces, data: Bytes) -> None:
        for runner, share in zip(self.runners, self._split(pieces, data), strict=True):
            runner.loaded.write(runner.loaded.share_of(pieces), share)

    # Running

    def run(self, program: int, max_cycles: int | None) -> list[Done]:
        """One for each chip. They agree on the cycles."""
        self._latest = ""
        for runner in self.runners:
            runner.host_calls.write = self._print
            runner.host_calls.show = self.host.show_text
            runner.start(program, max_cycles)
        self.host.start_run()
        replies: Sequence[Reply] = [None] * len(self.runners)
        while True:
            outcomes = list(map(self._resume, self.runners, replies))
            if meetings := [each for each in outcomes if isinstance(each, Meeting)]:
                replies = _hold(meetings)
            elif requests := [each for each in outcomes if isinstance(each, NeedsHost)]:
                replies = self._serve(requests)
            else:
                return [each for each in outcomes if isinstance(each, Done)]

    def _resume(self, runner: Runner, reply: Reply) -> Outcome:
        outcome = runner.resume(reply)
        if isinstance(outcome, Faulted):
            outcome.fault.notes += [f"printed: {line}" for line in self._latest.splitlines()[-_SHOWN_LINES:]]
            raise outcome.fault
        return outcome

    def _print(self, text: str) -> None:
        self._latest = (self._latest + text[-_SHOWN_CHARACTERS:])[-_SHOWN_CHARACTERS:]
        self.host.print_text(text)

    def _serve(self, requests: list[NeedsHost]) -> Sequence[Reply]:
        step = self.executable.steps[requests[0].step]
        sent, received = self.executable.host_ends(step)
        data = list(map(self._join, sent, zip(*(each.data for each in requests), strict=True)))
        answers = self._ask(step, data)
        if [len(answer) for answer in answers] != [pieces.nbytes for pieces in received]:
            raise Error(f"the host has sent the wrong number of bytes, while {self.describe()}")
        shares = list(map(self._split, received, answers))
        return [[each[chip] for each in shares] for chip in range(len(requests))]

    def _ask(self, step: Step, data: list[Bytes]) -> list[Bytes]:
        executable, host = self.executable, self.host
        match step:
            case Transfer() if data:
                host.give(executable.streams[step.stream], data[0])
            case Transfer():
                return [host.take(executable.streams[step.stream])]
            case Fetch():
                return [host.fetch(executable.remote_buffers[step.buffer], self._rows(step, data[0]))]
            case Store():
                host.store(executable.remote_buffers[step.buffer], self._rows(step, data[0]), data[1])
            case HostCall():
                return host.call(executable.host_functions[step.function], data)
            case Print():
                host.print_tensor(step, data[0])
            case Abort(message):
                raise Aborted(f"the program aborted: {message}" if message else "the program aborted")
        return []

    def _rows(self, step: RemoteCopy, offsets: Bytes) -> Ints:
        buffer = self.executable.remote_buffers[step.buffer]
        rows = offsets.view(f"<u{len(offsets) // step.rows}") if len(offsets) else np.arange(step.rows)
        if (last := int(rows.max())) >= buffer.rows:
            raise BadRow(
                f"{step.name}: remote buffer {buffer.name!r} has rows 0 to {buffer.rows - 1}, not {last}"
            )
        return rows.astype(np.int64)


def _hold(meetings: list[Meeting]) -> list[Meeting]:
    readings = list(map(max, zip(*(each.readings for each in meetings), strict=True)))
    replies = [Meeting(readings=readings) for _ in meetings]
    for sender, meeting in enumerate(meetings):
        for receiver, parcel in meeting.parcels.items():
            replies[receiver].parcels[sender] = parcel
    return replies
