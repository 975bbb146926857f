"""Machine IR: Colossus instructions on virtual registers, in SSA form until `leave_ssa`.

Until `fit_operands`, any operand may be a constant. `opcodes.py` lists the operations that the chip lacks.
"""

import enum
import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ipusim.compiler.backend.mir.opcodes import Lane, lanes_of_mnemonic

File = Literal["m", "a"]  # Main or aux.
Mode = Literal["worker", "supervisor"]
SlotKind = Literal["local", "far", "spill", "incoming", "outgoing"]

AUX = 16  # Physical registers have the ids 0 to 15 in the main file and 16 to 31 in the aux file.
FIRST_VIRTUAL = 32

# What an instruction does besides defining registers.
READS = 1  # Memory.
WRITES = 2
STATE = 4  # Volatile, or uses hidden state such as the accumulators: these stay in order.
FLOAT_STATE = 8  # Strict floating point: it runs where the source has it, in order with all that has STATE.
BARRIER = 31  # Nothing moves across it.


class Reg:
    """A register or an aligned group of them. Its `units` are the ids of its single registers."""

    __slots__ = ("bits", "definition", "file", "id", "units", "width")

    def __init__(self, id: int, file: File, width: int = 1, bits: int = 32) -> None:
        self.id = id
        self.file = file
        self.width = width
        self.units = tuple(range(id, id + width))
        self.bits = bits  # All higher bits are known to be zero.
        self.definition: Instr | None = None

    @property
    def is_virtual(self) -> bool:
        return self.id >= FIRST_VIRTUAL

    def __repr__(self) -> str:
        sigil = "%" if self.is_virtual else "$"
        number = self.id if self.is_virtual else self.id % AUX
        return f"{sigil}{self.file}{number}" + (f":{number + self.width - 1}" if self.width > 1 else "")


@functools.cache
def _physical(id: int, width: int) -> Reg:
    return Reg(id, "m" if id < AUX else "a", width)


def physical(id: int, width: int = 1) -> Reg:
    return _physical(id, width)


CALL_TARGET = physical(6)
FP = physical(9)
LR = physical(10)
SP = physical(11)
WORKER_BASE = physical(12)
VERTEX_BASE = physical(13)
MZERO = physical(15)
AZERO = physical(AUX + 15)
AZEROS = physical(AUX + 14, 2)
ZEROS = {("m", 1): MZERO, ("a", 1): AZERO, ("a", 2): AZEROS}
UNASSIGNED = {"m": physical(14), "a": physical(AUX + 13)}
ALLOCATABLE = {"m": range(11), "a": range(AUX, AUX + 8)}
CALLER_SAVED = (*range(7), *range(AUX, AUX + 6))
CALLEE_SAVED = (7, 8, 9, 10, AUX + 6, AUX + 7)


class Local(NamedTuple):
    """The variable in a slot, for the sanitizer."""

    size: int
    item: int  # The bytes of an element.
    name: str  # Empty without `-g`.


@dataclass(slots=True, eq=False)
class Slot:
    """Space in the frame."""

    kind: SlotKind  # A "far" one is a local beyond the reach of an offset.
    size: int = 0
    align: int = 4
    offset: int = 0  # From the bottom of the frame, once that is laid out.
    number: int = 0  # For printing.
    variable: "Local | None" = None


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


class Flag(enum.Enum):
    """What one pass has proved about an instruction, and a later one relies on."""

    NO_SIGNED_WRAP = "nsw"
    NO_UNSIGNED_WRAP = "nuw"
    OF_MASK = "of_mask"  # This `and` takes one bit of a word that is all ones or zero.
    STARTS_PAIR = "starts_pair"  # The address of this load is a multiple of 8.
    EXACT = "exact"  # This loop's count is what it says. Otherwise zero stands for 2**32.
    FITS = "fits"  # `rpt` can hold this loop's count.


class Exclusion(NamedTuple):
    """What `__restrict` says of an access, in names of the pointers that have it."""

    within: tuple[frozenset[str], ...]  # For each set, it goes by one of those.
    apart: frozenset[str]  # It goes by none of these.


