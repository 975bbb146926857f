"""The runners of one process. They go in rounds, so the order of events does not depend on the processes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from ipusim.arrays import Bytes
from ipusim.executable.model import Executable
from ipusim.executable.pieces import Pieces
from ipusim.machine.run.orders import FIRST_ROUND
from ipusim.runtime.instrument import Tool
from ipusim.runtime.meetings import Meetings
from ipusim.runtime.messages import Done, Faulted, Meeting, NeedsHost, Outcome, Reply
from ipusim.runtime.options import RunOptions
from ipusim.runtime.runner import Runner


class Printer(NamedTuple):
    write: Callable[[str], None]  # As `Host.print_text`,
    show: Callable[[str], None]  # and `Host.show_text`.


class Chips(Protocol):
    """All the chips of a pod, wherever they are. Arguments and results are by chip."""

    def start(self, program: int, max_cycles: int | None, printer: Printer) -> Mapping[int, Outcome]:
        """Run until some need the host, one has faulted, or all are done."""

    def resume(self, answers: Mapping[int, Reply]) -> Mapping[int, Outcome]: ...

    def read(self, wanted: Mapping[int, Pieces]) -> Mapping[int, Bytes]: ...

    def write(self, given: Mapping[int, tuple[Pieces, Bytes]]) -> Any: ...

    def collect(self) -> Mapping[int, tuple[object, ...]]:
        """What each instrument has gathered over several runs."""

    def cycles(self) -> Mapping[int, int]:
        """Of the latest run so far."""

    def describe(self) -> str:
        """Where the run is. It may be called from any thread, like `stop`."""

    def stop(self) -> None: ...

    def close(self) -> None: ...


class Post:
    """Between the crews of a pod. This one is for a crew that has all the chips."""

    def share_of(self, chips: int) -> range:
        return range(chips)

    def swap(self, outcomes: dict[int, Outcome], chips: int) -> dict[int, Outcome]:
        """Those of every crew. They need keep no data but the parcels for this one."""
        return outcomes


class Crew:
    def __init__(
        self, executable: Executable, options: RunOptions, tools: Sequence[Tool], post: Post | None = None
    ) -> None:
        self.executable = executable
        self._post = post or Post()
        own = self._post.share_of(executable.chips)
        self.runners = {chip: Runner(executable, chip, options, tools) for chip in own}

    def start(self, program: int, max_cycles: int | None, printer: Printer) -> dict[int, Outcome]:
        for runner in self.runners.values():
            runner.host_calls.write, runner.host_calls.show = printer
            runner.start(program, max_cycles)
        self._meetings = Meetings(self.executable)
        self._replies: dict[int, Reply] = dict.fromkeys(self.runners)
        self._done: dict[int, Outcome] = {}
        return self.resume({})

    def resume(self, answers: Mapping[int, Reply]) -> dict[int, Outcome]:
        self._replies |= answers
        while True:
            own = self._round()
            outcomes = self._post.swap(own, self.executable.chips)
            for chip, outcome in outcomes.items():
                if isinstance(outcome, Meeting):
                    self._meetings.arrive(chip, outcome)
            self._done |= {chip: each for chip, each in own.items() if isinstance(each, Done)}
            self._replies = dict(self._meetings.hold())
            if any(isinstance(each, NeedsHost | Faulted) for each in outcomes.values()):
                return {chip: each for chip, each in own.items() if isinstance(each, NeedsHost | Faulted)}
            if not self._replies:
                deadlock = self._meetings.deadlock()
                return dict.fromkeys(self.runners, Faulted(deadlock)) if deadlock else self._done

    def _round(self) -> dict[int, Outcome]:
        outcomes = {}
        for chip, runner in self.runners.items():
            if chip in self._replies:
                outcomes[chip] = runner.resume(self._replies.pop(chip))
                if isinstance(outcomes[chip], Faulted):
                    break
        return outcomes

    def read(self, wanted: Mapping[int, Pieces]) -> dict[int, Bytes]:
        return {chip: self.runners[chip].loaded.read(pieces) for chip, pieces in wanted.items()}

    def write(self, given: Mapping[int, tuple[Pieces, Bytes]]) -> None:
        for chip, (pieces, data) in given.items():
            self.runners[chip].loaded.write(pieces, data)

    def collect(self) -> dict[int, tuple[object, ...]]:
        return {
            chip: tuple(each.collect() for each in runner.instruments)
            for chip, runner in self.runners.items()
        }

    def cycles(self) -> dict[int, int]:
        return {chip: runner.cycles for chip, runner in self.runners.items()}

    def describe(self) -> str:
        runner = self.runners[0]
        step = runner.action.name if runner.action else "constructors"
        is_long = runner.horizon > runner.cycles + FIRST_ROUND
        return f"running {step}, from cycle {runner.cycles:,}" + f", now near {runner.horizon:,}" * is_long

    def stop(self) -> None:
        for runner in self.runners.values():
            runner.stop()

    def close(self) -> None:
        for runner in self.runners.values():
            runner.close()
