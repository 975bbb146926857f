"""The `ipu` fixture, and failure reports that show the codelet's source."""

import contextlib
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

import ipusim
from ipusim.errors import CompileError, TileFault

if TYPE_CHECKING:
    from ipusim.library import Library, VertexRun

_LIBRARIES = pytest.StashKey[dict[object, "Library"]]()


class CheckedLibrary:
    """A `Library` whose runs are sanitized unless they say otherwise."""

    def __init__(self, library: "Library", sanitize: bool) -> None:
        self.library, self._sanitize = library, sanitize

    def __getattr__(self, name: str) -> Any:
        return getattr(self.library, name)

    def run(self, vertex: str, fields: Any = None, **options: Any) -> "VertexRun":
        options.setdefault("sanitize", self._sanitize)
        return self.library.run(vertex, fields, **options)


class Ipu:
    """What the fixture gives."""

    def __init__(self, request: pytest.FixtureRequest) -> None:
        self._folder, self._libraries = request.path.parent, request.config.stash.setdefault(_LIBRARIES, {})
        self.arch: str = request.config.getoption("--ipu-arch")
        self.sanitize: bool = not request.config.getoption("--ipu-no-sanitize")

    def compile(
        self, *files: str | Path, flags: Sequence[str] = (), arch: str | None = None
    ) -> CheckedLibrary:
        """Once in a run of pytest. Paths are relative to the test's file."""
        key = tuple(self._folder / file for file in files), tuple(flags), arch or self.arch
        if key not in self._libraries:
            with contextlib.chdir(self._folder):
                self._libraries[key] = ipusim.compile(*key[0], flags=flags, arch=key[2])
        return CheckedLibrary(self._libraries[key], self.sanitize)

    def engine(self, graph: Any, programs: Any, **options: Any) -> Any:
        options.setdefault("sanitize", self.sanitize)
        return ipusim.Engine(graph, programs, **options)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ipusim")
    group.addoption("--ipu-arch", default="ipu21", choices=("ipu2", "ipu21"), help="what `ipu` compiles for")
    group.addoption("--ipu-no-sanitize", action="store_true", help="run vertices without the sanitizer")


@pytest.fixture
def ipu(request: pytest.FixtureRequest) -> Ipu:
    """Compiles codelets once, and runs them with the sanitizer on."""
    return Ipu(request)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """The simulator's frames say nothing about a codelet's bug, so the codelet's lines take their place."""
    report = yield
    error = call.excinfo.value if call.excinfo else None
    if call.excinfo and report.failed and isinstance(error, TileFault | CompileError):
        from ipusim.debug.sources import source_lines

        location = error.location if isinstance(error, TileFault) else f"{error.file}:{error.line or 0}"
        file, _, line = (location or ":0").rpartition(":")
        callers = [
            f"{entry.path}:{entry.lineno + 1}: in {entry.name}"
            for entry in call.excinfo.traceback
            if entry.path == item.path
        ]
        report.longrepr = "\n".join(
            [f"{type(error).__name__}: {error}", "", *source_lines(file, int(line), 3), "", *callers]
        )
    return report
