"""Machine IR: Colossus instructions on virtual registers, in SSA form until `leave_ssa`.

Until `fit_operands`, any operand may be a constant. Beside the chip's mnemonics there are:

    copy, phi        as usual                        sext x, n       sign-extend from n bits
    pack, part       join and split register groups  mtoa            move from the main file to the aux file
    arguments, call  the two ends of a call          asm             inline assembly
    aux_movz         `movz` for aux registers        count           start a loop counter
    get_stack, set_stack   read and move $sp         above_outgoing  skip the space for arguments
"""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ipusim.isa.table import forms_of

AUX = 16  # Physical registers have the ids 0 to 15 in the main file and 16 to 31 in the aux file.
FIRST_VIRTUAL = 32

# What an instruction does besides defining registers.
READS, WRITES = 1, 2  # Memory.
STATE = 4  # Volatile, or uses hidden state such as the accumulators: these stay in order.
FLOAT_STATE = 8  # Strict floating point: it runs where the source has it, in order with all that has STATE.
BARRIER = 31  # Nothing moves across it.


class Reg:
    """A register or an aligned group of them, which takes the ids from `id` to `id + width - 1`."""

    __slots__ = ("bits", "definition", "file", "id", "lanes", "width")

    def __init__(self, id: int, file: str, width: int = 1, bits: int = 32) -> None:
        self.id, self.file, self.width = id, file, width
        self.lanes = tuple(range(id, id + width))
        self.bits = bits  # All higher bits are known to be zero.
        self.definition: Instr | None = None

    def __repr__(self) -> str:
        sigil, number = ("$", self.id % AUX) if self.id < FIRST_VIRTUAL else ("%", self.id)
        return f"{sigil}{self.file}{number}" + (f":{number + self.width - 1}" if self.width > 1 else "")


@functools.cache
def _physical(id: int, width: int) -> Reg:
    return Reg(id, "m" if id < AUX else "a", width)


def physical(id: int, width: int = 1) -> Reg:
    return _physical(id, width)


FP, LR, SP, WORKER_BASE, VERTEX_BASE, MZERO = map(physical, (9, 10, 11, 12, 13, 15))
CALL_TARGET = physical(6)
AZERO, AZEROS = physical(AUX + 15), physical(AUX + 14, 2)
ZEROS = {("m", 1): MZERO, ("a", 1): AZERO, ("a", 2): AZEROS}
UNASSIGNED = {"m": physical(14), "a": physical(AUX + 13)}
CALLER_SAVED = (*range(7), *range(AUX, AUX + 6))
CALLEE_SAVED = (7, 8, 9, 10, AUX + 6, AUX + 7)


@dataclass(slots=True, eq=False)
class Slot:
    """Space in the frame."""

    kind: str  # "local", "spill", "incoming" or "outgoing"; or "far", a local beyond the reach of an offset
    size: int = 0
    align: int = 4
    offset: int = 0  # From the bottom of the frame, once that is laid out.


@dataclass(frozen=True, slots=True)
class Address:
    """A constant that is not known yet: a symbol or a frame slot, plus an offset."""

    base: str | Slot
    offset: int = 0


Operand = Reg | int | Address  # Numbers are unsigned.


@dataclass(slots=True)
class Constraints:
    """What an instruction asks of the register allocator. Keys are positions in `defs` or `uses`."""

    ties: dict[int, int] = field(default_factory=dict)  # This result overwrites that operand.
    early: tuple[int, ...] = ()  # Results written before all operands are read.
    fixed_defs: dict[int, Reg] = field(default_factory=dict)
    fixed_uses: dict[int, Reg] = field(default_factory=dict)
    clobbers: tuple[int, ...] = ()
    immediates: tuple[int, ...] = ()  # Operands that are written as constants, whatever their size.


@dataclass(slots=True, eq=False)
class Instr:
    op: str  # A broadcast is part of the name: "f32v2mul:B".
    defs: list[Reg]
    uses: list[Operand]
    location: str | None = None
    effect: int = 0
    constraints: Constraints | None = None
    flags: tuple[str, ...] = ()  # "nsw" and "nuw" on an `add`; the lane of a one-instruction `asm`.
    text: str = ""  # Of `asm`: a format string over the results, then the operands.
    region: object = None  # Memory accesses in different regions never overlap.
    partner: "Instr | None" = None  # The aux half of a bundle.

    def __repr__(self) -> str:
        return f"{', '.join(map(str, self.defs))} = {self.op} {', '.join(map(str, self.uses))}"

    @property
    def is_volatile(self) -> bool:
        """Whether this is a load or store that is volatile or atomic in the source."""
        return self.op != "asm" and self.effect in (READS | STATE, WRITES | STATE)

    @property
    def lane(self) -> str | None:
        """The half of a bundle that this can be, if any."""
        if self.op == "asm":
            return self.flags[0] if self.flags else None
        lanes = lanes_of_mnemonic(self.op)
        if len(lanes) == 2:
            return "main" if self.defs[0].file == "m" else "aux"
        return lanes[0] if lanes else None


@functools.cache
def lanes_of_mnemonic(op: str) -> tuple[str, ...]:
    forms = forms_of(op.partition(":")[0])
    return tuple({form.lane for form in forms if form.coissue and form.category == "-"})


