"""One tile's timeline as machine code.

A tile has one instruction stream for sending and for the two receive controls, the mux and the pointer. So
the timeline is cut wherever one of them changes, and each piece becomes the instruction that does all that
falls into it.
"""

import functools
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from ipusim.arch.geometry import NOBODY, WIDE
from ipusim.arch.registers import LINK_REGISTER
from ipusim.exchange.messages import WORD
from ipusim.exchange.schedule import Timeline
from ipusim.isa import forms_of
from ipusim.routing.schedule import SETTLING_CYCLES

_ZONE_ABSTENTIONS, _ZONE_CHIP = 1, 3
_OWN_MUX, _BOTH_MUXES = range(2)
_POINTER, _FORMAT = range(2)
_SENDPIC_RECEIVE = 2  # What `sendpic` adds to the kind of a control of the receiver.
_MUX_SHIFT, _MUX_KIND_SHIFT = 18, 31  # In the data word of a `sendpicp`.
_LONGEST = {
    mnemonic: len(forms_of(mnemonic)[0].operands[0].values)
    for mnemonic in ("delay", "delaypic", "delayxpic", "send", "sendoff", "sendpic", "sendpicp")
}


class _Control(NamedTuple):
    kind: int
    value: int


class _Settings(NamedTuple):
    """A `sendpicp` sets two controls. One that is not needed is given the value that it has."""

    mux: int = NOBODY
    format: int = 0
    pointer: int = 0  # Worked out only where both muxes are set, since the format may not be then.


class _Step(NamedTuple):
    """One timed instruction. Its source is in items."""

    mnemonic: str
    cycles: int
    settings: _Settings
    mux: _Control | None = None
    receiver: _Control | None = None
    source: int = 0
    flags: int = 0


@functools.lru_cache(maxsize=1 << 16)
def _word(mnemonic: str, *values: int) -> int:
    return forms_of(mnemonic)[0].encode(values)


RETURN = _word("br", LINK_REGISTER)
SIT_OUT = (_word("sans", 0), _word("sync", _ZONE_ABSTENTIONS), RETURN)


def _encode(step: _Step) -> list[int]:
    mnemonic, cycles, settings, mux, receiver, source, flags = step
    operands: tuple[int, ...] = mux or receiver or ()
    match mnemonic:
        case "sendpicp":
            mux = mux or _Control(_OWN_MUX, settings.mux)
            if not receiver and mux.kind == _BOTH_MUXES:
                receiver = _Control(_POINTER, settings.pointer)
            receiver = receiver or _Control(_FORMAT, settings.format)
            data = mux.kind << _MUX_KIND_SHIFT | mux.value << _MUX_SHIFT | receiver.value
            return [_word(mnemonic, cycles - 1, source, flags, receiver.kind), data]
        case "send":
            operands = source, flags
        case "sendoff":
            operands = 0, flags
        case "sendpic" if receiver:
            operands = _SENDPIC_RECEIVE + receiver.kind, receiver.value
    return [_word(mnemonic, cycles - 1, *operands)]


def _filler(
    mnemonic: str, cycles: int, settings: _Settings, source: int = 0, flags: int = 0
) -> Iterator[_Step]:
    """Cycles in which no control changes."""
    longest = _LONGEST[mnemonic]
    for done in range(0, cycles, longest):
        origin = source + done if flags else 0
        yield _Step(mnemonic, min(longest, cycles - done), settings, None, None, origin, flags)


