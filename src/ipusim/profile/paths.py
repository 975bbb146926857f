"""Paths that tell steps apart, and nest them: `repeat 10/conv2d #2/multiply`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_PART = re.compile(r"(inputs|old outputs|outputs) of (.*)", re.DOTALL)
# These name tensors, whose slashes say nothing of where the step belongs.
_OF_TENSORS = re.compile(r"copy .* to |(?:stream|branch on|fetch from|store in|print) ", re.DOTALL)
_NEAR = 3  # Steps between a compute set and the copies for it.


class Folder(NamedTuple):
    name: str
    control: object = None  # What tells this loop, block or case from others. None for part of a name.


class Entry(NamedTuple):
    """A step, or without a name, the last of its folders."""

    folders: tuple[Folder, ...]
    name: str | None


@dataclass
class _Open:
    folder: Folder
    path: str
    contents: dict[str, None] = field(default_factory=dict)  # The names of its steps, in order.


def _owner(entries: Sequence[Entry], index: int) -> int | None:
    """The compute set whose inputs or outputs a step copies."""
    if not (match := _PART.fullmatch(entries[index].name or "")):
        return None
    others = [index - 1] if match[1] == "outputs" else range(index + 1, index + _NEAR)
    return next(
        (each for each in others if 0 <= each < len(entries) and entries[each].name == match[2]), None
    )


def _split(entry: Entry) -> Entry:
    folders = [Folder(part, each.control) for each in entry.folders for part in each.name.split("/")]
    if entry.name is None or _OF_TENSORS.match(entry.name):
        return Entry(tuple(folders), entry.name and entry.name.replace("/", "."))
    *above, name = [part for part in entry.name.split("/") if part] or ["unnamed"]
    return Entry((*folders, *map(Folder, above)), name)


def _shared(one: Sequence[Folder], other: Sequence[Folder]) -> int:
    pairs = list(zip(one, other, strict=False))
    return next((depth for depth, pair in enumerate(pairs) if pair[0] != pair[1]), len(pairs))


class _Namer:
    def __init__(self) -> None:
        self.opened: list[_Open] = []
        self._uses = Counter[str]()

    def _fresh(self, name: str) -> str:
        path = plain = f"{self.opened[-1].path}/{name}" if self.opened else name
        while self._uses[path]:
            self._uses[plain] += 1
            path = f"{plain} #{self._uses[plain]}"
        self._uses[path] = 1
        return path

    def path_of(self, entry: Entry) -> str:
        del self.opened[_shared([each.folder for each in self.opened], entry.folders) :]
        if self.opened and len(self.opened) == len(entry.folders) and self.opened[-1].folder.control is None:
            contents = self.opened[-1].contents
            if entry.name in contents and entry.name != next(reversed(contents)):  # The operator's next use.
                self.opened.pop()
        for folder in entry.folders[len(self.opened) :]:
            self.opened.append(_Open(folder, self._fresh(folder.name)))
        if entry.name is None:
            return self.opened[-1].path
        if self.opened:
            self.opened[-1].contents[entry.name] = None
        return self._fresh(entry.name)

    def beside(self, path: str, role: str) -> str:
        folder, slash, name = path.rpartition("/")
        self.opened = []
        return self._fresh(f"{folder}{slash}{role} of {name}")


def distinct_paths(entries: Sequence[Entry]) -> list[str]:
    """`entries` are in the order of the program."""
    owners = {index: owner for index in range(len(entries)) if (owner := _owner(entries, index)) is not None}
    others = [index for index in range(len(entries)) if index not in owners]
    split = [_split(entries[index]) for index in others]
    namer, paths = _Namer(), [""] * len(entries)
    ahead: list[tuple[Folder, ...]] = [()] * (
        len(split) + 1
    )  # The folders of the next step that has its own.
    for position in reversed(range(len(split))):
        is_loose = _OF_TENSORS.match(split[position].name or "")
        ahead[position] = ahead[position + 1] if is_loose else split[position].folders
    for index, entry, coming in zip(others, split, ahead, strict=False):
        around = coming[: _shared([each.folder for each in namer.opened], coming)]
        is_within = _shared(entry.folders, around) == len(entry.folders)
        is_amid_operator = is_within and all(each.control is None for each in around[len(entry.folders) :])
        paths[index] = namer.path_of(entry._replace(folders=around) if is_amid_operator else entry)
    for index, owner in owners.items():
        role = (entries[index].name or "").partition(" of ")[0]
        paths[index] = namer.beside(paths[owner], role)
    return paths
