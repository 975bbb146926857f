"""Runs one chip under the sanitizer: sets the shadows up, and turns the checks' stops into findings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ipusim.arch.memory import TILE_STRIDE
from ipusim.arrays import Ints, ints
from ipusim.errors import TileFault
from ipusim.executable.memory_map import Use
from ipusim.executable.model import Executable
from ipusim.executable.pieces import Pieces
from ipusim.executable.steps import Action, Compute, Undefine
from ipusim.isa import COISSUE_BIT
from ipusim.machine.core.probe import Probe
from ipusim.machine.probes.checker.probe import Checker
from ipusim.machine.probes.checker.statements import StatementChecker
from ipusim.machine.run.orders import Task
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.probe_records import (
    ROW_BITS,
    STAMP_CLOCK,
    STEP_FIELDS,
    Access,
    Origin,
    Plane,
    Problem,
    Traffic,
)
from ipusim.machine.state.tile import Context, context_index
from ipusim.runtime import diagnosis
from ipusim.runtime.backtrace import frames_at
from ipusim.runtime.clocks import Cost
from ipusim.runtime.express import Order
from ipusim.runtime.instrument import Instrument
from ipusim.runtime.loaded_chip import LoadedChip
from ipusim.runtime.position import Position
from ipusim.sanitizer.extents import Extents, Program
from ipusim.sanitizer.fields import POISONED, Fields, Planes
from ipusim.sanitizer.findings import Finding, Party, Reporter, context_of, pc_of
from ipusim.sanitizer.flow import Flow
from ipusim.sanitizer.idioms import excuse_of_load, excuse_of_store
from ipusim.sanitizer.settings import Sanitizer
from ipusim.sanitizer.statements import suspects
from ipusim.sanitizer.traffic import Mistake, lost_words

_ANOMALIES = ("NaN or other invalid operation", "division by zero", "overflow")
_USES = {
    Problem.POISONED_ADDRESS: "decides an address",
    Problem.POISONED_BRANCH: "decides a branch",
    Problem.POISONED_TRAP: "goes into arithmetic that can trap",
}
_VERBS = {False: "reads", True: "writes"}
_HOLDERS = (Use.VARIABLE, Use.CONSTANT, Use.TEMPORARY, Use.GLOBAL)


@dataclass(frozen=True)
class Checking:
    settings: Sanitizer
    probe: type[Probe] = Checker
    shadows: int = 6

    def attach(self, loaded: LoadedChip) -> Instrument:
        return Checks(loaded, self.settings)


def checking(executable: Executable, settings: Sanitizer) -> Checking:
    parts = {id(part.section): part for linked in executable.memory.images for part in linked.image.code}
    has_suspects = any(any(suspects(part, executable.target.arch)) for part in parts.values())
    return Checking(settings, StatementChecker if has_suspects else Checker)


class _Dated(NamedTuple):
    """A finding, and when it was made."""

    action: int  # How many had ended in the run.
    clock: int  # Where that decides between chips.
    finding: Finding


class Report(NamedTuple):
    findings: dict[object, _Dated]  # One for each place.
    excused: set[tuple[str, int] | None]


def merge(reports: Sequence[Report]) -> tuple[list[Finding], int]:
    """The first finding of each place on any chip, and the number of instructions that were excused."""
    firsts: dict[object, Finding] = {}
    for place, dated in sorted(
        (item for each in reports for item in each.findings.items()), key=lambda item: item[1][:2]
    ):
        firsts.setdefault(place, dated.finding)
    return list(firsts.values()), len(set().union(*(each.excused for each in reports)))


class Checks(Instrument):
    stop = Fault.CHECK

    def __init__(self, loaded: LoadedChip, settings: Sanitizer) -> None:
        super().__init__(loaded)
        self._settings = settings
        self._planes = Planes(loaded)
        self._shadows = self._planes.shadows
        self._shadows.checks["logs_anomalies"] = settings.log_floating_point
        self._extents = Extents(loaded, settings.strict)
        self._fields: dict[Compute, Fields] = {}
        self._step: Compute | None = None
        self._actions = 0
        self._findings: dict[object, _Dated] = {}
        self._fatal: list[Finding] = []
        self._learnt: list[tuple[Any, int]] = []  # Sites, and the flags that this run has given them.
        self._learnt_by_tile: dict[int, int] = {}  # How many of those a tile's last race was judged by.
        self._excuses: dict[tuple[Program, int, bool], int] = {}
        loaded.chip.after_exchange(self._check_exchange)
        for linked, tiles in loaded.images:
            self._set_up(self._extents.programs[linked], tiles)
        for words, tags in self._extents.pointers():
            self._planes.write(Plane.LABELS, words, tags.view(np.uint8))
        self._planes.fill(Plane.POISON, self.executable.memory.variable_memory(loaded.tiles), POISONED)

    def _set_up(self, program: Program, tiles: Ints) -> None:
        reachable = ints(
            [(addresses.start, len(addresses), access) for addresses, access in program.memory_map()]
        )
        for access in set(reachable[:, 2].tolist()):
            start, size, _ = reachable[reachable[:, 2] == access].T
            addresses = np.add.outer(tiles * TILE_STRIDE, start).ravel()
            self._planes.fill(Plane.ACCESS, Pieces.of(addresses, np.tile(size, len(tiles))), access)
        checks, own = self._shadows.checks, tiles - self.loaded.tiles.start
        checks["sites"][own] = program.block.address
        checks["stacks"][own] = program.extents.start
        checks["extents"][own] = self._extents.table.ctypes.data
        checks["extent_count"][own] = len(self._extents.table)

    def _reporter(self, tile: int) -> Reporter:
        return Reporter(self.loaded, self._extents, self._shadows, tile, self._step)

    # Findings

    def _is_suppressed(self, finding: Finding) -> bool:
        image = self.loaded.image_of(finding.tile).image
        parties = finding, finding.other or finding
        names = [frame.function for party in parties for frame in frames_at(image, party.pc)]
        locations = [party.location for party in parties if party.location]
        return self._settings.suppresses(finding.kind, locations, [*names, finding.vertex or ""])

    def _report(self, finding: Finding) -> bool:
        """Whether the run goes on."""
        if self._is_suppressed(finding):
            return True
        if not self._settings.collect:
            self._fatal.append(finding)
            return False
        places = frozenset(party.location or party.pc for party in (finding, finding.other or finding))
        self._findings.setdefault(
            (finding.kind, places, finding.pc or finding.detail), _Dated(self._actions, 0, finding)
        )
        return True

    def begin_run(self) -> None:
        self._actions = 0
        self._findings = {}
        self._fatal = []
        for site, flags in self._learnt:
            site["flags"] &= ~np.uint32(flags)
        self._learnt = []
        self._learnt_by_tile = {}
        for program in self._extents.programs.values():
            program.take_excused()

    def _mark(self, site: Any, flags: int) -> None:
        site["flags"] |= flags
        self._learnt.append((site, flags))

    def cause_of(self, fault: TileFault) -> TileFault | None:
        """A mistake in an exchange is noticed late, so it comes before whatever followed from it."""
        found, self._fatal = self._fatal, []
        own = [
            each
            for each in found
            if each.kind == "exchange" or (fault.kind == "trap" and each.tile == fault.tile)
        ]
        return own[0] if own else None

    def report(self) -> Report:
        excused = {place for program in self._extents.programs.values() for place in program.take_excused()}
        for dated in self._findings.values():
            self.loaded.name_chip(dated.finding)
        return Report(self._findings, excused)

    # While code runs

    def serve(self, tile: int, context: Context) -> bool:
        program = self._extents.programs[self.loaded.image_of(tile)]
        checks = self._shadows.checks[context.tile.id]
        reporter = self._reporter(tile)
        problem, details, pc = Problem(checks["problem"]), checks["details"], context.pc
        if problem is Problem.POISONED_TRAP and context.tile.read(pc, 1, np.uint32)[0] & COISSUE_BIT:
            pc += 4  # Arithmetic is the second half of a bundle.
        site = program.site(pc)
        if site["flags"] & 1 << problem:
            return True
        thread = context_index(context.worker)
        if problem in _USES:
            user = reporter.party(thread, pc)
            label = int(checks["label"])
            finding = reporter.poisoned(
                label, self._shadows.origin(context.tile.id, label), user, _USES[problem]
            )
        elif problem in (Problem.BAD_LOAD, Problem.BAD_STORE):
            finding = reporter.bad_access(details, "reads" if problem is Problem.BAD_LOAD else "writes")
        elif problem is Problem.CHANGED_REGISTER:
            party = reporter.party(thread, pc)
            finding = reporter.changed_registers(int(checks["label"]), int(details["pc"]), party)
        elif problem is Problem.UNDECLARED_REGISTER:
            finding = reporter.undeclared_registers(
                int(checks["label"]), reporter.party(thread, int(details["pc"]))
            )
        elif not (race := self._race(program, context, problem, details, reporter)):
            return True
        else:
            finding = race
        diagnosis.trace(finding, self.loaded, context, self._step)
        if not self._report(finding):
            return False
        self._mark(site, 1 << problem)
        return True

    def _race(
        self, program: Program, context: Context, problem: Problem, details: Any, reporter: Reporter
    ) -> Finding | None:
        """None if an access turns out to have an excuse. The checks then judge it again."""
        rival = pc_of(int(details["rival"]))
        own_stores = problem is not Problem.LOAD_AFTER_STORE
        rival_stores = problem is not Problem.STORE_AFTER_LOAD
        for pc, stores in ((context.pc, own_stores), (rival, rival_stores)):
            site = program.site(pc)
            if flags := self._excuse(program, context, pc, stores) & ~int(site["flags"]):
                self._mark(site, flags)
        # Tiles share their sites, so this one may have stopped before another's stop taught us the excuse.
        is_outdated = self._learnt_by_tile.get(context.tile.id, 0) != len(self._learnt)
        self._learnt_by_tile[context.tile.id] = len(self._learnt)
        return None if is_outdated else reporter.race(details, _VERBS[own_stores], _VERBS[rival_stores])

    def _excuse(self, program: Program, context: Context, pc: int, stores: bool) -> int:
        """The `Site` flags of an access that is in a race."""
        if self._settings.strict:
            return 0
        if (program, pc, stores) not in self._excuses:
            flow = Flow(context.tile.code, program.image, self.executable.target.arch)
            self._excuses[program, pc, stores] = (excuse_of_store if stores else excuse_of_load)(flow, pc)
        return self._excuses[program, pc, stores]

    def _check_exchange(self) -> None:
        shadows, first = self._shadows, self.loaded.tiles.start
        logs = {
            tile: shadows.take_traffic(tile)
            for tile in np.flatnonzero(shadows.checks["traffic_count"]).tolist()
        }
        for tile, address, detail in (*lost_words(logs, first), *self._stray_words(logs, first)):
            if self.executable.memory.image_of(tile) and self._step:
                reporter = self._reporter(tile)
                finding = reporter.finding("exchange", detail, Party(None, 0, None), address)
                if not self._report(reporter.name_vertex(finding, max(reporter.vertices, default=None))):
                    return

    def _stray_words(self, logs: dict[int, Any], first: int) -> Iterator[Mistake]:
        for local, log in logs.items():
            tile = first + local
            for _, _, count, sender, start, stride in log[log["kind"] == Traffic.STORED].tolist():
                size = (count - 1) * stride + 1
                access = self._planes.read(
                    Plane.ACCESS, Pieces.of(ints([tile * TILE_STRIDE + start]), ints([size]))
                )
                if (access & Access.FIELD).all():
                    continue
                live = self.executable.memory.live(tile, self._step.lifetime if self._step else None)
                homes = [each.addresses for each in live if each.use in _HOLDERS]
                stray = [
                    at
                    for at in range(start, start + size, stride or 4)
                    if not any(at in home for home in homes)
                ]
                if stray:
                    landing = f"{stray[0]:#x} on tile {tile}, outside any variable"
                    detail = f"a word from tile {first + sender} lands at {landing}"
                    yield Mistake(
                        tile, stray[0], f"{detail}, as do {len(stray) - 1} more" if stray[1:] else detail
                    )

    # Around a step

    def orders_for(self, action: Action) -> list[Order] | None:
        match action:
            case Compute() if self._settings.log_floating_point or action not in self._fields:
                return None
            case Compute():
                cells = self._shadows.step_fields.ctypes.data + np.arange(0, STEP_FIELDS.itemsize, 8)
                return [(Task.SET, (cells, ints(self._fields[action].listing)))]
            case Undefine():
                return [(Task.POISON, batch) for batch in action.pieces.batches()]
        return []

    def around(self, step: Compute, launch: Callable[[], Ints]) -> Ints:
        if step not in self._fields:
            self._fields[step] = Fields(self.loaded, step, self._extents, self._planes)
        fields = self._fields[step]
        self._step = step
        self._shadows.step_fields[0] = fields.listing
        try:
            cycles = launch()
            if self._shadows.checks["is_open"].any():
                self._check_outputs(fields)
            if self._settings.log_floating_point:
                self._log_anomalies()
        finally:
            self._shadows.close_fields()
            self._step = None
        if self._fatal:
            raise self._fatal.pop(0)
        return cycles

    def after(self, step: int, cost: Cost, position: Position) -> None:
        self._actions += 1
        if isinstance(action := self.executable.steps[step], Undefine):
            self._planes.fill(Plane.POISON, self.loaded.share_of(action.pieces), POISONED)

    def _check_outputs(self, fields: Fields) -> None:
        addresses, labels = fields.spoiled_outputs()
        kinds = labels & (Origin.COMPUTED | Origin.OUTSIDE | (1 << ROW_BITS) - 1)
        for index in np.sort(np.unique(kinds, return_index=True)[1]).tolist():
            tile, address = divmod(int(addresses[index]), TILE_STRIDE)
            local = tile - self.loaded.tiles.start
            label = int(labels[index])
            reporter = self._reporter(tile)
            origin = self._shadows.origin(local, label)
            # The rest of the word may just be unwritten.
            is_from_this_word = origin["address"] ^ address < 4 and not label & Origin.OUTSIDE
            extent, use = reporter.output(int(origin["address"]) if is_from_this_word else address)
            if extent.is_structure and not label & (Origin.COMPUTED | Origin.OUTSIDE):
                continue  # It may be padding.
            stamp = self._shadows.last_store(local, address & ~3)
            writer = reporter.party(context_of(stamp), pc_of(stamp))
            finding = reporter.poisoned(label, origin, writer, use)
            finding.location = finding.location or (finding.other or finding).location
            finding.clock = stamp >> STAMP_CLOCK if finding.worker == writer.worker else None
            if not self._report(reporter.name_vertex(finding, extent.vertex)):
                return

    def _log_anomalies(self) -> None:
        firsts = self._shadows.checks["anomalies"]
        for column, what in zip(firsts.T, _ANOMALIES, strict=True):
            tiles = np.flatnonzero(column["pc"])
            if len(tiles) and what not in self._findings:
                local = int(tiles[column["clock"][tiles].argmin()])
                reporter = self._reporter(self.loaded.tiles.start + local)
                party = reporter.party(column["context"][local], column["pc"][local])
                finding = reporter.finding("floating-point", f"the first {what} of the run", party)
                if not self._is_suppressed(finding):
                    self._findings[what] = _Dated(self._actions, int(column["clock"][local]), finding)
        firsts["pc"] = 0
