"""Instructions that make two or three accesses at once, each of which needs a memory bank to itself.

The `pace` instructions keep three 21-bit addresses in a register pair (see `tapack`), and three signed 10-bit
strides in a register. Their last operand has two bits for each address that they use, the first lowest:
0 steps that address by one item, and 1 to 3 by that many items as the first to third stride says.
"""

from collections.abc import Callable

from ipusim.machine.core.cpu import Arg, Cpu
from ipusim.machine.host.ir import F32, I16, I32, Value
from ipusim.machine.semantics.loads_stores import load_half_twice, load_registers
from ipusim.machine.semantics.registry import instruction
from ipusim.machine.state.faults import Fault

ADDRESS_BITS = 21
STRIDE_BITS = 10
_ADDRESS = (1 << ADDRESS_BITS) - 1
_SPARE_BITS = 32 - ADDRESS_BITS
_STRIDE_SIGN = 1 << STRIDE_BITS - 1
_FIRST, _SECOND, _STORE = range(3)
_DELTA = 0xFFFF
_PAIR = F32.times(2)

Read = Callable[[Cpu, Value, Arg], Value]


def _require_separate_banks(cpu: Cpu, *addresses: Value) -> None:
    for position, address in enumerate(addresses[1:], 1):
        for other in addresses[:position]:
            cpu.require_other_bank(address, other)


class Packed(Value):
    """A register pair that remembers its addresses, for the next instruction of the same translated block.

    They are not cut to 21 bits, so that the translator sees their distances and checks them together. One
    that has outgrown 21 bits fails that check, and the interpreter unpacks the pair.
    """

    __slots__ = ("addresses",)

    def __init__(self, first: Value, second: Value, store: Value) -> None:
        high_bits = (store & _ADDRESS) >> _SPARE_BITS
        pair = (first & _ADDRESS | store << ADDRESS_BITS).join(second & _ADDRESS | high_bits << ADDRESS_BITS)
        super().__init__(pair.b, pair.type, pair.text)
        self.addresses = first, second, store


def unpack(pair: Value) -> tuple[Value, Value, Value]:
    if isinstance(pair, Packed):
        return pair.addresses
    low = pair[0]
    high = pair[1]
    store = low >> ADDRESS_BITS | high >> ADDRESS_BITS << _SPARE_BITS
    return low & _ADDRESS, high & _ADDRESS, store & _ADDRESS


def _stride(strides: Value, selector: Value) -> Value:
    field = strides >> (selector.max(1) - 1) * STRIDE_BITS & 2 * _STRIDE_SIGN - 1
    return selector.eq(0).select(1, (field ^ _STRIDE_SIGN) - _STRIDE_SIGN)


def _pace(pointers: Arg, strides: Arg, selectors: Arg, sizes: dict[int, int]) -> list[Value]:
    """The addresses that `sizes` names. Each then steps by items of its size."""
    addresses = unpack(pointers.value)
    stepped = list(addresses)
    for position, (which, size) in enumerate(sizes.items()):
        stepped[which] += _stride(strides.value, selectors.value >> 2 * position & 3) * size
    pointers.write(Packed(*stepped))
    return [addresses[which] for which in sizes]


@instruction("tapack")
def tapack(cpu: Cpu, dst: Arg, first: Arg, second: Arg, store: Arg) -> None:
    """Pack three addresses. `first` and `second` fill bits 20:0 of a register each, and `store` the rest."""
    dst.write(Packed(first.value & _ADDRESS, second.value & _ADDRESS, store.value & _ADDRESS))


def _define_paced_loads(mnemonic: str, size: int, what: str, read: Read) -> None:
    def define(cpu: Cpu, dst: Arg, other: Arg, pointers: Arg, strides: Arg, selectors: Arg) -> None:
        cpu.require((dst.number ^ other.number).gt(1), Fault.BAD_OPERAND)
        first, second = _pace(pointers, strides, selectors, {_FIRST: 8, _SECOND: size})
        dst.write(cpu.load(first, _PAIR))
        other.write(read(cpu, second, other))
        _require_separate_banks(cpu, first, second)

    define.__doc__ = f"Load two words from the first address, and {what} from the second."
    instruction(mnemonic)(define)


