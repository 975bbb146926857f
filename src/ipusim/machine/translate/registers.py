"""A context's registers and fields while translated code runs: host variables, loaded and stored once."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from ipusim.arch.registers import WRITABLE
from ipusim.machine.core.cpu import REGISTER_TYPES, field_type
from ipusim.machine.host.builder import Variable
from ipusim.machine.host.ir import F32, Type, Value
from ipusim.machine.host.structures import Record

Cell = str | tuple[str, int]  # A field, or a file and the first register.
_FIRST_ZERO = {"m": 14, "a": 8}  # Nothing ever writes the registers from here on.
# These are seldom read, so they would only take host registers.
_KEPT_IN_MEMORY = {"status", "exit_status", "variant", "REPEAT_FIRST", "REPEAT_END", "FP_CTL", "TAS"}


class HostRegisters:
    """Writes stay pending until `commit`, so the variables hold a state that the interpreter can resume.

    `pairs` are the even aux registers that share a host vector with their neighbour.
    """

    def __init__(self, context: Record, pairs: Collection[int]) -> None:
        self._b = context.b
        self._context = context
        self._pairs = pairs
        self._variables: dict[Cell, Variable] = {}
        self._written: dict[Cell, None] = {}
        self._values: dict[Cell, Value] = {}
        self._groups: dict[tuple[str, int, int], Value] = {}  # Registers just as they were written.
        self.pending: dict[Cell, None] = {}

    @property
    def cells(self) -> list[tuple[str, int]]:
        """Those of the registers that can hold anything but zero."""
        registers = [(file, number) for file, count in _FIRST_ZERO.items() for number in range(count)]
        return [(file, number) for file, number in registers if file == "m" or number - 1 not in self._pairs]

    def _type(self, cell: Cell) -> Type:
        if isinstance(cell, str):
            return field_type(cell)
        return F32.times(2) if cell[0] == "a" and cell[1] in self._pairs else REGISTER_TYPES[cell[0]]

    def _variable(self, cell: Cell) -> Variable:
        if cell not in self._variables:
            self._variables[cell] = Variable(self._b, self._type(cell))
        return self._variables[cell]

    @contextmanager
    def block(self, known: dict[Cell, Value]) -> Iterator[None]:
        """The values of one block, which no other can use. It must commit all that it writes."""
        self._values = known
        yield
        if self.pending:
            raise AssertionError(f"a block ends before it commits {list(self.pending)}")
        self._values = {}
        self._groups = {}

    def forget(self) -> None:
        """The code that follows can also be reached from further on."""
        self._values = {}
        self._groups = {}

    @contextmanager
    def trial(self) -> Iterator[None]:
        """What is written within is forgotten."""
        before = dict(self._values), dict(self._groups), dict(self.pending)
        yield
        self._values, self._groups, self.pending = before

    def __getitem__(self, cell: Cell) -> Value:
        if cell not in self._values:
            self._values[cell] = (
                self._context[cell] if cell in _KEPT_IN_MEMORY else self._variable(cell).get()
            )
        return self._values[cell]

    def __setitem__(self, cell: Cell, value: Value) -> None:
        self._values[cell] = value
        self.pending[cell] = None

    @property
    def pending_main_registers(self) -> int:
        return sum(isinstance(cell, tuple) and cell[0] == "m" for cell in self.pending)

    def commit(self) -> None:
        for cell in self.pending:
            if cell in _KEPT_IN_MEMORY:
                self._context[cell] = self._values[cell]
            else:
                self._variable(cell).set(self._values[cell])
                self._written[cell] = None
        self.pending = {}

    def read(self, file: str, number: int, count: int) -> Value:
        if number >= _FIRST_ZERO[file]:
            return self._b.constant(REGISTER_TYPES[file].times(count), 0)
        if (file, number, count) in self._groups:
            return self._groups[file, number, count]
        if file == "a" and count <= 2 and number & ~1 in self._pairs:
            return self[file, number & ~1][number % 2 : number % 2 + count]
        if count == 1:
            return self[file, number]
        return self.read(file, number, count // 2).join(self.read(file, number + count // 2, count // 2))

    def write(self, file: str, number: int, value: Value) -> None:
        count = value.type.lanes
        if number >= WRITABLE[file]:
            return
        for group_file, first, size in list(self._groups):
            if group_file == file and first < number + count and number < first + size:
                del self._groups[group_file, first, size]
        if file == "a" and count == 1 and number & ~1 in self._pairs:
            pair = self[file, number & ~1]
            self[file, number & ~1] = pair.pick([0, 2] if number % 2 else [2, 1], value.repeat(2))
        elif count == self._type((file, number)).lanes:
            self[file, number] = value
        else:
            self.write(file, number, value[: count // 2])
            self.write(file, number + count // 2, value[count // 2 :])
        self._groups[file, number, count] = value

    def load_all(self) -> None:
        for cell, variable in self._variables.items():
            variable.set(self._b.load(self._context.address(cell), variable.type))

    def store_all(self) -> None:
        for cell in self._written:
            self._b.store(self._context.address(cell), self._variables[cell].get())
