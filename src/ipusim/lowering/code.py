"""What vertex classes need beside their data: code, global variables and stacks.

A group is the tiles that run the same classes. It holds only the sections that those reach.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ipusim.arch import launcher, memory
from ipusim.arch.target import WORKERS
from ipusim.arrays import Flags, Ints, ints, round_up
from ipusim.errors import LinkError
from ipusim.executable.tile_image import TileImage
from ipusim.lowering.colouring import NO_OFFSET, colour
from ipusim.objects.codelets import Codelets
from ipusim.objects.image import Image, LinkedSection
from ipusim.objects.linker import select
from ipusim.objects.vertices import Vertex

_STACK_ALIGNMENT = 8
_CODE_ROOM = len(memory.REGIONS[0]) - memory.FETCH_AHEAD
_NO_LIMIT = 1 << 40


class Chunk(NamedTuple):
    """What a group needs of one kind of memory: the offsets from `start` to `stop`."""

    start: int
    stop: int
    alignment: int


class System(NamedTuple):
    """A group's three chunks, which the placer gives addresses."""

    classes: tuple[int, ...]
    offsets: dict[int, int]  # Of each section, in the chunk of its kind.
    code: Chunk
    variables: Chunk
    worker_stack: int
    supervisor_stack: int

    @property
    def stacks(self) -> Chunk:
        size = self.supervisor_stack + WORKERS * (self.worker_stack + memory.WORKER_SCRATCH)
        return Chunk(0, size, _STACK_ALIGNMENT)


