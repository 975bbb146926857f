"""What a vertex class declares: its fields, their layout in the vertex state, and its constraints."""

from dataclasses import dataclass
from typing import Literal

VertexKind = Literal["worker", "multi", "supervisor"]
Direction = Literal["input", "output", "inout", "plain"]


@dataclass(frozen=True)
class Field:
    """One field. `layout` says what lies at `offset` in the vertex state.

    "INLINE": the value itself, of `shape`. "POINTER": the address of a scalar. "SPAN", "SHORT_SPAN",
    "ONE_PTR", "COMPACT_PTR", "SCALED_PTR32", "SCALED_PTR64", "SCALED_PTR128": a vector; with `row_layout`,
    a vector of rows in that layout. "DELTANELEMENTS": a `VectorList`.
    """

    name: str
    direction: Direction  # "plain": declared without Input, Output or InOut; the host sets it.
    type: str  # The element's C++ name: "float", "unsigned int", "half2", "quarter", "ns::Point".
    dtype: str  # The NumPy name of the element's scalars: "float16", "bool"; "uint8" for a struct or quarter.
    element_size: int  # Bytes. More than the size of `dtype` for vector types and structs.
    layout: str
    offset: int
    alignment: int  # Of the data, in bytes.
    interleaved: bool = False
    row_layout: str | None = None
    shape: tuple[int, ...] = ()  # Of an inline array.
    metadata_offset: int | None = None  # Where the address of a quarter field's metadata byte goes.

    @property
    def is_written(self) -> bool:
        return self.direction in ("output", "inout")

    @property
    def nested(self) -> bool:
        return self.row_layout is not None or self.layout == "DELTANELEMENTS"


@dataclass(frozen=True)
class Constraint:
    """The data of two fields, or all rows of nested ones, must lie in different elements or regions."""

    kind: Literal["elem", "region"]
    first: str
    second: str


@dataclass(frozen=True)
class Vertex:
    name: str  # Qualified and canonical: "popops::Fill<unsigned int>".
    kind: VertexKind
    entry: str  # The symbol "__runCodelet_...".
    size: int
    alignment: int
    fields: dict[str, Field]
    constraints: tuple[Constraint, ...] = ()
    external: bool = False
    file: str = ""
    line: int = 0
