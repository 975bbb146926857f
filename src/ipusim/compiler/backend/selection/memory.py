"""Addresses, stack space, loads, stores, and copies of memory."""

from ipusim.arch import csr
from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.llvm.model import Instruction
from ipusim.compiler.backend.llvm.types import VOID, WORD
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.mir.model import BARRIER, LR, Address, Constraints, Operand
from ipusim.compiler.backend.selection import access, calls, shapes
from ipusim.compiler.backend.selection.access import Place
from ipusim.compiler.backend.selection.selector import Selector, rule, selected
from ipusim.compiler.backend.target.storage import copies_and_stride
from ipusim.compiler.backend.words import round_up, signed

STACK_ALIGNMENT = 8
MAX_INLINE_ACCESSES = 12
_WORKER_ID_MASK = 7  # In $WSR.


@rule("getelementptr")
def getelementptr(s: Selector, instruction: Instruction) -> Words:
    pointer, *indices = instruction.operands
    if any(operand.type.kind == "vector" for operand in instruction.operands):
        raise Unsupported("vectors of pointers are not supported")
    assert instruction.subject
    address, offset, type = s.word(pointer), 0, instruction.subject
    for position, index in enumerate(indices):
        if position and type.kind == "struct":
            number = index.payload or 0
            offset, type = offset + type.offsets[number], type.members[number]
            continue
        type = type.element if position else type
        scaled = s.op("mul", s.word(index if index.type is WORD else s.as_word(index, True)), type.size)
        if isinstance(scaled, int):
            offset += signed(scaled)
        else:
            address = s.op("add", address, scaled)
    return [s.op("add", address, offset)]


@rule("alloca")
def alloca(s: Selector, instruction: Instruction) -> Words:
    assert instruction.subject
    count = s.word(instruction.operands[0]) if instruction.operands else 1
    if type(count) is int and s.block is s.function.blocks[0]:
        return [calls.stack_space(s, count * instruction.subject.size, instruction.align)]
    s.function.moves_stack = True
    slack = max(instruction.align - STACK_ALIGNMENT, 0)
    size = s.op("add", s.op("mul", count, instruction.subject.size), slack + STACK_ALIGNMENT - 1)
    bottom = s.op("sub", s.main("get_stack", effect=BARRIER), s.op("andc", size, STACK_ALIGNMENT - 1))
    for_check = [s.function.new_reg(), s.function.new_reg()]
    s.emit("set_stack", for_check, [bottom], BARRIER, Constraints(early=(0, 1)))
    start = s.main("above_outgoing", bottom)
    return [s.op("andc", s.op("add", start, slack), instruction.align - 1) if slack else start]


@rule("stacksave")
def stacksave(s: Selector, instruction: Instruction) -> Words:
    return [s.main("get_stack", effect=BARRIER)]


@rule("stackrestore")
def stackrestore(s: Selector, instruction: Instruction) -> None:
    s.emit("set_stack", [], [s.word(instruction.operands[0])], BARRIER)


def _require_own_frame(s: Selector, instruction: Instruction, builtin: str) -> None:
    if s.word(instruction.operands[0]) != 0:
        raise Unsupported(f"{builtin} supports only level 0, since frames are not linked to each other")


@rule("frameaddress")
def frame_address(s: Selector, instruction: Instruction) -> Words:
    """The top of the frame, which is the caller's $sp."""
    _require_own_frame(s, instruction, "__builtin_frame_address")
    s.function.new_slot(4, 4)  # A vertex with no frame would leave $sp unset.
    return [Address(s.function.incoming)]


@rule("returnaddress")
def return_address(s: Selector, instruction: Instruction) -> Words:
    """$lr arrives as one more argument."""
    _require_own_frame(s, instruction, "__builtin_return_address")
    arrival = next((instr for instr in s.function.blocks[0].body if instr.op == "arguments"), None)
    if arrival is None or arrival.constraints is None:
        raise Unsupported("__builtin_return_address has no value in a worker's vertex, which nothing calls")
    if LR not in arrival.constraints.fixed_defs.values():
        arrival.constraints.fixed_defs[len(arrival.defs)] = LR
        arrival.defs.append(s.function.new_reg())
        arrival.defs[-1].definition = arrival
    return [arrival.defs[-1]]


