"""Decides when code is worth translating, and keeps a chip's table of translated regions."""

import json
from typing import Any

import numpy as np

from ipusim import cache
from ipusim.arch import memory
from ipusim.machine.host import jit
from ipusim.machine.host.builder import Module
from ipusim.machine.policy import Policy
from ipusim.machine.regions import Code, Plan, Survey
from ipusim.machine.setup import Setup
from ipusim.machine.state import CODE_WORDS, MAX_LINKS, MAX_REGIONS, Variant
from ipusim.machine.storage import Storage

FIRST_LOOK = 2000  # Runs of a block before it pays to look for a translation on disk.
# Translating an instruction takes as long as interpreting tens of thousands, but the cache keeps the result.
HEAT_PER_INSTRUCTION, FIXED_COST = 10_000, 40
MAX_AT_ONE_PLACE = 8  # Code that keeps changing is left to the interpreter.
_NEVER = 2**32 - 1
_HINT_WORDS, _HINTS_KEPT = 8, 4


def _row(pc: int) -> int:
    return (pc - memory.BASE) // 4


def _as_tuples(stored: Any) -> Any:
    return tuple(map(_as_tuples, stored)) if isinstance(stored, list) else stored


class Translations:
    def __init__(self, storage: Storage, setup: Setup, policy: Policy) -> None:
        self._storage, self._setup, self._eager = storage, setup, policy == "always"
        storage.chip["first_threshold"] = {"hot": FIRST_LOOK, "always": 0, "never": _NEVER}[policy]
        self._sites = storage.chip["sites"].reshape(len(Variant), CODE_WORDS)
        self._known = np.zeros(self._sites.shape, np.bool_)  # Words that some region holds.
        self._regions: dict[tuple[Variant, Plan], Any] = {}  # With the array that the native table points to.
        self._link_count = 1  # Link 0 ends a chain.

    def consider(self, tile: int, variant: Variant, pc: int) -> None:
        """The interpreter has run the block at `pc` more often than its threshold."""
        sites, code = self._sites[variant], Code(self._storage.memory(tile))
        site = sites[_row(pc)]
        count = int(site["count"])
        if count <= max(site["threshold"], self._storage.chip["first_threshold"]):
            return  # It has just been translated with another block.
        if self._is_crowded(site):
            site["threshold"] = _NEVER
            return
        for hint in () if self._eager else self._hints(code, variant, pc):
            if (
                code.holds(hint.words)
                and jit.is_compiled(self._key(variant, hint))
                and self._install(variant, hint)
            ):
                return
        known = np.ones(CODE_WORDS, np.bool_) if self._eager else self._known[variant]
        survey = Survey(code, self._setup.arch, variant.mode, sites["count"], known, sites["sources"])
        plan = survey.plan(pc)
        shortfall = HEAT_PER_INSTRUCTION * (len(plan.words) + FIXED_COST) / max(survey.heat, 1) if plan else 0
        if plan and shortfall > 1 and not self._eager:
            # The blocks around this one would all ask the same question.
            rows = [_row(address) for address, _ in plan.words]
            later = np.minimum(sites["count"][rows] * min(1.1 * shortfall, 8), _NEVER)
            sites["threshold"][rows] = np.maximum(sites["threshold"][rows], later)
            return
        busy = [leader for leader in plan.leaders if 4 * sites["count"][_row(leader)] > count] if plan else []
        if plan and self._install(variant, plan):
            for leader in () if self._eager else busy:
                self._add_hint(code, variant, leader, plan)
        else:
            site["threshold"] = min(16 * count, _NEVER)

    def _is_crowded(self, site: Any) -> bool:
        chain, link = 0, site["link"]
        while link:
            chain, link = chain + 1, self._storage.chip["links"][link]["next"]
        full = len(self._regions) == MAX_REGIONS or self._link_count > MAX_LINKS - 2048
        return full or chain >= MAX_AT_ONE_PLACE

    def _key(self, variant: Variant, plan: Plan, speculates: bool = True) -> str:
        return jit.key_for("region", self._setup, int(variant), plan, speculates)

    def _function(self, variant: Variant, plan: Plan, speculates: bool) -> int:
        key = self._key(variant, plan, speculates)

        def generate(module: Module) -> None:
            from ipusim.machine.translator import translate

            translate(module, key, self._setup, variant, plan, speculates)

        return jit.load(key, generate)

    def _install(self, variant: Variant, plan: Plan) -> bool:
        if (variant, plan) in self._regions:
            return False
        chip, sites, number = self._storage.chip, self._sites[variant], len(self._regions)
        function, words = self._function(variant, plan, True), np.array(plan.words, np.uint32)
        bail_limit = 1 if self._eager else HEAT_PER_INSTRUCTION * (len(words) + FIXED_COST) // 20
        chip["regions"][number] = function, words.ctypes.data, len(words), words[-1, 0] + 4, 0, bail_limit
        self._regions[variant, plan] = words
        for entry in plan.entries:
            chip["links"][self._link_count] = number, sites["link"][_row(entry)]
            sites["link"][_row(entry)] = self._link_count
            self._link_count += 1
        rows = (words[:, 0] - memory.BASE) // 4
        self._known[variant, rows], sites["count"][rows], sites["threshold"][rows] = True, 0, 0
        return True

    def make_precise(self, number: int) -> None:
        """Translate a region again, with infinities and NaNs handled in place."""
        variant, plan = list(self._regions)[number]
        region = self._storage.chip["regions"][number]
        region["function"], region["bail_limit"] = self._function(variant, plan, False), _NEVER

    # A hint names the plans made before around the same words, so a warm run need not wait for counts.

    def _hint_key(self, code: Code, variant: Variant, pc: int) -> str:
        words = [code.get(pc + 4 * index) for index in range(_HINT_WORDS)]
        return jit.key_for("hint", self._setup, int(variant), pc, words)

    def _hints(self, code: Code, variant: Variant, pc: int) -> list[Plan]:
        stored = cache.load("plans", self._hint_key(code, variant, pc))
        return [Plan(*_as_tuples(plan)) for plan in json.loads(stored or "[]")]

    def _add_hint(self, code: Code, variant: Variant, pc: int, plan: Plan) -> None:
        plans = list(dict.fromkeys([plan, *self._hints(code, variant, pc)]))[:_HINTS_KEPT]
        cache.store("plans", self._hint_key(code, variant, pc), json.dumps(plans).encode())
