"""Checks many passes of a counted loop beforehand, so that they can run unwatched.

That takes passes in which no poison moves, and no tag but those of the pointers that step.
"""

import functools
from collections.abc import Callable, Iterable

from ipusim.arch import memory
from ipusim.arch.registers import STACK_POINTER, WRITABLE, Register
from ipusim.isa import Instruction, Role
from ipusim.machine.core.cpu import Cpu
from ipusim.machine.core.passes import PackedAddress, Pass, Place, Stream
from ipusim.machine.core.probe import code_row
from ipusim.machine.host.ir import I32, Value
from ipusim.machine.probes.checker import poison, tags
from ipusim.machine.probes.checker.accesses import stamp
from ipusim.machine.probes.checker.registers import ACCUMULATORS, RegisterShadows, Shadow
from ipusim.machine.state import probe_records
from ipusim.machine.state.probe_records import Site

_MOST_PASSES = 1024  # Code that keeps leaving the loop checks this many each time.


def _makes_a_tag(instruction: Instruction) -> bool:
    name = instruction.form.mnemonic
    uses_stack = ("m", STACK_POINTER) in instruction.registers(Role.READ | Role.WRITTEN | Role.STEPPED)
    return uses_stack or name == "tapack" or (name == "setzi" and instruction.values[-1] >= memory.BASE)


def can_check(one: Pass) -> bool:
    return not any(_makes_a_tag(half) for issue in one.issues for half in issue)


def _inputs_and_temporaries(one: Pass) -> tuple[list[Register], list[Register]]:
    first_uses: dict[Register, Role] = {}
    for issue in one.issues:
        for role in Role.READ | Role.STEPPED, Role.WRITTEN:
            for register in (register for half in issue for register in half.registers(role)):
                first_uses.setdefault(register, role)
    inputs = [register for register, role in first_uses.items() if role != Role.WRITTEN]
    return inputs, [each for each in first_uses if each not in inputs and each[1] < WRITABLE[each[0]]]


class Passes:
    def __init__(
        self, cpu: Cpu, one: Pass, shadows: RegisterShadows, packed_tags: Callable[[Value], list[Value]]
    ) -> None:
        self._cpu = cpu
        self._b = cpu.b
        self._checks = cpu.tile.member("checks")
        self._pass = one
        self._shadows = shadows
        self._inputs, self._temporaries = _inputs_and_temporaries(one)
        self._tags: dict[str, Value] = {}
        self._carried: list[Place] = []
        for place, (before, _) in one.state.items():
            if isinstance(place, PackedAddress):
                self._tags[before.text] = packed_tags(self._number(place.pair))[place.which]
            elif place in self._inputs and place[0] == "m" and before.known is None:
                self._tags[before.text] = shadows.get("m", self._number(int(place[1])), Shadow.LABEL)
                self._carried.append(place)

    def _number(self, number: int) -> Value:
        return self._b.constant(I32, number)

    def _sources(self, value: Value) -> set[str]:
        return set(poison.influences(self._pass.history, value, {text: {text: False} for text in self._tags}))

    def _are_zero(self, values: Iterable[Value]) -> Value:
        return functools.reduce(Value.__and__, (each.eq(0).all() for each in values), self._number(0).eq(0))

    def are_registers_clean(self) -> Value:
        one = self._pass
        untagged = {
            text for each in one.streams if each.stored is not None for text in self._sources(each.stored)
        }
        for place in self._carried:
            before, after = one.state[place]
            untagged |= self._sources(after) - ({before.text} if place in one.steady else set())
        thread = self._checks.member(("threads", self._cpu.index))
        return self._are_zero(
            [
                *(
                    self._shadows.get(file, self._number(number), Shadow.POISON)
                    for file, number in self._inputs
                ),
                *(thread[name] for name in ACCUMULATORS if name in one.fields),
                *(self._tags[text] for text in sorted(untagged)),
                self._checks["logs_anomalies"],
            ]
        )

    def _sweep(self, function: str, stream: Stream, passes: Value) -> Value:
        tag = tags.derive(self._pass.history, stream.address, self._tags)
        first = stamp(self._cpu.clock + stream.cycle, self._cpu.index, self._number(stream.pc))
        size, stores, cycles = map(self._number, (stream.size, stream.stored is not None, self._pass.cycles))
        arguments = stream.address, stream.step, size, stores, tag, first, cycles, passes
        return self._b.call(self._checks[function], self._cpu.tile.pointer, *arguments)

    def count_usual(self, passes: Value) -> Value:
        passes = passes.min(_MOST_PASSES)
        for stream in self._pass.streams:
            site = self._checks.row("sites", probe_records.SITE, code_row(self._number(stream.pc)))
            passes = (site["flags"] & Site.SPINS).eq(0).select(self._sweep("count_sweep", stream, passes), 0)
        return passes

    def note(self, passes: Value) -> None:
        """A pass that is watched must follow, to give the temporaries their tags."""
        for stream in self._pass.streams:
            self._sweep("note_sweep", stream, passes)
        for file, number in self._temporaries:
            self._shadows.set(file, self._number(number), [self._number(0)] * len(Shadow))
