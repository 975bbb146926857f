"""The weight store of the matrix unit: four 64-bit words for each of 16 units, shared by a tile's workers.

The tile keeps them with the unit as the last index, so that one host vector holds a weight of every unit:
`weights[word][unit]` as loaded, and `widened_weights[word][lane][unit]` as the floats that the halves equal.
"""

from ipusim.machine.core.cpu import Arg, Cpu
from ipusim.machine.host.ir import F32, I16, I64, Value
from ipusim.machine.semantics.loads_stores import load_wide
from ipusim.machine.semantics.numerics import widen
from ipusim.machine.semantics.registry import instruction
from ipusim.machine.state.faults import Fault

UNITS = 16
WORDS = 4
HALVES = 4


def weight_words(cpu: Cpu, word: int, units: int) -> Value:
    """One word of each of the first units."""
    return cpu.b.load(cpu.tile.address(("weights", word * UNITS)), I64.times(units))


def half_weights(cpu: Cpu, word: int, units: int) -> list[Value]:
    """For each half of a word, its value in each of the first units."""
    rows = range(word * HALVES, (word + 1) * HALVES)
    return [cpu.b.load(cpu.tile.address(("widened_weights", row * UNITS)), F32.times(units)) for row in rows]


def clear_weights(cpu: Cpu, condition: Value) -> None:
    def clear() -> None:
        for name in ("weights", "widened_weights"):
            cpu.tile[name] = condition.select(0, cpu.tile[name])

    cpu.defer(clear)


def _put(cpu: Cpu, index: Value, count: int) -> None:
    cpu.require(index.lt(UNITS * WORDS) & (index % count).eq(0), Fault.BAD_OPERAND)
    cpu.require_turn()
    loaded = load_wide(cpu, cpu["CCCSLOAD"], I64.times(count))
    cpu["CCCSLOAD"] += 8 * count

    def store() -> None:
        unit = index // WORDS
        floats = widen(loaded.view(I16))
        for step in range(count):
            word = index % WORDS + step
            cpu.tile["weights", word * UNITS + unit] = loaded[step]
            for lane in range(HALVES):
                row = word * HALVES + lane
                cpu.tile["widened_weights", row * UNITS + unit] = floats[step * HALVES + lane]

    cpu.defer(store)


@instruction("ld64putcs")
def ld64putcs(cpu: Cpu, index: Arg) -> None:
    """Copy the 8 bytes at `$CCCSLOAD` to a weight word, and step past them. Word k of unit u is `4u + k`."""
    _put(cpu, index.value, 1)


@instruction("ld128putcs")
def ld128putcs(cpu: Cpu, index: Arg) -> None:
    """As `ld64putcs` for 16 bytes of interleaved memory, which fill an even weight word and the next."""
    _put(cpu, index.value, 2)
