"""The C++ of one vertex for a traced function. Its numbers are fields, so the text depends only on the shape.

A pass of its loop takes 64 bits of the narrowest floats. A value is there both as vectors, if it is of
floats, and as a scalar for each lane. The compiler drops the form that is not used.
"""

import functools
import hashlib
import shlex
from collections.abc import Sequence
from enum import Enum
from pathlib import Path

from ipusim.objects.codelets import Codelets
from ipusim.ops.arguments import CXX_NAMES, FLOAT, HALF, DType
from ipusim.ops.tracing import COMPARISONS, LONG, VECTOR_UFUNCS, Traced

_NAMES = CXX_NAMES | {LONG: "long long"}
_VECTORS = {HALF: ("half4", 4), FLOAT: ("float2", 2)}
_VERTEX = """#include "ufuncs.hpp"

namespace ipusim::ops {{

class NAME : public MultiVertex {{
public:
  Out<{type}> out;
{fields}

  void compute(unsigned worker) {{
    const Share share = shareOf<{lanes}>(out.size(), worker);
    if (share.begin == share.end)
      return;
    {type} *to = &out[0] + share.begin;
    const unsigned count = share.end - share.begin;
{preamble}
    for (unsigned left = count / {lanes}; left; --left, to += {lanes}) {{
{wide}
    }}
#pragma nounroll
    for (unsigned left = count % {lanes}; left; --left, ++to) {{
{narrow}
    }}
  }}
}};

}} // namespace ipusim::ops
"""


class Access(Enum):
    """How a vertex walks an input. These are the classes of ufuncs.hpp."""

    EACH = "Each"
    SINGLE = "Single"
    STRETCHED = "Stretched"
    STRETCHED_BY_PASSES = "StretchedByPasses"  # No pass of the loop has two of its elements.


def lanes_of(nodes: Sequence[Traced]) -> int:
    """Enough for whole words of the result."""
    return 4 if nodes[-1].dtype.itemsize == 1 or any(each.dtype == HALF for each in nodes) else 2


class _Pass:
    """The body of a loop."""

    def __init__(self, nodes: Sequence[Traced], lanes: int) -> None:
        self._numbers = {id(node): number for number, node in enumerate(nodes)}
        self._lanes = lanes
        self.lines: list[str] = []
        for node in nodes:
            self._define(node)
        self._store(nodes[-1])

    def _scalars(self, node: Traced) -> list[str]:
        return [f"s{self._numbers[id(node)]}_{lane}" for lane in range(self._lanes)]

    def _vectors(self, node: Traced) -> list[str]:
        count = self._lanes // _VECTORS[node.dtype][1] if node.dtype in _VECTORS else 0
        return [f"v{self._numbers[id(node)]}_{part}" for part in range(count)]

    def _assign(self, type_name: str, names: list[str], values: list[str]) -> None:
        self.lines += (
            f"const {type_name} {name} = {value};" for name, value in zip(names, values, strict=True)
        )

    def _define(self, node: Traced) -> None:
        scalars, vectors = self._scalars(node), self._vectors(node)
        vector_type, width = _VECTORS.get(node.dtype, ("", 1))
        if vectors and (values := self._as_vectors(node, len(vectors))):
            self._assign(vector_type, vectors, values)
            self._assign(
                _NAMES[node.dtype], scalars, [f"{each}[{lane}]" for each in vectors for lane in range(width)]
            )
        else:
            self._assign(_NAMES[node.dtype], scalars, self._as_scalars(node))
            groups = (scalars[part * width : (part + 1) * width] for part in range(len(vectors)))
            self._assign(vector_type, vectors, [f"{{{', '.join(group)}}}" for group in groups])
        if node.operation == "input":
            self.lines.append(f"from{node.value}.advance<{self._lanes}>();")

    def _as_vectors(self, node: Traced, count: int) -> list[str]:
        """Nothing, if the operation has no such form."""
        arguments = list(map(self._vectors, node.arguments))
        match node.operation:
            case "input":
                return [f"from{node.value}.vector({part})" for part in range(count)]
            case "cast" if arguments[0] and node.dtype == FLOAT:
                return [f"widened<{part}>({arguments[0][0]})" for part in range(count)]
            case "cast" if arguments[0]:
                return [f"narrowed({', '.join(arguments[0])})"]
            case "where" if (test := node.arguments[0]).operation in COMPARISONS and test.arguments[
                0
            ].dtype == node.dtype:
                parts = zip(*map(self._vectors, test.arguments), *arguments[1:], strict=True)
                return [
                    f"ufunc::{test.operation}({left}, {right}) ? {a} : {b}" for left, right, a, b in parts
                ]
            case "normal":
                return ["__builtin_ipu_f32v2grand()"] * count
            case name if name in VECTOR_UFUNCS:
                return [f"ufunc::{name}({', '.join(parts)})" for parts in zip(*arguments, strict=True)]
        return []

    def _as_scalars(self, node: Traced) -> list[str]:
        if node.operation == "input":
            return [f"from{node.value}.scalar({lane})" for lane in range(self._lanes)]
        if node.operation == "number":
            return [f"constant{self._numbers[id(node)]}"] * self._lanes
        function = f"cast<{_NAMES[node.dtype]}>" if node.operation == "cast" else node.operation
        arguments = list(map(self._scalars, node.arguments))
        return [
            f"ufunc::{function}({', '.join(each[lane] for each in arguments)})" for lane in range(self._lanes)
        ]

    def _store(self, node: Traced) -> None:
        self.lines.append(f"store(to, {', '.join(self._vectors(node) or self._scalars(node))});")

    def __str__(self) -> str:
        return "\n".join(f"      {line}" for line in self.lines)


def source_of(nodes: Sequence[Traced], accesses: dict[int, Access]) -> str:
    """`accesses` is by the place of each input. Number fields are named by the place of their nodes."""
    fields, preamble = [], []
    for number, node in enumerate(nodes):
        name, place = _NAMES[node.dtype], node.value
        if node.operation == "number":
            fields.append(f"{name} number{number};")
            preamble.append(f"const {name} constant{number} = number{number};")
        elif node.operation == "input":
            access = accesses[place]
            fields += [f"In<{name}> in{place};", *[f"unsigned stretch{place}[2];"] * is_stretched(access)]
            stretch = f", stretch{place}" * is_stretched(access)
            preamble.append(f"{access.value}<{name}> from{place}(&in{place}[0], share.begin{stretch});")
    return _VERTEX.format(
        type=_NAMES[nodes[-1].dtype],
        lanes=lanes_of(nodes),
        fields="\n".join(f"  {line}" for line in fields),
        preamble="\n".join(f"    {line}" for line in preamble),
        wide=_Pass(nodes, lanes_of(nodes)),
        narrow=_Pass(nodes, 1),
    )


def is_stretched(access: Access) -> bool:
    return access in (Access.STRETCHED, Access.STRETCHED_BY_PASSES)


def class_name(source: str, operation: str, dtype: DType) -> str:
    return f"Map_{operation}_{dtype}_{hashlib.sha256(source.encode()).hexdigest()[:10]}"


@functools.lru_cache(1024)
def compiled(source: str, name: str, arch: str) -> Codelets:
    from ipusim.compiler.for_hosts import compile_text

    folder = Path(__file__).with_name("codelets")
    return compile_text(
        source.replace("NAME", name, 1),
        f"-O3 -frpt-any-count -ffp-contract=off -I {shlex.quote(str(folder))}",
        arch,
        directory=folder,
    )
