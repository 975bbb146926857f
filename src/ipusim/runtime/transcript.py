"""What a run prints. It is bounded, so that a loop of `printf` cannot fill the host's memory."""

MAX_CHARACTERS = 1 << 26
_DROPPED = f"\n[the output beyond {MAX_CHARACTERS:,} characters was dropped]\n"


class Transcript:
    def __init__(self) -> None:
        self._parts: list[str] = []
        self._room = MAX_CHARACTERS

    @property
    def is_full(self) -> bool:
        return self._room < 0

    def add(self, text: str) -> None:
        if text and not self.is_full:
            self._parts.append(text if len(text) <= self._room else text[: self._room] + _DROPPED)
            self._room -= len(text)

    def __str__(self) -> str:
        return "".join(self._parts)
