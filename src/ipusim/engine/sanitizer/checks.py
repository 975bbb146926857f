"""Runs an engine under the sanitizer: sets the shadows up, and turns the checks' stops into findings."""

import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ipusim.arch.memory import TILE_STRIDE
from ipusim.engine import faults
from ipusim.engine.instruments import Instrument
from ipusim.engine.sanitizer.extents import Extents, Program
from ipusim.engine.sanitizer.fields import Fields, Planes
from ipusim.engine.sanitizer.findings import Finding, Party, Reporter, context_of, pc_of
from ipusim.engine.sanitizer.flow import Flow
from ipusim.engine.sanitizer.idioms import excuse_of_load, excuse_of_store
from ipusim.engine.sanitizer.settings import Sanitizer
from ipusim.engine.sanitizer.traffic import Mistake, lost_words
from ipusim.engine.steps import Compute, Step
from ipusim.engine.transfers import Cost
from ipusim.engine.unwinding import frames_at
from ipusim.errors import TileFault
from ipusim.graph.runs import ints
from ipusim.isa import COISSUE_BIT
from ipusim.machine.faults import Fault
from ipusim.machine.probes.layout import ROW_BITS, STAMP_CLOCK, Access, Origin, Problem, Traffic
from ipusim.machine.probes.shadows import Shadows
from ipusim.machine.regions import Code
from ipusim.machine.state import SUPERVISOR
from ipusim.machine.tile import Context

if TYPE_CHECKING:
    from ipusim.engine.engine import Engine

_ANOMALIES = ("NaN or other invalid operation", "division by zero", "overflow")
_USES = {
    Problem.POISONED_ADDRESS: "decides an address",
    Problem.POISONED_BRANCH: "decides a branch",
    Problem.POISONED_TRAP: "goes into arithmetic that can trap",
}
_VERBS = {False: "reads", True: "writes"}
_HOLDERS = ("variable", "constant", "temporary", "global")