@rule("threadlocal.address")
def own_copy(s: Selector, instruction: Instruction) -> Words:
    (variable,) = instruction.operands
    copies, stride = copies_and_stride(s.linkage.index.storage(s.linkage.resolve(variable.payload)[0]))
    if not stride:
        raise Unsupported(f"the thread_local variable {variable.payload!r} must be declared with its size")
    if s.function.supervisor:
        return [s.op("add", s.word(variable), (copies - 1) * stride)]
    worker = s.op("and", s.main("get", csr.WORKER["WSR"]), _WORKER_ID_MASK)
    return [s.op("add", s.word(variable), s.op("mul", worker, stride))]


def _place(s: Selector, instruction: Instruction) -> Place:
    ordered = "volatile" in instruction.flags or "atomic" in instruction.flags
    return Place(s.word(instruction.operands[-1]), instruction.align, ordered)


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
    is_ordering = user.opcode == "icmp" and user.flags[-1][0] == "s"
    return is_ordering or user.opcode in ("sext", "sitofp", "ashr", "sdiv", "srem")


@rule("load")
def load(s: Selector, instruction: Instruction) -> Words:
    place, type = _place(s, instruction), instruction.type
    is_signed = any(_reads_sign(user) for user in s.users.get(instruction.name, ()))
    if is_signed and type.kind == "int" and type.bits in (8, 16) and place.alignment(s) >= type.size:
        return [access.load_signed(s, place, type.bits)]
    file = "a" if _belongs_in_aux(s, instruction) else None
    return access.load(s, place, type, file)


@rule("store")
def store(s: Selector, instruction: Instruction) -> None:
    access.store(s, _place(s, instruction), instruction.operands[0])


@rule("fence")
def fence(s: Selector, instruction: Instruction) -> None:
    s.emit("asm", [], [], BARRIER)


def _unit(s: Selector, size: Operand, *places: Place) -> int | None:
    """How many bytes to move at a time, if a copy is better made here than by a call."""
    if type(size) is not int:
        return None
    align = min(place.alignment(s) for place in places)
    unit = 8 if align >= 8 and not s.function.supervisor else 4
    return unit if size <= (MAX_INLINE_ACCESSES * unit if align >= 4 else 4) else None


@rule("memcpy memcpy.inline memmove")
def copy(s: Selector, instruction: Instruction) -> None:
    destination, source, length, volatile = instruction.operands
    to, origin = (Place(s.word(end), end.align, volatile.kind != "zero") for end in (destination, source))
    size, may_overlap = s.word(length), instruction.opcode == "memmove"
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
    to, size = Place(s.word(destination), destination.align, volatile.kind != "zero"), s.word(length)
    if _unit(s, size, to) and type(size) is int:
        access.store_bytes(s, to, [s.op("mul", s.word(byte), 0x01010101)] * (round_up(size, 4) // 4), size)
    else:
        calls.helper(s, "memset", VOID, destination, selected(WORD, s.words(byte)), selected(WORD, [size]))


@rule("va_start")
def va_start(s: Selector, instruction: Instruction) -> None:
    first = Address(s.function.incoming, s.variadic_start)
    access.store_bytes(s, Place(s.word(instruction.operands[0]), 4), [first], 4)


@rule("va_copy")
def va_copy(s: Selector, instruction: Instruction) -> None:
    to, origin = (Place(s.word(operand), 4) for operand in instruction.operands)
    access.store_bytes(s, to, access.load_bytes(s, origin, 4, "m"), 4)


@rule("va_arg")
def va_arg(s: Selector, instruction: Instruction) -> Words:
    cursor, type = Place(s.word(instruction.operands[0]), 4), instruction.type
    (address,) = access.load_bytes(s, cursor, 4, "m")
    access.store_bytes(s, cursor, [s.op("add", address, round_up(type.size, 4))], 4)
    return access.load(s, Place(address, 4), type)
