"""Source positions from debug metadata."""

import functools
import os
import re
from typing import NamedTuple

from ipusim.compiler.backend.llvm.literals import string

_FIELD = re.compile(r'(\w+): ("[^"]*"|[!\w]+)')


class Position(NamedTuple):
    file_number: int
    file: str
    line: int
    function: str


class Locations:
    def __init__(self, text: str) -> None:
        self._text = text
        self._fields: dict[str, dict[str, str]] = {}
        self._positions: dict[str, tuple[Position, ...]] = {}

    @functools.cached_property
    def _nodes(self) -> dict[str, str]:
        wanted = r"\n(!\d+) = (?:distinct )?!DI((?:Locat|Lex|Subp|File|GlobalV).*)"
        return dict(re.findall(wanted, self._text))

    @functools.cached_property
    def source_file(self) -> str | None:
        match = re.search(r'\nsource_filename = ("[^"]*")', self._text)
        return string(match[1]) if match else None

    def _node(self, name: str) -> dict[str, str]:
        if name not in self._fields:
            self._fields[name] = dict(_FIELD.findall(self._nodes.get(name, "")))
        return self._fields[name]

    def positions(self, name: str | None) -> tuple[Position, ...]:
        """Where a location, function or variable is, then each call that it was inlined into."""
        if name is None:
            return ()
        name = name.partition("@")[0]  # What follows is for the tracker of variables.
        if name not in self._positions:
            node = self._node(self._node(name).get("var", name))
            self._positions[name] = self._own_position(node) + self.positions(node.get("inlinedAt"))
        return self._positions[name]

    def _own_position(self, node: dict[str, str]) -> tuple[Position, ...]:
        scope = node if "file" in node else self._node(node.get("scope", ""))
        file = self._node(scope.get("file", ""))
        if "filename" not in file:
            return ()
        function = scope
        while "name" not in function and "linkageName" not in function and "scope" in function:
            function = self._node(function["scope"])
        # Line 0 marks code merged from several lines; its scope is the nearest thing known.
        line = int(node.get("line", 0)) or int(scope.get("line", 0))
        path = os.path.join(string(file.get("directory", '""')), string(file["filename"]))
        name = string(function.get("name") or function.get("linkageName") or '""')
        return (Position(int(scope["file"][1:]) + 1, path, line, name),)
