"""What a set of vertex classes needs beside its data: code, global variables and stacks."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipusim.arch import memory
from ipusim.arch.target import WORKERS
from ipusim.engine.arrays import round_up
from ipusim.errors import CompileError
from ipusim.objects.codelets import Codelets
from ipusim.objects.linker import Image, select
from ipusim.objects.vertices import Vertex

LAUNCH = "__ipusim_launch"
CONSTRUCT = "__ipusim_construct"
LAUNCH_FRAME = 16  # Bytes; the lowest word holds the state of the running supervisor vertex.
FETCH_AHEAD = 64  # Bytes past the last instruction that the supervisor may fetch.
_STACK_SYMBOLS = (
    "__supervisor_base",
    "__supervisor_stack_max_growth_plus_one",
    "__worker_stack_max_growth_plus_one",
)


class Chunk(NamedTuple):
    size: int
    alignment: int


@dataclass(frozen=True, eq=False)
class Linked:
    """A system at its addresses. Tiles that have the same one share this object."""

    image: Image
    constructors: tuple[int, ...]
    supervisor_stack: range
    worker_stacks: tuple[range, ...]  # Each ends at its worker's `$mworker_base`, where the scratch starts.

    @functools.cached_property
    def spans(self) -> list[tuple[int, NDArray[np.uint8]]]:
        """The code, and the globals, each in one piece."""
        spans = []
        for is_code in (True, False):
            pairs = zip(self.image.sections, self.image.segments, strict=True)
            if segments := [
                each for section, each in pairs if (section.kind == "code") == is_code and each[1]
            ]:
                start, data = segments[0][0], bytearray()
                for address, contents in segments:
                    data += bytes(address - start - len(data)) + contents
                spans.append((start, np.frombuffer(data, np.uint8)))
        return spans


class System:
    """Three chunks, which the placer may put anywhere: code, globals and stacks."""

    def __init__(self, codelets: Codelets, vertices: Sequence[Vertex], fallback_stack: int) -> None:
        for vertex in vertices:
            if vertex.external and not codelets.resolve(vertex.entry):
                problem = f"{vertex.name} is an external codelet, but no file defines {vertex.entry}"
                raise CompileError(problem, vertex.file or None, vertex.line or None)
        self._constructors = codelets.initializers()
        roots = [LAUNCH, *(vertex.entry for vertex in vertices)]
        if self._constructors:
            roots += [CONSTRUCT, *self._constructors]
        self.selection = select(codelets, roots, _STACK_SYMBOLS)
        self._linked: dict[tuple[int, int, int], Linked] = {}

        def usage(symbol: str) -> int:
            known = self.selection.stack_usage(symbol)
            return fallback_stack if known is None else known

        supervisors = [vertex for vertex in vertices if vertex.kind == "supervisor"]
        needs = [usage(symbol) for symbol in (*self._constructors, *(vertex.entry for vertex in vertices))]
        # The call graph does not show what C++ starts on the workers by inline assembly.
        needs += [fallback_stack for vertex in supervisors if not vertex.external]
        self.worker_stack: int = round_up(max(needs, default=0), 8)
        deepest = max((usage(vertex.entry) for vertex in supervisors), default=0)
        self.supervisor_stack: int = round_up(deepest, 8) + LAUNCH_FRAME

        self._offsets: list[tuple[bool, int]] = []
        ends, alignments = [0, 0], [8, 8]
        for section in self.selection.sections:
            is_data = section.kind != "code"
            # Whole words for each variable, so that a store to one never rewrites another.
            offset = round_up(ends[is_data], max(section.alignment, 4))
            self._offsets.append((is_data, offset))
            ends[is_data] = offset + len(section.data)
            alignments[is_data] = max(alignments[is_data], section.alignment)
        self.code = Chunk(round_up(ends[0] + FETCH_AHEAD, 8), alignments[0])
        self.globals = Chunk(round_up(ends[1], 8), alignments[1])
        self.stacks = Chunk(self.supervisor_stack + WORKERS * (self.worker_stack + memory.WORKER_SCRATCH), 8)

    def link(self, code: int, variables: int, stacks: int) -> Linked:
        key = (code, variables, stacks)
        if key not in self._linked:
            top = stacks + self.supervisor_stack
            values = (top, self.supervisor_stack + 1, self.worker_stack + 1)
            addresses = [key[is_data] + offset for is_data, offset in self._offsets]
            image = self.selection.link(addresses, dict(zip(_STACK_SYMBOLS, values, strict=True)))
            bottoms = range(top, stacks + self.stacks.size, self.worker_stack + memory.WORKER_SCRATCH)
            self._linked[key] = Linked(
                image,
                tuple(image.symbols[name] for name in self._constructors),
                range(stacks, top),
                tuple(range(bottom, bottom + self.worker_stack) for bottom in bottoms),
            )
        return self._linked[key]


class Systems:
    """Each system that has been asked for. A `Library` keeps one from run to run."""

    def __init__(self, codelets: Codelets) -> None:
        self._codelets = codelets
        self._known: dict[tuple[int, tuple[str, ...]], System] = {}

    def get(self, vertices: Sequence[Vertex], fallback_stack: int) -> System:
        key = (fallback_stack, tuple(vertex.name for vertex in vertices))
        if key not in self._known:
            self._known[key] = System(self._codelets, vertices, fallback_stack)
        return self._known[key]