class Checks(Instrument):
    probe, stop = "checker", Fault.CHECK

    def __init__(self, engine: "Engine") -> None:
        super().__init__(engine)
        wanted, build = engine.options.sanitize, self.build
        self._settings = wanted if isinstance(wanted, Sanitizer) else Sanitizer()
        self._planes, self._extents = Planes(self.chips), Extents(build, self._settings.strict)
        self._fields = functools.cache(lambda step: Fields(build, step, self._planes))
        self._step: Compute | None = None
        self._findings: dict[object, Finding] = {}
        self._fatal: list[Finding] = []
        self._learnt: list[tuple[Any, int]] = []  # Sites, and the flags that this run has given them.
        self._excuses: dict[tuple[Program, int, bool], int] = {}
        for number, chip in enumerate(self.chips.chips):
            chip.stepper.on_phase_end = functools.partial(self._check_exchange, number)
        for linked, tiles in build.tiles_by_system.items():
            self._set_up(self._extents.programs[linked], tiles)
        for addresses, tags in self._extents.pointers():
            self._planes.write("labels", (addresses, np.full(len(addresses), 4)), tags.copy().view(np.uint8))
        blocks = slice(build.blocks.variable_blocks)
        variables = build.requests.tile[blocks] * TILE_STRIDE + build.block_address[blocks]
        self._planes.fill("poison", (variables, build.blocks.size[blocks]), 0xFF)

    def _set_up(self, program: Program, tiles: Any) -> None:
        for addresses, access in program.memory_map():
            runs = tiles * TILE_STRIDE + addresses.start, np.full(len(tiles), len(addresses))
            self._planes.fill("access", runs, access)
        for chip, first, part in self.chips.by_chip(tiles):
            checks, own = chip.storage.tiles["checks"], tiles[part] - first
            checks["sites"][own], checks["stacks"][own] = program.block.address, program.stacks
            checks["extents"][own] = self._extents.table.ctypes.data
            checks["extent_count"][own] = len(self._extents.table)

    def _shadows(self, tile: int) -> tuple[Shadows, int]:
        chip, local = divmod(tile, self.build.target.tiles)
        return self._planes.shadows[chip], local

    def _reporter(self, tile: int) -> Reporter:
        return Reporter(self.build, self._extents, tile, self._step)

    # Findings

    def _is_suppressed(self, finding: Finding) -> bool:
        image, parties = self.build.placement.linked[finding.tile].image, (finding, finding.other or finding)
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
        self._findings.setdefault((finding.kind, places, finding.pc or finding.detail), finding)
        return True

    def begin_run(self) -> None:
        self._findings, self._fatal = {}, []
        for site, flags in self._learnt:
            site["flags"] &= ~np.uint32(flags)
        self._learnt = []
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

    def results(self) -> dict[str, Any]:
        excused = {place for program in self._extents.programs.values() for place in program.take_excused()}
        return {"findings": list(self._findings.values()), "excused": len(excused)}

    # While code runs

    def serve(self, tile: int, context: Context) -> bool:
        (shadows, local), program = (
            self._shadows(tile),
            self._extents.programs[self.build.placement.linked[tile]],
        )
        checks, reporter = shadows.checks[local], self._reporter(tile)
        problem, details, pc = Problem(checks["problem"]), checks["details"], context.pc
        if problem is Problem.POISONED_TRAP and context.tile.read(pc, 1, np.uint32)[0] & COISSUE_BIT:
            pc += 4  # Arithmetic is the second half of a bundle.
        site = program.site(pc)
        if site["flags"] & 1 << problem:
            return True
        thread = SUPERVISOR if context.worker is None else context.worker
        if problem in _USES:
            user = reporter.party(thread, pc)
            label = int(checks["label"])
            finding = reporter.poisoned(label, shadows.origin(local, label), user, _USES[problem])
        elif problem in (Problem.BAD_LOAD, Problem.BAD_STORE):
            finding = reporter.bad_access(details, "reads" if problem is Problem.BAD_LOAD else "writes")
        elif problem is Problem.CHANGED_REGISTER:
            party = reporter.party(thread, pc)
            finding = reporter.changed_registers(int(checks["label"]), int(details["pc"]), party)
        elif not (race := self._race(program, context, problem, details, reporter)):
            return True
        else:
            finding = race
        faults.trace(finding, self.build, context, self._step)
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
        learnt = False
        for pc, stores in ((context.pc, own_stores), (rival, rival_stores)):
            site = program.site(pc)
            if flags := self._excuse(program, context, pc, stores) & ~int(site["flags"]):
                self._mark(site, flags)
                learnt = True
        return None if learnt else reporter.race(details, _VERBS[own_stores], _VERBS[rival_stores])

    def _excuse(self, program: Program, context: Context, pc: int, stores: bool) -> int:
        """The `Site` flags of an access that is in a race."""
        if self._settings.strict:
            return 0
        if (program, pc, stores) not in self._excuses:
            code = Code(context.tile.storage.memory(context.tile.id))
            flow = Flow(code, program.image, self.build.target.arch)
            self._excuses[program, pc, stores] = (excuse_of_store if stores else excuse_of_load)(flow, pc)
        return self._excuses[program, pc, stores]

    def _check_exchange(self, chip: int) -> None:
        shadows, first = self._planes.shadows[chip], chip * self.build.target.tiles
        logs = {
            tile: shadows.take_traffic(tile)
            for tile in np.flatnonzero(shadows.checks["traffic_count"]).tolist()
        }
        for tile, address, detail in (*lost_words(logs, first), *self._stray_words(logs, first)):
            if tile in self.build.placement.linked and self._step:
                reporter, wiring = self._reporter(tile), self.build.wiring
                finding = reporter.finding("exchange", detail, Party(None, 0, None), address)
                vertices = np.flatnonzero((wiring.tile == tile) & (wiring.step == self._step.number))
                if not self._report(
                    reporter.name_vertex(finding, int(vertices[-1]) if len(vertices) else None)
                ):
                    return

    def _stray_words(self, logs: dict[int, Any], first: int) -> Iterator[Mistake]:
        for local, log in logs.items():
            tile = first + local
            for _, _, count, sender, start, stride in log[log["kind"] == Traffic.STORED].tolist():
                size = (count - 1) * stride + 1
                if (
                    self._planes.read("access", (ints([tile * TILE_STRIDE + start]), ints([size])))
                    & Access.FIELD
                ).all():
                    continue
                live = self.build.tile(tile).live(self._step.compute_set if self._step else None)
                homes = [each.range for each in live if each.kind in _HOLDERS]
                stray = [
                    at
                    for at in range(start, start + size, stride or 4)
                    if not any(at in home for home in homes)
                ]
                if stray:
                    landing = f"{stray[0]:#x} on tile {tile}, outside any variable"
                    detail = f"a word from tile {first + sender} lands at {landing}"
                    yield Mistake(
                        tile, stray[0], detail + f", as do {len(stray) - 1} more" * (len(stray) > 1)
                    )

    # Around a step

    def observe(self, step: Step, perform: Callable[[], Cost]) -> Cost:
        if not isinstance(step, Compute):
            return perform()
        self._step, fields = step, self._fields(step)
        fields.open()
        try:
            cost = perform()
            self._check_outputs(fields)
            if self._settings.log_floating_point:
                self._log_anomalies()
        finally:
            fields.close()
            self._step = None
        if self._fatal:
            raise self._fatal[0]
        return cost

    def _check_outputs(self, fields: Fields) -> None:
        addresses, labels = fields.spoiled_outputs()
        kinds = labels & (Origin.COMPUTED | Origin.OUTSIDE | (1 << ROW_BITS) - 1)
        for index in np.sort(np.unique(kinds, return_index=True)[1]).tolist():
            (tile, address), label = divmod(int(addresses[index]), TILE_STRIDE), int(labels[index])
            (shadows, local), reporter = self._shadows(tile), self._reporter(tile)
            origin = shadows.origin(local, label)
            # The rest of the word may just be unwritten.
            extent, use = reporter.output(
                int(origin["address"])
                if origin["address"] ^ address < 4 and not label & Origin.OUTSIDE
                else address
            )
            if extent.is_structure and not label & (Origin.COMPUTED | Origin.OUTSIDE):
                continue  # It may be padding.
            stamp = shadows.last_store(local, address & ~3)
            writer = reporter.party(context_of(stamp), pc_of(stamp))
            finding = reporter.poisoned(label, origin, writer, use)
            finding.location = finding.location or (finding.other or finding).location
            finding.clock = stamp >> STAMP_CLOCK if finding.worker == writer.worker else None
            if not self._report(reporter.name_vertex(finding, extent.vertex)):
                return

    def _log_anomalies(self) -> None:
        firsts = np.concatenate(
            [shadows.checks["anomalies"][: self.build.target.tiles] for shadows in self._planes.shadows]
        )
        for column, what in zip(firsts.T, _ANOMALIES, strict=True):
            tiles = np.flatnonzero(column["pc"])
            if len(tiles) and what not in self._findings:
                tile = int(tiles[column["clock"][tiles].argmin()])
                reporter = self._reporter(tile)
                party = reporter.party(column["context"][tile], column["pc"][tile])
                finding = reporter.finding("floating-point", f"the first {what} of the run", party)
                if not self._is_suppressed(finding):
                    self._findings[what] = finding
        for shadows in self._planes.shadows:
            shadows.checks["anomalies"]["pc"] = 0
