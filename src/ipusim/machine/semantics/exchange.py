"""Barriers and the timed instructions. These only set the fabric's work: `run.fabric` carries it out."""

from typing import NamedTuple

from ipusim.arch import geometry
from ipusim.machine.core.cpu import Arg, Cpu
from ipusim.machine.host.ir import I32, I64, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.semantics.registry import instruction
from ipusim.machine.state.codes import Status
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.records import BUS_HISTORY

# The flags of the last send, in $EXCHANGE_CTL.
FLAGS_SHIFT = 1
FLAGS_MASK = 7
MAX_ABSTENTIONS = (1 << 19) - 1
_ZONES = {1: Status.ABSTAINING, 2: Status.JOIN, 3: Status.BARRIER}


class _Control(NamedTuple):
    """A change to the receiver or to its mux."""

    kind: Value
    value: Value


def set_mux(tile: Record, cycle: Value, source: Value) -> None:
    port = tile.member("port")
    change = port.member(("changes", port["changes_made"] % BUS_HISTORY))
    change["cycle"] = cycle
    change["source"] = source
    port["changes_made"] += 1


def item_size(flags: Value) -> Value:
    return (flags & geometry.WIDE).ne(0).select(8, 4)


def _timed(
    cpu: Cpu, count: Arg, emits: bool = False, pic: _Control | None = None, xpic: _Control | None = None
) -> None:
    cpu.require_turn()
    start = cpu.clock
    port = cpu.tile.member("port")

    def hand_over() -> None:
        port["start"] = start
        port["pc"] = cpu.pc
        port["emits"] = emits
        port["control_cycle"] = start if emits else start + count.value.to(I64)
        for name, control in (("pic", pic), ("xpic", xpic)):
            port[name] = control.kind + 1 if control else 0
            port[f"{name}_value"] = control.value if control else 0

    cpu.duration = count.value + 1
    cpu.defer(hand_over)
    cpu.request(Status.TIMED)


def _aim(cpu: Cpu, flags: Arg, origin: Value, items: Arg) -> None:
    cpu["EXCHANGE_CTL"] = cpu["EXCHANGE_CTL"] & ~(FLAGS_MASK << FLAGS_SHIFT) | flags.value << FLAGS_SHIFT
    cpu["OUTGOING_DELTA"] = origin + items.value * item_size(flags.value)


@instruction("sync", static=(0,), yields=True)
def sync(cpu: Cpu, zone: Arg) -> None:
    """Wait. Zone 0: for words from off chip; 1: for barriers sat out; 2: for workers; 3: for all tiles."""
    if zone.constant in _ZONES:
        if _ZONES[zone.constant] is not Status.JOIN:
            cpu.require_turn()
        cpu.request(_ZONES[zone.constant])
    elif zone.constant == 0:
        cpu.require(cpu["INCOMING_DCOUNT"].eq(0), Fault.OFF_CHIP)
    else:
        cpu.fault(Fault.BAD_OPERAND if 8 <= zone.constant < 12 else Fault.OFF_CHIP)


@instruction("sans", interpreted=True)
def sans(cpu: Cpu, count: Arg) -> None:
    """Sit out the next `count + 1` barriers, without waiting."""
    cpu.require_turn()
    port = cpu.tile.member("port")
    since = cpu["ANS_DCOUNT"].eq(0).select(cpu.clock, port["abstaining_since"])
    cpu["ANS_DCOUNT"] += count.value + 1
    cpu.require(cpu["ANS_DCOUNT"].le(MAX_ABSTENTIONS), Fault.TOO_MANY_ABSTENTIONS)
    cpu.defer_write(port, "abstaining_since", since)


@instruction("delay", interpreted=True)
def delay(cpu: Cpu, count: Arg) -> None:
    """Do nothing for `count + 1` cycles."""
    _timed(cpu, count)


@instruction("delaypic", interpreted=True)
def delaypic(cpu: Cpu, count: Arg, kind: Arg, value: Arg) -> None:
    """Wait `count + 1` cycles. In the last, set the receive pointer in words (kind 0) or the format (1)."""
    _timed(cpu, count, pic=_Control(kind.value, value.value))


@instruction("delayxpic", interpreted=True)
def delayxpic(cpu: Cpu, count: Arg, kind: Arg, value: Arg) -> None:
    """Wait `count + 1` cycles. In the last, set the tile's mux (kind 0) or those of both partners (1)."""
    _timed(cpu, count, xpic=_Control(kind.value, value.value))


@instruction("send", interpreted=True)
def send(cpu: Cpu, count: Arg, address: Arg, flags: Arg) -> None:
    """Send `count + 1` items, one a cycle, from an address in items. Flags: 1 east, 2 west, 4 64-bit."""
    _aim(cpu, flags, count.value.like(0), address)
    _timed(cpu, count, emits=True)


@instruction("sendoff", interpreted=True)
def sendoff(cpu: Cpu, count: Arg, skip: Arg, flags: Arg) -> None:
    """As `send`, from `skip` items past the end of the last one."""
    _aim(cpu, flags, cpu["OUTGOING_DELTA"], skip)
    _timed(cpu, count, emits=True)


@instruction("sendpic", static=(1,), interpreted=True)
def sendpic(cpu: Cpu, count: Arg, kind: Arg, value: Arg) -> None:
    """Go on sending. First set the mux (kind 0), both muxes (1), the receive pointer (2) or format (3)."""
    control = _Control(kind.value & 1, value.value)
    if kind.constant >= 2:
        _timed(cpu, count, emits=True, pic=control)
    else:
        _timed(cpu, count, emits=True, xpic=control)


@instruction("sendpicp", interpreted=True)
def sendpicp(cpu: Cpu, count: Arg, address: Arg, flags: Arg, kind: Arg) -> None:
    """As `send`, first setting both a mux and a receive control from the data word that follows."""
    cpu.require((cpu.pc & 7).eq(0), Fault.MISALIGNED_SENDPICP)
    data = cpu.b.load(cpu.b.offset(cpu.tile.pointer, cpu.pc + 4), I32)
    cpu["next_pc"] = cpu.pc + 8
    _aim(cpu, flags, count.value.like(0), address)
    _timed(
        cpu,
        count,
        emits=True,
        pic=_Control(kind.value, data & 0x3FFFF),
        xpic=_Control(data >> 31, data >> 18 & 0x1FFF),
    )
