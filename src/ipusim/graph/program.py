"""Programs: the order in which compute sets and copies run."""

import numbers
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ipusim.declarations import HostArgument, HostFunction, RemoteBuffer
from ipusim.declarations import Stream as Stream
from ipusim.errors import BadProgram, TypeMismatch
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
    """Element by element in row-major order. All of the source is read before any element is written.

    A remote buffer gives or takes whole rows: those whose numbers `offsets` holds, or else the first.
    """

    source: Tensor | Stream | RemoteBuffer
    destination: Tensor | Stream | RemoteBuffer
    offsets: Tensor | None = None
    name: str = ""  # For profiles and errors.

    def __post_init__(self) -> None:
        source, destination = self.source, self.destination
        for end, role, direction in (
            (source, "source", "host-to-device"),
            (destination, "destination", "device-to-host"),
        ):
            if not isinstance(end, Stream | RemoteBuffer):
                _expect(end, Tensor, f"the {role} of a Copy")
            elif isinstance(end, Stream) and end.direction != direction:
                raise BadProgram(f"the {end.direction} stream {end.name!r} cannot be the {role} of a Copy")
        refusal = f"cannot copy {source.name!r} to {destination.name!r}"
        if not isinstance(source, Tensor) and not isinstance(destination, Tensor):
            raise BadProgram(f"{refusal}: one end must be a tensor")
        if source.dtype != destination.dtype:
            raise TypeMismatch(f"{refusal}: the types are {source.dtype} and {destination.dtype}")
        if isinstance(source, RemoteBuffer):
            _check_rows(refusal, source, destination.size, self.offsets)
        elif isinstance(destination, RemoteBuffer):
            _check_rows(refusal, destination, source.size, self.offsets)
        elif self.offsets is not None:
            raise BadProgram(f"{refusal}: only a remote buffer takes offsets")
        elif source.size != destination.size:
            raise BadProgram(f"{refusal}: they have {source.size} and {destination.size} elements")


def _check_rows(refusal: str, buffer: RemoteBuffer, elements: int, offsets: Tensor | None) -> None:
    rows, rest = divmod(elements, buffer.size)
    if rest:
        raise BadProgram(f"{refusal}: {elements} elements are not whole rows of {buffer.size}")
    if offsets is None:
        if rows > buffer.rows:
            raise BadProgram(f"{refusal}: the tensor has {rows} rows, and the buffer {buffer.rows}")
        return
    _expect(offsets, Tensor, "the offsets of a Copy")
    # They are read as unsigned, which would make a valid row of a narrow negative number.
    if offsets.dtype.kind != "u" and offsets.dtype not in ("int32", "int64"):
        raise TypeMismatch(f"{refusal}: offsets must be unsigned or int32, not {offsets.dtype}")
    if offsets.size != rows:
        raise BadProgram(f"{refusal}: the tensor has {rows} rows, but there are {offsets.size} offsets")


@dataclass(frozen=True, eq=False)
class Copies(Program):
    """Many copies in one step, for operators. None may touch what another writes.

    Each pair has a source and a destination of one shape and type, with equally many windows.
    """

    pairs: tuple[tuple[Windows, Windows], ...]


@dataclass(frozen=True, eq=False)
class CrossReplicaCopy(Program):
    """Each replica's source goes to the destination of the replica that `replica_map` gives for it."""

    source: Tensor
    destination: Tensor
    replica_map: Mapping[int, int]
    name: str = ""

    def __post_init__(self) -> None:
        for end in (self.source, self.destination):
            _expect(end, Tensor, "each end of a CrossReplicaCopy")
        Copy(self.source, self.destination)  # For its checks.
        _expect(self.replica_map, Mapping, "the third argument of CrossReplicaCopy")
        object.__setattr__(self, "replica_map", dict(self.replica_map))
        self.receivers_among(len(self.replica_map))

    def receivers_among(self, replicas: int) -> list[int]:
        pairs, everyone = self.replica_map, set(range(replicas))
        if not set(pairs) == set(pairs.values()) == everyone or any(pairs[each] == each for each in pairs):
            raise BadProgram(
                f"in a CrossReplicaCopy, each of {replicas} replicas must send to another and receive once, "
                f"unlike in {reprlib.repr(pairs)}"
            )
        return [int(pairs[sender]) for sender in range(replicas)]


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
class Loop(Program):
    """The base of the loops that test a predicate."""

    prepare: Program
    predicate: Tensor
    body: Program

    def __post_init__(self) -> None:
        name = type(self).__name__
        _expect(self.prepare, Program, f"the first argument of {name}")
        _expect_scalar(self.predicate, f"the predicate of {name}")
        _expect(self.body, Program, f"the body of {name}")


class RepeatWhileTrue(Loop):
    """Run `prepare`; stop if the predicate is zero; run `body`; and again."""


class RepeatWhileFalse(Loop):
    """Run `prepare`; stop unless the predicate is zero; run `body`; and again."""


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
    """Only a host function takes inputs and outputs: a list of tensors, or one alone."""

    function: Function | HostFunction
    inputs: Any = ()
    outputs: Any = ()

    def __post_init__(self) -> None:
        for role in ("inputs", "outputs"):
            given = getattr(self, role)
            object.__setattr__(self, role, tuple(given) if isinstance(given, list | tuple) else (given,))
        if isinstance(function := self.function, HostFunction):
            _check_arguments(function.name, "input", function.inputs, self.inputs)
            _check_arguments(function.name, "output", function.outputs, self.outputs)
            return
        _expect(function, Function, "the argument of Call")
        if self.inputs or self.outputs:
            raise BadProgram("only the Call of a host function takes inputs and outputs")


def _check_arguments(
    function: str, role: str, declared: tuple[HostArgument, ...], given: tuple[Tensor, ...]
) -> None:
    if len(given) != len(declared):
        raise BadProgram(f"host function {function!r} has {len(declared)} {role}s, not {len(given)}")
    for number, (tensor, (dtype, size)) in enumerate(zip(given, declared, strict=True)):
        what = f"{role} {number} of host function {function!r}"
        _expect(tensor, Tensor, what)
        if (tensor.dtype, tensor.size) != (dtype, size):
            kind = BadProgram if tensor.dtype == dtype else TypeMismatch
            raise kind(f"{what} has {size} elements of {dtype}, unlike {tensor!r}")


@dataclass(frozen=True, eq=False)
class Block(Program):
    """Gives a part of a program a name, which profiles show before those of its steps."""

    name: str
    body: Program

    def __post_init__(self) -> None:
        _expect(self.name, str, "the first argument of Block")
        _expect(self.body, Program, "the body of a Block")


@dataclass(frozen=True, eq=False)
class Abort(Program):
    """End the run, which raises `ipusim.Aborted`."""

    message: str = ""


@dataclass(frozen=True, eq=False)
class AbortOnCondition(Program):
    """As `Abort`, unless the predicate is zero."""

    predicate: Tensor
    message: str = ""

    def __post_init__(self) -> None:
        _expect_scalar(self.predicate, "the predicate of AbortOnCondition")


class ErrorProgram(Sequence):
    """Print a tensor under the message, and abort."""

    def __init__(self, message: str, tensor: Tensor | None = None) -> None:
        super().__init__([] if tensor is None else PrintTensor(message, tensor), Abort(message))


class Sync(Program):
    """A barrier of all the tiles of a replica."""


@dataclass(frozen=True, eq=False)
class PrintTensor(Program):
    """Add a tensor's values to the run's `stdout`."""

    title: str
    tensor: Tensor

    def __post_init__(self) -> None:
        _expect(self.tensor, Tensor, "the second argument of PrintTensor")
