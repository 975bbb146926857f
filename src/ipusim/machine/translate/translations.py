"""Decides when code is worth translating, and keeps a chip's table of translated regions."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipusim.arch import memory
from ipusim.machine.core.setup import Setup
from ipusim.machine.host import jit
from ipusim.machine.host.builder import Module
from ipusim.machine.state.code import Code, row_of
from ipusim.machine.state.codes import Variant
from ipusim.machine.state.records import CODE_WORDS, MAX_REGIONS
from ipusim.machine.state.storage import Storage
from ipusim.machine.translate.fallback import Fallback
from ipusim.machine.translate.hints import Hint
from ipusim.machine.translate.policy import Policy
from ipusim.machine.translate.regions import RegionPlan, Survey
from ipusim.machine.translate.sites import Indices, Sites

FIRST_LOOK = 2000  # Runs of a block before it pays to look for a translation on disk.
# Translating an instruction takes as long as interpreting tens of thousands, but the cache keeps the result.
HEAT_PER_INSTRUCTION = 10_000
FIXED_COST = 40  # Of a region, in instructions.
MAX_AT_ONE_SITE = 8  # Code that keeps changing is left to the interpreter.
_UNREACHABLE_COUNT = 2**32 - 1


class _Region(NamedTuple):
    variant: Variant
    plan: RegionPlan
    words: NDArray[np.uint32]  # The native table points to this array.


def _cost(plan: RegionPlan) -> int:
    """Of translating it, in interpreted instructions."""
    return HEAT_PER_INSTRUCTION * (len(plan.words) + FIXED_COST)


def _rows(plan: RegionPlan) -> Indices:
    return np.array([row_of(address) for address, _ in plan.words])


class Translations:
    def __init__(self, storage: Storage, setup: Setup, policy: Policy) -> None:
        self._storage = storage
        self._setup = setup
        self._eager = policy == "always"
        storage.chip["first_threshold"] = {"hot": FIRST_LOOK, "always": 0, "never": _UNREACHABLE_COUNT}[
            policy
        ]
        self.sites = Sites(storage)
        self._regions: list[_Region] = []
        self._numbers: dict[tuple[Variant, RegionPlan], int] = {}
        self._fallback = Fallback()

    @property
    def regions_entered(self) -> int:
        """How many of the translated regions have run."""
        return int(self._storage.chip["regions"]["entered"][: len(self._regions)].sum())

    def consider(self, tile: int, variant: Variant, pc: int) -> None:
        """The interpreter has run the block at `pc` more often than its threshold."""
        index = int(self.sites.find(tile, variant, row_of(pc)))
        site = self.sites.table[index]
        if site["count"] <= max(site["threshold"], self._storage.chip["first_threshold"]):
            return  # It has just been translated with another block.
        is_crowded = len(self.sites.regions_at(index)) >= MAX_AT_ONE_SITE
        is_full = len(self._regions) == MAX_REGIONS or not self.sites.spare_links
        if is_crowded or is_full or not self._fallback.attempt(lambda: self._decide(tile, variant, pc), pc):
            site["threshold"] = _UNREACHABLE_COUNT

    def _decide(self, tile: int, variant: Variant, pc: int) -> bool:
        """Translate the code around `pc`, or say when to ask again. Returns false if it cannot be done."""
        code = Code(self._storage.memory(tile))
        if not self._eager and self._follow_hint(tile, variant, code, pc):
            return True
        sites = self.sites.table
        own = self.sites.seen_by(tile, variant)
        counts = own["count"]
        count = int(counts[row_of(pc)])
        known = np.ones(CODE_WORDS, np.bool_) if self._eager else own["translated"] != 0
        survey = Survey(code, self._setup.arch, variant.mode, counts, known, own["sources"])
        if plan := survey.plan(pc):
            kinds = self._kinds(plan)
            if self._separate(tile, variant, plan, kinds):
                return True  # The counts were partly those of other code.
            around = self.sites.find(tile, variant, _rows(plan))
            shortfall = _cost(plan) / max(survey.heat, 1)
            if shortfall > 1 and not self._eager:
                # The blocks around this one would all ask the same question.
                later = np.minimum(sites["count"][around] * min(1.1 * shortfall, 8), _UNREACHABLE_COUNT)
                sites["threshold"][around] = np.maximum(sites["threshold"][around], later)
                return True
            if not self._fallback.attempt(lambda: self._function(variant, plan, speculates=True), pc):
                sites["threshold"][around] = _UNREACHABLE_COUNT
                return False
            busy = [leader for leader in plan.leaders if 4 * int(counts[row_of(leader)]) > count]
            if self._install(tile, variant, plan, kinds):
                if not self._eager:
                    for leader in busy:
                        Hint(self._setup, variant, code, leader).add(plan)
                return True
        sites["threshold"][self.sites.find(tile, variant, row_of(pc))] = min(16 * count, _UNREACHABLE_COUNT)
        return True

    def _follow_hint(self, tile: int, variant: Variant, code: Code, pc: int) -> bool:
        for plan in Hint(self._setup, variant, code, pc).plans():
            if jit.is_compiled(self._key(variant, plan)) and code.holds(plan.words):
                kinds = self._kinds(plan)
                self._separate(tile, variant, plan, kinds)
                if self._install(tile, variant, plan, kinds):
                    return True
        return False

    # Tiles with different code at the same addresses

    def _kinds(self, plan: RegionPlan) -> Indices:
        """A number for each tile: 0 if it holds the plan's words, and the same for tiles that hold the same.

        It is -1 for other tiles that have never run.
        """
        storage = self._storage
        addresses, words = np.array(plan.words).T
        memories = storage.bytes.view(np.uint32).reshape(-1, memory.TILE_STRIDE // 4)[: storage.tile_count]
        held = memories[:, addresses // 4]
        differs = (held != words).any(axis=1)
        kinds = np.where(differs, -1, 0)
        others: dict[bytes, int] = {}
        for tile in np.flatnonzero(differs & (storage.tiles["step"][: storage.tile_count] != 0)):
            kinds[tile] = others.setdefault(held[tile].tobytes(), len(others) + 1)
        return kinds

    def _separate(self, tile: int, variant: Variant, plan: RegionPlan, kinds: Indices) -> bool:
        """Split the plan's sites that `tile` shares with other code. Returns whether there were any."""
        if kinds.max() == 0:
            return False

        @functools.cache
        def holds(member: int, region: int) -> bool:
            return Code(self._storage.memory(member)).holds(self._regions[region].plan.words)

        rows = _rows(plan)
        counted = rows[self.sites.table["count"][self.sites.find(tile, variant, rows)] != 0]
        starts = np.union1d(counted, row_of(np.array(plan.leaders)))
        split = [self.sites.split(tile, variant, row, kinds, holds) for row in starts.tolist()]
        return any(split)

    # The table of regions

    def _key(self, variant: Variant, plan: RegionPlan, speculates: bool = True) -> str:
        return jit.key_for("region", self._setup, int(variant), plan, speculates)

    def _function(self, variant: Variant, plan: RegionPlan, speculates: bool) -> int:
        key = self._key(variant, plan, speculates)

        def generate(module: Module) -> None:
            from ipusim.machine.translate.translator import translate

            translate(module, key, self._setup, variant, plan, speculates)

        return jit.load(key, generate)

    def _number(self, variant: Variant, plan: RegionPlan) -> int:
        if (variant, plan) not in self._numbers:
            words = np.array(plan.words, np.uint32)
            record = self._storage.chip["regions"][len(self._regions)]
            record["function"] = self._function(variant, plan, speculates=True)
            record["words"] = words.ctypes.data
            record["count"] = len(words)
            record["end"] = words[-1, 0] + 4
            record["bail_limit"] = 1 if self._eager else _cost(plan) // 20
            self._numbers[variant, plan] = len(self._regions)
            self._regions.append(_Region(variant, plan, words))
        return self._numbers[variant, plan]

    def _install(self, tile: int, variant: Variant, plan: RegionPlan, kinds: Indices) -> bool:
        """Lead all tiles that hold the plan's words into its region. Returns whether `tile` gains by it."""
        number = self._number(variant, plan)
        entries = row_of(np.array(plan.entries))
        if all(number in self.sites.regions_at(site) for site in self.sites.find(tile, variant, entries)):
            return False
        holders = np.flatnonzero(kinds == 0)
        for site in self.sites.of_tiles(holders, variant, entries):
            self.sites.link(site, number)
        covered = self.sites.of_tiles(holders, variant, _rows(plan))
        self.sites.table["translated"][covered] = 1
        self.sites.table["count"][covered] = 0
        self.sites.table["threshold"][covered] = 0
        return True

    def make_precise(self, number: int) -> None:
        """Translate a region again, with infinities and NaNs handled in place."""
        variant, plan, _ = self._regions[number]
        record = self._storage.chip["regions"][number]
        record["bail_limit"] = _UNREACHABLE_COUNT
        precisely = functools.partial(self._function, variant, plan, speculates=False)
        if precise := self._fallback.attempt(precisely, plan.entries[0]):
            record["function"] = precise
