"""Recognise idioms in machine code that look like races: spinning, reading ahead, and clearing together."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from ipusim.isa import Instruction, decode
from ipusim.machine.regions import Code, repeat_end
from ipusim.objects.linker import Image

Register = tuple[str, int]
_FRAME_REGISTERS = (("m", 9), ("m", 11), ("m", 12))
_WITHOUT_RESULT = ("st", "br", "exit", "put", "uput", "rpt", "trap")
_DOUBLE_LOADS = ("ld2x64pace", "ld64a32pace", "ld64b16pace")
_ACCUMULATING = ("acc", "mac", "aop")
_PIPELINED = ("amp", "slic", "gina")  # What goes in comes out some instructions later, or never.
_ZEROS = {("m", 15), ("a", 14), ("a", 15)}
_ASSEMBLY = (".S", ".s", ".sx", ".asm", ".inc")
_BESIDE = 32  # Bytes of code.
_LONGEST_PATH, _MOST_STEPS = 96, 4000


class _Operation(NamedTuple):
    mnemonic: str
    results: list[Register]
    operands: list[Register | int]  # Of a store, the value comes first.
    stepped: list[Register]


def _operation(instruction: Instruction) -> _Operation:
    name = instruction.form.mnemonic
    is_read_out = name.endswith(("gacc", "stacc"))
    has_result = not name.startswith(_WITHOUT_RESULT) and (is_read_out or not name.endswith(_ACCUMULATING))
    results = 2 if name in _DOUBLE_LOADS else int(has_result)
    operation = _Operation(name, [], [], [])
    for position, (field, value) in enumerate(
        zip(instruction.form.operands, instruction.values, strict=True)
    ):
        registers = [(field.file, value + lane) for lane in range(field.count)] if field.file else []
        if field.suffix or (name == "brnzdec" and registers):
            operation.stepped.extend(registers)
        if position < results:
            operation.results.extend(register for register in registers if register not in _ZEROS)
        if position >= results or name == "movz":
            operation.operands.extend(registers or [value])
    return operation


class Idioms:
    def __init__(self, code: Code, image: Image, arch: str) -> None:
        self._code, self._image, self._arch = code, image, arch

    def _issue(self, pc: int) -> list[Instruction]:
        first, second = (decode(self._code.get(at) or 0, self._arch, "worker") for at in (pc, pc + 4))
        return [] if not first else [first, second] if first.bundled and second else [first]

    def mnemonic(self, pc: int) -> str:
        return "".join(half.form.mnemonic for half in self._issue(pc)[:1])

    def _successors(self, pc: int) -> list[int]:
        """Where control may go within the function, falling through last."""
        issue, name = self._issue(pc), self.mnemonic(pc)
        after = pc + 4 * len(issue)
        if end := repeat_end(issue, after):
            return [end, after]
        if not issue or name in ("br", "call", "trap") or name.startswith("exit"):
            return []
        return [issue[0].values[-1]] * name.startswith("br") + [after] * (name != "bri")

    def _cycles(self, start: int) -> Iterator[list[int]]:
        paths = [[start]]
        for _ in range(_MOST_STEPS):
            path = paths.pop() if paths else []
            for pc in self._successors(path[-1]) if 0 < len(path) < _LONGEST_PATH else ():
                if pc == start:
                    yield path
                elif pc not in path:
                    paths.append([*path, pc])

    def _waits(self, cycle: list[int]) -> bool:
        """Whether a loop's passes read one address and branch on its value, storing only to the stack."""
        names: dict[Hashable, int] = {}
        values: dict[
            Hashable, tuple[int, bool]
        ] = {}  # A name for each value, and whether the load reaches it.
        addresses, decides = [], False

        def value(place: Hashable) -> tuple[int, bool]:
            return values.get(place, (names.setdefault(place, len(names)), False))

        for pc in cycle * 3:
            updates: dict[Hashable, tuple[int, bool]] = {}
            for name, results, operands, stepped in map(_operation, self._issue(pc)):
                inputs = tuple(value(operand)[0] for operand in operands)
                tainted = any(value(operand)[1] for operand in operands)
                result = names.setdefault((name, inputs), len(names)), tainted
                if name.startswith("st"):
                    if operands[-3] not in _FRAME_REGISTERS:
                        return False
                    updates[inputs[-3:]] = value(operands[0])
                elif name.startswith("ld") and pc == cycle[0]:
                    addresses.append(inputs)
                    result = result[0], True
                elif name.startswith("ld"):
                    result = values.get(inputs, result)
                decides |= name.startswith("br") and tainted
                updates |= dict.fromkeys(results, result)
                updates |= dict.fromkeys(stepped, (names.setdefault(("stepped", inputs), len(names)), False))
            values |= updates
        return decides and addresses[-1] == addresses[-2]

    def spins(self, pc: int) -> bool:
        """Whether a load waits for a flag, or is such a load's copy that tests it before the loop."""
        frames, name = self._image.frames_at(pc), self.mnemonic(pc)
        later = range(pc + 4, pc + 4 * _LONGEST_PATH, 4) if frames else ()
        copies = [at for at in later if self._image.frames_at(at) == frames and self.mnemonic(at) == name]
        return any(self._waits(cycle) for load in (pc, *copies) for cycle in self._cycles(load))

    def reads_ahead(self, pc: int) -> bool:
        """Our compiler loads only what the source reads. Inline assembly reads ahead with stepping loads."""
        return self._is_assembly(pc) or self.mnemonic(pc).endswith(("step", "pace"))

    def clears(self, pc: int) -> bool:
        """Whether a store is in, or beside, a loop of assembly that fills memory from a zero register.

        Workers share such a loop, and all clear its last word. Any order leaves the same.
        """
        near = [at for at in range(pc - _BESIDE, pc + _BESIDE, 4) if self._stores_zero(at)]
        return self._is_assembly(pc) and pc in near and any(self.mnemonic(at).endswith("step") for at in near)

    def _stores_zero(self, pc: int) -> bool:
        return self.mnemonic(pc).startswith("st") and _operation(self._issue(pc)[0]).operands[0] in _ZEROS

    def _is_assembly(self, pc: int) -> bool:
        return all(frame.file.endswith(_ASSEMBLY) for frame in self._image.frames_at(pc))

    def _leaves_assembly_routine(self, pc: int) -> bool:
        return self.mnemonic(pc) in ("br", "call") and self._is_assembly(pc)

    def may_discard(self, load: int) -> bool:
        """Whether a value goes unused on some way to the end that takes no more passes of its loop."""
        loaded = frozenset(_operation(self._issue(load)[0]).results)
        pending = [(pc, loaded) for pc in self._successors(load)]
        seen = set(pending)
        while pending and len(seen) < _MOST_STEPS:
            pc, tainted = pending.pop()
            operations = [_operation(half) for half in self._issue(pc)]
            if not tainted or self.mnemonic(pc).startswith("exit") or self._leaves_assembly_routine(pc):
                return True
            direct = [each for each in operations if not each.mnemonic.endswith(_PIPELINED)]
            spoiled = [each for each in direct if not tainted.isdisjoint(each.operands)]
            if any(not each.results or each.mnemonic.startswith("ld") for each in spoiled):
                continue
            tainted -= {register for each in operations for register in each.results}
            tainted |= {register for each in spoiled for register in each.results}
            targets = self._successors(pc)
            onward = {(at, tainted) for at in targets if at > min(pc, load) or len(targets) == 1} - seen
            seen |= onward
            pending += onward
        return False
