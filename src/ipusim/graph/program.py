"""Programs: the order in which compute sets and copies run."""

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ipusim.declarations import Stream as Stream
from ipusim.errors import BadProgram
from ipusim.graph.compute import ComputeSet
from ipusim.graph.tensor import Tensor
from ipusim.graph.windows import Windows


class Program:
    """The base of all programs."""


@dataclass(frozen=True, eq=False)
class Function:
    """A program that `Call` runs. Made by `Graph.add_function`."""

    body: Program

    def __post_init__(self) -> None:
        _expect(self.body, Program, "the body of a function")


def _expect(value: object, kind: type, role: str) -> None:
    if not isinstance(value, kind):
        hint = "; wrap it in Execute" if isinstance(value, ComputeSet) else ""
        raise BadProgram(f"{role} must be a {kind.__name__}, not {value!r}{hint}")


def _expect_scalar(tensor: Tensor, role: str) -> None:
    _expect(tensor, Tensor, role)
    if tensor.size != 1 or tensor.dtype.kind not in "biu":
        raise BadProgram(f"{role} must be a single integer or bool, not {tensor!r}")


class Sequence(Program):
    """Programs, one after another."""

    def __init__(self, *programs: Program | Iterable[Program]) -> None:
        self.programs: list[Program] = []
        self.add(*programs)

    def add(self, *programs: Program | Iterable[Program]) -> "Sequence":
        for item in programs:
            for program in item if isinstance(item, Iterable) and not isinstance(item, Tensor) else [item]:
                _expect(program, Program, "each part of a Sequence")
                assert isinstance(program, Program)
                self.programs.append(program)
        return self

    def __repr__(self) -> str:
        return f"<Sequence of {len(self.programs)} programs>"


@dataclass(frozen=True, eq=False)
class Execute(Program):
    compute_set: ComputeSet

    def __post_init__(self) -> None:
        _expect(self.compute_set, ComputeSet, "the argument of Execute")


@dataclass(frozen=True, eq=False)
class Copy(Program):
    """Element by element in row-major order. All of the source is read before any element is written."""

    source: Tensor | Stream
    destination: Tensor | Stream

    def __post_init__(self) -> None:
        source, destination = self.source, self.destination
        for end, role, direction in (
            (source, "source", "host-to-device"),
            (destination, "destination", "device-to-host"),
        ):
            if not isinstance(end, Stream):
                _expect(end, Tensor, f"the {role} of a Copy")
            elif end.direction != direction:
                raise BadProgram(f"the {end.direction} stream {end.name!r} cannot be the {role} of a Copy")
        if isinstance(source, Stream) and isinstance(destination, Stream):
            problem = "one end must be a tensor"
        elif source.dtype != destination.dtype:
            problem = f"the types are {source.dtype} and {destination.dtype}"
        elif source.size != destination.size:
            problem = f"they have {source.size} and {destination.size} elements"
        else:
            return
        raise BadProgram(f"cannot copy {source.name!r} to {destination.name!r}: {problem}")


@dataclass(frozen=True, eq=False)
class Copies(Program):
    """Many copies in one step, for operators. None may touch what another writes.

    Each pair has a source and a destination of one shape and type, with equally many windows.
    """

    pairs: tuple[tuple[Windows, Windows], ...]


@dataclass(frozen=True, eq=False)
class WriteUndef(Program):
    """Declare that a view's values are no longer needed. It takes no cycles."""

    tensor: Tensor

    def __post_init__(self) -> None:
        _expect(self.tensor, Tensor, "the argument of WriteUndef")


@dataclass(frozen=True, eq=False)
class Repeat(Program):
    count: int
    body: Program

    def __post_init__(self) -> None:
        if not isinstance(self.count, numbers.Integral) or self.count < 0:
            raise BadProgram(f"the count of a Repeat must be a non-negative integer, not {self.count!r}")
        _expect(self.body, Program, "the body of a Repeat")


@dataclass(frozen=True, eq=False)
class RepeatWhileTrue(Program):
    """Run `prepare`; stop if the predicate is zero; run `body`; and again."""

    prepare: Program
    predicate: Tensor
    body: Program

    def __post_init__(self) -> None:
        _expect(self.prepare, Program, "the first argument of RepeatWhileTrue")
        _expect_scalar(self.predicate, "the predicate of RepeatWhileTrue")
        _expect(self.body, Program, "the body of RepeatWhileTrue")


@dataclass(frozen=True, eq=False)
class If(Program):
    predicate: Tensor
    then: Program
    otherwise: Program | None = None

    def __post_init__(self) -> None:
        _expect_scalar(self.predicate, "the predicate of an If")
        for branch in (self.then, self.otherwise or Sequence()):
            _expect(branch, Program, "each branch of an If")


class Switch(Program):
    """`cases` is a dict from values to programs, a list of such pairs, or a list of programs for 0, 1, ..."""

    def __init__(
        self,
        selector: Tensor,
        cases: Mapping[int, Program] | Iterable[tuple[int, Program] | Program] = (),
        default: Program | None = None,
    ) -> None:
        _expect_scalar(selector, "the selector of a Switch")
        _expect(default or Sequence(), Program, "the default of a Switch")
        self.selector, self.default = selector, default
        self.cases: dict[int, Program] = {}
        if not isinstance(cases, Iterable):
            raise BadProgram(f"the cases of a Switch are a dict or a list, not {cases!r}")
        items: Iterable[Any] = cases.items() if isinstance(cases, Mapping) else cases
        for index, case in enumerate(items):
            self.add(*(case if isinstance(case, tuple | list) and len(case) == 2 else (index, case)))

    def add(self, value: int, body: Program) -> "Switch":
        _expect(body, Program, "each case of a Switch")
        if not isinstance(value, numbers.Integral) or int(value) in self.cases:
            raise BadProgram(f"the cases of a Switch need different integers; {value!r} will not do")
        self.cases[int(value)] = body
        return self


@dataclass(frozen=True, eq=False)
class Call(Program):
    function: Function

    def __post_init__(self) -> None:
        _expect(self.function, Function, "the argument of Call")


class Sync(Program):
    """A barrier of all tiles."""


@dataclass(frozen=True, eq=False)
class PrintTensor(Program):
    """Add a tensor's values to the run's `stdout`."""

    title: str
    tensor: Tensor

    def __post_init__(self) -> None:
        _expect(self.tensor, Tensor, "the second argument of PrintTensor")
