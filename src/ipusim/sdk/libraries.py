"""Building the SDK's shared libraries with the user's compiler. A folder of `.cpp` files is a library."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ipusim import cache
from ipusim.errors import Error
from ipusim.sdk import headers
from ipusim.sdk.folder import write_files
from ipusim.sdk.tree import SOURCES, File, Tree

_USUAL_COMPILERS = ("g++", "c++", "clang++")
_DEFAULT_FLAGS = ("-O2", "-fno-semantic-interposition")
# These follow CXXFLAGS, which the user may have set with another project in mind.
_NEEDED_FLAGS = ("-std=c++17", "-fPIC", "-pthread", "-fvisibility=default", "-w")
# Sources are compiled together, since the standard headers cost more than most of them.
_MOST_UNITS, _LEAST_UNIT_BYTES = 4, 30_000
_SHOWN_LINES = 40


def _words(variable: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(variable, ""))
    except ValueError as error:
        raise Error(f"cannot read ${variable}: {error}") from None


def _compiler_command() -> list[str]:
    chosen = os.environ.get("CXX", "").strip()
    if not chosen:
        if found := next(filter(None, map(shutil.which, _USUAL_COMPILERS)), None):
            return [os.path.abspath(found)]
        raise Error(
            "the SDK needs a C++17 compiler, and there is none on PATH. "
            "Install g++ or clang++, or name one in $CXX"
        )
    program, *arguments = [chosen] if shutil.which(chosen) else _words("CXX")
    if found := shutil.which(program):
        return [os.path.abspath(found), *arguments]
    raise Error(f"$CXX names {program!r}, which is not a program. Set it to a C++17 compiler, such as g++")


class Compiler:
    """The compiler that $CXX, $CXXFLAGS and $LDFLAGS describe."""

    def __init__(self) -> None:
        self.name = _compiler_command()
        self.command = [*self.name, *_DEFAULT_FLAGS, *_words("CXXFLAGS"), *_NEEDED_FLAGS]
        self.link_flags = _words("LDFLAGS")
        self.identity = (self.command, self._run([*self.name, "--version"], "tell its version"))

    def compile(self, source: Path, include_folders: Sequence[Path], library: str) -> bytes:
        output = source.with_suffix(".o")
        includes = [f"-I{folder}" for folder in include_folders]
        self._run([*self.command, *includes, "-c", str(source), "-o", str(output)], f"compile lib{library}")
        return output.read_bytes()

    def link(self, objects: Sequence[Path], output: Path) -> bytes:
        options = ["-shared", f"-Wl,-soname,{output.name}", *self.link_flags, "-o", str(output)]
        self._run([*self.command, *options, *map(str, objects), "-ldl"], f"link {output.name}")
        return output.read_bytes()

    def _run(self, command: Sequence[str], purpose: str) -> str:
        outcome = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
        if outcome.returncode:
            headline = f"{shlex.join(self.name)} could not {purpose} (status {outcome.returncode}):"
            advice = "The SDK needs a C++17 compiler. Check $CXX, $CXXFLAGS and $LDFLAGS."
            raise Error("\n".join([headline, *outcome.stdout.splitlines()[:_SHOWN_LINES], advice]))
        return outcome.stdout


@dataclass(frozen=True)
class Unit:
    """Some sources of one library, compiled as one."""

    library: str
    number: int
    sources: tuple[Path, ...]

    def write(self, folder: Path) -> Path:
        # Clang's analyser looks into included sources only under this name.
        path = folder / f"UnifiedSource-{self.library}-{self.number}.cpp"
        path.write_text("".join(f"#include <{self.library}/{source.name}>\n" for source in self.sources))
        return path

    def key(self, compiler: Compiler) -> str:
        private_headers = sorted((SOURCES / self.library).rglob("*.hpp"))
        texts = (path.read_bytes() for path in (*private_headers, *self.sources))
        return cache.digest(compiler.identity, cache.fingerprint("sdk/include", "sdk/headers.py"), *texts)


def units() -> list[Unit]:
    found = []
    for library in sorted({path.parent.name for path in SOURCES.glob("*/*.cpp")}):
        sources = sorted((SOURCES / library).glob("*.cpp"))
        size = sum(path.stat().st_size for path in sources)
        count = max(1, min(size // _LEAST_UNIT_BYTES, _MOST_UNITS, len(sources)))
        found += [Unit(library, number, tuple(sources[number::count])) for number in range(count)]
    return found


def prepare_includes(scratch: Path) -> list[Path]:
    """The include path of a unit. The headers that are generated go below `scratch`."""
    write_files(scratch, headers.generated())
    return [SOURCES / "include", scratch / "include", SOURCES]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def files(compiler: Compiler) -> Tree:
    with tempfile.TemporaryDirectory(prefix="ipusim-sdk-") as name:
        scratch = Path(name)
        includes = prepare_includes(scratch)

        def build(unit: Unit) -> Path:
            source = unit.write(scratch)
            data = cache.remember(
                "sdk", unit.key(compiler), lambda: compiler.compile(source, includes, unit.library)
            )
            source.with_suffix(".o").write_bytes(data)
            return source.with_suffix(".o")

        objects: dict[str, list[Path]] = {}
        planned = units()
        with ThreadPoolExecutor(_cores()) as pool:
            for unit, built in zip(planned, pool.map(build, planned), strict=True):
                objects.setdefault(f"lib{unit.library}.so", []).append(built)
        return {
            f"lib/{library}": File(compiler.link(parts, scratch / library), executable=True)
            for library, parts in objects.items()
        }
