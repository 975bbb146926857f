"""Loads and stores of one item, at `base + delta + offset * size` or with a stepping delta."""

from collections.abc import Callable

from ipusim.arch import memory
from ipusim.machine.core.cpu import REGISTER_TYPES, Arg, Cpu
from ipusim.machine.host.ir import I8, I16, I32, Type, Value
from ipusim.machine.semantics.registry import instruction
from ipusim.machine.state.faults import Fault


def load_wide(cpu: Cpu, address: Value, type: Type) -> Value:
    """As `cpu.load`, but 128 bits too: those take both banks of an interleaved element."""
    if type.size == 16:
        cpu.check_access(address, 16)
        cpu.require(address.ge(memory.INTERLEAVED_BASE), Fault.NOT_INTERLEAVED, address)
    return cpu.load(address, type)


def load_registers(cpu: Cpu, address: Value, dst: Arg) -> Value:
    return load_wide(cpu, address, REGISTER_TYPES[dst.operand.file].times(dst.operand.count))


def load_half_twice(cpu: Cpu, address: Value, dst: Arg) -> Value:
    return cpu.load(address, I16).repeat(2)


def _define_load(mnemonic: str, size: int, what: str, read: Callable[[Cpu, Value, Arg], Value]) -> None:
    def indexed(cpu: Cpu, dst: Arg, base: Arg, delta: Arg, offset: Arg) -> None:
        dst.write(read(cpu, base.value + delta.value + offset.value * size, dst))

    def post_increment(cpu: Cpu, dst: Arg, base: Arg, delta: Arg, stride: Arg) -> None:
        delta.write(delta.value + stride.value * size)
        dst.write(read(cpu, base.value + delta.value, dst))

    indexed.__doc__ = f"Load {what} from `base + delta + {size} * offset`."
    post_increment.__doc__ = f"Load {what} from `base + delta`, then add `{size} * stride` to `delta`."
    instruction(mnemonic)(indexed)
    instruction(f"{mnemonic}step")(post_increment)


_define_load("ld32", 4, "a word", load_registers)
_define_load("ld64", 8, "two words", load_registers)
_define_load("ld128", 16, "four words of interleaved memory", load_registers)
_define_load("ldz8", 1, "an unsigned byte", lambda cpu, at, _: cpu.load(at, I8).to(I32))
_define_load("lds8", 1, "a signed byte", lambda cpu, at, _: cpu.load(at, I8).to(I32, signed=True))
_define_load("ldz16", 2, "an unsigned half-word", lambda cpu, at, _: cpu.load(at, I16).to(I32))
_define_load("lds16", 2, "a signed half-word", lambda cpu, at, _: cpu.load(at, I16).to(I32, signed=True))
_define_load("ldb8", 1, "a byte into all four lanes", lambda cpu, at, _: cpu.load(at, I8).repeat(4))
_define_load("ldb16", 2, "a half-word into both lanes", load_half_twice)


def _contents(source: Arg) -> Value:
    return source.read(REGISTER_TYPES[source.operand.file])


@instruction("st32 st64")
def store(cpu: Cpu, source: Arg, base: Arg, delta: Arg, offset: Arg) -> None:
    """Store at `base + delta + size * offset`."""
    cpu.store(base.value + delta.value + offset.value * (4 * source.operand.count), _contents(source))


@instruction("st32step st64step")
def store_step(cpu: Cpu, source: Arg, base: Arg, delta: Arg, stride: Arg) -> None:
    """Store at `base + delta`, then add `size * stride` to `delta`."""
    cpu.store(base.value + delta.value, _contents(source))
    delta.write(delta.value + stride.value * (4 * source.operand.count))


@instruction("stm32")
def stm32(cpu: Cpu, source: Arg, base: Arg, offset: Arg) -> None:
    """Store a main register at `base + 4 * offset`."""
    cpu.store(base.value + offset.value * 4, source.value)


@instruction("stm32step")
def stm32step(cpu: Cpu, source: Arg, base: Arg, stride: Arg) -> None:
    """Store a main register at `base`, then add `4 * stride` to `base`."""
    cpu.store(base.value, source.value)
    base.write(base.value + stride.value * 4)
