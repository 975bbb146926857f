"""What is to be moved, and the sets of messages that no rows can deliver."""

import operator
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from ipusim.arch import memory
from ipusim.arch.target import TILES_PER_CHIP
from ipusim.errors import GraphError

WORD = 4
MAX_WORDS_SENT = 1 << 20  # By one tile: more than six times its memory.


class PlanError(GraphError):
    """Messages cannot be planned, or a plan does not suit the chip or tensors that it is given."""


@dataclass(frozen=True)
class Message:
    """`count` 32-bit words from the byte address `source` of one tile to `destination` of others.

    `receivers` is a tile or several. `destination` is one address for all of them, or one for each.
    """

    sender: int
    receivers: int | Iterable[int]
    source: int
    destination: int | Iterable[int]
    count: int


class Span(NamedTuple):
    """The bytes that message number `message` reads or writes on one tile."""

    start: int
    stop: int
    message: int


class Transfer(NamedTuple):
    """A message that has been checked."""

    sender: int
    receivers: list[int]
    source: int
    destinations: list[int]
    words: int


def _integer(value: Any, role: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise PlanError(f"the {role} must be an integer, not {value!r}") from None


def _tile(value: Any, role: str) -> int:
    if not 0 <= (tile := _integer(value, role)) < TILES_PER_CHIP:
        raise PlanError(f"the {role} is tile {tile}, but a chip has tiles 0 to {TILES_PER_CHIP - 1}")
    return tile


def _address(value: Any, role: str, words: int, relative: bool) -> int:
    address = _integer(value, role)
    first, end = (0, memory.SIZE) if relative else (memory.BASE, memory.END)
    if address % WORD:
        raise PlanError(f"the {role} {address:#x} is not a multiple of {WORD} bytes")
    if not first <= address <= end - WORD * words:
        hint = "; for offsets, plan with relative=True" if 0 <= address < first else ""
        raise PlanError(
            f"the {role}, {words} words at {address:#x}, is not within {first:#x} to {end:#x}{hint}"
        )
    return address


def _several(value: Any) -> list[Any] | None:
    try:
        return list(value)
    except TypeError:
        return None


def _transfer(message: Message, relative: bool) -> Transfer:
    if not isinstance(message, Message):
        raise PlanError(f"expected a Message, not {type(message).__name__}")
    sender, words = _tile(message.sender, "sender"), _integer(message.count, "count")
    if words < 1:
        raise PlanError(f"the count must be at least 1, not {words}")
    listed = _several(message.receivers)
    receivers = [_tile(tile, "receiver") for tile in ([message.receivers] if listed is None else listed)]
    if not receivers:
        raise PlanError("it has no receiver")
    if sender in receivers:
        raise PlanError(f"tile {sender} would listen to itself, which no known row does; copy on the tile")
    if len(set(receivers)) < len(receivers):
        raise PlanError(f"it names the receiver {max(receivers, key=receivers.count)} more than once")
    if (addresses := _several(message.destination)) is None:
        destinations = [_address(message.destination, "destination", words, relative)] * len(receivers)
    else:
        destinations = [_address(address, "destination", words, relative) for address in addresses]
    if len(destinations) != len(receivers):
        raise PlanError(f"it has {len(receivers)} receivers but {len(destinations)} destinations")
    return Transfer(
        sender, receivers, _address(message.source, "source", words, relative), destinations, words
    )


class Traffic:
    """Checked messages, and what they read and write on each tile."""

    def __init__(self, messages: Iterable[Message], relative: bool) -> None:
        if not isinstance(messages, Iterable):
            raise PlanError(f"expected a list of messages, not {type(messages).__name__}")
        self.relative = relative
        self.transfers: list[Transfer] = []
        reads: dict[int, list[Span]] = defaultdict(list)
        writes: dict[int, list[Span]] = defaultdict(list)
        for number, message in enumerate(messages):
            try:
                sender, receivers, source, destinations, words = transfer = _transfer(message, relative)
            except PlanError as error:
                raise PlanError(f"message {number}: {error}") from None
            self.transfers.append(transfer)
            reads[sender].append(Span(source, source + WORD * words, number))
            for receiver, destination in zip(receivers, destinations, strict=True):
                writes[receiver].append(Span(destination, destination + WORD * words, number))
        self.reads, self.writes = dict(reads), dict(writes)

        for tile, spans in self.reads.items():
            if (total := sum(span.stop - span.start for span in spans) // WORD) > MAX_WORDS_SENT:
                raise PlanError(f"tile {tile} sends {total} words; the limit is {MAX_WORDS_SENT} in one plan")
        for tile, spans in self.writes.items():
            # Relative sources and destinations count from different bases, so they cannot be compared.
            _refuse_overlaps(tile, sorted(spans), [] if relative else self.reads.get(tile, []))

    def shares_an_element(self, tile: int) -> bool:
        """Whether the tile sends from a memory element that it also stores into."""
        reads, writes = self.reads.get(tile, []), self.writes.get(tile, [])
        return not self.relative and not elements(reads).isdisjoint(elements(writes))


def elements(spans: Iterable[Span]) -> set[int]:
    """The first address of each memory element that the spans touch."""
    size = memory.BANK_SIZE
    banks = {bank for start, stop, _ in spans for bank in range(start // size, (stop - 1) // size + 1)}
    return {memory.element(bank * size).start for bank in banks}


def _refuse_overlaps(tile: int, writes: Sequence[Span], reads: Sequence[Span]) -> None:
    for first, second in pairwise(writes):
        if second.start < first.stop:
            raise PlanError(
                f"messages {first.message} and {second.message} both write {second.start:#x} on tile {tile}"
            )
    for read in reads:
        index = bisect_right(writes, read.start, key=operator.attrgetter("stop"))
        if index < len(writes) and (write := writes[index]).start < read.stop:
            raise PlanError(
                f"message {write.message} overwrites {max(read.start, write.start):#x} on tile {tile}, "
                f"which message {read.message} sends; use two plans, or another destination"
            )