def _controls(timeline: Timeline) -> tuple[dict[int, _Control], dict[int, _Control]]:
    """By cycle: those of the mux, and those of the receiver."""
    muxes, receivers = {}, {}
    for is_opening in False, True:  # A message that directly follows another replaces the closing of the mux.
        for each in timeline.receives:
            # The earlier partner sets both muxes. The later repeats it, and so always knows its own.
            kind = _BOTH_MUXES if each.format and not each.is_later else _OWN_MUX
            cycle = each.mux_cycle + each.is_later + (0 if is_opening else each.items)
            muxes[cycle] = _Control(kind, each.bus if is_opening else NOBODY)
    paired = {cycle for cycle, control in muxes.items() if control.kind == _BOTH_MUXES}
    for each in timeline.receives:
        receivers[each.store_cycle] = _Control(_POINTER, each.address // WORD)
        if each.format:  # It must not change in a cycle in which both muxes do.
            first, last = each.store_cycle - 2, each.store_cycle - 2 + each.items
            receivers[first - (first in paired)] = _Control(_FORMAT, each.format)
            receivers[last + (last in paired)] = _Control(_FORMAT, 0)
    return muxes, receivers


def _pointer_at(timeline: Timeline, cycle: int) -> int:
    for each in timeline.receives:
        if 0 <= (stored := cycle - each.store_cycle) < each.items:
            return each.address // WORD + stored * (2 if each.format else 1)
    return 0  # The next message sets it.


def _steps(timeline: Timeline, end: int) -> Iterator[_Step]:
    muxes, receivers = _controls(timeline)
    sends = {send.cycle: send for send in timeline.sends}
    cuts = sorted({*muxes, *receivers, *sends, *(send.cycle + send.items for send in timeline.sends), end})

    now, settings, send = 0, _Settings(), None
    for cycle, following in pairwise(cuts):
        send, mux, receiver = sends.get(cycle, send), muxes.get(cycle), receivers.get(cycle)
        changed = _Settings(
            mux.value if mux else settings.mux,
            receiver.value if receiver and receiver.kind == _FORMAT else settings.format,
            _pointer_at(timeline, cycle) if mux and mux.kind == _BOTH_MUXES else 0,
        )
        if send and cycle < send.cycle + send.items:
            yield from _filler("delay", cycle - now, settings)
            source = send.address // (2 * WORD if send.flags & WIDE else WORD) + cycle - send.cycle
            whole = _Step("", following - cycle, changed, mux, receiver, source, send.flags)
            yield from _sending(whole, is_first=cycle in sends)
            now = following
        elif mux or receiver:
            # The delays act in their last cycle, so they take in the wait before it.
            mnemonic = "sendpicp" if mux and receiver else "delayxpic" if mux else "delaypic"
            cycles = 1 if mux and receiver else min(cycle + 1 - now, _LONGEST[mnemonic])
            yield from _filler("delay", cycle + 1 - now - cycles, settings)
            yield _Step(mnemonic, cycles, changed, mux, receiver)
            now = cycle + 1
        settings = changed
    yield from _filler("delay", end - now, settings)


def _sending(whole: _Step, is_first: bool) -> Iterator[_Step]:
    """Cycles of one message, of which only the first may change controls."""
    controls = bool(whole.mux) + bool(whole.receiver)
    mnemonic = "send" if not controls else "sendpicp" if controls == 2 or is_first else "sendpic"
    cycles = min(whole.cycles, _LONGEST[mnemonic])
    yield whole._replace(mnemonic=mnemonic, cycles=cycles)
    yield from _filler("sendoff", whole.cycles - cycles, whole.settings, whole.source + cycles, whole.flags)


def _in_two_words(step: _Step) -> list[int]:
    """The same effect in the same time. This aligns the `sendpicp` that follows."""
    if step.cycles == 1:
        return _encode(step._replace(mnemonic="sendpicp"))
    shorter = _encode(step._replace(cycles=step.cycles - 1))
    if step.flags:
        return [*shorter, _word("sendoff", 0, 0, step.flags)]
    return [_word("delay", 0), *shorter]


def duration(timeline: Timeline) -> int:
    """Cycles from the barrier to the row's return."""
    sent = (send.cycle + send.items for send in timeline.sends)
    stored = (receive.store_cycle + receive.items + SETTLING_CYCLES for receive in timeline.receives)
    return max([*sent, *stored])


def encode_row(timeline: Timeline) -> list[int]:
    """The words of a row that begins at a multiple of 8 bytes."""
    words = [_word("sync", _ZONE_CHIP)]
    previous = None
    for step in _steps(timeline, duration(timeline)):
        if step.mnemonic == "sendpicp" and len(words) % 2:
            assert previous, "the schedule keeps a sendpicp out of cycle 0"
            words[-1:] = _in_two_words(previous)
        words += _encode(step)
        previous = step
    return [*words, RETURN]
