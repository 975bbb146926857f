"""Mistakes in an exchange, from the logs of one phase. Times are those at which words are on their bus."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ipusim.machine.state.probe_records import MAX_TRAFFIC, Traffic

_FOREVER = 1 << 62


class Mistake(NamedTuple):
    tile: int
    address: int
    detail: str


class _Window(NamedTuple):
    """While a tile listens to a bus."""

    tile: int
    start: int
    end: int


def _words(count: int) -> str:
    return "1 word" if count == 1 else f"{count} words"


def _gaps(start: int, end: int, covered: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    for first, last in [*sorted(each for each in covered if each[0] < end and each[1] > start), (end, end)]:
        if first > start:
            yield start, first
        start = max(start, last)


def _timing(sender: int, count: int, window: _Window, lateness: int) -> str:
    cycles = f"{abs(lateness)} cycle{'s' * (abs(lateness) != 1)}"
    how = f"late at tile {window.tile}, which has stopped listening"
    if lateness < 0:
        how = f"early at tile {window.tile}, which is not listening yet"
    return f"words from tile {sender} arrive {cycles} {how}: {_words(count)} lost"


def _unheard(sender: int, start: int, end: int, windows: list[_Window]) -> str:
    if not windows:
        return f"tile {sender} sends {_words(end - start)} to nobody: no tile listens to it in this exchange"
    window = min(windows, key=lambda each: max(each.start - end, start - each.end))
    if window.start <= start < window.end:
        cause = f"tile {window.tile} listens, but lies the other way"
        return f"tile {sender} sends {_words(end - start)} to nobody: {cause}"
    return _timing(
        sender, end - start, window, end - window.end if start >= window.end else start - window.start
    )


def lost_words(logs: Mapping[int, NDArray[Any]], first_tile: int) -> Iterator[Mistake]:
    """`logs` are by the tiles of one chip."""
    if any(len(log) == MAX_TRAFFIC for log in logs.values()):
        return
    heard: dict[int, list[tuple[int, int]]] = defaultdict(list)
    windows: dict[int, list[_Window]] = defaultdict(list)
    for tile, log in logs.items():
        for cycle, count, bus in log[log["kind"] == Traffic.HEARD][["cycle", "count", "source"]].tolist():
            heard[bus].append((cycle, cycle + count))
        switches = log[log["kind"] == Traffic.SWITCHED][["cycle", "source", "value"]].tolist()
        for (cycle, speaker, lag), (until, *_) in zip(switches, [*switches[1:], (_FOREVER,)], strict=False):
            windows[speaker - 1].append(_Window(first_tile + tile, cycle - lag, until - lag))
    for bus, log in logs.items():
        for start, _, count, source, address, stride in log[log["kind"] == Traffic.SENT].tolist():
            sender, end = first_tile + source, start + count
            gaps = list(_gaps(start, end, heard[bus]))
            for first, last in gaps:
                yield Mistake(
                    sender, address + (first - start) * stride, _unheard(sender, first, last, windows[bus])
                )
            # Of several receivers, one may be off while the others hear every word.
            for window in () if gaps else windows[bus]:
                lateness = start - window.start
                if window.end - window.start == count > abs(lateness) > 0:
                    silence = list(_gaps(window.start, window.end, heard[bus]))
                    if silence:
                        yield Mistake(sender, address, _timing(sender, abs(lateness), window, lateness))
