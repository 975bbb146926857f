"""What the checks have noticed, in words and with source lines."""

import functools
from typing import Any, NamedTuple

from ipusim.arch import memory
from ipusim.arch.target import WORKERS
from ipusim.errors import TileFault
from ipusim.executable.steps import Compute
from ipusim.machine.probes.checker.registers import UNSET_ACCUMULATORS, UNSET_REGISTERS
from ipusim.machine.probes.checker.shadows import Shadows
from ipusim.machine.state import probe_records
from ipusim.machine.state.probe_records import CALLEE_SAVED, Access, Origin
from ipusim.machine.state.records import SINK
from ipusim.runtime import diagnosis
from ipusim.runtime.backtrace import frames_at, users_location
from ipusim.runtime.loaded_chip import LoadedChip
from ipusim.sanitizer.extents import Extent, Extents
from ipusim.sanitizer.statements import names_of

_ROW = (1 << probe_records.ROW_BITS) - 1


class Party(NamedTuple):
    """Who made an access, and where."""

    worker: int | None
    pc: int
    location: str | None

    def __str__(self) -> str:
        who = "the supervisor" if self.worker is None else f"worker {self.worker}"
        return f"{who} at {self.location or hex(self.pc)}"


class Finding(TileFault):
    """A fault that only the sanitizer sees. `other` is the other side of a race, or a value's use."""

    other: Party | None = None
    clock: int | None = None  # Of the store, if it was found in an output after the vertex had ended.


def pc_of(stamp_or_label: int) -> int:
    return memory.BASE + 4 * (stamp_or_label & _ROW)


def context_of(stamp: int) -> int:
    return stamp >> probe_records.STAMP_CONTEXT & 7


def _place(extent: Extent, address: int) -> str:
    index, count = (address - extent.addresses.start) // extent.item, len(extent.addresses) // extent.item
    if extent.vertex is None and not extent.is_local:
        return f"byte {index} of {extent.name}, which has {count} bytes"
    return f"index {index} of {extent.name}, which has {count} element{'' if count == 1 else 's'}"


class Reporter:
    """For one tile in one step."""

    def __init__(
        self, loaded: LoadedChip, extents: Extents, shadows: Shadows, tile: int, step: Compute | None
    ) -> None:
        self._local_at = functools.partial(shadows.local_at, tile - loaded.tiles.start)
        self._executable = loaded.executable
        self._extents = extents
        self._tile = tile
        self._program = extents.programs[loaded.image_of(tile)]
        self._image = self._program.image
        self.vertices = self._executable.vertices.on_tiles(
            step.vertices if step else range(0), range(tile, tile + 1)
        )

    def party(self, context: int, pc: int) -> Party:
        location = users_location(frames_at(self._image, pc))
        return Party(int(context) if context < WORKERS else None, int(pc), location)

    def extent(self, address: int, number: int = 0) -> Extent:
        if number >= probe_records.FIRST_LOCAL:
            start = 4 * (int(number) - probe_records.FIRST_LOCAL)
            return self._program.local(start, self._local_at(start))
        if number:
            return self._extents.describe(int(number))
        return self._extents.nearest(self._program, self.vertices, address)

    def finding(self, kind: str, detail: str, party: Party, address: int | None = None) -> Finding:
        finding = Finding(kind, detail, self._tile, party.worker, party.pc, address)
        finding.location = party.location
        return finding

    def name_vertex(self, finding: Finding, vertex: int | None) -> Finding:
        """For a finding that is made after the vertex has ended."""
        if vertex is not None:
            diagnosis.name_vertex(finding, self._executable, vertex)
        return finding

    def bad_access(self, details: Any, verb: str) -> Finding:
        address, party = int(details["address"]), self.party(details["context"], details["pc"])
        extent = self.extent(address, details["extent"])
        if extent.is_stack and address < extent.addresses.start:
            scratch = memory.WORKER_SCRATCH if party.worker is not None else 0
            top = extent.addresses.stop - scratch
            declared = top - extent.addresses.start
            detail = f"{verb} {top - address} bytes down {extent.name}, but only {declared} are declared"
            return self.finding("stack-overflow", detail, party, address)
        detail = f"{verb} {_place(extent, address)}"
        if address in extent.addresses and not extent.access & Access.WRITE:
            detail += " and is " + ("a constant" if extent.vertex is None else "an Input")
        return self.finding("out-of-bounds", detail, party, address)

    def changed_registers(self, changed: int, routine: int, party: Party) -> Finding:
        """`changed` has a bit for each of the callee-saved registers."""
        names = [f"${file}{number}" for bit, (file, number) in enumerate(CALLEE_SAVED) if changed >> bit & 1]
        name, _ = self._image.symbol_at(routine) or (hex(routine), 0)
        detail = f"{name} returns with {' and '.join(names)} changed, which its caller expects it to keep"
        return self.finding("calling-convention", detail, party)

    def undeclared_registers(self, changed: int, party: Party) -> Finding:
        detail = f"an asm statement changes {names_of(changed)}, which it declares as no output or clobber"
        return self.finding("calling-convention", detail, party)

    def race(self, details: Any, verb: str, other_verb: str) -> Finding:
        address, rival = int(details["address"]), int(details["rival"])
        party, other = (
            self.party(details["context"], details["pc"]),
            self.party(context_of(rival), pc_of(rival)),
        )
        word = f"the word at {_place(extent := self.extent(address, details['extent']), address)}"
        word = word if address in extent.addresses else f"the word at {address:#x}"
        detail = f"{party} {verb} and {other} {other_verb} {word}, with nothing to order them"
        finding = self.finding("race", detail, party, address)
        finding.other = other
        if extent.vertex is not None and extent.item < 4:
            finding.notes.append("a store of less than 32 bits reads and rewrites its whole word")
        return finding

    def poisoned(self, label: int, origin: Any, user: Party, use: str) -> Finding:
        """`origin` is the record that the label points to, and `use` what the value does."""
        pc = pc_of(label)
        if (unset := (label & _ROW) - (UNSET_REGISTERS & _ROW)) >= 0:
            source = f"register ${'ma'[unset // SINK % 2]}{unset % SINK}, which this vertex has not set"
            if unset == UNSET_ACCUMULATORS - UNSET_REGISTERS:
                source = "the accumulators, which this vertex has not cleared"
            elif unset % SINK >= 12:
                source = "a variable that is never assigned on this path"
            return self.finding(
                "uninitialised", f"an uninitialised value {use}; it comes from {source}", user
            )
        # Another load may have taken the record over, and then only the line is known.
        reader = self.party(
            origin["context"] if origin["pc"] == pc else WORKERS if user.worker is None else user.worker, pc
        )
        address = int(origin["address"])
        if not label & Origin.OUTSIDE:
            extent = self.extent(address, origin["extent"])
            source = extent.name if extent.is_stack else _place(extent, address)
            source = source if origin["pc"] == pc else "memory"
            detail = f"an uninitialised value {use}; it was read by {reader} from {source}"
            finding = self.finding("uninitialised", detail, user)
            finding.other = reader
            return finding
        if origin["pc"] != pc:
            finding = self.finding("out-of-bounds", "reads outside a field", reader)
        elif origin["rival"]:
            finding = self.race(origin, "reads", "writes")
        else:
            finding = self.bad_access(origin, "reads")
        finding.notes.append(f"the value {use}, by {user}")
        finding.other = finding.other or user
        return finding

    def output(self, address: int) -> tuple[Extent, str]:
        extent = self.extent(address)
        return extent, f"reaches index {(address - extent.addresses.start) // extent.item} of {extent.name}"
