"""Cut a vector of element-wise work into chunks, each with a step and a tile."""

import numpy as np

from ipusim.arrays import Ints, ints, ramp, starts_of
from ipusim.graph import Graph, Tensor
from ipusim.graph.tensor import Variable
from ipusim.ops.boxes import Boxes
from ipusim.ops.draft import Assignment, OperatorDraft
from ipusim.ops.partition import divide_up

_GRAIN = 8  # Elements, so that every chunk starts on a 64-bit word.
_LEAST = 32  # Elements that are worth a tile.


def spread_vector(draft: OperatorDraft, length: int, item_bytes: int) -> tuple[Assignment, Boxes]:
    """Evenly over the tiles. `item_bytes` is what all fields together hold for one element."""
    if not length:
        return Assignment([], ints(()), ints(())), Boxes.leading(0, 0)
    return draft.spread("", (length,), (_GRAIN,), _LEAST, lambda box: box[0] * item_bytes)


def cut_into_chunks(
    draft: OperatorDraft, guide: Tensor, operands: list[Tensor], result_item: int
) -> tuple[Assignment, Boxes]:
    """If `guide` is spread well already, the chunks stay where it is.

    The operands are vectors, and the result, with `result_item` bytes an element, will follow the chunks.
    """
    item_bytes = result_item + sum(operand.dtype.itemsize for operand in operands)
    lengths, tiles = draft.graph.tiles.of(guide) if guide.size else (ints(()), ints(()))
    own_tiles = draft.graph.tile_numbers.own(tiles)
    if not _is_spread_well(draft, lengths, own_tiles):
        return spread_vector(draft, guide.size, item_bytes)

    longest = int(lengths.max())
    # Steps cost barriers and vertex state, so only copies should limit them. But an operand that repeats
    # its elements is fast only in chunks that lie within one repeat.
    if longest * item_bytes > draft.step_bytes and all(each.size in (1, guide.size) for each in operands):
        copied = (each for each in operands if not _stays_in_place(draft.graph, each, lengths, tiles))
        item_bytes = sum(each.dtype.itemsize for each in copied if each.size > 1)
    most = max(1, draft.step_bytes // (item_bytes * _GRAIN)) * _GRAIN if item_bytes else longest
    draft.require(min(most, longest) * item_bytes)
    compute_sets = [draft.step("") for _ in range(divide_up(longest, most))]
    stretch, turn = ramp(-(-lengths // most))
    starts = starts_of(lengths)[stretch] + turn * most
    stops = np.minimum(starts + most, np.cumsum(lengths)[stretch])
    return Assignment(compute_sets, turn, own_tiles[stretch]), Boxes.between(starts, stops)


def _is_spread_well(draft: OperatorDraft, lengths: Ints, tiles: Ints) -> bool:
    """Whether each stretch has a usable tile to itself, and none is far longer than an even share."""
    if not 0 < len(tiles) <= len(draft.tiles) or tiles.min() < 0:
        return False
    even = max(_LEAST, divide_up(int(lengths.sum()), len(draft.tiles)))
    is_taken = np.zeros(draft.graph.target.num_tiles, np.bool_)
    is_taken[tiles] = True
    return bool(lengths.max() <= 2 * even and is_taken[draft.tiles].sum() == len(tiles))


def _stays_in_place(graph: Graph, vector: Tensor, lengths: Ints, tiles: Ints) -> bool:
    """Whether it is certain to need no copy: each stretch is all that its tile holds of one variable."""
    variable = vector.source
    return (
        isinstance(variable, Variable)
        and vector.interval() == (variable.base, variable.base + variable.size)
        and np.array_equal(graph.tiles.of(vector), (lengths, tiles))
        and len(graph.places.of(vector)[0]) == 1
    )


def whole_rows(draft: OperatorDraft, matrix: Tensor) -> tuple[Ints, Ints] | None:
    """If it lies in order and is spread well in whole rows: how many each tile has, and the tiles."""
    if not matrix.interval():
        return None
    (lengths, tiles), columns = draft.graph.tiles.of(matrix), matrix.shape[1]
    tiles = draft.graph.tile_numbers.own(tiles)
    is_suitable = not (lengths % columns).any() and _is_spread_well(draft, lengths // columns, tiles)
    return (lengths // columns, tiles) if is_suitable else None
