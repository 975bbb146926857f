"""What a debugged run has printed, shown once however often it is replayed."""

from collections import Counter


class Output:
    """Lines are told apart by their text: those of different tiles are put in order only when a step ends."""

    def __init__(self) -> None:
        self._shown = Counter[str]()

    def news(self, whole: str) -> str:
        """The lines of all the output so far that have not been shown. They count as shown from now."""
        lines = whole.splitlines(keepends=True)
        text = _without(lines, self._shown.copy())
        self._shown |= Counter(lines)
        return text

    def unseen(self, more: str) -> str:
        """As `news`, for output that comes once more, piece by piece."""
        return _without(more.splitlines(keepends=True), self._shown)


def _without(lines: list[str], known: Counter[str]) -> str:
    kept = []
    for line in lines:
        if known[line]:
            known[line] -= 1
        else:
            kept.append(line)
    return "".join(kept)
