"""Control and status registers."""

from ipusim.arch import csr
from ipusim.arch import floating_point as fp
from ipusim.arch.registers import VERTEX_BASE, WORKER_BASE
from ipusim.machine.core.cpu import Arg, Cpu
from ipusim.machine.host.ir import I32, I64, Value
from ipusim.machine.semantics.exchange import set_mux
from ipusim.machine.semantics.registry import instruction
from ipusim.machine.semantics.weights import clear_weights
from ipusim.machine.state.codes import Variant
from ipusim.machine.state.faults import Fault

ZERO_WEIGHTS = 1 << 2  # In $CR.
_READ_ONLY = frozenset(
    {"PC", "WSR", "SSR", "VERTEX_BASE", "WORKER_BASE", "TILE_ID", "CTXT_STS", "FP_STS"}
    | {*csr.CLOCK_SHIFTS, "REPEAT_COUNT", "REPEAT_FIRST", "REPEAT_END"}
)
_TILE_WIDE = frozenset(
    {"CR", "DBG_DATA", "INCOMING_MUX", "FP_INFMT", "FP_ISCL"}
)  # Others see a write at once.


def worker_variant(control: Value) -> Value:
    plain = (control & (fp.STOCHASTIC | fp.ROUNDING_MASK << fp.ROUNDING_SHIFT)).eq(0)
    return plain.select(Variant.WORKER, Variant.ROUNDING_WORKER)


def _name(cpu: Cpu, number: int) -> str | None:
    names = csr.WORKER if cpu.is_worker else csr.SUPERVISOR
    name = next((name for name, known in names.items() if known == number), None)
    return None if name in csr.IPU21_ONLY and cpu.arch != "ipu21" else name


def _read(cpu: Cpu, dst: Arg, number: int) -> None:
    match _name(cpu, number):
        case None if cpu.is_worker and number == csr.WORKER_TILE_ID:
            dst.write(cpu.supervisor["TILE_ID"])
        case None:
            cpu.fault(Fault.BAD_CSR)
        case "PC":
            dst.write(cpu.pc)
        case "WORKER_BASE":
            dst.write(cpu.read_register("m", cpu.pc.like(WORKER_BASE)))
        case "VERTEX_BASE":
            dst.write(cpu.read_register("m", cpu.pc.like(VERTEX_BASE)))
        case str(name) if name in csr.CLOCK_SHIFTS:
            dst.write((cpu.clock >> csr.CLOCK_SHIFTS[name]).to(I32))
        case "DBG_DATA":
            dst.write(cpu.supervisor["DBG_DATA"])
        case str(name):
            dst.write(cpu[name])


def _write(cpu: Cpu, number: int, value: Value) -> None:
    if _name(cpu, number) in _TILE_WIDE:
        cpu.require_turn()
    match _name(cpu, number):
        case name if name is None or name in _READ_ONLY:
            cpu.fault(Fault.BAD_CSR)
        case "FP_CLR":
            cpu["FP_STS"] &= ~(value & fp.EXCEPTIONS)
            for accumulators in ("sums", "queue"):
                cpu[accumulators] = (value & fp.ZERO_ACCUMULATORS).ne(0).select(0.0, cpu[accumulators])
        case "FP_CTL":
            cpu["FP_CTL"] = value
            cpu["variant"] = worker_variant(value)
            cpu.ends_block = True
        case "PRNG_SEED":
            first = value.join(~value).view(I64)
            for word, state in enumerate((first, first.rotate_right(64 - 13))):
                cpu[f"PRNG_{word}_0"] = state.view(I32)[0]
                cpu[f"PRNG_{word}_1"] = state.view(I32)[1]
        case "CR":
            clear_weights(cpu, (value & ZERO_WEIGHTS).ne(0))
        case "DBG_DATA":
            cpu.defer_write(cpu.supervisor, "DBG_DATA", value)
        case "INCOMING_MUX":
            cycle = cpu.clock
            cpu["INCOMING_MUX"] = value
            cpu.defer(lambda: set_mux(cpu.tile, cycle, value))
        case str(name):
            cpu[name] = value


@instruction("get", static=(1,))
def get(cpu: Cpu, dst: Arg, number: Arg) -> None:
    """Read a control or status register."""
    _read(cpu, dst, number.constant)


@instruction("uget", static=(1,))
def uget(cpu: Cpu, dst: Arg, number: Arg) -> None:
    """Read one of the worker's upper registers, which control floating point and the random generator."""
    _read(cpu, dst, csr.UPPER + number.constant)


@instruction("put", static=(0,))
def put(cpu: Cpu, number: Arg, source: Arg) -> None:
    """Write a control register."""
    _write(cpu, number.constant, source.value)


@instruction("uput", static=(0,))
def uput(cpu: Cpu, number: Arg, source: Arg) -> None:
    """Write one of the worker's upper registers."""
    _write(cpu, csr.UPPER + number.constant, source.value)
