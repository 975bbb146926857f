"""Whether a load waits for a flag: a loop reads one address again and again, and only tests the value.

In compiled code the load must be volatile. The loop may go through calls, as it does at -O0.
"""

import functools
import itertools
from collections import deque
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from ipusim.arch.registers import FRAME_POINTER, LINK_REGISTER, STACK_POINTER, WORKER_BASE, ZEROS, Register
from ipusim.isa import Kind
from ipusim.sanitizer.flow import Flow, Operation

_STACK_BASES = [("m", number) for number in (FRAME_POINTER, STACK_POINTER, WORKER_BASE)]
_LONGEST_PATH = 200  # Issues.
_MOST_STEPS = 5000  # Of one search.
_MOST_PATHS = 16  # That one search yields.
_MOST_LOOP_LOADS = 8  # That are tried after a load which may be a first test.
_MOST_VISITS = 2  # The way round an outer loop passes an inner loop's test twice.


class _Value(NamedTuple):
    """An unknown plus a constant. Values that compare equal are sure to be equal."""

    unknown: int
    offset: int = 0


_ZERO = _Value(0)


def _is_return(operation: Operation) -> bool:
    return Kind.INDIRECT in operation.kinds and operation.operands == [("m", LINK_REGISTER)]


class _Trace:
    """Follows one path from a load, symbolically."""

    def __init__(self) -> None:
        self._unknowns: dict[Hashable, int] = {}
        self._values: dict[Hashable, _Value] = {}  # Of registers and of stack slots.
        self._loaded: set[int] = set()  # The unknowns that depend on the load.
        self._stack_bases = {self._value(register).unknown for register in _STACK_BASES}
        self.decides = False  # Whether the load has reached a branch.
        self.stores = False  # Whether anything but the stack was written.

    def _unknown(self, meaning: Hashable) -> _Value:
        return _Value(self._unknowns.setdefault(meaning, len(self._unknowns) + 1))

    def _value(self, operand: Register | int) -> _Value:
        if isinstance(operand, int):
            return _Value(0, operand)
        return _ZERO if operand in ZEROS else self._values.get(operand) or self._unknown(operand)

    def address(self, access: Operation) -> tuple[_Value, ...]:
        base, *rest = map(self._value, access.operands[-3:])
        if access.mnemonic in ("ld32", "st32") and not any(each.unknown for each in rest):
            delta, index = rest
            return (_Value(base.unknown, base.offset + delta.offset + 4 * index.offset),)
        return base, *rest

    def is_on_stack(self, access: Operation) -> bool:
        return self.address(access)[0].unknown in self._stack_bases

    def _result(self, operation: Operation, inputs: list[_Value]) -> _Value:
        match operation.mnemonic, inputs:
            case "setzi", [constant]:
                return constant
            case ("add", [value, _Value(0, offset)]) | ("or", [value, _Value(0, 0 as offset)]):
                return _Value(value.unknown, value.offset + offset)
        return self._unknown((operation.mnemonic, *inputs))

    def follow(self, issue: list[Operation], is_the_load: bool) -> None:
        updates: dict[Hashable, _Value] = {}
        for operation in issue:
            inputs = [self._value(operand) for operand in operation.operands]
            result = self._result(operation, inputs)
            if any(each.unknown in self._loaded for each in inputs):
                self._loaded.add(result.unknown)
                self.decides |= operation.branches
            if operation.stores:
                self.stores |= not self.is_on_stack(operation)
                updates[self.address(operation)] = inputs[0]
            elif operation.loads and is_the_load:
                self._loaded.add(result.unknown)
            elif operation.loads and operation.operands:
                result = self._values.get(self.address(operation), result)
            updates |= dict.fromkeys(operation.results, result)
            updates |= dict.fromkeys(operation.stepped, self._unknown(("stepped", *inputs)))
        self._values |= updates


