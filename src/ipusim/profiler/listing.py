"""Linked code as a profile lists it: each issue with its text, its line and what a tuner would mark."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ipusim import isa
from ipusim.executable.disassembly import decode, describe, target_of
from ipusim.machine.translate.regions import repeat_end
from ipusim.objects.image import Image, LinkedSection
from ipusim.profile.records import Instruction, Source
from ipusim.runtime.backtrace import frames_at

MAX_SOURCE_BYTES = 1 << 20
_ARITHMETIC = re.compile(r"f(?:8|16|32)(?:v(\d))?(\w+)")
_FLOP_PER_LANE = {"mac": 2, "cmac": 2, "axpy": 2, "sqacc": 2, "mix": 3, "aop": 4, "sum": 0.5}
_FLOP_PER_LANE |= dict.fromkeys(("add", "sub", "mul", "div", "absadd", "acc", "absacc", "sqrt", "oox"), 1)
_MERGES = {"roll16", "sort4x16lo", "sort4x16hi", "andc"}
_LONGEST_MERGE = 12  # Issues from the load of a word to its store.


class Issue(NamedTuple):
    address: int
    halves: list[isa.Instruction]


def flop(instruction: isa.Instruction) -> int:
    if not (match := _ARITHMETIC.fullmatch(instruction.form.mnemonic)):
        return 0
    lanes, name = int(match[1] or 1), match[2]
    if name.endswith(("amp", "slic")):
        sets, engines = 2 if re.search(r"v\d", name) else 1, instruction.values[-1] // 16 + 1
        return 2 * lanes * sets * 2 * engines
    return int(lanes * _FLOP_PER_LANE.get(name, 0))


def _issues(start: int, data: bytes, arch: str) -> Iterator[Issue]:
    def decoded(offset: int) -> list[isa.Instruction]:
        word = int.from_bytes(data[offset : offset + 4], "little")
        found = decode(word, arch)
        return [found] if found else []

    offset = 0
    while offset < len(data):
        halves = decoded(offset)
        halves += decoded(offset + 4) if halves and halves[0].bundled else []
        yield Issue(start + offset, halves)
        offset += 4 * max(len(halves), 1)


def _narrow_stores(issues: list[Issue]) -> Iterator[int]:
    """The addresses from the load of a word, through a merge, to its store."""
    for position, (_, halves) in enumerate(issues):
        if halves and halves[0].form.mnemonic == "st32":
            for first in reversed(range(max(position - _LONGEST_MERGE, 0), position)):
                between = [half for issue in issues[first:position] for half in issue.halves]
                if (
                    between
                    and between[0].form.mnemonic == "ld32"
                    and between[0].values[1:] == halves[0].values[1:]
                ):
                    if any(half.form.mnemonic in _MERGES for half in between):
                        yield from (issue.address for issue in issues[first : position + 1])
                    break


class Listing:
    def __init__(self, arch: str) -> None:
        self._arch = arch
        self.instructions: list[Instruction] = []
        self._sources: dict[str, int] = {}
        self._listed: dict[LinkedSection, list[tuple[int, int]]] = {}

    @property
    def sources(self) -> list[Source]:
        def text(path: Path) -> str:
            readable = path.is_file() and path.stat().st_size <= MAX_SOURCE_BYTES
            return path.read_text(encoding="utf-8-sig", errors="replace") if readable else ""

        return [Source(path, text(Path(path))) for path in self._sources]

    def add_unlisted(self, name: str) -> int:
        self.instructions.append(Instruction(0, "", name, -1, 0, 0, [], 0))
        return len(self.instructions) - 1

    def add(self, image: Image, part: LinkedSection) -> list[tuple[int, int]]:
        """The address and the index of each issue. A section that images share is listed once."""
        if part not in self._listed:
            self._listed[part] = list(self._add_section(image, part.address, part.data))
        return self._listed[part]

    def _add_section(self, image: Image, start: int, data: bytes) -> Iterator[tuple[int, int]]:
        issues, repeated = list(_issues(start, data, self._arch)), range(0)
        narrow = set(_narrow_stores(issues))
        frames = {address: frames_at(image, address) for address, _ in issues}
        lines = {
            address: next((each[2:] for each in found if each.is_users), None)
            for address, found in frames.items()
        }
        on_line = {(lines[address], half.form.mnemonic) for address, halves in issues for half in halves}
        for address, halves in issues:
            names, line = [half.form.mnemonic for half in halves], lines[address]
            target = target_of(halves[0]) if halves else 0
            texts = [describe(half.encode(), self._arch, image) for half in halves]
            marks = {
                "bundle": len(halves) == 2 and not {"nop", "fnop"} & set(texts),
                "rpt": address in repeated,
                "call": names[:1] in (["call"], ["br"]),
                "division": all((line, name) in on_line for name in ("f32fromui32", "f32toui32", "mul")),
                "narrow store": address in narrow,
            }
            if end := repeat_end(halves, address + 4 * len(halves)):
                repeated = range(address + 4 * len(halves), end)
            source = self._sources.setdefault(line[0], len(self._sources)) if line else -1
            text = "{ " + " ; ".join(texts) + " }" if len(texts) == 2 else "".join(texts)
            function, _ = image.symbol_at(address) or ("?", 0)
            self.instructions.append(
                Instruction(
                    address,
                    text,
                    _title(function, frames[address][-1].function),
                    source,
                    line[1] if line else 0,
                    sum(map(flop, halves)),
                    [name for name, holds in marks.items() if holds],
                    target,
                )
            )
            yield address, len(self.instructions) - 1


def _title(symbol: str, source_name: str) -> str:
    """The source's name for a function whose symbol is mangled."""
    return source_name if symbol.startswith("_Z") else symbol.removeprefix("__runCodelet_")
