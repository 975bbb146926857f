"""The extents of memory that pointers are made for, and the places where such pointers are born."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipusim.arch import launcher, memory
from ipusim.arrays import Ints, ints, join
from ipusim.device import is_system_file
from ipusim.executable.pieces import Pieces
from ipusim.executable.tile_image import TileImage
from ipusim.executable.vertices import RowTable
from ipusim.machine.host.memory import Block
from ipusim.machine.probes.checker.tags import tags_of
from ipusim.machine.state import probe_records
from ipusim.machine.state.probe_records import Access, Site
from ipusim.machine.state.records import CODE_WORDS
from ipusim.objects import relocations
from ipusim.objects.image import LinkedSection
from ipusim.objects.layouts import SCALES, descriptor_size
from ipusim.objects.model import Section, Traits
from ipusim.runtime.loaded_chip import LoadedChip
from ipusim.sanitizer.statements import suspects

PRIVATE = Access.READ | Access.WRITE
SHARED = PRIVATE | Access.SHARED
INPUT, OUTPUT = Access.READ | Access.FIELD, SHARED | Access.OUTPUT | Access.FIELD
MEMBER = SHARED | Access.FIELD  # A plain `Vector` is state of the vertex, which may write it.
_ACCESS_OF = {"input": INPUT, "output": OUTPUT, "inout": OUTPUT, "plain": MEMBER}


class Extent(NamedTuple):
    """As messages describe it."""

    name: str
    addresses: range
    access: int
    item: int = 1  # Bytes of an element.
    is_stack: bool = False
    vertex: int | None = None  # Its index in the `VertexTable`.
    is_structure: bool = False
    is_local: bool = False


def _flags_of(part: LinkedSection, strict: bool) -> NDArray[np.uint32]:
    """What the compiler knows about each word of a section, as `Site` flags."""
    section = part.section
    flags = np.zeros(-(-len(part.data) // 4), np.uint32)
    for row, following in itertools.zip_longest(section.lines, section.lines[1:]):
        if Traits.COMPILED in row.traits:
            plain = 0 if Traits.VOLATILE in row.traits else Site.PLAIN
            flags[row.offset // 4 : following and following.offset // 4] = Site.RELIES_ON_CONVENTION | plain
    files = {row.frames[-1].file for row in section.lines if row.frames}
    is_runtime = bool(files) and all(map(is_system_file, files))
    if strict or is_runtime:  # Our runtime never reads ahead, so its caller can be named at once.
        flags |= np.uint32(Site.READS_EXACTLY)
    for label in part.labels:
        if label.name == launcher.LAUNCH:
            flags |= np.uint32(Site.RELIES_ON_CONVENTION | Site.LAUNCHES)
        elif (
            not is_runtime
            and label.value < len(part.data)
            and Traits.COMPILED not in section.traits_at(label.value)
        ):
            flags[label.value // 4] |= Site.ROUTINE_ENTRY
    return flags


class Program:
    """What the sanitizer knows of the code of the tiles that share an image."""

    def __init__(self, linked: TileImage, first_extent: int) -> None:
        self.linked = linked
        self.image = linked.image
        self.extents = range(first_extent, first_extent)  # Its stacks come first, context by context.
        self.block = Block(CODE_WORDS * probe_records.SITE.itemsize)
        self._sites = self.block.view(probe_records.SITE, CODE_WORDS)

    def site(self, pc: int) -> Any:
        return self._sites[(pc - memory.BASE) // 4]

    def sites(self, start: int, count: int) -> Any:
        return self._sites[(start - memory.BASE) // 4 :][:count]

    def local(self, start: int, mark: int) -> Extent:
        """A local variable, from its word of `Plane.LOCALS`."""
        size, row = divmod(mark, 1 << probe_records.ROW_BITS)
        pc = memory.BASE + 4 * row
        part = self.image.part_at(pc)
        found = [each for each in part.section.locals if part.address + each.offset == pc] if part else []
        *_, item, name = found[0] if found else (1, "")
        kind = "array" if item < size else "variable"
        title = f"local {kind} {name!r}" if name else f"a local {kind} on the stack"
        return Extent(title, range(start, start + size), PRIVATE, max(item, 1), is_local=True)

    def take_excused(self) -> list[tuple[str, int] | None]:
        """The instructions that were excused since the last call, each as a symbol and an offset."""
        code = self.linked.code_range
        marks = self.sites(code.start, len(code) // 4)["excused"]
        rows = np.flatnonzero(marks)
        marks[rows] = 0
        return [self.image.symbol_at(code.start + 4 * row) for row in rows.tolist()]

    def memory_map(self) -> Iterator[tuple[range, int]]:
        """What any vertex may reach."""
        for part in self.image.parts:
            yield range(part.address, part.end), _access_to(part.section)
        yield self.linked.supervisor_stack, SHARED
        for stack in self.linked.worker_stacks:
            yield range(stack.start, stack.stop + memory.WORKER_SCRATCH), PRIVATE


def _access_to(section: Section) -> int:
    return {"code": PRIVATE, "constant": Access.READ}.get(section.kind, SHARED)


class Extents:
    """Of one chip. Number 0 is none. The rows of fields follow, then nested fields' tables, then the rest."""

    def __init__(self, loaded: LoadedChip, strict: bool) -> None:
        self._vertices = vertices = loaded.executable.vertices
        self._strict = strict
        self._arch = loaded.executable.target.arch
        self._flags: dict[int, NDArray[np.uint32]] = {}  # By the identity of a section.
        is_own = (vertices.tile >= loaded.tiles.start) & (vertices.tile < loaded.tiles.stop)
        self.rows = np.flatnonzero(is_own[vertices.rows.vertex])  # Row `rows[i]` is extent i + 1.
        self._tables = np.flatnonzero(is_own[vertices.tables.vertex])
        self._first_named = 1 + len(self.rows) + len(self._tables)
        self._named: list[Extent] = []
        self.programs = {linked: self._program(linked) for linked, _ in loaded.images}

        starts = [vertices.rows.address[self.rows], vertices.tables.address[self._tables]]
        sizes = [vertices.rows.size[self.rows], vertices.tables.size[self._tables]]
        start = join([*starts, ints([each.addresses.start for each in self._named])])
        size = join([*sizes, ints([len(each.addresses) for each in self._named])])
        of_field = ints([_ACCESS_OF[field.direction] for field in vertices.classes.fields])
        accesses = of_field[vertices.rows.field[self.rows]], np.full(len(self._tables), Access.READ)
        self.table = np.zeros(self._first_named + len(self._named), probe_records.EXTENT)
        self.table["start"][1:] = start
        self.table["end"][1:] = start + size
        self.table["access"][1:] = join([*accesses, ints([each.access for each in self._named])])
        self.table["tag"] = tags_of(np.arange(len(self.table), dtype=np.uint32))

    def _add(self, *extents: Extent) -> int:
        self._named += extents
        return self._first_named + len(self._named) - len(extents)

    def _add_stacks(self, linked: TileImage, size: int) -> int:
        bounds = [
            range(stack.stop - size, stack.stop + memory.WORKER_SCRATCH) for stack in linked.worker_stacks
        ]
        return self._add(
            *(Extent("the worker's stack", each, PRIVATE, is_stack=True) for each in bounds),
            Extent("the supervisor's stack", linked.supervisor_stack, SHARED, is_stack=True),
        )

    def _program(self, linked: TileImage) -> Program:
        image, stack_size = linked.image, len(linked.worker_stacks[0])
        program = Program(linked, self._add_stacks(linked, stack_size))
        numbers = {launcher.SUPERVISOR_BASE: program.extents.start + len(linked.worker_stacks)}
        for part in image.variables:
            name, _ = part.symbol_at(0)
            if image.symbols.get(name) == part.address:
                numbers[name] = self._add(
                    Extent(f"global {name!r}", range(part.address, part.end), _access_to(part.section))
                )
        tags = dict(zip(numbers, tags_of(np.array(list(numbers.values()), np.uint32)), strict=True))
        for part in image.code:
            if id(part.section) not in self._flags:
                self._flags[id(part.section)] = _flags_of(part, self._strict)
            flags = self._flags[id(part.section)]
            program.sites(part.address, len(flags))["flags"] = flags
            for local in part.section.locals:
                site = program.site(part.address + local.offset)
                site["local_start"], site["local_size"] = local.start, local.size
            for statement in suspects(part, self._arch):
                site = program.site(part.address + statement.offset)
                site["statement_end"] = part.address + statement.end
                site["statement_keeps"] = statement.writable ^ 0xFFFFFFFF
            for relocation in part.section.relocations:
                if relocation.symbol in tags and relocation.type == relocations.ABS_20:
                    program.site(part.address + relocation.offset)["tag"] = tags[relocation.symbol]
        for vertex in self._vertices.classes.vertices:
            if vertex.entry in image.symbols and vertex.kind != "supervisor":
                site = program.site(image.symbols[vertex.entry])
                site["flags"] |= Site.VERTEX_ENTRY
                if (declared := linked.declared_stacks.get(vertex.entry, stack_size)) < stack_size:
                    site["stacks"] = self._add_stacks(linked, declared)
        program.extents = range(program.extents.start, self._first_named + len(self._named))
        return program

    def pointers(self) -> Iterator[tuple[Pieces, NDArray[np.uint32]]]:
        """The words of vertex state that hold whole pointers, and their tags."""
        vertices, fields = self._vertices, self._vertices.classes.fields

        def words(
            table: RowTable, own: Ints, layouts: list[str], first: int
        ) -> tuple[Pieces, NDArray[np.uint32]]:
            is_whole = np.array([each not in SCALES for each in layouts], np.bool_)
            chosen = np.flatnonzero(is_whole[table.field[own]])
            addresses = (
                vertices.tile[table.vertex[own[chosen]]] * memory.TILE_STRIDE + table.pointer[own[chosen]]
            )
            return Pieces.of(addresses, np.full(len(chosen), 4)), self.table["tag"][first + chosen]

        yield words(vertices.rows, self.rows, [each.row_layout or each.layout for each in fields], 1)
        yield words(vertices.tables, self._tables, [each.layout for each in fields], 1 + len(self.rows))

    def of_vertices(self, vertices: range) -> Ints:
        """The extents of their rows, if they are on this chip."""
        rows = self._vertices.rows.of_vertices(vertices)
        return 1 + np.arange(*np.searchsorted(self.rows, [rows.start, rows.stop]))

    def describe(self, number: int) -> Extent:
        if number >= self._first_named:
            return self._named[number - self._first_named]
        entry, is_row = self.table[number], number <= len(self.rows)
        addresses, access = range(entry["start"], entry["end"]), int(entry["access"])
        table = self._vertices.rows if is_row else self._vertices.tables
        row = self.rows[number - 1] if is_row else self._tables[number - 1 - len(self.rows)]
        vertex, field = int(table.vertex[row]), self._vertices.classes.fields[table.field[row]]
        name = f"field {field.name!r}"
        if not is_row:
            return Extent(
                f"the list of rows of {name}",
                addresses,
                access,
                descriptor_size(field.row_layout),
                vertex=vertex,
            )
        if field.nested:
            name = f"row {row - table.of_field(vertex, table.field[row]).start} of {name}"
        is_structure = field.dtype == "uint8" and field.element_size > 1
        return Extent(name, addresses, access, field.element_size, vertex=vertex, is_structure=is_structure)

    def nearest(self, program: Program, vertices: range, address: int) -> Extent:
        """For a pointer without a tag: what holds the address, or else the closest row of these vertices."""
        rows = self.of_vertices(vertices)
        outputs_first = np.argsort(self.table["access"][rows] != OUTPUT, kind="stable")
        numbers = join([rows[outputs_first], program.extents])
        start, end = (self.table[edge][numbers].astype(np.int64) for edge in ("start", "end"))
        distance = np.maximum(2 * (start - address), address + 1 - end)  # Overruns are likelier.
        return self.describe(int(numbers[np.maximum(distance, 0).argmin()]))
