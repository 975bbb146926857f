"""Compute sets and the vertices in them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ipusim.graph.tensor import Tensor, Variables
from ipusim.objects.vertices import Vertex


@dataclass(eq=False, slots=True, repr=False)
class ComputeSet:
    """Vertices that run in one step, in any order."""

    name: str
    variables: Variables  # Tells graphs apart.
    vertices: list["VertexInstance"] = field(default_factory=list)
    flops: int = 0  # Useful floating-point operations, if whoever built it says so.

    def __repr__(self) -> str:
        return f"<ComputeSet {self.name!r} of {len(self.vertices)} vertices>"


@dataclass(eq=False, slots=True, repr=False)
class VertexInstance:
    """One use of a vertex class."""

    vertex: Vertex
    compute_set: ComputeSet
    index: int  # Within the compute set.
    tile: int | None = None
    rows: dict[str, Sequence[Tensor]] = field(default_factory=dict)  # One row unless the field is nested.
    inline: dict[str, bytes] = field(default_factory=dict)  # Values that lie in the vertex state itself.

    def __repr__(self) -> str:
        tile = "" if self.tile is None else f", on tile {self.tile}"
        return f"{self.vertex.name} (vertex {self.index} of compute set {self.compute_set.name!r}{tile})"

    def __getitem__(self, name: str) -> tuple["VertexInstance", str]:
        """A field, for `Graph.connect` and `Graph.set_initial_value`."""
        return self, name
