"""Run relative rows from the vertices of `codelets.cpp`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipusim.arch.memory import FETCH_AHEAD
from ipusim.errors import GraphError
from ipusim.exchange.messages import WORD, PlanError, Span, Traffic
from ipusim.graph import ComputeSet, Graph, Tensor

_CODELETS = Path(__file__).with_name("codelets.cpp")
_VERTICES = {  # By whether the tile sends, and whether it receives.
    (False, False): "SitOut",
    (True, False): "Send",
    (False, True): "Receive",
    (True, True): "SendAndReceive",
}


def _words_of(graph: Graph, views: Any, role: str, tile: int, spans: list[Span]) -> Tensor:
    """The whole words of the tile's entry in `views`, which must hold all of the spans."""
    _, stop, message = max(spans, key=lambda span: span.stop)
    try:
        view: Tensor = views[tile]
    except (LookupError, TypeError, GraphError):
        raise PlanError(f"message {message} needs a {role} on tile {tile}, and there is none") from None
    graph.check(view)
    if stop > view.nbytes:
        raise PlanError(
            f"message {message} reaches byte {stop} of the {role} on tile {tile}, "
            f"but {view.name!r} has {view.nbytes} bytes there"
        )
    return view.flatten()[: (view.nbytes - view.nbytes % WORD) // view.dtype.itemsize]


def add_compute_set(
    graph: Graph,
    name: str,
    traffic: Traffic,
    rows: Mapping[int, NDArray[np.uint32]],
    source: Any,
    destination: Any,
) -> ComputeSet:
    # The padding keeps instruction fetch out of region 1, should a row lie at the very end of region 0.
    padding = np.zeros(FETCH_AHEAD // WORD, np.uint32)
    fields: dict[int, dict[str, Any]] = {tile: {"row": np.append(row, padding)} for tile, row in rows.items()}
    for role, views, used in (
        ("source", source, traffic.reads),
        ("destination", destination, traffic.writes),
    ):
        for tile, spans in used.items():
            fields[tile][role] = _words_of(graph, views, role, tile, spans)

    graph.add_codelets(_CODELETS)
    compute_set = graph.add_compute_set(name)
    for tile in range(graph.target.tiles if rows else 0):
        vertex = _VERTICES[tile in traffic.reads, tile in traffic.writes]
        graph.add_vertex(compute_set, f"ipusim::exchange::{vertex}", fields.get(tile), tile=tile)
    return compute_set
