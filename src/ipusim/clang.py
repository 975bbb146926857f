"""The driver for the clang that the `ziglang` wheel bundles.

Stock clang has no Colossus target. Hexagon stands in: its pointers and `long` have 32 bits, it passes `half`
and vectors as themselves, and it leaves braces in inline assembly alone.
"""

import contextlib
import functools
import importlib.util
import itertools
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ipusim.errors import CompileError

Language = Literal["c", "c++", "assembler-with-cpp"]

DEVICE_INCLUDE = Path(__file__).parent / "device" / "include"

MAX_INCLUDE_DEPTH = 200  # Clang's own limit.
MAX_ERRORS = 5
MAX_MEMORY = 4 << 30  # Enforced on Linux.


class Limits(NamedTuple):
    seconds: int
    output_bytes: int


PREPROCESSING = Limits(seconds=30, output_bytes=32 << 20)
COMPILING = Limits(seconds=600, output_bytes=1 << 30)

TARGET_FLAGS = (
    "--target=hexagon-unknown-elf",
    "-fsigned-char",
    "-fno-short-enums",
    *("-Xclang", "-fnative-half-type"),
    *("-Xclang", "-fnative-half-arguments-and-returns"),
    *("-Xclang", "-fexperimental-strict-floating-point"),  # Hexagon alone would ignore requests for it.
    "-flax-vector-conversions=none",
    "-fmax-type-align=8",
    "-fno-math-errno",
    "-ffp-contract=off",
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
    "-fno-c++-static-destructors",
    "-fno-unwind-tables",
    "-fno-asynchronous-unwind-tables",
    "-fno-common",
)

# The optimiser must not shape code for Hexagon.
CODE_FLAGS = (
    *("-S", "-emit-llvm"),
    "-gline-tables-only",
    "-gno-column-info",
    "-fdebug-compilation-dir=.",
    "-fno-vectorize",
    "-fno-slp-vectorize",
    # A loop is unrolled whole or not at all, unless a pragma asks: `rpt` leaves nothing to gain.
    *("-mllvm", "-unroll-runtime=false", "-mllvm", "-unroll-allow-partial=false"),
    *("-mllvm", "-unroll-allow-peeling=false"),
    *("-mllvm", "-opt-disable=hexagon-loop-idiom"),
    # At the default of 50, -O3 copies nests of convolution loops for half a minute.
    *("-mllvm", "-unswitch-threshold=15"),
)

VARIABLE_FLAGS = ("-g", "-fstandalone-debug", "-Xclang", "-fexperimental-assignment-tracking=disabled")

_HEXAGON_MACROS = "__hexagon__ __qdsp6__ __HEXAGON_ARCH__ __QDSP6_ARCH__ __HEXAGON_PHYSICAL_SLOTS__"
_LIBCXX_SETTINGS = (
    "ABI_VERSION=1 ABI_NAMESPACE=__1 HAS_THREADS=0 HAS_MONOTONIC_CLOCK=0 HAS_TERMINAL=0 HAS_MUSL_LIBC=1 "
    "DISABLE_VISIBILITY_ANNOTATIONS HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0 HAS_FILESYSTEM=0 "
    "HAS_RANDOM_DEVICE=0 HAS_LOCALIZATION=1 HAS_UNICODE=0 HAS_WIDE_CHARACTERS=0 HAS_TIME_ZONE_DATABASE=0 "
    "PSTL_BACKEND_SERIAL HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE "
    "ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE"
)
_DRIVER_FLAGS = (
    *("--no-default-config", "-fno-crash-diagnostics", "-fno-color-diagnostics"),
    f"-ferror-limit={MAX_ERRORS}",
)

_ERROR = re.compile(r"^(?:(.+?):(\d+):(?:\d+:)? |[\w .-]+: )?(?:fatal )?error: (.*)$", re.MULTILINE)
_PLACE = re.compile(r"^(?:In file included from (.+):(\d+):$|(.+?):(\d+):\d+: note: )", re.MULTILINE)
_LINE_MARKER = re.compile(r'# (\d+) "(.*)"')
_FILE_CHANGE = re.compile(r'\n# \d+ "([^\n]*)" [12]')
_SUMMARY = re.compile(r"^\d+ (?:warning|error).* generated\.\s*\Z", re.MULTILINE)


class Output(NamedTuple):
    text: str
    warnings: str


class Outcome(NamedTuple):
    failed: bool
    text: str
    messages: str


