"""The runners of all chips in one process. It carries parcels between them, and stands for the host."""

from collections.abc import Sequence

import numpy as np

from ipusim.arrays import Bytes
from ipusim.executable.model import Executable
from ipusim.executable.pieces import Pieces
from ipusim.executable.steps import Print, Transfer
from ipusim.machine.state.tile import Tile
from ipusim.runtime.instrument import Tool
from ipusim.runtime.messages import Done, Faulted, Meeting, NeedsHost, Outcome, Reply
from ipusim.runtime.options import RunOptions
from ipusim.runtime.runner import Runner
from ipusim.runtime.streams import Streams
from ipusim.runtime.transcript import Transcript

_SHOWN_LINES = 10  # Of the output, that a fault's message repeats.
_SHOWN_CHARACTERS = 4000


class Pod:
    def __init__(self, executable: Executable, options: RunOptions, tools: Sequence[Tool]) -> None:
        self.executable = executable
        self.runners = [Runner(executable, chip, options, tools) for chip in range(executable.target.ipus)]
        self.streams = Streams(executable.streams)
        self._transcript = Transcript()

    def close(self) -> None:
        for runner in self.runners:
            runner.close()

    def runner_of(self, tile: int) -> Runner:
        return self.runners[tile // self.executable.target.tiles]

    def tile(self, number: int) -> Tile:
        return self.runner_of(number).loaded.tile(number)

    @property
    def stdout(self) -> str:
        """What the latest run has printed, also if it faulted."""
        for runner in self.runners:
            self._transcript.add(runner.host_calls.take_output())
        return str(self._transcript)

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
        self._transcript = Transcript()
        self.streams.start_run()
        for runner in self.runners:
            runner.host_calls.take_output()  # What an interrupted run has left.
            runner.start(program, max_cycles)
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
        self._transcript.add(runner.host_calls.take_output())
        if isinstance(outcome, Faulted):
            last_lines = self.stdout[-_SHOWN_CHARACTERS:].splitlines()[-_SHOWN_LINES:]
            outcome.fault.notes += [f"printed: {line}" for line in last_lines]
            raise outcome.fault
        return outcome

    def _serve(self, requests: list[NeedsHost]) -> Sequence[Reply]:
        step = self.executable.steps[requests[0].step]
        assert isinstance(step, Transfer | Print)
        shares = [each.data for each in requests if each.data is not None]
        if isinstance(step, Transfer):
            connection = self.streams.connection(self.executable.streams[step.stream])
            if not shares:
                return self._split(step.pieces, connection.take())
            connection.give(self._join(step.pieces, shares))
        elif not self._transcript.is_full:
            values = self._join(step.pieces, shares).view(step.dtype).reshape(step.shape)
            self._transcript.add(f"{step.title}: {np.array2string(values, threshold=values.size)}\n")
        return [None] * len(requests)


def _hold(meetings: list[Meeting]) -> list[Meeting]:
    replies = [Meeting(cycles=max(each.cycles for each in meetings)) for _ in meetings]
    for sender, meeting in enumerate(meetings):
        for receiver, parcel in meeting.parcels.items():
            replies[receiver].parcels[sender] = parcel
    return replies
