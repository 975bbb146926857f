"""The extents of memory that pointers are made for, and the places where such pointers are born."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipusim.arch import memory
from ipusim.device import is_system_file
from ipusim.engine.build import Build
from ipusim.engine.state import descriptor_size
from ipusim.engine.system import LAUNCH, Linked
from ipusim.engine.wiring import SCALED, Column, Wiring
from ipusim.graph.runs import Ints, ints, ramp
from ipusim.machine.host.memory import Block
from ipusim.machine.probes import layout
from ipusim.machine.probes.layout import Access, Site
from ipusim.machine.probes.tags import tags_of
from ipusim.machine.state import CODE_WORDS
from ipusim.objects import relocations
from ipusim.objects.model import Section, Traits

PRIVATE = Access.READ | Access.WRITE
SHARED = PRIVATE | Access.SHARED
INPUT, OUTPUT = Access.READ | Access.FIELD, SHARED | Access.OUTPUT | Access.FIELD
MEMBER = SHARED | Access.FIELD  # A plain `Vector` is state of the vertex, which may write it.


def access_of_rows(wiring: Wiring) -> Ints:
    kinds = {"input": INPUT, "output": OUTPUT, "inout": OUTPUT, "plain": MEMBER}
    return ints([kinds[column.field.direction] for column in wiring.columns.values()])[wiring.row_column]


class Extent(NamedTuple):
    """As messages describe it."""

    name: str
    addresses: range
    access: int
    item: int = 1  # Bytes of an element.
    is_stack: bool = False
    vertex: int | None = None  # Its index in `Wiring.instances`.
    is_structure: bool = False


class Program:
    """What the sanitizer knows of the code of some tiles."""

    def __init__(self, linked: Linked, stacks: int) -> None:
        self.linked, self.image, self.stacks = linked, linked.image, stacks
        self.block = Block(CODE_WORDS * layout.SITE.itemsize)
        self._sites = self.block.view(layout.SITE, CODE_WORDS)

    def site(self, pc: int) -> Any:
        return self._sites[(pc - memory.BASE) // 4]

    def sites(self, start: int, stop: int) -> Any:
        return self._sites[(start - memory.BASE) // 4 : (stop - memory.BASE) // 4]

    def take_excused(self) -> list[tuple[str, int] | None]:
        """The instructions that were excused since the last call, each as a symbol and an offset."""
        start, code = self.linked.spans[0]
        marks = self.sites(start, start + len(code))["excused"]
        rows = np.flatnonzero(marks)
        marks[rows] = 0
        return [self.image.symbol_at(start + 4 * row) for row in rows.tolist()]

    def describe_code(self, section: Section, start: int, strict: bool) -> None:
        """Pass on to the checks what the compiler knows about a section."""
        stop = start + len(section.data)
        for row, following in itertools.zip_longest(section.lines, section.lines[1:]):
            sites = self.sites(start + row.offset, start + following.offset if following else stop)
            if Traits.COMPILED in row.traits:
                sites["flags"] |= np.uint32(Site.RELIES_ON_CONVENTION)
                if Traits.VOLATILE not in row.traits:
                    sites["flags"] |= np.uint32(Site.PLAIN)
        files = [row.frames[-1].file for row in section.lines if row.frames]
        is_runtime = bool(files) and all(map(is_system_file, files))
        if strict or is_runtime:  # Our runtime never reads ahead, so its caller can be named at once.
            self.sites(start, stop)["flags"] |= np.uint32(Site.READS_EXACTLY)
        if start == self.image.symbols[LAUNCH]:
            self.sites(start, stop)["flags"] |= np.uint32(Site.RELIES_ON_CONVENTION)
        for address in self.image.symbols.values() if not is_runtime else ():
            if start <= address < stop and Traits.COMPILED not in section.traits_at(address - start):
                self.site(address)["flags"] |= Site.ROUTINE_ENTRY

    def memory_map(self) -> Iterator[tuple[range, int]]:
        """What any vertex may reach."""
        for section, (start, data) in zip(self.image.sections, self.image.segments, strict=True):
            kind = {"code": PRIVATE, "constant": Access.READ}.get(section.kind, SHARED)
            yield range(start, start + len(data)), kind
        yield self.linked.supervisor_stack, SHARED
        for stack in self.linked.worker_stacks:
            yield range(stack.start, stack.stop + memory.WORKER_SCRATCH), PRIVATE


class Extents:
    """Number 0 is no extent. The rows of fields follow, then the tables of nested fields, then the rest."""

    def __init__(self, build: Build, strict: bool) -> None:
        self._build, wiring = build, build.wiring
        self._strict = strict
        self._nested = [column for column in wiring.columns.values() if column.field.nested]
        tables = [self._table(column) for column in self._nested]
        self._first_named = 1 + len(wiring.row_bytes) + sum(len(starts) for starts, _ in tables)
        self._named: list[Extent] = []
        self.programs = {
            linked: self._program(linked, tiles[0]) for linked, tiles in build.tiles_by_system.items()
        }

        self.table = np.zeros(self._first_named + len(self._named), layout.EXTENT)
        named = ints([(each.addresses.start, len(each.addresses)) for each in self._named]).reshape(-1, 2).T
        starts, sizes = map(
            np.concatenate, zip((build.row_address, wiring.row_bytes), *tables, named, strict=True)
        )
        self.table["start"][1:], self.table["end"][1:] = starts, starts + sizes
        self.table["access"][1:] = Access.READ
        self.table["access"][1 : 1 + len(wiring.row_bytes)] = access_of_rows(wiring)
        self.table["access"][self._first_named :] = [each.access for each in self._named]
        self.table["tag"] = tags_of(np.arange(len(self.table), dtype=np.uint32))

    def _table(self, column: Column) -> tuple[Ints, Ints]:
        build, states = self._build, self._build.states
        starts = build.launch_address[states.launch_of[column.members]] + states.table_offsets[column]
        return starts, column.counts * descriptor_size(column.field.row_layout)

    def _add(self, *extents: Extent) -> int:
        self._named += extents
        return self._first_named + len(self._named) - len(extents)

    def _add_stacks(self, linked: Linked, size: int | None = None) -> int:
        bounds = [
            range(stack.start if size is None else stack.stop - size, stack.stop)
            for stack in linked.worker_stacks
        ]
        return self._add(
            *(
                Extent(
                    "the worker's stack",
                    range(each.start, each.stop + memory.WORKER_SCRATCH),
                    PRIVATE,
                    1,
                    True,
                )
                for each in bounds
            ),
            Extent("the supervisor's stack", linked.supervisor_stack, SHARED, is_stack=True),
        )

    def _program(self, linked: Linked, tile: int) -> Program:
        program, image = Program(linked, self._add_stacks(linked)), linked.image
        system = self._build.placement.own_system(int(tile))
        for vertex in self._build.wiring.classes:
            if vertex.entry in image.symbols and vertex.kind != "supervisor":
                site = program.site(image.symbols[vertex.entry])
                site["flags"] |= Site.VERTEX_ENTRY
                declared = system.selection.stack_usage(vertex.entry) if system else None
                if declared is not None and declared < len(linked.worker_stacks[0]):
                    site["stacks"] = self._add_stacks(linked, declared)
        numbers = {"__supervisor_base": program.stacks + len(linked.worker_stacks)}
        for section, (start, data) in zip(image.sections, image.segments, strict=True):
            if (
                section.kind != "code"
                and (found := image.symbol_at(start))
                and image.symbols.get(found[0]) == start
            ):
                access = Access.READ if section.kind == "constant" else SHARED
                numbers[found[0]] = self._add(
                    Extent(f"global {found[0]!r}", range(start, start + len(data)), access)
                )
        for section, (start, _) in zip(image.sections, image.segments, strict=True):
            if section.kind != "code":
                continue
            for relocation in section.relocations:
                if relocation.type == relocations.ABS_20 and relocation.symbol in numbers:
                    number = np.array([numbers[relocation.symbol]], np.uint32)
                    program.site(start + relocation.offset)["tag"] = tags_of(number)[0]
            program.describe_code(section, start, self._strict)
        return program

    def pointers(self) -> Iterator[tuple[Ints, NDArray[np.uint32]]]:
        """The chip addresses of the words of vertex state that hold pointers, and their tags."""
        build, tags, table = self._build, self.table["tag"], 1 + len(self._build.wiring.row_bytes)
        for column in build.wiring.columns.values():
            field, origin = column.field, build.wiring.tile[column.members] * memory.TILE_STRIDE
            at, rows = origin + build.state_address[column.members] + field.offset, tags[1:][column.rows]
            if field.nested:
                if field.layout not in SCALED:
                    yield at + 4 * (field.row_layout is None), tags[table : table + len(at)]
                table += len(at)
                member, index = ramp(column.counts)
                at = (origin + self._table(column)[0])[member] + index * descriptor_size(field.row_layout)
            if (field.row_layout or field.layout) not in SCALED:
                yield at, rows

    def describe(self, number: int) -> Extent:
        if number >= self._first_named:
            return self._named[number - self._first_named]
        wiring, entry, row = self._build.wiring, self.table[number], number - 1
        addresses, access = range(entry["start"], entry["end"]), int(entry["access"])
        if row < len(wiring.row_bytes):
            column, vertex = wiring.column_of(row), int(wiring.row_vertex[row])
            field, name = column.field, f"field {column.field.name!r}"
            name = f"row {row - column.rows_of(vertex).start} of {name}" if field.nested else name
            is_structure = field.dtype == "uint8" and field.element_size > 1
            return Extent(name, addresses, access, field.element_size, False, vertex, is_structure)
        row -= len(wiring.row_bytes)
        column, vertex = [(each, int(member)) for each in self._nested for member in each.members][row]
        item = descriptor_size(column.field.row_layout)
        return Extent(
            f"the list of rows of field {column.field.name!r}", addresses, access, item, False, vertex
        )

    def nearest(self, tile: int, rows: Ints, address: int) -> Extent:
        """For a pointer without a tag: what holds the address, or else the closest of these rows."""
        stacks = self.programs[self._build.placement.linked[tile]].stacks
        following = (each.stacks for each in self.programs.values() if each.stacks > stacks)
        numbers = np.concatenate([rows + 1, np.arange(stacks, min(following, default=len(self.table)))])
        start, end = (self.table[edge][numbers].astype(np.int64) for edge in ("start", "end"))
        distance = np.maximum(
            np.maximum(2 * (start - address), address + 1 - end), 0
        )  # Overruns are likelier.
        return self.describe(int(numbers[distance.argmin()]))