@functools.cache
def home() -> Path:
    """The folder of the `ziglang` wheel."""
    spec = importlib.util.find_spec("ziglang")
    if spec is None or spec.origin is None:
        raise CompileError("the ziglang package, which holds the C++ front end, is not installed")
    return Path(spec.origin).parent


def executable() -> Path:
    return home() / ("zig.exe" if sys.platform == "win32" else "zig")


def identity() -> tuple[str, int, int]:
    """What tells one installed clang from another, for cache keys."""
    status = executable().stat()
    return str(executable()), status.st_size, status.st_mtime_ns


def is_bundled(path: str) -> bool:
    """Whether `path` is one of our device sources or of the wheel's headers."""
    return os.path.join(os.path.normpath(path), "").startswith(_bundled_folders())


@functools.cache
def _bundled_folders() -> tuple[str, ...]:
    return tuple(os.path.join(os.path.normpath(folder), "") for folder in (DEVICE_INCLUDE.parent, home()))


def system_includes(language: Language) -> list[Path]:
    ours = [DEVICE_INCLUDE, DEVICE_INCLUDE / "poplar", DEVICE_INCLUDE / "poplibs"]
    if language == "assembler-with-cpp":
        return ours
    library = home() / "lib"
    cxx = [library / "libcxx" / "include", library / "libcxxabi" / "include"] if language == "c++" else []
    musl = [library / "libc" / "include" / name for name in ("hexagon-linux-musl", "generic-musl")]
    return [DEVICE_INCLUDE / "std", *ours, *cxx, library / "include", *musl]


def language_flags(language: Language) -> list[str]:
    standard = {"c": ["-std=gnu17"], "c++": ["-std=gnu++17"]}.get(language, [])
    return [*TARGET_FLAGS, *standard]


def preprocessor_flags(language: Language, arch: str) -> list[str]:
    """Predefined macros and system headers. A user's `-I` is searched first wherever it stands."""
    flags = ["-nostdinc", *(f"-U{name}" for name in _HEXAGON_MACROS.split())]
    flags += ["-D__IPU__=1", "-D__POPC__=1", "-D__IPU_REPEAT_COUNT_SIZE__=16"]
    flags.append(f"-D__IPU_ARCH_VERSION__={arch.removeprefix('ipu')}")
    for folder in system_includes(language):
        flags += ["-isystem", str(folder)]
    if language == "c++":
        flags += [f"-D_LIBCPP_{setting}" for setting in _LIBCXX_SETTINGS.split()]
    if language != "assembler-with-cpp":
        for header in ("abi.h", "prelude.h"):
            flags += ["-include", str(DEVICE_INCLUDE / "ipusim" / header)]
    return flags


def preprocess(path: Path, language: Language, *, arch: str, flags: Sequence[str] = ()) -> Output:
    common = [*language_flags(language), *preprocessor_flags(language, arch), *flags]
    return run([*common, "-E", "-x", language, str(path)], name=str(path), limits=PREPROCESSING)


def preprocess_assembly(
    source: str | os.PathLike[str], *, arch: str = "ipu21", flags: Sequence[str] = (), name: str = "<text>"
) -> str:
    """Preprocess assembly, keeping line markers. A string is the text itself, called `name`."""
    language: Language = "assembler-with-cpp"
    if not isinstance(source, str):
        return preprocess(Path(source).absolute(), language, arch=arch, flags=flags).text
    arguments = [*TARGET_FLAGS, *preprocessor_flags(language, arch), *flags, "-E", "-x", language, "-"]
    text = line_marker(name, 1) + source.removeprefix("\ufeff")
    return run(arguments, text, name=name, limits=PREPROCESSING).text


def line_marker(file: str, line: int) -> str:
    escaped = "".join(
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}"
        for byte in os.fsencode(file)
    )
    return f'# {line} "{escaped}"\n'


def included_files(preprocessed: str) -> set[str]:
    return {_unescape(name) for name in set(re.findall(r'\n# 1 "(.*)" 1', preprocessed))}


def split_by_file(preprocessed: str) -> list[tuple[str, str]]:
    """The text in parts, each with the name of the file that it comes from."""
    changes = list(_FILE_CHANGE.finditer(preprocessed))
    names = ["", *(_unescape(change[1]) for change in changes)]
    bounds = itertools.pairwise([0, *(change.start() for change in changes), len(preprocessed)])
    return [(name, preprocessed[start:end]) for name, (start, end) in zip(names, bounds, strict=True)]


