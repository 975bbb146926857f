"""Linked code as a profile lists it: each issue with its text, its line and what a tuner would mark."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ipusim import isa
from ipusim.executable.disassembly import decode, describe
from ipusim.objects.image import Image, LinkedSection
from ipusim.objects.model import Traits
from ipusim.objects.vertices import Vertex
from ipusim.profile.records import Instruction, Source
from ipusim.profiler import titles
from ipusim.runtime.backtrace import frames_at

MAX_SOURCE_BYTES = 1 << 20
_MERGES = {"roll16", "sort4x16lo", "sort4x16hi", "andc"}
_DIVISION = ("f32fromui32", "f32toui32", "mul")  # The chip has no integer division: these do its work.
_LONGEST_MERGE = 12  # Issues from the load of a word to its store.


class Issue(NamedTuple):
    address: int
    halves: list[isa.Instruction]

    @property
    def end(self) -> int:
        return self.address + 4 * max(len(self.halves), 1)

    @property
    def main(self) -> isa.Instruction | None:
        """None for a word that is no instruction."""
        return self.halves[0] if self.halves else None


def _issues(start: int, data: bytes, arch: str) -> Iterator[Issue]:
    def decoded(offset: int) -> list[isa.Instruction]:
        word = int.from_bytes(data[offset : offset + 4], "little")
        found = decode(word, arch)
        return [found] if found else []

    offset = 0
    while offset < len(data):
        halves = decoded(offset)
        if halves and halves[0].bundled:
            halves += decoded(offset + 4)
        issue = Issue(start + offset, halves)
        yield issue
        offset = issue.end - start


def _narrow_stores(issues: list[Issue], lines: Mapping[int, object]) -> Iterator[int]:
    """The addresses on one line from the load of a word, through a merge, to its store."""
    for position, issue in enumerate(issues):
        store = issue.main
        if store is None or store.form.mnemonic != "st32":
            continue
        for first in reversed(range(max(position - _LONGEST_MERGE, 0), position)):
            load = issues[first].main
            if load and load.form.mnemonic == "ld32" and load.values[1:] == store.values[1:]:
                between = (half for each in issues[first:position] for half in each.halves)
                if any(half.form.mnemonic in _MERGES for half in between):
                    addresses = (each.address for each in issues[first : position + 1])
                    yield from (each for each in addresses if lines[each] == lines[issue.address])
                break


class Listing:
    def __init__(self, arch: str, vertices: Iterable[Vertex]) -> None:
        self._arch = arch
        self._vertices = {each.entry: each.name for each in vertices}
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
        self.instructions.append(Instruction(0, "", name, -1, 0, 0, [], 0, name, []))
        return len(self.instructions) - 1

    def add(self, image: Image, part: LinkedSection) -> list[tuple[int, int]]:
        """The address and the index of each issue. A section that images share is listed once."""
        if part not in self._listed:
            self._listed[part] = list(self._add_section(image, part.address, part.data))
        return self._listed[part]

    def _add_section(self, image: Image, start: int, data: bytes) -> Iterator[tuple[int, int]]:
        issues = list(_issues(start, data, self._arch))
        repeated = range(0)
        frames = {address: frames_at(image, address) for address, _ in issues}
        lines = {
            address: next((each[2:] for each in found if each.is_users), None)
            for address, found in frames.items()
        }
        narrow = set(_narrow_stores(issues, lines))
        on_line = {(lines[address], half.form.mnemonic) for address, halves in issues for half in halves}
        for issue in issues:
            address, halves = issue
            main = issue.main
            line = lines[address]
            texts = [describe(half.encode(), self._arch, image) for half in halves]
            working = [half for half, text in zip(halves, texts, strict=True) if text not in ("nop", "fnop")]
            lanes = {half.form.lane for half in working}
            marks = {
                "bundle": len(working) == 2,
                "main only": lanes == {"main"},
                "aux only": lanes == {"aux"},
                "rpt": address in repeated,
                "call": main and main.form.kinds & (isa.Kind.CALL | isa.Kind.INDIRECT),
                "division": all((line, name) in on_line for name in _DIVISION),
                "narrow store": address in narrow,
                "spill": image.traits_at(address) & Traits.SPILL,
            }
            if main and (end := main.repeat_end(issue.end)):
                repeated = range(issue.end, end)
            places = [
                [self._sources.setdefault(each.file, len(self._sources)), each.line]
                for each in frames[address]
                if each.is_users
            ]
            text = "{ " + " ; ".join(texts) + " }" if len(texts) == 2 else "".join(texts)
            function, _ = image.symbol_at(address) or ("?", 0)
            listed = Instruction(
                address=address,
                text=text,
                function=titles.short_name(function, frames[address][-1].function),
                source=places[0][0] if places else -1,
                line=line[1] if line else 0,
                flop=sum(half.flop for half in halves),
                marks=[name for name, holds in marks.items() if holds],
                target=(main.target or 0) if main else 0,
                title=titles.title(function, frames[address][-1].function, self._vertices),
                inlined_at=places[1:],
            )
            self.instructions.append(listed)
            yield address, len(self.instructions) - 1
