"""Machine code as the sanitizer reasons about it: what each issue reads and writes, and where it may lead."""

from typing import NamedTuple

from ipusim.arch.registers import ZEROS, Register
from ipusim.isa import Instruction, Kind, Role, decode
from ipusim.machine.state.code import Code
from ipusim.objects.image import Image
from ipusim.objects.model import Traits

_LEAVES_FUNCTION = Kind.INDIRECT | Kind.CALL | Kind.EXIT | Kind.TRAP


class Operation(NamedTuple):
    mnemonic: str
    kinds: Kind
    results: list[Register]
    operands: list[Register | int]  # Of a store, the value comes first.
    stepped: list[Register]

    @property
    def loads(self) -> bool:
        return Kind.LOAD in self.kinds

    @property
    def stores(self) -> bool:
        return Kind.STORE in self.kinds

    @property
    def branches(self) -> bool:
        return bool(self.kinds & (Kind.BRANCH | Kind.JUMP))


_NOTHING = Operation("", Kind.NONE, [], [], [])


def _operation(instruction: Instruction) -> Operation:
    inputs: list[Register | int] = []
    for operand, value in instruction.operands:
        if Role.READ in operand.role:
            inputs.extend(operand.registers(value) or [value])
    results = [register for register in instruction.registers(Role.WRITTEN) if register not in ZEROS]
    form = instruction.form
    return Operation(form.mnemonic, form.kinds, results, inputs, instruction.registers(Role.STEPPED))


class Flow:
    """The workers' code in one tile's memory."""

    def __init__(self, code: Code, image: Image, arch: str) -> None:
        self.image = image
        self._code = code
        self._arch = arch
        self._operations: dict[int, list[Operation]] = {}

    def _issue(self, pc: int) -> list[Instruction]:
        first, second = (decode(self._code.get(at) or 0, self._arch, "worker") for at in (pc, pc + 4))
        if not first:
            return []
        return [first, second] if first.bundled and second else [first]

    def operations(self, pc: int) -> list[Operation]:
        """One for each half of a bundle."""
        if pc not in self._operations:
            self._operations[pc] = [_operation(half) for half in self._issue(pc)]
        return self._operations[pc]

    def main(self, pc: int) -> Operation:
        """The half that may load, store or branch."""
        return next(iter(self.operations(pc)), _NOTHING)

    def after(self, pc: int) -> int:
        return pc + 4 * len(self.operations(pc))

    def target(self, pc: int) -> int:
        """Of a direct branch or call."""
        target = self._issue(pc)[0].target
        assert target is not None
        return target

    def successors(self, pc: int) -> list[int]:
        """Where control may go within the function, falling through last."""
        issue = self._issue(pc)
        if not issue or issue[0].form.kinds & _LEAVES_FUNCTION:
            return []
        main = issue[0]
        after = self.after(pc)
        if end := main.repeat_end(after):
            return [end, after]
        if main.target is None:
            return [after]
        return [main.target] if Kind.JUMP in main.form.kinds else [main.target, after]

    def is_hand_written(self, pc: int) -> bool:
        """Or from another compiler. Ours loads only what the source reads."""
        return Traits.COMPILED not in self.image.traits_at(pc)

    def is_volatile(self, pc: int) -> bool:
        return Traits.VOLATILE in self.image.traits_at(pc)
