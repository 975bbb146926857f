"""The plans made before around the same words, on disk, so that a warm run need not wait for counts."""

import json

from ipusim import cache
from ipusim.machine.core.setup import Setup
from ipusim.machine.host import jit
from ipusim.machine.state.code import Code
from ipusim.machine.state.codes import Variant
from ipusim.machine.translate.regions import Pairs, RegionPlan

_WORDS_IN_KEY = 8
_PLANS_KEPT = 4


def _pairs(stored: list[list[int]]) -> Pairs:
    return tuple((first, second) for first, second in stored)


def _plan(
    words: list[list[int]], leaders: list[int], entries: list[int], indirect: list[list[int]]
) -> RegionPlan:
    return RegionPlan(_pairs(words), tuple(leaders), tuple(entries), _pairs(indirect))


class Hint:
    def __init__(self, setup: Setup, variant: Variant, code: Code, pc: int) -> None:
        words = [code.get(pc + 4 * index) for index in range(_WORDS_IN_KEY)]
        self._key = jit.key_for("hint", setup, int(variant), pc, words)

    def plans(self) -> list[RegionPlan]:
        try:
            return [_plan(*stored) for stored in json.loads(cache.load("plans", self._key) or "[]")]
        except (ValueError, TypeError):
            return []

    def add(self, plan: RegionPlan) -> None:
        plans = list(dict.fromkeys([plan, *self.plans()]))[:_PLANS_KEPT]
        cache.store("plans", self._key, json.dumps(plans).encode())
