"""Machine code as the sanitizer reasons about it: what each issue reads and writes, and where it may lead."""

from typing import NamedTuple

from ipusim.isa import Instruction, decode
from ipusim.machine.state.code import Code
from ipusim.machine.translate.regions import repeat_end
from ipusim.objects.image import Image
from ipusim.objects.model import Traits

Register = tuple[str, int]
ZEROS = {("m", 15), ("a", 14), ("a", 15)}
_WITHOUT_RESULT = ("st", "br", "exit", "put", "uput", "rpt", "trap")
_DOUBLE_LOADS = ("ld2x64pace", "ld64a32pace", "ld64b16pace")
_ACCUMULATING = ("acc", "mac", "aop")


class Operation(NamedTuple):
    mnemonic: str
    results: list[Register]
    operands: list[Register | int]  # Of a store, the value comes first.
    stepped: list[Register]

    @property
    def loads(self) -> bool:
        return self.mnemonic.startswith("ld")

    @property
    def stores(self) -> bool:
        return self.mnemonic.startswith("st")

    @property
    def branches(self) -> bool:
        return self.mnemonic.startswith("br")


_NOTHING = Operation("", [], [], [])


def _operation(instruction: Instruction) -> Operation:
    name = instruction.form.mnemonic
    is_read_out = name.endswith(("gacc", "stacc"))
    has_result = not name.startswith(_WITHOUT_RESULT) and (is_read_out or not name.endswith(_ACCUMULATING))
    results = 2 if name in _DOUBLE_LOADS else int(has_result)
    operation = Operation(name, [], [], [])
    operands = zip(instruction.form.operands, instruction.values, strict=True)
    for position, (field, value) in enumerate(operands):
        registers = [(field.file, value + lane) for lane in range(field.count)] if field.file else []
        if field.suffix or (name == "brnzdec" and registers):
            operation.stepped.extend(registers)
        if position < results:
            operation.results.extend(register for register in registers if register not in ZEROS)
        if position >= results or name == "movz":
            operation.operands.extend(registers or [value])
    return operation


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
        return self._issue(pc)[0].values[-1]

    def successors(self, pc: int) -> list[int]:
        """Where control may go within the function, falling through last."""
        main, after = self.main(pc), self.after(pc)
        if end := repeat_end(self._issue(pc), after):
            return [end, after]
        if main.mnemonic in ("", "br", "call", "trap") or main.mnemonic.startswith("exit"):
            return []
        if main.mnemonic == "bri":
            return [self.target(pc)]
        return [self.target(pc), after] if main.branches else [after]

    def is_hand_written(self, pc: int) -> bool:
        """Or from another compiler. Ours loads only what the source reads."""
        return Traits.COMPILED not in self.image.traits_at(pc)

    def is_volatile(self, pc: int) -> bool:
        return Traits.VOLATILE in self.image.traits_at(pc)
