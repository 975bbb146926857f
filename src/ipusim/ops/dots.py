"""Products with so few rows that each element of the result is best a plain dot product."""

import numpy as np

from ipusim.arch.target import WORKERS
from ipusim.arrays import starts_of
from ipusim.graph import Tensor
from ipusim.graph.tensor import Shape
from ipusim.ops.arguments import FLOAT, DType
from ipusim.ops.boxes import Boxes
from ipusim.ops.chunks import whole_rows
from ipusim.ops.draft import Assignment, OperatorDraft
from ipusim.ops.partition import divide_up
from ipusim.ops.rearrangement import is_transposed, rearranged
from ipusim.ops.reduction import add_reductions

_MOST_ROWS = 4
_MOST_ROW_BYTES = 16 << 10  # Of all rows, since every tile gets them.
_WORD = 8  # Bytes.
_LEAST_PART = 8  # Words.
_LEAST_PRODUCTS = 256  # That are worth a tile.


def suits(rows: int, inner: int, dtype: DType) -> bool:
    size = inner * dtype.itemsize
    return rows <= _MOST_ROWS and size % _WORD == 0 and 0 < rows * size <= _MOST_ROW_BYTES


def add_dots(draft: OperatorDraft, a: Tensor, b: Tensor) -> Tensor:
    """The products of [batches][m][k] and [batches][k][n]."""
    (batches, rows, inner), item, columns = a.shape, a.dtype.itemsize, b.transpose(0, 2, 1)
    if is_transposed(columns):
        columns = rearranged(draft, columns, "weights")
    result = draft.variable(a.dtype, (batches, columns.shape[1], rows))

    def footprint(box: Shape) -> int:
        return box[0] * (inner * item * (rows + box[1]) + box[1] * rows * WORKERS * FLOAT.itemsize)

    if batches == 1 and (held := whole_rows(draft, columns[0])):
        assignment = Assignment.at_once(draft.step("multiply"), held[1])
        boxes = Boxes.leading(len(held[0]), 1).by(Boxes.between(starts_of(held[0]), np.cumsum(held[0])))
        draft.require(rows * inner * item)
    else:
        least = divide_up(_LEAST_PRODUCTS, inner)
        assignment, boxes = draft.spread(
            "multiply", columns.shape[:2], (1, 1), least, footprint, within_first_axis=True
        )

    # Enough parts to keep the workers busy.
    words, most = inner * item // _WORD, int(boxes.sizes.max()) * rows
    part_words = max(
        _LEAST_PART, divide_up(words, 1 if most >= 4 * WORKERS else WORKERS // np.gcd(most, WORKERS))
    )
    parts = divide_up(words, part_words)
    partials = draft.variable(FLOAT, (*result.shape, parts), "partials")
    own = boxes.by(Boxes.leading(len(boxes), rows, parts)).of(partials)
    draft.map(own, assignment.tile)
    fields = {
        "rows": boxes.axes(0).by(Boxes.leading(len(boxes), rows, inner)).of(a),
        "columns": boxes.by(Boxes.leading(len(boxes), inner)).of(columns),
        "partials": own,
        "rowCount": rows,
        "parts": parts,
        "words": words,
        "partWords": part_words,
    }
    draft.add_vertices(assignment, "Dots", [a.dtype], fields, flops=2 * boxes.sizes * rows * inner)
    shapes = np.column_stack(np.broadcast_arrays(boxes.sizes * rows, parts, 1))
    outs = boxes.by(Boxes.leading(len(boxes), rows)).of(result)
    add_reductions(
        draft, Assignment.at_once(draft.step("sum"), assignment.tile), "Add", own, shapes, outs, parts
    )
    return result.transpose(0, 2, 1)
