"""Branches, hardware loops, and the start and end of workers."""

from ipusim.arch import memory
from ipusim.isa import TARGET_MASK
from ipusim.machine.core.cpu import Arg, Cpu, is_executable
from ipusim.machine.host.ir import I32, Value
from ipusim.machine.semantics.registry import instruction
from ipusim.machine.state.codes import Status
from ipusim.machine.state.faults import Fault

REPEAT_COUNT_MASK = 0xFFFF


@instruction("br bri")
def br(cpu: Cpu, target: Arg) -> None:
    """Jump to an absolute address."""
    cpu.branch(target.value)


@instruction("call")
def call(cpu: Cpu, link: Arg, target: Arg) -> None:
    """Save the address of the next instruction, and jump."""
    link.write(cpu.next_pc)
    cpu.branch(target.value & TARGET_MASK)


@instruction("brz")
def brz(cpu: Cpu, x: Arg, target: Arg) -> None:
    """Jump if the register is zero."""
    cpu.branch(target.value, x.value.eq(0))


@instruction("brnz")
def brnz(cpu: Cpu, x: Arg, target: Arg) -> None:
    """Jump if the register is not zero."""
    cpu.branch(target.value, x.value.ne(0))


@instruction("brneg")
def brneg(cpu: Cpu, x: Arg, target: Arg) -> None:
    """Jump if the register's sign bit is set."""
    cpu.branch(target.value, x.value.slt(0))


@instruction("brpos")
def brpos(cpu: Cpu, x: Arg, target: Arg) -> None:
    """Jump if the register's sign bit is clear."""
    cpu.branch(target.value, ~x.value.slt(0))


@instruction("brnzdec")
def brnzdec(cpu: Cpu, counter: Arg, target: Arg) -> None:
    """If the register is not zero, take one from it and jump."""
    counter.write(counter.value.apply("usub.sat", 1))
    cpu.branch(target.value, counter.value.ne(0))
    assert cpu.taken
    cpu.taken.countdown = counter.number, counter.value - 1


@instruction("rpt")
def rpt(cpu: Cpu, count: Arg, size: Arg) -> None:
    """Run the next `size + 1` bundles as often as the low 16 bits of the count say, at no cost per pass."""
    passes = count.value & REPEAT_COUNT_MASK
    end = cpu.next_pc + (size.value + 1) * 8
    cpu.require((cpu.next_pc & 7).eq(0), Fault.MISALIGNED_REPEAT)
    cpu.require(is_executable(end), Fault.BAD_TARGET, end)
    cpu["REPEAT_COUNT"] = passes
    cpu["REPEAT_FIRST"] = cpu.next_pc
    cpu["REPEAT_END"] = end
    cpu.branch(end, passes.eq(0))


def _exit(cpu: Cpu, status: Value) -> None:
    cpu["exit_status"] = status.to(I32)
    cpu.request(Status.IDLE)


@instruction("exitz", yields=True)
def exitz(cpu: Cpu, x: Arg) -> None:
    """End the worker, reporting whether the register is zero."""
    _exit(cpu, x.value.eq(0))


@instruction("exitnz", yields=True)
def exitnz(cpu: Cpu, x: Arg) -> None:
    """End the worker, reporting whether the register is not zero."""
    _exit(cpu, x.value.ne(0))


@instruction("exitneg", yields=True)
def exitneg(cpu: Cpu, x: Arg) -> None:
    """End the worker, reporting whether the register's sign bit is set."""
    _exit(cpu, x.value.slt(0))


@instruction("exitpos", yields=True)
def exitpos(cpu: Cpu, x: Arg) -> None:
    """End the worker, reporting whether the register's sign bit is clear."""
    _exit(cpu, ~x.value.slt(0))


def _launch(cpu: Cpu, request: Status, entry: Value, base: Value, stride: Value) -> None:
    cpu.require(is_executable(entry), Fault.BAD_TARGET, entry)
    cpu.require((base & 3).eq(0), Fault.MISALIGNED, base)

    def hand_over() -> None:
        cpu.tile["launch_entry"] = entry
        cpu.tile["launch_base"] = base
        cpu.tile["launch_stride"] = stride

    cpu.defer(hand_over)
    cpu.request(request)


@instruction("run", yields=True)
def run(cpu: Cpu, entry: Arg, base: Arg, offset: Arg) -> None:
    """Wait for a free worker and start it. Its vertex base lies `base + 4 * offset` into memory."""
    start = entry.value
    vertex_base = base.value + offset.value * 4 + memory.BASE
    _launch(cpu, Status.LAUNCH_ONE, start, vertex_base, base.value.like(0))


@instruction("runall", yields=True)
def runall(cpu: Cpu, entry: Arg, base: Arg, stride: Arg) -> None:
    """Start all six workers, which must be idle. Worker n has the vertex base `base + 4 * n * stride`."""
    _launch(cpu, Status.LAUNCH_ALL, entry.value, base.value, stride.value * 4)


@instruction("trap", interpreted=True)
def trap(cpu: Cpu, channel: Arg) -> None:
    """Stop and call on the host."""
    cpu.fault(Fault.TRAP)
