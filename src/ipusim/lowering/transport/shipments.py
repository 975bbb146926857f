"""Copies between tiles, as messages of whole words.

A source with gaps is packed into a buffer first. What does not land as whole words in one stretch goes to a
buffer too, and a copy vertex takes it from there.
"""

from typing import Any, NamedTuple

import numpy as np

from ipusim.arch.memory import TILE_STRIDE
from ipusim.arrays import Flags, Ints, changes, ramp, scramble
from ipusim.lowering.transport.traffic import WORD, Copies

_LEAST_TRIMMED = 32  # Bytes, of a piece whose whole words are worth a message of their own.


class Shipments(NamedTuple):
    """One for each run that a tile receives. They ascend by move, by message and by receiver."""

    copies: Copies
    message: Ints  # Those with the same words, for one chip, are sent once.
    words: Ints
    is_packed: Flags
    is_unpacked: Flags

    def take(self, chosen: Any) -> "Shipments":
        return Shipments(self.copies.take(chosen), *(column[chosen] for column in self[1:]))

    @property
    def firsts(self) -> Ints:
        """One for each message."""
        return np.flatnonzero(changes(self.message))

    @property
    def is_aligned_for_pairs(self) -> Flags:
        """Buffers always are."""
        ends = (self.copies.source & -WORD) * ~self.is_packed | self.copies.destination * ~self.is_unpacked
        aligned: Flags = ends % (2 * WORD) == 0
        return aligned

    def packing(self) -> Copies:
        """From the sources to buffers, which have the offset zero."""
        firsts = self.firsts
        copies = self.copies.take(firsts[self.is_packed[firsts]])
        return copies._replace(destination=copies.sender * TILE_STRIDE, destination_step=copies.size)

    def unpacking(self) -> Copies:
        copies = self.copies.take(self.is_unpacked)
        offset = copies.source % WORD * ~self.is_packed[self.is_unpacked]
        step = np.where(copies.source_step == 0, 0, copies.size)
        return copies._replace(source=copies.receiver * TILE_STRIDE + offset, source_step=step)


def _trimmed(copies: Copies) -> Copies:
    """A long piece that lies alike in its words at both ends leaves only its ragged ends to be mended."""
    is_ragged = (copies.source | copies.size) % WORD != 0
    is_alike = (copies.source ^ copies.destination) % WORD == 0
    is_cut = is_ragged & is_alike & (copies.count == 1) & (copies.size >= _LEAST_TRIMMED)
    if not is_cut.any():
        return copies
    run, part = ramp(1 + 2 * is_cut)
    copies, head = copies.take(run), -copies.source[run] % WORD
    body = (copies.size - head) // WORD * WORD
    skipped = np.choose(part, [0, head, head + body])
    size = np.where(is_cut[run], np.choose(part, [head, body, copies.size - head - body]), copies.size)
    return copies._replace(
        source=copies.source + skipped, destination=copies.destination + skipped, size=size
    ).take(size > 0)


def shipments_of(copies: Copies, tiles_per_chip: int) -> Shipments:
    copies = _trimmed(copies)
    receiver, is_single = copies.receiver, copies.count == 1
    content = np.zeros_like(receiver)
    for column in (
        copies.source,
        copies.size,
        copies.count,
        copies.source_step * ~is_single,
        receiver // tiles_per_chip,
    ):
        content = scramble(content + column).view(np.int64)
    # Blocks only break ties, so the plan does not depend on how they are numbered.
    order = np.lexsort((receiver, copies.block, content, copies.move))
    is_new = changes(copies.move[order], content[order], copies.block[order])
    # A tile hears a message once, so one that wants the same words twice gets another.
    repeat = ramp(np.diff(np.flatnonzero(is_new | changes(receiver[order])), append=len(order)))[1]
    if repeat.any():
        group = np.cumsum(is_new)
        again = np.lexsort((repeat, group))
        order, is_new = order[again], changes(group[again], repeat[again])
    copies, is_single = copies.take(order), is_single[order]

    is_broadcast = ~is_single & (copies.source_step == 0)
    is_packed = ~is_single & ~is_broadcast & (copies.source_step != copies.size)
    offset, size = copies.source % WORD * ~is_packed, np.where(is_broadcast, copies.size, copies.nbytes)
    is_scattered = ~is_single & (copies.destination_step != copies.size)
    is_unpacked = is_broadcast | is_scattered | ((offset | copies.destination | size) % WORD != 0)
    return Shipments(copies, np.cumsum(is_new) - 1, -(-(offset + size) // WORD), is_packed, is_unpacked)