class Block:
    """Phi operands are in the order of `predecessors`. A conditional branch takes `successors[0]`.

    Terminators: bri, brz, brnz, brneg, brpos, repeat (with a count of passes; it becomes brnzdec or rpt),
    table, return, exitz, exitnz and trap. A count of zero stands for 2**32 unless `repeat` has the flag
    "exact"; with "fits", `rpt` can hold it.
    """

    def __init__(self, number: int) -> None:
        self.number = number
        self.phis: list[Instr] = []
        self.body: list[Instr] = []
        self.terminator = Instr("trap", [], [0], effect=BARRIER)
        self.predecessors: list[Block] = []
        self.successors: list[Block] = []
        self.table: list[int] = []  # For the terminator `table`: indices into `successors`.
        self.loop: Loop | None = None
        self.assumptions: list[Operand] = []  # Conditions that the source promises.

    def instructions(self) -> list[Instr]:
        return [*self.phis, *self.body, self.terminator]

    @property
    def is_cold(self) -> bool:
        return self.terminator.op == "trap"

    @property
    def weight(self) -> float:
        """A guess at how often this runs."""
        if self.is_cold:
            return 0.01
        return 8.0 ** min(self.loop.depth, 8) if self.loop else 1.0


@dataclass(eq=False)
class Loop:
    """A natural loop with one way in and one way back."""

    header: Block
    preheader: Block
    latch: Block
    blocks: dict[Block, None]  # In reverse postorder, inner loops included.
    parent: "Loop | None" = None
    children: list["Loop"] = field(default_factory=list)
    depth: int = 1
    spine: list[Block] = field(default_factory=list)  # Its own blocks that every whole pass runs, in order.

    def instructions(self) -> Iterator[Instr]:
        return (instr for block in self.blocks for instr in block.instructions())

    def exiting(self) -> list[Block]:
        """The blocks that can leave the loop."""
        return [block for block in self.blocks if not all(each in self.blocks for each in block.successors)]

    def defined(self) -> set[Reg]:
        return {reg for instr in self.instructions() for reg in instr.defs}


class Function:
    def __init__(self, name: str, number: int, supervisor: bool, vertex: bool) -> None:
        self.name, self.number = name, number  # The number makes labels unique in the unit.
        self.supervisor, self.vertex = supervisor, vertex
        self.naked = False
        self.other_copy: str | None = None  # Where the other mode goes if a pointer leads it here.
        self.optimise = True
        self.strict_float = False  # Floating-point operations stay where the source has them.
        self.location: str | None = None
        self.blocks: list[Block] = []
        self.loops: list[Loop] = []  # Inner loops first.
        self.groups: list[Reg] = [physical(id) for id in range(FIRST_VIRTUAL)]  # By the id of any lane.
        self.slots: list[Slot] = []
        self.incoming, self.outgoing = Slot("incoming"), Slot("outgoing")
        self.moves_stack = False  # It has allocations of variable size, so $fp points to the frame.
        self.frame_size = 0
        self.saved: dict[int, int] = {}  # Callee-saved register -> its offset in the frame.
        self._block_count = 0

    def new_reg(self, file: str = "m", width: int = 1, bits: int = 32) -> Reg:
        reg = Reg(len(self.groups), file, width, bits)
        self.groups += [reg] * width
        return reg

    def new_block(self) -> Block:
        self._block_count += 1
        self.blocks.append(Block(self._block_count))
        return self.blocks[-1]

    def new_slot(self, size: int, align: int, kind: str = "local") -> Slot:
        self.slots.append(Slot(kind, size, align))
        return self.slots[-1]

    def label(self, block: Block, suffix: str = "") -> str:
        return f".L{self.number}_{block.number}{suffix}"

    def instructions(self) -> Iterator[Instr]:
        for block in self.blocks:
            yield from block.phis
            yield from block.body
            yield block.terminator

    def replace(self, replacements: dict[Reg, Operand]) -> None:
        """Rewrite every use of these registers."""
        if replacements:
            for instr in self.instructions():
                instr.uses = [resolve(use, replacements) for use in instr.uses]


def registers_in(operands: Iterable[Operand]) -> list[Reg]:
    return [operand for operand in operands if type(operand) is Reg]


def resolve(operand: Operand, replacements: dict[Reg, Operand]) -> Operand:
    while type(operand) is Reg and operand in replacements:
        operand = replacements[operand]
    return operand


def defined_by(operand: Operand, *ops: str) -> Sequence[Operand]:
    """The operands of the instruction that defines a value, if it is one of these; otherwise none."""
    if type(operand) is Reg and operand.definition and operand.definition.op in ops:
        return operand.definition.uses
    return ()


def bits_of(operand: Operand) -> int:
    return operand.bits if type(operand) is Reg else operand.bit_length() if type(operand) is int else 32


def lane_of(reg: Reg, index: int, width: int = 1) -> Reg:
    """A part of a group, once the function has left SSA form."""
    id = reg.id + index
    return physical(id, width) if id < FIRST_VIRTUAL else Reg(id, reg.file, width)


LOAD_SIZES = {"ldz8": 1, "lds8": 1, "ldz16": 2, "lds16": 2, "ldb16": 2, "ld32": 4, "ld64": 8}
ACCESS_SIZES = {**LOAD_SIZES, "st32": 4, "st64": 8}  # Their last operands are base, delta and offset.
