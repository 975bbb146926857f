"""What a tuner would look for."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ipusim.arch import memory
from ipusim.arch.target import WORKERS
from ipusim.profile.records import Instruction, Step
from ipusim.profile.shares import Shares
from ipusim.profile.sums import Sums

WORTH_MENTIONING = 0.05  # Of the run's cycles, or of its thread cycles.
_SOFT_DOUBLE = re.compile(r"__(?:\w*df\w*|ipusim_compare_doubles)")
_SOFT_DIVISION = re.compile(r"__(?:supervisor_)?u?(?:div|mod)[sd]i3")
_NARROW_ARITHMETIC = re.compile(r"\b(?:f32|f16v2)(?:add|sub|mul|max|min)\b")
_MANY_PASSES = 8
_WORTH_PAIRING = 0.3  # Of a loop's issues, that bundles could save.


class _Columns(NamedTuple):
    kind: str
    place: str  # A step, a tile, a function or `file:line`.
    share: float  # That of its step, line or loop, as the other reports give it.
    text: str


class Advice(_Columns):
    promise: float = 1.0  # Roughly how much of the share there is to gain. Advice is sorted by the gain.
    step: str | None = None  # Its path.
    tile: int | None = None
    instruction: int | None = None  # One on its line.
    loop: range | None = None  # Of instructions.

    def about(self, **subject: object) -> "Advice":
        vars(self).update(subject)
        return self


def _about_memory(profile: Sums) -> Iterator[Advice]:
    for tile, excess in (overflows := profile.overflows)[:1]:
        text = f"it needs {excess:,} bytes more than the {memory.SIZE:,} that it has"
        if excess <= 0:
            text = "it has the bytes, but no place for them that meets the constraints"
        text += f"; {len(overflows):,} tiles do not fit" * (len(overflows) > 1)
        yield Advice("does not fit", f"tile {tile}", 1 + excess / memory.SIZE, text).about(tile=tile)


def about_step(step: Step, tiles: int, whole: int) -> Iterator[Advice]:
    if step.kind != "compute set" or not any(step.busy):
        return
    share, slowest, mean = step.cycles / max(whole, 1), max(step.busy), sum(step.busy) / tiles
    subject = {"step": step.path, "tile": step.tiles[step.busy.index(slowest)]}
    if slowest > 1.3 * mean:
        text = f"tile {subject['tile']} takes {slowest / mean:.1f} times the mean, and the others wait for it"
        text += f"; {len(step.tiles)} of {tiles} tiles have work"
        yield Advice("imbalance", step.name, share, text).about(promise=1 - mean / slowest, **subject)
    if (working := step.worker_cycles / sum(step.busy)) < 0.6 * WORKERS:
        text = f"on average {working:.1f} of {WORKERS} workers run, and one alone is no faster"
        text += ": use a MultiVertex, or more vertices on a tile"
        yield Advice("idle workers", step.name, share, text).about(promise=1 - working / WORKERS, **subject)


class _Cause(NamedTuple):
    kind: str
    text: str
    shows_in: Callable[[Sequence[Instruction]], object]  # An instruction, and then its callers.


_CAUSES = (
    _Cause(
        "software double",
        "`double` has no hardware: use `float`, and write constants as 0.5f",
        lambda chain: any(_SOFT_DOUBLE.fullmatch(each.function) for each in chain),
    ),
    _Cause(
        "software division",
        "this division is a loop over bits: divide 32-bit values on workers",
        lambda chain: any(_SOFT_DIVISION.fullmatch(each.function) for each in chain),
    ),
    _Cause(
        "software division",
        "integer division takes some 25 instructions: use a constant or a shift",
        lambda chain: "division" in chain[0].marks,
    ),
    _Cause(
        "sub-word stores",
        "each store reads, merges and rewrites a word: store 32 or 64 bits at once",
        lambda chain: "narrow store" in chain[0].marks,
    ),
)


def _about_lines(shares: Shares) -> Iterator[Advice]:
    """For each cause worth mentioning: the line that has the most of it, and others that have much."""
    of_line, examples = Counter[str](), dict[str, int]()
    of_cause = [Counter[str]() for _ in _CAUSES]
    for tally in shares.tallies:
        chain, charged = shares.chain(tally), shares.charged(tally)
        place = shares.location(charged)
        of_line[place] += tally.work
        examples[place] = (tally.number, *tally.calls[::-1])[chain.index(charged)]
        for cause, cycles in zip(_CAUSES, of_cause, strict=True):
            if cause.shows_in(chain):
                cycles[place] += tally.work
                break
    least = WORTH_MENTIONING * shares.total
    for cause, cycles in zip(_CAUSES, of_cause, strict=True):
        for rank, (place, spent) in enumerate(cycles.most_common()):
            if (spent if rank else cycles.total()) >= least:
                advice = Advice(cause.kind, place, of_line[place] / shares.total, cause.text)
                yield advice.about(promise=spent / max(of_line[place], 1), instruction=examples[place])


def _innermost_loops(shares: Shares) -> Iterator[list[int]]:
    """The instructions of each that have run."""
    numbers = [number for number, supervisor in shares.by_instruction if not supervisor]
    issues = [shares.recording.instructions[number] for number in numbers]
    start = 0  # No loop that reaches before this is innermost.
    for position, last in enumerate(issues):
        first = position
        if "rpt" in last.marks and not any(
            "rpt" in each.marks for each in issues[position + 1 : position + 2]
        ):
            while first and "rpt" in issues[first - 1].marks:
                first -= 1
        elif 0 < last.target <= last.address and "call" not in last.marks:
            while first and last.target <= issues[first - 1].address < last.address:
                first -= 1
        else:
            continue
        if first >= start and shares.by_instruction[numbers[position], False].runs >= _MANY_PASSES:
            yield numbers[first : position + 1]
        start = position + 1


def _faults_of_loop(body: list[Instruction]) -> Iterator[tuple[str, str]]:
    end, marks = body[-1], Counter(mark for each in body for mark in each.marks)
    if marks["call"]:
        yield "loop without rpt", "the loop makes calls, so it cannot be a hardware loop"
    elif any(each.target for each in body[:-1]):
        yield "loop without rpt", "the loop has branches inside, so it cannot be a hardware loop"
    elif "rpt" not in end.marks and "brnzdec" not in end.text:
        yield (
            "loop without rpt",
            "each pass tests and branches: count the passes before the loop, in steps of one",
        )
    elif "rpt" not in end.marks and "bundle" not in end.marks:
        yield "loop without rpt", "the count may be too large for `rpt`: give it the type `rptsize_t`"
    if any(_NARROW_ARITHMETIC.search(each.text) for each in body):
        yield (
            "narrow arithmetic",
            "the loop computes 32 bits at a time: `float2` and `half4` do 64 in one instruction",
        )
    if (pairs := min(marks["main only"], marks["aux only"])) >= _WORTH_PAIRING * len(body):
        text = f"{2 * pairs} of the loop's {len(body)} issues use one lane, and could make {pairs} bundles"
        yield "unfilled bundles", text + ": overlap the passes, with `__restrict` pointers or in assembly"
    if marks["spill"] >= WORTH_MENTIONING * len(body):
        text = f"{marks['spill']} of the loop's {len(body)} issues move registers to or from the stack"
        yield "spills", text + ": keep fewer values alive, or split the loop"


def _about_loops(shares: Shares) -> Iterator[Advice]:
    loops = list(_innermost_loops(shares))
    loop_of = {number: index for index, numbers in enumerate(loops) for number in numbers}
    own, cycles = Counter[int | None](), Counter[int | None]()
    for tally in shares.tallies:
        own[loop_of.get(tally.number)] += tally.work
        for index in set(map(loop_of.get, (tally.number, *tally.calls))):
            cycles[index] += tally.work
    for index, numbers in enumerate(loops):
        share, body = cycles[index] / shares.total, [shares.recording.instructions[each] for each in numbers]
        if own[index] >= 2 * WORTH_MENTIONING * shares.total and body[-1].source >= 0:
            for kind, text in _faults_of_loop(body):
                advice = Advice(kind, shares.location(body[-1]), share, text)
                promise, loop = own[index] / cycles[index] / 2, range(numbers[0], numbers[-1] + 1)
                yield advice.about(promise=promise, instruction=numbers[-1], loop=loop)


def about_code(shares: Shares) -> list[Advice]:
    return [*_about_lines(shares), *_about_loops(shares)] if shares.total else []


def advise(profile: Sums) -> list[Advice]:
    tiles, whole = profile.recording.tile_count, profile.cycles
    steps = (step for step in profile.steps if step.cycles >= WORTH_MENTIONING * whole)
    found = [*_about_memory(profile), *(each for step in steps for each in about_step(step, tiles, whole))]
    return sorted(found + about_code(profile.shares()), key=lambda advice: -advice.share * advice.promise)
