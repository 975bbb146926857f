"""The plans made before around the same words, on disk, so that a warm run need not wait for counts."""

import json
from typing import Any

from ipusim import cache
from ipusim.machine.core.setup import Setup
from ipusim.machine.host import jit
from ipusim.machine.state.code import Code
from ipusim.machine.state.records import Variant
from ipusim.machine.translate.regions import Plan

_WORDS_IN_KEY = 8
_PLANS_KEPT = 4


def _as_tuples(stored: Any) -> Any:
    return tuple(map(_as_tuples, stored)) if isinstance(stored, list) else stored


class Hint:
    def __init__(self, setup: Setup, variant: Variant, code: Code, pc: int) -> None:
        words = [code.get(pc + 4 * index) for index in range(_WORDS_IN_KEY)]
        self._key = jit.key_for("hint", setup, int(variant), pc, words)

    def plans(self) -> list[Plan]:
        try:
            return [Plan(*_as_tuples(plan)) for plan in json.loads(cache.load("plans", self._key) or "[]")]
        except (ValueError, TypeError):
            return []

    def add(self, plan: Plan) -> None:
        plans = list(dict.fromkeys([plan, *self.plans()]))[:_PLANS_KEPT]
        cache.store("plans", self._key, json.dumps(plans).encode())
