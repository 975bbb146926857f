"""Profiles as plain text."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence

from ipusim.arch import memory
from ipusim.profile.advice import advise
from ipusim.profile.records import Step
from ipusim.profile.shares import Share
from ipusim.profile.sums import PEAK_FLOP, Sums


def _table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]], limit: int) -> list[str]:
    """The last column is a name, and the others are numbers."""
    cells = [[f"{cell:,}" if type(cell) is int else str(cell) for cell in row] for row in rows]
    shown = [[*headings, title], *cells[:limit]]
    widths = [max(len(row[column]) for row in shown) for column in range(len(headings))]
    lines = ["  ".join([*map(str.rjust, row, widths), _printable(row[-1])]) for row in shown]
    return ["", *lines, *[f"... and {len(cells) - limit} more"] * (len(cells) > limit)] if cells else []


def _printable(text: str) -> str:
    """Names come from users' files, and must not steer the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def _short(place: str) -> str:
    return os.path.basename(place) if os.path.isabs(place) else place


def _share_table(title: str, shares: list[Share], whole: int, limit: int) -> list[str]:
    rows = [
        (each.cycles, f"{each.cycles / max(whole, 1):.1%}", each.with_callees, _short(each.title))
        for each in shares
    ]
    return _table(title, ("thread cycles", "share", "with callees"), rows, limit)


def _loop_table(profile: Sums, limit: int) -> list[str]:
    rows = [
        (
            each.passes,
            *(round(part / each.passes) for part in (each.compute, each.exchange, each.sync)),
            each.path,
        )
        for each in sorted(profile.loops, key=lambda each: -each.cycles)
        if each.passes
    ]
    return _table("one pass of loop", ("passes", "compute", "exchange", "sync"), rows, limit)


def headline(profile: Sums) -> list[tuple[str, str]]:
    needed, count, stacks = profile.bytes_needed, profile.recording.tile_count, profile.stack_used
    fullest = needed.index(max(needed))
    usage = f"{needed[fullest]:,} of {memory.SIZE:,} bytes on tile {fullest}" + ", the fullest" * (count > 1)
    if not profile.recording.fits:
        return [("Memory", f"the graph does not fit: it needs {usage}")]
    parts = (
        f"{profile.compute_cycles:,} compute, {profile.exchange_cycles:,} exchange, "
        f"{profile.sync_cycles:,} sync"
    )
    if profile.host_cycles:
        parts += f"; {profile.host_cycles:,} of the exchange is the host's"
    if profile.link_cycles:
        parts += f"; {profile.link_cycles:,} of the exchange is the links' between chips"
    means = ", ".join(
        f"{value:,.0f} {name.replace('_', ' ')}" for name, value in profile.tile_means._asdict().items()
    )
    basis = f"{profile.estimated_cycles:,} cycles are estimated, in the steps marked ~; the rest are counted"
    active = sum(tile.compute > 0 for tile in profile.tiles)
    return [
        ("Cycles", f"{profile.cycles:,}: {parts}"),
        *[("Means", f"for a tile: {means}")] * (count > 1),
        *[("Basis", basis)] * (profile.estimated_cycles > 0),
        (
            "Tiles",
            f"{active:,} of {count:,} compute; their workers are idle {profile.idle_workers:.0%} of the time",
        ),
        ("Issues", f"{profile.bundled:.0%} use both lanes; {profile.repeated:.0%} are inside rpt"),
        (
            "FLOP",
            f"{profile.flop:,}: {profile.share_of_peak:.2%} of the peak of {PEAK_FLOP} per tile and cycle",
        ),
        ("Memory", usage),
        (
            "Stacks",
            f"{stacks['worker']:,} bytes on a worker and {stacks['supervisor']:,} on a supervisor, at most",
        ),
    ]


def _marked(step: Step) -> str:
    return f"{'~' * step.is_estimated}{step.cycles:,}"


def summarise(profile: Sums, limit: int) -> str:
    lines = [f"{name:7}{text}" for name, text in headline(profile)]
    steps = sorted(profile.steps, key=lambda step: -step.cycles)
    rows = [
        (_marked(s), f"{s.cycles / max(profile.cycles, 1):.1%}", s.runs, len(s.tiles), s.path) for s in steps
    ]
    lines += _table("step", ("cycles", "share", "runs", "tiles"), rows if len(rows) > 1 else [], limit)
    lines += _loop_table(profile, limit)
    moves = [
        (_marked(s), s.nbytes, len(s.tiles), f"{s.path}: {', '.join(s.tensors)}")
        for s in steps
        if s.tensors and s.nbytes
    ]
    lines += _table("copy: its tensors", ("cycles", "bytes", "tiles"), moves, limit)
    for title, shares in (
        ("vertex", profile.vertices()),
        ("function", profile.functions()),
        ("line", profile.lines()),
    ):
        lines += _share_table(title, shares, profile.shares().total, limit)
    lines += _table(
        "does not fit", ("bytes over",), [(max(n, 0), f"tile {t}") for t, n in profile.overflows], limit
    )
    fullest = profile.bytes_needed.index(max(profile.bytes_needed))
    held = [(each.size, f"{each.name} ({each.kind})") for each in profile.memory(fullest) if each.at_peak]
    lines += _table(f"on tile {fullest}", ("bytes",), held, limit)
    advice = [
        (f"{each.share:.0%}", f"{each.kind} at {each.step or _short(each.place)}: {each.text}")
        for each in advise(profile)
    ]
    return "\n".join(lines + _table("advice", ("share",), advice, limit))


def _changes(
    title: str, before: Iterable[tuple[str, int]], after: Iterable[tuple[str, int]], limit: int
) -> list[str]:
    old, new = Counter[str](), Counter[str]()
    for totals, rows in ((old, before), (new, after)):
        for name, value in rows:
            totals[_short(name)] += value
    names = sorted(dict.fromkeys([*old, *new]), key=lambda name: -abs(new[name] - old[name]))
    table = [
        (old[name], new[name], f"{new[name] / old[name] - 1:+.1%}" if old[name] else "new", name)
        for name in names
        if old[name] or new[name]
    ]
    return _table(title, ("before", "after", "change"), table, limit)


def _measures(profile: Sums) -> dict[str, list[tuple[str, int]]]:
    parts = {
        "compute": profile.compute_cycles,
        "exchange": profile.exchange_cycles,
        "sync": profile.sync_cycles,
    }
    levels = {"vertex": profile.vertices(), "function": profile.functions(), "line": profile.lines()}
    return {
        "cycles": [("total", profile.cycles), *parts.items()],
        "cycles of step": [(step.path, step.cycles) for step in profile.steps],
        **{
            f"worker cycles of {level}": [(each.title, each.worker_cycles) for each in shares]
            for level, shares in levels.items()
        },
        "bytes": [("fullest tile", max(profile.bytes_needed))],
    }


def compare(before: Sums, after: Sums, rows: int = 8) -> str:
    """Two profiles side by side, the largest changes first."""
    old, new = _measures(before), _measures(after)
    return "\n".join([line for title in old for line in _changes(title, old[title], new[title], rows)][1:])
