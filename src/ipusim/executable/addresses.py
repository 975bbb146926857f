"""Where each element of each variable lies."""

from dataclasses import dataclass

import numpy as np

from ipusim.arrays import Ints
from ipusim.executable.pieces import Pieces, gather
from ipusim.runs import Runs

NOWHERE = -(1 << 60)  # The address of what takes no memory. It stays negative with any offset.


@dataclass(frozen=True, eq=False)
class AddressMap:
    """Segment i is the `length[i]` elements from number `edges[i]`. They lie end to end from `address[i]`."""

    edges: Ints
    length: Ints
    item: Ints  # Bytes of an element.
    address: Ints  # As in `Pieces`.

    def locate(self, runs: Runs) -> tuple[Ints, Ints, Runs]:
        """Runs of element numbers as runs of addresses, each with the run it comes from and its segment."""
        run, segment, pieces = runs.split(self.edges)
        item = self.item[segment]
        start = self.address[segment] + (pieces.start - self.edges[segment]) * item
        return run, segment, Runs(start, pieces.length, pieces.step * item)

    def pieces(self, runs: Runs) -> Pieces:
        """The bytes of these elements, in order."""
        _, segment, located = self.locate(runs)
        _, (pieces,) = gather(self.item[segment], np.zeros(len(segment), np.bool_), located)
        return pieces

    def element_at(self, address: int, among: range) -> int | None:
        """Variables may share memory, so the caller says which elements it means."""
        segments = slice(*np.searchsorted(self.edges, [among.start, among.stop]))
        index = (address - self.address[segments]) // self.item[segments]
        found = (self.edges[segments] + index)[(index >= 0) & (index < self.length[segments])]
        return int(found[0]) if len(found) else None
