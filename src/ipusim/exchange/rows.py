"""One tile's timeline as machine code.

A tile has one instruction stream for sending and for the two receive controls, the mux and the pointer. So
the timeline is cut wherever one of them changes, and each piece becomes the instruction that does all that
falls into it.
"""

import functools
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from ipusim.arch.geometry import NOBODY
from ipusim.arch.registers import LINK_REGISTER
from ipusim.exchange.messages import WORD
from ipusim.exchange.schedule import Timeline
from ipusim.isa import forms_of

SETTLING_CYCLES = 6  # After its last store a row waits as long as Poplar's rows do.
_ZONE_ABSTENTIONS, _ZONE_CHIP = 1, 3
_SET_MUX, _SET_POINTER, _SET_FORMAT = 0, 0, 1  # The kinds of control; `sendpic` adds 2 to the last two.
_SENDPIC_RECEIVE = 2
_MUX_SHIFT = 18  # In the data word of a `sendpicp`.
_LONGEST = {
    mnemonic: len(forms_of(mnemonic)[0].operands[0].values)
    for mnemonic in ("delay", "delaypic", "delayxpic", "send", "sendoff", "sendpic", "sendpicp")
}


class _Step(NamedTuple):
    """One timed instruction. Addresses are in words."""

    mnemonic: str
    cycles: int
    mux: int  # As the step leaves it.
    pointer: int | None = None
    source: int = 0
    flags: int = 0


@functools.lru_cache(maxsize=1 << 16)
def _word(mnemonic: str, *values: int) -> int:
    return forms_of(mnemonic)[0].encode(values)


RETURN = _word("br", LINK_REGISTER)
SIT_OUT = (_word("sans", 0), _word("sync", _ZONE_ABSTENTIONS), RETURN)


def _encode(step: _Step) -> list[int]:
    mnemonic, cycles, mux, pointer, source, flags = step
    operands: tuple[int, ...] = ()
    match mnemonic:
        case "sendpicp":
            # A control that is not needed is given the value that it has.
            kind, value = (_SET_FORMAT, 0) if pointer is None else (_SET_POINTER, pointer)
            return [_word(mnemonic, cycles - 1, source, flags, kind), mux << _MUX_SHIFT | value]
        case "send":
            operands = source, flags
        case "sendoff":
            operands = 0, flags
        case "sendpic":
            operands = (_SET_MUX, mux) if pointer is None else (_SENDPIC_RECEIVE + _SET_POINTER, pointer)
        case "delayxpic" | "delaypic":
            operands = (_SET_MUX, mux) if pointer is None else (_SET_POINTER, pointer)
    return [_word(mnemonic, cycles - 1, *operands)]


def _filler(mnemonic: str, cycles: int, mux: int, source: int = 0, flags: int = 0) -> Iterator[_Step]:
    """Cycles in which no control changes."""
    longest = _LONGEST[mnemonic]
    for done in range(0, cycles, longest):
        yield _Step(mnemonic, min(longest, cycles - done), mux, None, source + done if flags else 0, flags)


def _steps(timeline: Timeline, end: int) -> Iterator[_Step]:
    # A message that directly follows another replaces the closing of the mux.
    muxes = {receive.mux_cycle + receive.words: NOBODY for receive in timeline.receives}
    muxes |= {receive.mux_cycle: receive.sender for receive in timeline.receives}
    pointers = {receive.store_cycle: receive.address // WORD for receive in timeline.receives}
    sends = {send.cycle: send for send in timeline.sends}
    cuts = sorted({*muxes, *pointers, *sends, *(send.cycle + send.words for send in timeline.sends), end})

    now, mux, send = 0, NOBODY, None
    for cycle, following in pairwise(cuts):
        send, pointer = sends.get(cycle, send), pointers.get(cycle)
        controls = (cycle in muxes) + (pointer is not None)
        new_mux = muxes.get(cycle, mux)
        if send and cycle < send.cycle + send.words:
            yield from _filler("delay", cycle - now, mux)
            mnemonic = (
                "send" if not controls else "sendpicp" if controls == 2 or cycle in sends else "sendpic"
            )
            cycles = min(following - cycle, _LONGEST[mnemonic])
            source = send.address // WORD + cycle - send.cycle
            yield _Step(mnemonic, cycles, new_mux, pointer, source, send.flags)
            yield from _filler("sendoff", following - cycle - cycles, new_mux, source + cycles, send.flags)
            now = following
        elif controls:
            # The delays act in their last cycle, so they take in the wait before it.
            mnemonic = "sendpicp" if controls == 2 else "delayxpic" if pointer is None else "delaypic"
            cycles = 1 if controls == 2 else min(cycle + 1 - now, _LONGEST[mnemonic])
            yield from _filler("delay", cycle + 1 - now - cycles, mux)
            yield _Step(mnemonic, cycles, new_mux, pointer)
            now = cycle + 1
        mux = new_mux
    yield from _filler("delay", end - now, mux)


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
    sent = (send.cycle + send.words for send in timeline.sends)
    stored = (receive.store_cycle + receive.words + SETTLING_CYCLES for receive in timeline.receives)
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