def own_text(preprocessed: str) -> str:
    """What does not come from bundled headers."""
    return "".join(part for file, part in split_by_file(preprocessed) if not is_bundled(file))


def place_of(preprocessed: str, position: int) -> tuple[str, int]:
    """The file and line that a position in preprocessed text comes from."""
    start = position
    while True:
        start = preprocessed.rfind("\n# ", 0, start)
        if marker := _LINE_MARKER.match(preprocessed, start + 1):
            return _unescape(marker[2]), int(marker[1]) + preprocessed.count("\n", marker.end(), position) - 1
        if start < 0:
            return "", preprocessed.count("\n", 0, position) + 1


def _unescape(name: str) -> str:
    return os.fsdecode(encode(name).decode("unicode_escape").encode("latin-1"))


def encode(text: str) -> bytes:
    """Text as bytes again: what was not UTF-8 in the source passes through unchanged."""
    return text.encode(errors="surrogateescape")


def decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def run(arguments: Sequence[str], text: str = "", *, name: str, limits: Limits = COMPILING) -> Output:
    """Run clang with `text` as its standard input. Any failure is a `CompileError` about the file `name`."""
    outcome = attempt(arguments, text, name=name, limits=limits)
    if outcome.failed:
        raise failure(outcome.messages, name)
    return Output(outcome.text, outcome.messages)


def attempt(arguments: Sequence[str], text: str = "", *, name: str, limits: Limits = COMPILING) -> Outcome:
    """Like `run`, but only a broken limit is raised."""
    # Imported here because a run with a warm cache starts no process.
    import subprocess
    import tempfile
    import threading

    # CPATH and its kin would bring in the host's headers, unseen by the cache.
    environment = {key: value for key, value in os.environ.items() if key in ("SYSTEMROOT", "TMPDIR", "TEMP")}
    # Clang hands itself the bare name of a source file, and would look for `k.cpp` on reading `@k.cpp`.
    with (
        tempfile.TemporaryDirectory() as empty,
        tempfile.TemporaryFile() as source,
        tempfile.TemporaryFile() as log,
    ):
        source.write(encode(text))
        source.seek(0)
        command = [str(executable()), "clang", *_DRIVER_FLAGS, *arguments, "-o", "-"]
        process = subprocess.Popen(
            command, stdin=source, stdout=subprocess.PIPE, stderr=log, env=environment, cwd=empty
        )
        timer = threading.Timer(limits.seconds, process.kill)
        with process:
            assert process.stdout is not None
            try:
                timer.start()
                _limit_memory(process.pid)
                output = bytearray()
                while len(output) <= limits.output_bytes and (chunk := process.stdout.read(1 << 20)):
                    output += chunk
                if len(output) > limits.output_bytes:
                    raise CompileError(f"expands to more than {limits.output_bytes >> 20} MiB", name)
                if process.wait() and timer.finished.wait(0.1):
                    raise CompileError(f"clang did not finish within {limits.seconds} s", name)
            finally:
                timer.cancel()
                process.kill()
        log.seek(0)
        messages = _SUMMARY.sub("", log.read(1 << 20).decode(errors="replace")).rstrip()
    return Outcome(process.returncode != 0, decode(bytes(output)), messages)


def _limit_memory(pid: int) -> None:
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(OSError, ValueError):  # It has ended, or a lower limit holds already.
            resource.prlimit(pid, resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))


def failure(messages: str, name: str) -> CompileError:
    """The first error with all that follows it, placed in the user's own source where there is a choice."""
    if re.search("out of memory|bad_alloc|Allocation failed", messages.partition("error: ")[0]):
        return CompileError(f"clang needed more than {MAX_MEMORY >> 30} GiB of memory", name)
    error = _ERROR.search(messages)
    if error is None:
        return CompileError(f"clang crashed, perhaps on nesting too deep\n{messages[:500]}".rstrip(), name)
    file = error[1] or name
    line = int(error[2] or 0) or None
    message = messages[error.start(3) :]
    if "#include nested too deeply" in error[3]:
        message = f"#include nested too deeply: the limit is {MAX_INCLUDE_DEPTH} levels"
    if is_bundled(file):
        places = [*_PLACE.finditer(message), *reversed([*_PLACE.finditer(messages, 0, error.start())])]
        for place in places:
            if not is_bundled(place[1] or place[3]):
                message = f"in {Path(file).name}:{line}: {message}"
                file = place[1] or place[3]
                line = int(place[2] or place[4])
                break
    if file.startswith("<") and file != name:
        file = name
        line = None
    return CompileError(message, file, line)
