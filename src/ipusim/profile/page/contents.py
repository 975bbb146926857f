"""What the page's script is given. Long lists are columns of numbers, which pack small and parse fast."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ipusim.arch import memory
from ipusim.profile.advice import Advice, about_code, about_step, advise
from ipusim.profile.records import Counts, Instruction, Recording
from ipusim.profile.shares import Shares
from ipusim.profile.summary import headline
from ipusim.profile.sums import Sums


class _Numbers(dict[Any, int]):
    """Numbers things as they are first asked for."""

    def __missing__(self, key: Any) -> int:
        self[key] = len(self)
        return self[key]


def _code(recording: Recording) -> dict[str, Any]:
    functions, lines = _Numbers(), _Numbers()

    def line_of(each: Instruction) -> int:
        """Code that has none goes by its function."""
        return lines[(each.source, each.line) if each.source >= 0 else (-1, functions[each.title])]

    instructions = [
        {
            "address": each.address,
            "text": each.text,
            "function": functions[each.title],
            "line": line_of(each),
            "inlinedAt": [lines[tuple(place)] for place in each.inlined_at],
            "waits": each.waits,
        }
        for each in recording.instructions
    ]
    return {"instructions": instructions, "functions": list(functions), "lines": list(lines)}


def _memory(recording: Recording) -> dict[str, Any]:
    labels, titles = _Numbers(), {pair[0]: pair[1] for pair in recording.titles}
    layouts = [
        {
            "tiles": tiles,
            "labels": [labels[each.name, each.kind] for each in allocations],
            "addresses": [each.address for each in allocations],
            "sizes": [each.size for each in allocations],
            "lifetimes": lifetimes,
        }
        for tiles, allocations, lifetimes in recording.layouts
    ]
    bounds = {"base": memory.BASE, "interleaved": memory.INTERLEAVED_BASE, "end": memory.END}
    return bounds | {
        "bank": memory.BANK_SIZE,
        "layouts": layouts,
        "labels": [
            (titles.get(name, name) if kind in ("code", "global") else name, kind) for name, kind in labels
        ],
        "moments": [each._asdict() for each in recording.moments],
        "lifetimes": recording.lifetimes,
        "stacks": recording.stacks._asdict(),
    }


def _advice(found: list[Advice]) -> list[dict[str, Any]]:
    return [
        each._asdict()
        | {"promise": each.promise, "step": each.step, "tile": each.tile, "instruction": each.instruction}
        | {"loop": each.loop and [each.loop.start, each.loop.stop]}
        for each in found
    ]


def _steps(profile: Sums) -> Iterator[dict[str, Any]]:
    recording, whole = profile.recording, profile.cycles
    counts: defaultdict[int, list[Counts]] = defaultdict(list)
    for each in recording.counts:
        counts[each.step].append(each)
    for index, step in enumerate(recording.steps):
        advice = [
            *about_step(step, recording.tile_count, whole),
            *about_code(Shares(recording, counts[index])),
        ]
        yield step._asdict() | {"advice": _advice(advice)}


def contents(profile: Sums) -> dict[str, Any]:
    recording = profile.recording
    return _code(recording) | {
        "headline": headline(profile),
        "advice": _advice(advise(profile)),
        "fits": recording.fits,
        "tileCount": recording.tile_count,
        "tilesPerChip": recording.tiles_per_chip,
        "steps": list(_steps(profile)),
        "loops": [each._asdict() for each in recording.loops],
        "vertices": [each._asdict() for each in recording.vertices],
        "counts": [each._asdict() for each in recording.counts],
        "sources": [each._asdict() for each in recording.sources],
        "memory": _memory(recording) | {"needed": profile.bytes_needed, "overflows": profile.overflows},
        "timeline": {
            "steps": recording.timeline.steps,
            "spans": list(zip(*sorted(recording.timeline.spans), strict=True)),
            "complete": recording.timeline.complete,
        },
    }
