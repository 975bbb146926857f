"""What a tuner would look for."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ipusim.arch.target import WORKERS
from ipusim.profile.sums import Executed, Sums

WORTH_MENTIONING = 0.05  # Of the run's cycles, or of its workers' cycles.
_SOFT_DOUBLE = re.compile(r"__(?:\w*df\w*|ipusim_compare_doubles)")
_SOFT_DIVISION = re.compile(r"__(?:supervisor_)?u?(?:div|mod)[sd]i3")
_NARROW_ARITHMETIC = re.compile(r"\b(?:f32|f16v2)(?:add|sub|mul|max|min)\b")
_MANY_PASSES = 8


class Advice(NamedTuple):
    kind: str
    place: str  # A step, a function or `file:line`.
    share: float  # Of the cycles that it concerns.
    text: str


def _about_steps(profile: Sums) -> Iterator[Advice]:
    for step in profile.steps:
        share, tiles = step.cycles / max(profile.cycles, 1), profile.recording.tile_count
        if step.kind != "compute set" or share < WORTH_MENTIONING or not any(step.busy):
            continue
        slowest, mean = max(step.busy), sum(step.busy) / tiles
        if slowest > 1.3 * mean:
            tile = step.tiles[step.busy.index(slowest)]
            text = f"tile {tile} takes {slowest / mean:.1f} times the mean, and the others wait for it"
            yield Advice(
                "imbalance", step.name, share, text + f"; {len(step.tiles)} of {tiles} tiles have work"
            )
        if (working := step.worker_cycles / sum(step.busy)) < 0.6 * WORKERS:
            text = f"on average {working:.1f} of {WORKERS} workers run, and one alone is no faster"
            yield Advice(
                "idle workers", step.name, share, text + ": use a MultiVertex, or more vertices on a tile"
            )


def _about_routines(profile: Sums, executed: list[Executed], total: int) -> Iterator[Advice]:
    for kind, pattern, text in (
        (
            "software double",
            _SOFT_DOUBLE,
            "`double` has no hardware: use `float`, and write constants as 0.5f",
        ),
        (
            "software division",
            _SOFT_DIVISION,
            "this division is a loop over bits: divide 32-bit values on workers",
        ),
    ):
        share = sum(each.cycles for each in executed if pattern.fullmatch(each.instruction.function)) / total
        callers = [
            each
            for each in executed
            if pattern.search(each.instruction.text) and each.instruction.source >= 0
        ]
        if share >= WORTH_MENTIONING:
            busiest = max(callers, key=lambda each: each.runs, default=None)
            yield Advice(
                kind, profile.location(busiest.instruction) if busiest else "the runtime", share, text
            )


def _about_lines(profile: Sums, executed: list[Executed], total: int) -> Iterator[Advice]:
    for mark, kind, text in (
        (
            "division",
            "software division",
            "integer division takes some 25 instructions: use a constant or a shift",
        ),
        (
            "narrow store",
            "sub-word stores",
            "each store reads, merges and rewrites a word: store 32 or 64 bits at once",
        ),
    ):
        shares: dict[str, float] = {}
        for each in executed:
            if mark in each.instruction.marks:
                place = profile.location(each.instruction)
                shares[place] = shares.get(place, 0) + each.cycles / total
        yield from (
            Advice(kind, place, share, text) for place, share in shares.items() if share >= WORTH_MENTIONING
        )


def _innermost_loops(executed: list[Executed]) -> Iterator[list[Executed]]:
    issues = [each for each in executed if not each.supervisor]
    start = 0  # No loop that reaches before this is innermost.
    for position, (last, *_) in enumerate(issues):
        first = position
        if "rpt" in last.marks and not any(
            "rpt" in each.instruction.marks for each in issues[position + 1 :][:1]
        ):
            while first and "rpt" in issues[first - 1].instruction.marks:
                first -= 1
        elif 0 < last.target <= last.address and "call" not in last.marks:
            while first and last.target <= issues[first - 1].instruction.address < last.address:
                first -= 1
        else:
            continue
        if first >= start and issues[position].runs >= _MANY_PASSES:
            yield issues[first : position + 1]
        start = position + 1


def _about_loops(profile: Sums, executed: list[Executed], total: int) -> Iterator[Advice]:
    for body in _innermost_loops(executed):
        share, instructions = sum(each.cycles for each in body) / total, [each.instruction for each in body]
        end, place = instructions[-1], profile.location(instructions[-1])
        if share < 2 * WORTH_MENTIONING or end.source < 0:
            continue
        if any("call" in each.marks for each in instructions):
            yield Advice(
                "loop without rpt", place, share, "the loop makes calls, so it cannot be a hardware loop"
            )
        elif any(each.target for each in instructions[:-1]):
            yield Advice(
                "loop without rpt",
                place,
                share,
                "the loop has branches inside, so it cannot be a hardware loop",
            )
        elif "rpt" not in end.marks and not ("brnzdec" in end.text and "bundle" in end.marks):
            text = "each pass tests and branches: count the passes before the loop, in steps of one"
            if "brnzdec" in end.text:
                text = "the count may be too large for `rpt`: give it the type `rptsize_t`"
            yield Advice("loop without rpt", place, share, text)
        if any(_NARROW_ARITHMETIC.search(each.text) for each in instructions):
            text = "the loop computes 32 bits at a time: `float2` and `half4` do 64 in one instruction"
            yield Advice("narrow arithmetic", place, share, text)


def advise(profile: Sums) -> list[Advice]:
    executed = profile.instructions()
    total = sum(each.cycles for each in executed if not each.instruction.text.startswith(("sync", "run")))
    found = [*_about_steps(profile)]
    for about in (_about_routines, _about_lines, _about_loops):
        found += about(profile, executed, max(total, 1))
    return sorted(found, key=lambda advice: -advice.share)
