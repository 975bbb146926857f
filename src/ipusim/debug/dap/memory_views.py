"""The bytes and the code of the tile where a run has stopped. Methods named `on_...` answer requests."""

import base64
from collections.abc import Iterator

from ipusim.arch import memory
from ipusim.debug.dap.views import MOST_ROWS, source_of
from ipusim.debug.dap.wire import Json
from ipusim.debug.debugger import Debugger
from ipusim.debug.inspection import Inspector
from ipusim.debug.places import DebugError
from ipusim.runtime.backtrace import frames_at


class MemoryViews:
    def __init__(self, debugger: Debugger, line_shift: int) -> None:
        self._debugger = debugger
        self._line_shift = line_shift

    @property
    def _inspector(self) -> Inspector:
        return self._debugger.inspector(self._debugger.tile, self._debugger.worker)

    def on_readMemory(self, arguments: Json) -> Json:
        address = int(arguments["memoryReference"], 0) + arguments.get("offset", 0)
        end = min(address + arguments["count"], memory.END)
        first = max(address, memory.BASE)
        data = self._inspector.read_bytes(first, max(end - first, 0))
        unreadable = arguments["count"] - len(data)
        encoded = base64.b64encode(data).decode()
        return {"address": f"{first if data else address:#x}", "data": encoded, "unreadableBytes": unreadable}

    def on_disassemble(self, arguments: Json) -> Json:
        frame = self._inspector
        origin = int(arguments["memoryReference"], 0) + arguments.get("offset", 0) & ~3
        skipped, count = arguments.get("instructionOffset", 0), arguments["instructionCount"]
        if max(abs(skipped), count) > MOST_ROWS:
            raise DebugError(f"at most {MOST_ROWS:,} instructions can be disassembled at once")
        # A bundle has two words, and only from the start of a section is it known which is the first.
        part = frame.image.part_at(start := origin + 8 * min(skipped, 0))
        start = part.address if part else start
        rows = [
            *_listing(frame, start, origin),
            *_listing(frame, origin, origin + 8 * (max(skipped, 0) + count)),
        ]
        first = sum(address < origin for address, _ in rows) + skipped
        return {"instructions": [self._instruction_row(frame, *each) for each in rows[first : first + count]]}

    def _instruction_row(self, frame: Inspector, address: int, text: str | None) -> Json:
        row: Json = {"address": f"{address % 2**32:#x}", "instruction": text or "?"}
        if not text:
            return row | {"presentationHint": "invalid"}
        frames = frames_at(frame.image, address)
        place = next((each for each in frames if each.is_users), frames[0])
        if source := source_of(place):
            row |= {"location": source, "line": place.line - self._line_shift}
        symbol = frame.image.symbol_at(address)
        return row | ({"symbol": symbol[0]} if symbol else {})


def _listing(frame: Inspector, address: int, end: int) -> Iterator[tuple[int, str | None]]:
    """Where there is no code, there is no text."""
    while address < end:
        part = frame.image.part_at(address)
        text = frame.disassemble(address, 1)[0][1] if part in frame.image.code else None
        yield address, text
        address += 8 if text and text.startswith("{") else 4
