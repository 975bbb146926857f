"""The rows of `forms.tsv` as objects that encode and decode themselves."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Flag, StrEnum, auto
from pathlib import Path

from ipusim.arch.registers import Register

COISSUE_BIT = 1 << 31
TARGET_MASK = (1 << 21) - 1  # The top bit of a call's field is ignored.
# No operand reaches the opcode's bits, but for one of `sendpicp`.
_OPCODE_SHIFT = 27
_OPCODE_MASK = 0xF
_REGISTER = re.compile(r"([ma])([24]?)(?::(B|BL|BU))?(\+=|\+\+|>>|@)?")


class Lane(StrEnum):
    """The half of a bundle that an instruction can fill."""

    SOLO = "solo"  # Neither.
    MAIN = "main"
    AUX = "aux"


class Category(StrEnum):
    ORDINARY = "-"
    CONTROL = "control"
    SYSTEM = "system"
    EXCHANGE = "exchange"


class Role(Flag):
    """What an instruction does with an operand."""

    READ = auto()
    WRITTEN = auto()  # It takes a result.
    STEPPED = auto()  # A pointer or a count, which moves on from what it held.


class Kind(Flag):
    """What tools need to know of an instruction without running it. It may be of several kinds, or none."""

    NONE = 0
    LOAD = auto()
    STORE = auto()
    PACED = auto()  # Its addresses are packed in a register pair.
    MATRIX = auto()
    PIPELINED = auto()  # What goes in comes out some instructions later, or never.
    BRANCH = auto()  # On a condition.
    JUMP = auto()  # Always taken.
    INDIRECT = auto()  # A jump to the address in a register.
    CALL = auto()
    REPEAT = auto()
    EXIT = auto()
    TRAP = auto()


_ROLES = {"r": Role.READ, "w": Role.WRITTEN, "u": Role.READ | Role.WRITTEN, "s": Role.READ | Role.STEPPED}


@dataclass(frozen=True, slots=True)
class Operand:
    """One operand of a form. Its value is a register number or what the immediate stands for."""

    kind: str  # As in the table: "m", "a2", "m+=", "a:BL", "simm16", "immz12", "addr19".
    pieces: tuple[tuple[int, int], ...]  # Lowest bit and width in the word, most significant piece first.
    role: Role
    file: str = ""  # "m" or "a"; empty for an immediate.
    count: int = 1  # Registers in the group.
    broadcast: str = ""  # "B", "BL" or "BU".
    suffix: str = ""  # "+=", "++", ">>" or "@", which assembly writes after most stepped registers.

    @property
    def width(self) -> int:
        return sum(width for _, width in self.pieces)

    @property
    def signed(self) -> bool:
        return self.kind.startswith("simm")

    @property
    def is_target(self) -> bool:
        return self.kind.startswith("addr")

    @property
    def shift(self) -> int:
        """The value is the field shifted left by this much; a branch target is a byte address."""
        if self.kind == "immz12":
            return 20
        return 2 if self.is_target else 0

    @property
    def values(self) -> range:
        """Every value that fits."""
        step = self.count << self.shift
        fields = 1 << self.width
        return range(-fields // 2, fields // 2) if self.signed else range(0, fields << self.shift, step)

    def registers(self, value: int) -> list[Register]:
        """The group that a value names; none for an immediate."""
        return [(self.file, value + index) for index in range(self.count)] if self.file else []

    def insert(self, value: int) -> int:
        field = value >> self.shift
        word = 0
        for low, width in reversed(self.pieces):
            word |= (field & (1 << width) - 1) << low
            field >>= width
        return word

    def extract(self, word: int) -> int:
        field = 0
        for low, width in self.pieces:
            field = field << width | word >> low & (1 << width) - 1
        if self.signed and field >> self.width - 1:
            field -= 1 << self.width
        return field << self.shift


@dataclass(frozen=True, slots=True, eq=False)
class Form:
    """One row of the table."""

    index: int
    mnemonic: str
    operands: tuple[Operand, ...]
    mask: int
    match: int
    lane: Lane
    mode: str  # "worker", "supervisor" or "both"
    arch: str  # "all", "ipu2+" or "ipu21"
    category: Category
    kinds: Kind
    flop: int  # Of each engine, for a matrix instruction.
    source: str

    def __repr__(self) -> str:
        return f"{self.mnemonic} {', '.join(operand.kind for operand in self.operands)}"

    @property
    def coissue(self) -> bool:
        return self.lane is not Lane.SOLO

    @property
    def may_repeat(self) -> bool:
        """Whether the body of a `rpt` can hold it."""
        return self.category is Category.ORDINARY

    def exists(self, arch: str, mode: str) -> bool:
        return self.mode in (mode, "both") and (self.arch != "ipu21" or arch == "ipu21")

    def encode(self, values: Sequence[int], bundled: bool = False) -> int:
        word = self.match | (COISSUE_BIT if bundled else 0)
        for operand, value in zip(self.operands, values, strict=True):
            if value not in operand.values:
                raise ValueError(f"{value} does not fit the {operand.kind} operand of {self.mnemonic}")
            word |= operand.insert(value)
        return word


@dataclass(frozen=True, slots=True)
class Instruction:
    form: Form
    values: tuple[int, ...]
    bundled: bool = False

    def encode(self) -> int:
        return self.form.encode(self.values, self.bundled)

    @property
    def operands(self) -> list[tuple[Operand, int]]:
        """Each with its value."""
        return list(zip(self.form.operands, self.values, strict=True))

    def registers(self, roles: Role) -> list[Register]:
        """Those of the operands that have any of the roles."""
        groups = (operand.registers(value) for operand, value in self.operands if operand.role & roles)
        return [register for group in groups for register in group]

    @property
    def target(self) -> int | None:
        """Where a direct branch, jump or call goes."""
        return self.values[-1] & TARGET_MASK if self.form.operands[-1].is_target else None

    def repeat_end(self, body: int) -> int | None:
        """For a `rpt` whose body starts at the given address, where that ends."""
        return body + 8 * (self.values[1] + 1) if Kind.REPEAT in self.form.kinds else None

    @property
    def flop(self) -> int:
        if Kind.MATRIX in self.form.kinds:
            return self.form.flop * active_engines(self.values[-1])
        return self.form.flop


def active_engines(flags: int) -> int:
    """From the last operand of a matrix instruction."""
    return flags // 16 + 1


@functools.cache
def _operand(kind: str, field: str, role: str) -> Operand:
    spans = [[int(bit) for bit in piece.split("-")] for piece in field.split(",")]
    pieces = tuple((span[-1], span[0] - span[-1] + 1) for span in spans)
    if register := _REGISTER.fullmatch(kind):
        file, count, broadcast, suffix = register.groups("")
        return Operand(kind, pieces, _ROLES[role], file, int(count or 1), broadcast, suffix)
    return Operand(kind, pieces, _ROLES[role])


@functools.cache
def _kinds(names: str) -> Kind:
    kinds = Kind.NONE
    for name in names.strip("-").split():
        kinds |= Kind[name.upper()]
    return kinds


def _form(index: int, row: list[str]) -> Form:
    mnemonic, syntax, pattern, lane, mode, arch, category, roles, kinds, flop, fields, source = row
    operands = tuple(map(_operand, syntax.split(", "), fields.split(), roles))
    mask = int(pattern.translate(str.maketrans("0cpqrst", "1000000")), 2)
    match = int(pattern.translate(str.maketrans("cpqrst", "000000")), 2)
    for operand in operands:
        mask |= operand.insert(operand.count - 1)  # A misaligned register group is no instruction.
    return Form(
        index=index,
        mnemonic=mnemonic,
        operands=operands,
        mask=mask,
        match=match,
        lane=Lane(lane),
        mode=mode,
        arch=arch,
        category=Category(category),
        kinds=_kinds(kinds),
        flop=int(flop),
        source=source,
    )


_LINES = Path(__file__).with_name("forms.tsv").read_text().splitlines()
_ROWS = [line.split("\t") for line in _LINES if not line.startswith("#")][1:]
FORMS = tuple(_form(index, row) for index, row in enumerate(_ROWS))


@functools.cache
def forms_of(mnemonic: str) -> tuple[Form, ...]:
    """A mnemonic's rows, in the order in which the assembler tries them."""
    return tuple(form for form in FORMS if form.mnemonic == mnemonic)


@functools.cache
def _candidates(opcode: int, arch: str, mode: str) -> tuple[Form, ...]:
    bits = _OPCODE_MASK << _OPCODE_SHIFT
    fitting = (form for form in FORMS if (opcode << _OPCODE_SHIFT ^ form.match) & form.mask & bits == 0)
    return tuple(form for form in fitting if form.exists(arch, mode))


@functools.lru_cache(maxsize=1 << 16)
def decode(word: int, arch: str, mode: str) -> Instruction | None:
    """The instruction that a word holds, or None if it holds none in this architecture and mode."""
    for form in _candidates(word >> _OPCODE_SHIFT & _OPCODE_MASK, arch, mode):
        if word & form.mask == form.match:
            values = tuple(operand.extract(word) for operand in form.operands)
            return Instruction(form, values, form.coissue and bool(word & COISSUE_BIT))
    return None
