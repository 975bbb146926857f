"""Lines of a user's file, for showing."""

import contextlib


def source_lines(file: str, line: int, around: int) -> list[str]:
    with contextlib.suppress(OSError), open(file, encoding="utf-8-sig", errors="replace") as opened:
        numbered = [
            (number, text.rstrip()) for number, text in enumerate(opened, 1) if abs(number - line) <= around
        ]
        return [f"{'>' if number == line else ' '} {number:4}  {text}" for number, text in numbered]
    return []