class Code:
    """The code of some classes. A `Library` keeps it from run to run."""

    def __init__(self, codelets: Codelets, classes: Sequence[Vertex], fallback_stack: int) -> None:
        for vertex in classes:
            if vertex.external and not codelets.resolve(vertex.entry):
                problem = f"{vertex.name} is an external codelet, but no file defines {vertex.entry}"
                raise LinkError(problem, vertex.file or None, vertex.line or None)
        self._classes = classes
        self._fallback_stack = fallback_stack
        self._constructors = codelets.initializers() if classes else []
        common = [launcher.LAUNCH] if classes else []
        if self._constructors:
            common += [launcher.CONSTRUCT, *self._constructors]
        entries = [vertex.entry for vertex in classes]
        self._selection = select(codelets, [*common, *entries], launcher.STACK_SYMBOLS)
        self._reached = np.zeros((len(self._selection.sections), len(classes)), np.bool_)
        for number, entry in enumerate(entries):
            self._reached[list(self._selection.reached_from([*common, entry])), number] = True
        self._is_code = np.array([each.kind == "code" for each in self._selection.sections], np.bool_)
        self._sizes = ints([len(each.data) for each in self._selection.sections])
        self._alignments = ints([each.alignment for each in self._selection.sections])
        self._shared: dict[tuple[tuple[int, ...], ...], list[System | None]] = {}
        self._images: dict[tuple[object, ...], TileImage] = {}

    def _stack_usage(self, symbol: str) -> int:
        known = self._selection.stack_usage(symbol)
        return self._fallback_stack if known is None else known

    def _stacks(self, classes: Sequence[int]) -> tuple[int, int]:
        """The bytes for each worker, and for the supervisor."""
        vertices = [self._classes[number] for number in classes]
        supervisors = [vertex for vertex in vertices if vertex.kind == "supervisor"]
        needs = list(map(self._stack_usage, (*self._constructors, *(vertex.entry for vertex in vertices))))
        # The call graph does not show what C++ starts on the workers by inline assembly.
        needs += [self._fallback_stack for vertex in supervisors if not vertex.external]
        deepest = max((self._stack_usage(vertex.entry) for vertex in supervisors), default=0)
        return round_up(max(needs, default=0), _STACK_ALIGNMENT), round_up(
            deepest, _STACK_ALIGNMENT
        ) + launcher.FRAME_BYTES

    def _systems(
        self, groups: Sequence[tuple[int, ...]], stacks: tuple[int, int], code_room: int
    ) -> list[System | None]:
        needs = np.column_stack([self._reached[:, list(group)].any(axis=1) for group in groups])
        offsets = np.full(needs.shape, NO_OFFSET)
        for kind, room in ((self._is_code, code_room), (~self._is_code, _NO_LIMIT)):
            if len(chosen := np.flatnonzero(kind)):
                offsets[chosen] = colour(
                    [self._selection.sections[each] for each in chosen], needs[chosen], room
                )
        return [self._system(*each, stacks) for each in zip(groups, needs.T, offsets.T, strict=True)]

    def _system(
        self, classes: tuple[int, ...], needs: Flags, offsets: Ints, stacks: tuple[int, int]
    ) -> System | None:
        if (offsets[needs] == NO_OFFSET).any():
            return None

        def chunk(kind: Flags, margin: int) -> Chunk:
            own = needs & kind
            stop = round_up(int((offsets + self._sizes)[own].max(initial=0)) + margin, 8)
            return Chunk(int(offsets[own].min(initial=stop)), stop, int(self._alignments[own].max(initial=8)))

        placed = dict(zip(np.flatnonzero(needs).tolist(), offsets[needs].tolist(), strict=True))
        return System(
            classes, placed, chunk(self._is_code, memory.FETCH_AHEAD), chunk(~self._is_code, 0), *stacks
        )

    def shared_systems(self, groups: tuple[tuple[int, ...], ...]) -> list[System | None]:
        """With each function the same in as many groups as can be. None where that does not fit."""
        if groups not in self._shared:
            stacks = self._stacks(range(len(self._classes)))
            self._shared[groups] = self._systems(groups, stacks, _CODE_ROOM) if groups else []
        return self._shared[groups]

    def own_system(self, classes: tuple[int, ...]) -> System:
        """The least that a group needs."""
        (system,) = self._systems([classes], self._stacks(classes), _NO_LIMIT)
        assert system
        return system

    def link(self, system: System, code: int, variables: int, stacks: int) -> TileImage:
        """Given the addresses of each chunk's offset zero."""
        addresses = {
            section: (code if self._is_code[section] else variables) + offset
            for section, offset in system.offsets.items()
        }
        key = system.classes, tuple(addresses.values()), stacks, system.worker_stack, system.supervisor_stack
        if key not in self._images:
            top = stacks + system.supervisor_stack
            values = (top, system.supervisor_stack + 1, system.worker_stack + 1)
            image = self._selection.link(addresses, dict(zip(launcher.STACK_SYMBOLS, values, strict=True)))
            bottoms = range(top, stacks + system.stacks.stop, system.worker_stack + memory.WORKER_SCRATCH)
            entries = (self._classes[number].entry for number in system.classes)
            declared = {entry: self._selection.stack_usage(entry) for entry in entries}
            self._images[key] = TileImage(
                image=image,
                constructors=tuple(image.symbols[name] for name in self._constructors),
                supervisor_stack=range(stacks, top),
                worker_stacks=tuple(range(bottom, bottom + system.worker_stack) for bottom in bottoms),
                declared_stacks={entry: size for entry, size in declared.items() if size is not None},
            )
        return self._images[key]

    def sketch(self, system: System) -> TileImage:
        """An image with the right sizes and no addresses, for a tile that does not fit."""
        labels, sections = self._selection.labels, self._selection.sections
        parts = tuple(
            LinkedSection(sections[each], labels[each], 0, sections[each].data) for each in system.offsets
        )
        workers = (range(system.worker_stack),) * WORKERS
        return TileImage(Image(parts, {}), (), range(system.supervisor_stack), workers, {})


class CodeCache:
    """The code of each list of classes that has been asked for."""

    def __init__(self, codelets: Codelets) -> None:
        self._codelets = codelets
        self._known: dict[tuple[int, tuple[str, ...]], Code] = {}

    def select(self, classes: Sequence[Vertex], fallback_stack: int) -> Code:
        key = fallback_stack, tuple(vertex.name for vertex in classes)
        if key not in self._known:
            self._known[key] = Code(self._codelets, classes, fallback_stack)
        return self._known[key]
