"""Addresses, loads, stores, and copies of memory."""

from ipusim.arch import csr
from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.llvm.model import Instruction
from ipusim.compiler.backend.llvm.types import VOID, WORD
from ipusim.compiler.backend.mir import arithmetic
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.mir.model import BARRIER, File, Operand
from ipusim.compiler.backend.selection import access, calls, shapes
from ipusim.compiler.backend.selection.access import MemoryRef
from ipusim.compiler.backend.selection.selector import Selector, rule, selected
from ipusim.compiler.backend.target.storage import copies_and_stride
from ipusim.compiler.backend.words import round_up, signed

MAX_INLINE_ACCESSES = 12
_WORKER_ID_MASK = 7  # In $WSR.


@rule("getelementptr")
def getelementptr(s: Selector, instruction: Instruction) -> Words:
    pointer, *indices = instruction.operands
    if any(operand.type.kind == "vector" for operand in instruction.operands):
        raise Unsupported("vectors of pointers are not supported")
    assert instruction.subject
    address = s.word(pointer)
    offset = 0
    type = instruction.subject
    for position, index in enumerate(indices):
        if position and type.kind == "struct":
            number = index.number
            offset = offset + type.offsets[number]
            type = type.members[number]
            continue
        type = type.element if position else type
        scaled = s.op("mul", s.word(index if index.type is WORD else s.as_word(index, True)), type.size)
        if isinstance(scaled, int):
            offset += signed(scaled)
        else:
            address = s.op("add", address, scaled)
    return [s.op("add", address, offset)]


@rule("threadlocal.address")
def own_copy(s: Selector, instruction: Instruction) -> Words:
    (variable,) = instruction.operands
    copies, stride = copies_and_stride(s.linkage.index.storage(s.linkage.resolve(variable.name)[0]))
    if not stride:
        raise Unsupported(f"the thread_local variable {variable.name!r} must be declared with its size")
    if s.function.supervisor:
        return [s.op("add", s.word(variable), (copies - 1) * stride)]
    worker = s.op("and", s.main("get", csr.WORKER["WSR"]), _WORKER_ID_MASK)
    return [s.op("add", s.word(variable), s.op("mul", worker, stride))]


def _referent(s: Selector, instruction: Instruction) -> MemoryRef:
    ordered = "volatile" in instruction.flags or "atomic" in instruction.flags
    exclusion = None if ordered else s.aliasing.exclusion_of(instruction, s.label)
    return MemoryRef(s.word(instruction.operands[-1]), instruction.align, ordered, exclusion=exclusion)


def _belongs_in_aux(s: Selector, load: Instruction) -> bool:
    """Whether an integer is loaded only to be stored again, or to become a floating-point value."""
    if s.function.supervisor or load.type.is_aggregate or load.type.bits % 32:
        return False
    users = s.users.get(load.name, ())
    for user in users:
        if user.opcode == "store":
            if load.type.bits < 64 or user.align < 8:
                return False
        elif (
            user.opcode not in ("bitcast", "sitofp", "uitofp")
            or not shapes.is_native_float(user.type)
            or (user.opcode != "bitcast" and load.type.element is not WORD)
        ):
            return False
    return bool(users)


def _reads_sign(user: Instruction) -> bool:
    is_ordering = user.opcode == "icmp" and user.flags[-1] in arithmetic.SIGNED_PREDICATES
    return is_ordering or user.opcode in ("sext", "sitofp", "ashr", "sdiv", "srem")


@rule("load")
def load(s: Selector, instruction: Instruction) -> Words:
    ref = _referent(s, instruction)
    type = instruction.type
    is_signed = any(_reads_sign(user) for user in s.users.get(instruction.name, ()))
    if is_signed and type.kind == "int" and type.bits in (8, 16) and ref.alignment(s) >= type.size:
        return [access.load_signed(s, ref, type.bits)]
    file: File | None = "a" if _belongs_in_aux(s, instruction) else None
    return access.load(s, ref, type, file)


@rule("store")
def store(s: Selector, instruction: Instruction) -> None:
    access.store(s, _referent(s, instruction), instruction.operands[0])


@rule("fence")
def fence(s: Selector, instruction: Instruction) -> None:
    s.emit("asm", [], [], BARRIER)


def _unit(s: Selector, size: Operand, *refs: MemoryRef) -> int | None:
    """How many bytes to move at a time, if a copy is better made here than by a call."""
    if type(size) is not int:
        return None
    align = min(ref.alignment(s) for ref in refs)
    unit = 8 if align >= 8 and not s.function.supervisor else 4
    return unit if size <= (MAX_INLINE_ACCESSES * unit if align >= 4 else 4) else None


@rule("memcpy memcpy.inline memmove")
def copy(s: Selector, instruction: Instruction) -> None:
    destination, source, length, volatile = instruction.operands
    to, origin = (MemoryRef(s.word(end), end.align, volatile.kind != "zero") for end in (destination, source))
    size = s.word(length)
    may_overlap = instruction.opcode == "memmove"
    unit = _unit(s, size, to, origin)
    if unit is None or type(size) is not int or (may_overlap and size > 3 * unit):
        calls.helper(
            s, "memmove" if may_overlap else "memcpy", VOID, destination, source, selected(WORD, [size])
        )
        return
    step = 3 * unit if may_overlap else unit
    for offset in range(0, size, step):
        count = min(step, size - offset)
        words = access.load_bytes(s, origin.plus(offset), count, "a" if unit == 8 else "m")
        access.store_bytes(s, to.plus(offset), words, count)


@rule("memset memset.inline")
def fill(s: Selector, instruction: Instruction) -> None:
    destination, byte, length, volatile = instruction.operands
    to = MemoryRef(s.word(destination), destination.align, volatile.kind != "zero")
    size = s.word(length)
    if _unit(s, size, to) and type(size) is int:
        access.store_bytes(s, to, [s.op("mul", s.word(byte), 0x01010101)] * (round_up(size, 4) // 4), size)
    else:
        calls.helper(s, "memset", VOID, destination, selected(WORD, s.words(byte)), selected(WORD, [size]))
