"""The rows of `forms.tsv` as objects that encode and decode themselves."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

COISSUE_BIT = 1 << 31
_OPCODE_SHIFT, _OPCODE_MASK = 27, 0xF  # No operand reaches these bits, but for one of `sendpicp`.
_REGISTER = re.compile(r"([ma])([24]?)(?::(B|BL|BU))?(\+=|\+\+|>>|@)?")


@dataclass(frozen=True, slots=True)
class Operand:
    """One operand of a form. Its value is a register number or what the immediate stands for."""

    kind: str  # As in the table: "m", "a2", "m+=", "a:BL", "simm16", "immz12", "addr19".
    pieces: tuple[tuple[int, int], ...]  # Lowest bit and width in the word, most significant piece first.
    file: str = ""  # "m" or "a"; empty for an immediate.
    count: int = 1  # Registers in the group.
    broadcast: str = ""  # "B", "BL" or "BU".
    suffix: str = ""  # "+=", "++", ">>" or "@": the instruction updates this register.

    @property
    def width(self) -> int:
        return sum(width for _, width in self.pieces)

    @property
    def signed(self) -> bool:
        return self.kind.startswith("simm")

    @property
    def shift(self) -> int:
        """The value is the field shifted left by this much; a branch target is a byte address."""
        return 20 if self.kind == "immz12" else 2 if self.kind.startswith("addr") else 0

    @property
    def values(self) -> range:
        """Every value that fits."""
        step, fields = self.count << self.shift, 1 << self.width
        return range(-fields // 2, fields // 2) if self.signed else range(0, fields << self.shift, step)

    def insert(self, value: int) -> int:
        field, word = value >> self.shift, 0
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
    lane: str  # "main" or "aux"
    mode: str  # "worker", "supervisor" or "both"
    arch: str  # "all", "ipu2+" or "ipu21"
    coissue: bool
    category: str  # "control", "system", "exchange" or "-"
    source: str

    def __repr__(self) -> str:
        return f"{self.mnemonic} {', '.join(operand.kind for operand in self.operands)}"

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


@functools.cache
def _operand(kind: str, field: str) -> Operand:
    spans = [[int(bit) for bit in piece.split("-")] for piece in field.split(",")]
    pieces = tuple((span[-1], span[0] - span[-1] + 1) for span in spans)
    if register := _REGISTER.fullmatch(kind):
        file, count, broadcast, suffix = register.groups("")
        return Operand(kind, pieces, file, int(count or 1), broadcast, suffix)
    return Operand(kind, pieces)


def _form(index: int, row: str) -> Form:
    mnemonic, kinds, pattern, lane, mode, arch, coissue, category, fields, source = row.split("\t")
    operands = tuple(map(_operand, kinds.split(", "), fields.split()))
    mask = int(pattern.translate(str.maketrans("0cpqrst", "1000000")), 2)
    match = int(pattern.translate(str.maketrans("cpqrst", "000000")), 2)
    for operand in operands:
        mask |= operand.insert(operand.count - 1)  # A misaligned register group is no instruction.
    return Form(index, mnemonic, operands, mask, match, lane, mode, arch, coissue == "yes", category, source)


_LINES = Path(__file__).with_name("forms.tsv").read_text().splitlines()
_ROWS = [line for line in _LINES if not line.startswith("#")][1:]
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
