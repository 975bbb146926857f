"""The host's side of the routines in services.S that trap: `printf`, `assert` and the stack check."""

import copy
from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np

from ipusim.arch import memory
from ipusim.errors import TileFault
from ipusim.executable.model import Executable
from ipusim.executable.tile_image import TileImage
from ipusim.machine.state.tile import Context, Tile
from ipusim.runtime.printf import Arguments, render
from ipusim.runtime.transcript import MAX_CHARACTERS

SERVICES = _PRINT, _FORMAT, _ASSERT, STACK_OVERFLOW = (
    "__ipusim_vprintf",
    "__ipusim_vsnprintf",
    "__ipusim_assert_fail",
    "_stackoverflow",
)
_STRING_CHUNK = 256
HeldOutput = tuple[defaultdict[int, list[bytes]], dict[tuple[int, int], bytearray], dict[int, int], int]


class _Memory:
    """A tile's memory as a service sees it: a bad pointer is the caller's fault."""

    def __init__(self, tile: Tile) -> None:
        self._tile = tile
        self._bytes = tile.storage.memory(tile.id).data

    def _check(self, address: int, size: int) -> None:
        if not memory.BASE <= address <= memory.END - size:
            detail = f"formatted output reaches {address:#x}, outside tile memory"
            raise TileFault("invalid-address", detail, 0, None, 0, address)

    def read(self, address: int, size: int) -> bytes:
        self._check(address, size)
        return bytes(self._bytes[address : address + size])

    def write(self, address: int, data: bytes) -> None:
        self._check(address, len(data))
        self._tile.write(address, np.frombuffer(data, np.uint8))

    def string(self, address: int, limit: int | None = None) -> bytes:
        text = b""
        while limit is None or len(text) < limit:
            at = address + len(text)
            chunk, zero, _ = self.read(at, max(1, min(_STRING_CHUNK, memory.END - at))).partition(b"\0")
            text += chunk
            if zero:
                break
        return text[:limit]

    def text(self, address: int) -> str:
        return self.string(address).decode(errors="replace")

    def format(self, template: int, arguments: int) -> bytes:
        return render(self.string(template), Arguments(arguments, self.read, self.string))


def _stack_advice(linked: TileImage, worker: int | None) -> str:
    size = len(linked.supervisor_stack if worker is None else linked.worker_stacks[worker])
    return f"the stack of {size} bytes is too small; raise stack_size=, or the function's DEF_STACK_USAGE"


class HostCalls:
    """Output is held by tile until a step ends, so its order does not depend on host threads."""

    def __init__(self, executable: Executable, replica: int) -> None:
        self._executable = executable
        self.write: Callable[[str], None] = lambda text: None
        self.show: Callable[[str], None] = lambda text: None  # Gets the same lines, as soon as can be.
        self._is_tagged = executable.target.num_tiles * executable.replicas > 1
        self._replica = f"replica {replica}, " if executable.replicas > 1 else ""
        self._shown: dict[int, int] = {}  # Of each tile's lines.
        self._held = 0  # Bytes.
        self._lines: defaultdict[int, list[bytes]] = defaultdict(list)
        self._unfinished: dict[tuple[int, int], bytearray] = {}
        self._failures: dict[tuple[int, int | None], TileFault] = {}

    def save(self) -> HeldOutput:
        return copy.deepcopy((self._lines, self._unfinished, self._shown, self._held))

    def restore(self, saved: HeldOutput) -> None:
        self._lines, self._unfinished, self._shown, self._held = copy.deepcopy(saved)

    def on_trap(self, number: int, context: Context) -> bool:
        pc = int(context.pc)
        linked = self._executable.memory.image_of(number)
        assert linked
        symbols, tile = linked.image.symbols, _Memory(context.tile)
        first, second, third, fourth = context.m[:4].tolist()
        try:
            if pc == symbols.get(_PRINT):
                text = tile.format(first, second)
                self._print(number, context.worker, text)
            elif pc == symbols.get(_FORMAT):
                text = tile.format(third, fourth)
                if second:
                    tile.write(first, text[: second - 1] + b"\0")
            elif pc == symbols.get(_ASSERT):
                reason = tile.text(first)
                detail = f"assert({reason}) failed in {tile.text(fourth)}" if third else reason
                raise TileFault("assertion", detail, 0, None, 0)
            elif pc == symbols.get(STACK_OVERFLOW):
                raise TileFault("stack-overflow", _stack_advice(linked, context.worker), 0, None, 0)
            else:
                return False
        except TileFault as fault:
            whole = TileFault(fault.kind, fault.detail, number, context.worker, pc, fault.address)
            self._failures[number, context.worker] = whole
            return False
        context.m[0] = len(text)
        return True

    def _print(self, tile: int, worker: int | None, text: bytes) -> None:
        if self._held > MAX_CHARACTERS:
            return
        self._held += len(text)
        line = self._unfinished.setdefault((tile, -1 if worker is None else worker), bytearray())
        head, newline, tail = text.rpartition(b"\n")
        if newline:
            self._lines[tile].append(bytes(line) + head + newline)
            line.clear()
        line += tail

    def cause_of(self, fault: TileFault) -> TileFault:
        """What a service meant by refusing a trap."""
        failures, self._failures = self._failures, {}
        return failures.get((fault.tile, fault.worker), fault) if fault.kind == "trap" else fault

    def _text(self, skipped: Mapping[int, int]) -> str:
        """The lines that are held, less so many of each tile's first."""
        texts = []
        for tile, lines in sorted(self._lines.items()):
            text = b"".join(lines[skipped.get(tile, 0) :]).decode(errors="replace")
            if self._is_tagged:
                text = "".join(f"[{self._replica}tile {tile}] {line}\n" for line in text.split("\n")[:-1])
            texts.append(text)
        return "".join(texts)

    def held_text(self) -> str:
        return self._text({})

    def show_new_lines(self) -> None:
        """So that a long step, or one that never ends, is not silent."""
        if text := self._text(self._shown):
            self._shown = {tile: len(lines) for tile, lines in self._lines.items()}
            self.show(text)

    def flush(self) -> None:
        if not self._unfinished:
            return
        for (tile, _), line in sorted(self._unfinished.items()):
            if line:
                self._lines[tile].append(bytes(line) + (b"\n" if self._is_tagged else b""))
        unshown, whole = self._text(self._shown), self._text({})
        self._lines.clear()
        self._unfinished.clear()
        self._shown = {}
        self._held = 0
        if whole:
            self.write(whole)
        if unshown:
            self.show(unshown)