_define_paced_loads("ld2x64pace", 8, "two", load_registers)
_define_paced_loads("ld64a32pace", 4, "one", load_registers)
_define_paced_loads("ld64b16pace", 2, "a half-word into both lanes", load_half_twice)


@instruction("st64pace")
def st64pace(cpu: Cpu, source: Arg, pointers: Arg, strides: Arg, selectors: Arg) -> None:
    """Store two words at the third address."""
    (store,) = _pace(pointers, strides, selectors, {_STORE: 8})
    cpu.store(store, source.read(F32))


@instruction("ldst64pace")
def ldst64pace(cpu: Cpu, dst: Arg, source: Arg, pointers: Arg, strides: Arg, selectors: Arg) -> None:
    """Load two words from the first address, and store two at the third."""
    first, store = _pace(pointers, strides, selectors, {_FIRST: 8, _STORE: 8})
    dst.write(cpu.load(first, _PAIR))
    cpu.store(store, source.read(F32))
    _require_separate_banks(cpu, first, store)


@instruction("ld2xst64pace")
def ld2xst64pace(cpu: Cpu, dst: Arg, source: Arg, pointers: Arg, strides: Arg, selectors: Arg) -> None:
    """Load two words from the first address and two from the second, and store two at the third."""
    first, second, store = _pace(pointers, strides, selectors, {_FIRST: 8, _SECOND: 8, _STORE: 8})
    dst.write(cpu.load(first, _PAIR).join(cpu.load(second, _PAIR)))
    cpu.store(store, source.read(F32))
    _require_separate_banks(cpu, first, second, store)


def _define_gather(mnemonic: str, what: str, read: Read) -> None:
    def define(cpu: Cpu, dst: Arg, deltas: Arg, base: Arg, delta: Arg) -> None:
        sparse = base.value + (delta.value & _DELTA)
        dst.write(read(cpu, sparse, dst))
        delta.write(cpu.load(deltas.value, I16).to(I32))
        deltas.write(deltas.value + 2)
        _require_separate_banks(cpu, sparse, deltas.value)

    define.__doc__ = f"Load {what} from `base` plus the 16-bit `delta`, and the next `delta` from `deltas`."
    instruction(mnemonic)(define)


_define_gather("ldd16a32", "a word", load_registers)
_define_gather("ldd16a64", "two words", load_registers)
_define_gather("ldd16b16", "a half-word into both lanes", load_half_twice)


@instruction("ldd16v2a32")
def ldd16v2a32(cpu: Cpu, dst: Arg, deltas: Arg, base: Arg, delta: Arg) -> None:
    """Load a word from `base` plus the high half of `delta`, and the next two deltas from `deltas`."""
    sparse = base.value + (delta.value >> 16)
    dst.write(cpu.load(sparse, F32))
    delta.write(cpu.load(deltas.value, I32))
    deltas.write(deltas.value + 4)
    _require_separate_banks(cpu, sparse, deltas.value)


@instruction("ld64a32")
def ld64a32(cpu: Cpu, dst: Arg, dense: Arg, base: Arg, delta: Arg) -> None:
    """Load register 1 of the quad from `base` plus the 16-bit `delta`, and 2 and 3 from `dense`."""
    sparse = base.value + (delta.value & _DELTA)
    cpu.write_register("a", dst.number + 1, cpu.load(sparse, F32))
    cpu.write_register("a", dst.number + 2, cpu.load(dense.value, _PAIR))
    dense.write(dense.value + 8)
    _require_separate_banks(cpu, sparse, dense.value)


@instruction("ldb16b16")
def ldb16b16(cpu: Cpu, dst: Arg, base: Arg, deltas: Arg, steps: Arg) -> None:
    """Fill each register of a pair with the half-word at `base` plus one half of `deltas`.

    The low delta then steps by one half-word, and the high one by as many as the low four bits of `steps`
    say. Those bits are shifted out.
    """
    low = deltas.value & _DELTA
    high = deltas.value >> 16
    first = base.value + low
    second = base.value + high
    dst.write(load_half_twice(cpu, first, dst).join(load_half_twice(cpu, second, dst)))
    deltas.write(low + 2 & _DELTA | high + (steps.value & 15) * 2 << 16)
    steps.write(steps.value >> 4)
    _require_separate_banks(cpu, first, second)