@dataclass(slots=True, eq=False)
class Instr:
    op: str  # A broadcast is part of the name: "f32v2mul:B".
    defs: list[Reg]
    uses: list[Operand]
    location: str | None = None
    effect: int = 0
    constraints: Constraints | None = None
    flags: tuple[Flag, ...] = ()
    text: str = ""  # Of `asm`: a format string over the results, then the operands.
    asm_lane: Lane | None = None  # Of an `asm` that is one plain instruction.
    region: Slot | Literal["scratch"] | None = None  # Memory accesses in different regions never overlap.
    exclusion: Exclusion | None = None
    slot: Slot | None = None  # Whose address it makes from $sp, once that is spelt out.
    # With `-g`, its results and operands as they were in SSA form.
    values_made: tuple[Reg | None, ...] = ()
    values_read: tuple[Reg | None, ...] = ()
    partner: "Instr | None" = None  # The aux half of a bundle.

    def is_kept_apart_from(self, other: "Instr") -> bool:
        """Whether `__restrict` promises that these accesses do not overlap."""
        if not self.exclusion or not other.exclusion:
            return False
        pairs = (self.exclusion, other.exclusion), (other.exclusion, self.exclusion)
        return any(names <= second.apart for first, second in pairs for names in first.within)

    @property
    def is_volatile(self) -> bool:
        """Whether this is a load or store that is volatile or atomic in the source."""
        return self.op != "asm" and self.effect in (READS | STATE, WRITES | STATE)

    @property
    def lane(self) -> Lane | None:
        """The half of a bundle that this can be, if any."""
        if self.op == "asm":
            return self.asm_lane
        lanes = lanes_of_mnemonic(self.op)
        if len(lanes) == 2:
            return "main" if self.defs[0].file == "m" else "aux"
        return lanes[0] if lanes else None


class Block:
    """Phi operands are in the order of `predecessors`. A conditional branch takes `successors[0]`."""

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
        self.name = name
        self.number = number  # It makes labels unique in the unit.
        self.supervisor = supervisor
        self.vertex = vertex
        self.naked = False
        self.other_copy: str | None = None  # Where the other mode goes if a pointer leads it here.
        self.optimise = True
        self.repeats_any_count = False  # A count that may be too large for `rpt` is tested at run time.
        self.strict_float = False  # Floating-point operations stay where the source has them.
        self.location: str | None = None
        self.blocks: list[Block] = []
        self.loops: list[Loop] = []  # Inner loops first.
        self.groups: list[Reg] = [physical(id) for id in range(FIRST_VIRTUAL)]  # By the id of any unit.
        self.slots: list[Slot] = []
        self.incoming = Slot("incoming")
        self.outgoing = Slot("outgoing")
        self.moves_stack = False  # It has allocations of variable size, so $fp points to the frame.
        self.frame_size = 0
        self.saved: dict[int, int] = {}  # Callee-saved register -> its offset in the frame.
        # For following variables.
        self.keeps_values = False
        self.replaced: dict[Reg, Operand] = {}
        self.arrivals: dict[Reg, Reg] = {}  # The register in which each argument comes.
        self.ambiguous: set[int] = set()  # Units of which several passes of a loop are under way at once.
        self._block_count = 0

    @property
    def mode(self) -> Mode:
        return "supervisor" if self.supervisor else "worker"

    @property
    def is_worker_entry(self) -> bool:
        """Whether workers start here: nothing calls it, and it ends them."""
        return self.vertex and not self.supervisor

    def new_reg(self, file: File = "m", width: int = 1, bits: int = 32) -> Reg:
        reg = Reg(len(self.groups), file, width, bits)
        self.groups += [reg] * width
        return reg

    def new_phi(self, block: Block, like: Reg, inputs: list[Operand], location: str | None) -> Instr:
        """A phi whose result has the file, width and known bits of another register."""
        reg = self.new_reg(like.file, like.width, like.bits)
        reg.definition = Instr("phi", [reg], inputs, location)
        block.phis.append(reg.definition)
        return reg.definition

    def new_block(self) -> Block:
        self._block_count += 1
        self.blocks.append(Block(self._block_count))
        return self.blocks[-1]

    def new_slot(self, size: int, align: int, kind: SlotKind = "local") -> Slot:
        self.slots.append(Slot(kind, size, align, number=len(self.slots)))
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
            self.replaced |= replacements
            for instr in self.instructions():
                instr.uses = [resolve(use, replacements) for use in instr.uses]


def registers_in(operands: Iterable[Operand]) -> list[Reg]:
    return [operand for operand in operands if type(operand) is Reg]


def is_in_aux(operand: Operand) -> bool:
    return type(operand) is Reg and operand.file == "a"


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
    if type(operand) is Reg:
        return operand.bits
    return operand.bit_length() if type(operand) is int else 32


def part_of(reg: Reg, index: int, width: int = 1) -> Reg:
    """A part of a group, once the function has left SSA form."""
    id = reg.id + index
    return physical(id, width) if id < FIRST_VIRTUAL else Reg(id, reg.file, width)
