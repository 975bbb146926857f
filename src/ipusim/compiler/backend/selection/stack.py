"""What reaches into the stack frame: allocations, its address, and variadic arguments."""

from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.llvm.model import Instruction
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.mir.model import BARRIER, LR, Address, Constraints, Local, Slot
from ipusim.compiler.backend.selection import access, calls
from ipusim.compiler.backend.selection.access import MemoryRef
from ipusim.compiler.backend.selection.selector import Selector, rule
from ipusim.compiler.backend.target import frame
from ipusim.compiler.backend.words import round_up


@rule("alloca")
def alloca(s: Selector, instruction: Instruction) -> Words:
    assert instruction.subject
    count = s.word(instruction.operands[0]) if instruction.operands else 1
    if type(count) is int and s.block is s.function.blocks[0]:
        size = count * instruction.subject.size
        address = calls.stack_space(s, size, instruction.align)
        if isinstance(address, Address) and isinstance(address.base, Slot):
            item = instruction.subject
            while item.kind == "array":
                item = item.element
            name = s.tracker.name_at(instruction.name) if s.tracker else ""
            address.base.variable = Local(size, item.size, name)
        return [address]
    s.function.moves_stack = True
    slack = max(instruction.align - frame.ALIGNMENT, 0)
    room = s.op("add", s.op("mul", count, instruction.subject.size), slack + frame.ALIGNMENT - 1)
    bottom = s.op("sub", s.main("get_stack", effect=BARRIER), s.op("andc", room, frame.ALIGNMENT - 1))
    for_check = [s.function.new_reg(), s.function.new_reg()]
    s.emit("set_stack", for_check, [bottom], BARRIER, Constraints(early=(0, 1)))
    start = s.main("above_outgoing", bottom)
    return [s.op("andc", s.op("add", start, slack), instruction.align - 1) if slack else start]


def keep_addresses(s: Selector, instruction: Instruction) -> None:
    """At -O0 every variable must be found, also one whose address is in no register for long."""
    for record in instruction.records:
        is_declared = record.is_address and not s.function.optimise
        if (
            s.tracker
            and is_declared
            and record.value
            and not isinstance(address := s.word(record.value), Address)
        ):
            home = s.tracker.kept_addresses[record.value.name] = calls.stack_space(s, 4, 4)
            access.store_bytes(s, MemoryRef(home, 4), [address], 4)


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


@rule("va_start")
def va_start(s: Selector, instruction: Instruction) -> None:
    first = Address(s.function.incoming, s.variadic_start)
    access.store_bytes(s, MemoryRef(s.word(instruction.operands[0]), 4), [first], 4)


@rule("va_copy")
def va_copy(s: Selector, instruction: Instruction) -> None:
    to, origin = (MemoryRef(s.word(operand), 4) for operand in instruction.operands)
    access.store_bytes(s, to, access.load_bytes(s, origin, 4, "m"), 4)


@rule("va_arg")
def va_arg(s: Selector, instruction: Instruction) -> Words:
    cursor = MemoryRef(s.word(instruction.operands[0]), 4)
    type = instruction.type
    (address,) = access.load_bytes(s, cursor, 4, "m")
    access.store_bytes(s, cursor, [s.op("add", address, round_up(type.size, 4))], 4)
    return access.load(s, MemoryRef(address, 4), type)