class Waiting:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._onward: dict[int, list[int]] = {}

    def spins(self, pc: int) -> bool:
        if not self._may_spin(pc):
            return False
        later = filter(self._may_spin, range(pc + 4, pc + 4 * _LONGEST_PATH, 4))
        nearest = itertools.islice(later, _MOST_LOOP_LOADS)
        return self._loops(pc) or any(self._tests_first(pc, loop_load) for loop_load in nearest)

    def _may_spin(self, pc: int) -> bool:
        flow = self._flow
        load = flow.main(pc)
        if not load.loads or not load.operands or _Trace().is_on_stack(load):
            return False
        return flow.is_volatile(pc) or flow.is_hand_written(pc)

    def _loops(self, load: int) -> bool:
        # An address that the loop itself computes has settled by the second pass.
        return any(all(self._compare(cycle * 2, load)) for cycle in self._paths(load, load))

    def _tests_first(self, load: int, loop_load: int) -> bool:
        """Whether a load makes a wait loop's first test, ahead of the loop."""
        frames = self._flow.image.frames_at
        is_copy = frames(load) == frames(loop_load) != ()
        if self._flow.main(load).mnemonic != self._flow.main(loop_load).mnemonic:
            return False
        verdicts = (self._compare(path, loop_load) for path in self._paths(load, loop_load))
        leads = any(only_tests and (same_address or is_copy) for only_tests, same_address in verdicts)
        return leads and self._loops(loop_load)

    def _compare(self, path: list[int], later_load: int) -> tuple[bool, bool]:
        """For a path from a load: whether it only tests the value, and whether the address recurs."""
        flow = self._flow
        trace = _Trace()
        address: tuple[_Value, ...] = ()
        for pc in path:
            if pc == path[0]:
                address = trace.address(flow.main(pc))
            trace.follow(flow.operations(pc), is_the_load=pc == path[0])
        return trace.decides and not trace.stores, trace.address(flow.main(later_load)) == address

    @functools.cached_property
    def _return_addresses(self) -> dict[str, list[int]]:
        """By the function that is called."""
        flow = self._flow
        image = flow.image
        found: dict[str, list[int]] = {}
        for section, (start, data) in zip(image.sections, image.segments, strict=True):
            if section.kind != "code":
                continue
            for relocation in section.relocations:
                pc = start + relocation.offset
                if pc < start + len(data) and Kind.CALL in flow.main(pc).kinds:
                    found.setdefault(self._function(flow.target(pc)), []).append(flow.after(pc))
        return found

    def _function(self, pc: int) -> str:
        name, _ = self._flow.image.symbol_at(pc) or ("", 0)
        return name

    def _successors(self, pc: int, returns: tuple[int, ...]) -> list[tuple[int, tuple[int, ...]]]:
        """Each with the return addresses of the calls that are open there."""
        flow = self._flow
        main = flow.main(pc)
        if main.stores and main.operands[-3] not in _STACK_BASES:
            return []
        if Kind.CALL in main.kinds:
            return [(flow.target(pc), (*returns, flow.after(pc)))]
        if not _is_return(main):
            if pc not in self._onward:
                self._onward[pc] = flow.successors(pc)
            return [(successor, returns) for successor in self._onward[pc]]
        if returns:
            return [(returns[-1], returns[:-1])]
        return [(address, ()) for address in self._return_addresses.get(self._function(pc), ())]

    def _paths(self, start: int, goal: int) -> Iterator[list[int]]:
        """The ways from one instruction to just before another, or round to itself, shortest first."""
        return itertools.islice(self._search(start, goal), _MOST_PATHS)

    def _search(self, start: int, goal: int) -> Iterator[list[int]]:
        pending: deque[tuple[list[int], tuple[int, ...]]] = deque([([start], ())])
        for _ in range(_MOST_STEPS):
            if not pending:
                return
            path, returns = pending.popleft()
            for pc, open_calls in self._successors(path[-1], returns):
                if pc == goal:
                    yield path
                elif pc != start and len(path) < _LONGEST_PATH and path.count(pc) < _MOST_VISITS:
                    pending.append(([*path, pc], open_calls))
