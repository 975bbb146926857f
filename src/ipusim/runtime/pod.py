"""The host's view of all chips: it reads and writes their memory, runs them, and answers their requests."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from ipusim.arrays import Bytes, Ints, group_by
from ipusim.errors import Aborted, BadRow, Error, TileFault
from ipusim.executable.model import Executable
from ipusim.executable.pieces import Pieces
from ipusim.executable.steps import Abort, Fetch, HostCall, Print, RemoteCopy, Step, Store, Transfer
from ipusim.machine.state.tile import Tile
from ipusim.runtime.broadcasts import Broadcasts
from ipusim.runtime.crew import Chips, Crew, Printer
from ipusim.runtime.host import Host
from ipusim.runtime.messages import Done, Faulted, NeedsHost, Outcome, Reply
from ipusim.runtime.runner import Runner

_SHOWN_LINES = 10  # Of the output, that a fault's message repeats.
_SHOWN_CHARACTERS = 4000


class Pod:
    def __init__(self, executable: Executable, chips: Chips, host: Host) -> None:
        self.executable = executable
        self.chips = chips
        self.host = host
        self._ipus = executable.target.ipus
        self._broadcasts = Broadcasts(executable.replicas)
        self._latest = ""  # The end of what `printf` has written in this run.

    @property
    def runners(self) -> list[Runner]:
        if not isinstance(self.chips, Crew):
            raise Error("the chips are in other processes: run this program without `ipusim pod`")
        return list(self.chips.runners.values())

    def runner_of(self, tile: int) -> Runner:
        """In the first replica."""
        return self.runners[tile // self.executable.target.tiles]

    def tile(self, number: int) -> Tile:
        return self.runner_of(number).loaded.tile(number)

    # Memory

    def _chips_of(self, replica: int) -> range:
        return range(replica * self._ipus, (replica + 1) * self._ipus)

    def _runs_by_chip(self, pieces: Pieces) -> list[Ints]:
        return list(group_by(pieces.tiles // self.executable.target.tiles, self._ipus))

    def _shares(self, pieces: Pieces) -> list[Pieces]:
        return [pieces] if self._ipus == 1 else list(map(pieces.take, self._runs_by_chip(pieces)))

    def _join(self, pieces: Pieces, shares: Sequence[Bytes]) -> Bytes:
        if self._ipus == 1:
            return shares[0]
        data = np.empty(pieces.nbytes, np.uint8)
        for runs, share in zip(self._runs_by_chip(pieces), shares, strict=True):
            data[pieces.bytes_of(runs)] = share
        return data

    def _split(self, pieces: Pieces, data: Bytes) -> list[Bytes]:
        return (
            [data]
            if self._ipus == 1
            else [data[pieces.bytes_of(runs)] for runs in self._runs_by_chip(pieces)]
        )

    def read(self, pieces: Pieces, replica: int = 0) -> Bytes:
        chips = self._chips_of(replica)
        shares = self.chips.read(dict(zip(chips, self._shares(pieces), strict=True)))
        return self._join(pieces, [shares[chip] for chip in chips])

    def write(self, pieces: Pieces, data: Bytes, replica: int = 0) -> None:
        given = zip(self._shares(pieces), self._split(pieces, data), strict=True)
        self.chips.write(dict(zip(self._chips_of(replica), given, strict=True)))

    # Running

    def run(self, program: int, max_cycles: int | None) -> list[list[Done]]:
        """For each replica, one for each chip. Those of a replica agree on the cycles."""
        self._latest = ""
        self.host.start_run()
        outcomes = self.chips.start(program, max_cycles, Printer(self._print, self.host.show_text))
        while not (done := {chip: each for chip, each in outcomes.items() if isinstance(each, Done)}):
            outcomes = self.chips.resume(self._answers(outcomes))
        return [[done[chip] for chip in self._chips_of(each)] for each in range(self.executable.replicas)]

    def _print(self, text: str) -> None:
        self._latest = (self._latest + text[-_SHOWN_CHARACTERS:])[-_SHOWN_CHARACTERS:]
        self.host.print_text(text)

    def _answers(self, outcomes: Mapping[int, Outcome]) -> dict[int, Reply]:
        requests = {}
        for chip, outcome in sorted(outcomes.items()):
            if isinstance(outcome, Faulted):
                if isinstance(outcome.fault, TileFault):
                    outcome.fault.notes += [
                        f"printed: {line}" for line in self._latest.splitlines()[-_SHOWN_LINES:]
                    ]
                raise outcome.fault
            assert isinstance(outcome, NeedsHost)
            requests[chip] = outcome
        answers: dict[int, Reply] = {}
        for replica in dict.fromkeys(chip // self._ipus for chip in requests):
            chips = self._chips_of(replica)
            answers.update(zip(chips, self._serve([requests[chip] for chip in chips], replica), strict=True))
        return answers

    def _serve(self, requests: list[NeedsHost], replica: int) -> Sequence[Reply]:
        step = self.executable.steps[requests[0].step]
        sent, received = self.executable.host_ends(step)
        data = list(map(self._join, sent, zip(*(each.data for each in requests), strict=True)))
        answers = self._ask(step, data, replica)
        if [len(answer) for answer in answers] != [pieces.nbytes for pieces in received]:
            raise Error(f"the host has sent the wrong number of bytes, while {self.chips.describe()}")
        if self.executable.replicas > 1:  # The host may use the same memory for the next replica's.
            answers = [answer.copy() for answer in answers]
        shares = list(map(self._split, received, answers))
        return [[each[chip] for each in shares] for chip in range(len(requests))]

    def _ask(self, step: Step, data: list[Bytes], replica: int) -> list[Bytes]:
        executable, host = self.executable, self.host
        match step:
            case Transfer() if data:
                host.give(executable.streams[step.stream], data[0], replica)
            case Transfer() if (stream := executable.streams[step.stream]).is_broadcast:
                return [self._broadcasts.take(stream, replica, functools.partial(host.take, stream, 0))]
            case Transfer():
                return [host.take(executable.streams[step.stream], replica)]
            case Fetch():
                return [
                    host.fetch(executable.remote_buffers[step.buffer], self._rows(step, data[0]), replica)
                ]
            case Store():
                host.store(
                    executable.remote_buffers[step.buffer], self._rows(step, data[0]), data[1], replica
                )
            case HostCall():
                return host.call(executable.host_functions[step.function], data, replica)
            case Print():
                host.print_tensor(step, data[0], replica)
            case Abort(message):
                subject = f"replica {replica}" if executable.replicas > 1 else "the program"
                raise Aborted(f"{subject} aborted: {message}" if message else f"{subject} aborted")
        return []

    def _rows(self, step: RemoteCopy, offsets: Bytes) -> Ints:
        buffer = self.executable.remote_buffers[step.buffer]
        rows = offsets.view(f"<u{len(offsets) // step.rows}") if len(offsets) else np.arange(step.rows)
        if (last := int(rows.max())) >= buffer.rows:
            raise BadRow(
                f"{step.name}: remote buffer {buffer.name!r} has rows 0 to {buffer.rows - 1}, not {last}"
            )
        return rows.astype(np.int64)
