"""popc's command-line flags, sorted by the step that needs them."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ipusim.arch.target import ARCHITECTURES
from ipusim.compiler.targets import flags_for, parse_targets
from ipusim.environment import DEBUGGER_VARIABLE
from ipusim.errors import CompileError, suggestion

RPT_ANY_COUNT = "-frpt-any-count"

_FOLDER_FLAGS = ("-isystem", "-iquote", "-idirafter", "-I")
_VALUE_FLAGS = (
    *_FOLDER_FLAGS,
    *("-include", "-D", "-U", "-X", "--target", "-target", "-ivfsoverlay", "-mllvm", "--print-after"),
)
_LEVEL = re.compile(r"-O([0-3sgz]?|fast)")
_WARNING = re.compile(r"-w|-W(?![apl],)[\w+=#-]*|-pedantic(-errors)?")
_DIALECT = re.compile(
    r"-f(no-)?(builtin(-\w+)?|strict-aliasing|strict-overflow|wrapv|inline(-functions)?|unroll-loops"
    r"|fast-math|finite-math-only|associative-math|reciprocal-math|signed-zeros|unsafe-math-optimizations"
    r"|(un)?signed-char|short-enums|freestanding|permissive|ms-extensions|jump-tables|char8_t"
    r"|optimize-sibling-calls|lax-vector-conversions(=\w+)?|(template|bracket)-depth=\d+"
    r"|constexpr-(depth|steps)=\d+|error-limit=\d+|trapping-math|rounding-math)"
    r"|-ffp-exception-behavior=\w+"
)
_VARIABLES = re.compile(r"-g(?:[23]?|gdb[23]?|dwarf(?:-\d)?|lldb|full)")
_ONLY_LINES = re.compile(r"-g(?:gdb)?[01]|-gline-tables-only")
# Line information is always there, and the rest is how every file is compiled anyway.
_IGNORED = re.compile(
    r"-g[\w-]*|-c|-pipe|-Qunused-arguments|-mworker|-ffp-contract=\w+|-f(no-)?(PIC|pic|(color-)?diagnostics[\w=-]*)"
    r"|-f(function|data)-sections|-f(no-)?omit-frame-pointer|-fvisibility[\w=-]*"
    r"|-fno-(exceptions|rtti|math-errno|common|threadsafe-statics|(slp-)?vectorize|stack-protector)"
)
# What popc's older clang lets pass must not fail a build, even with -Werror.
_SILENT = (
    "unknown-pragmas unknown-warning-option gnu-line-marker vla-cxx-extension overriding-option "
    "align-mismatch"
)
_NEVER_ERRORS = (
    "double-promotion implicit-function-declaration implicit-int int-conversion incompatible-pointer-types "
    "incompatible-function-pointer-types missing-template-arg-list-after-template-kw pass-failed "
    "deprecated-literal-operator nontrivial-memcall"
)


@dataclass(frozen=True)
class Options:
    arch: str
    level: str = "-O2"
    preprocessor: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()  # Searched for headers.
    dialect: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    standards: tuple[str, ...] = ()
    llvm: tuple[str, ...] = ()
    print_after: frozenset[str] = frozenset()  # Names of the back end's passes.
    verify_passes: bool = False
    repeats_any_count: bool = False
    has_variables: bool = False  # For the debugger.

    @property
    def diagnostics(self) -> list[str]:
        lenient = [f"-Wno-error={name}" for name in _NEVER_ERRORS.split()]
        return [*self.warnings, *lenient, *(f"-Wno-{name}" for name in _SILENT.split())]

    def for_language(self, language: str) -> list[str]:
        """What every step on a C or C++ file is given. A standard applies only to its own language."""
        if language not in ("c", "c++"):
            return []
        standards = [flag for flag in self.standards if ("++" in flag) == (language == "c++")]
        return [self.level, *standards, *self.dialect]

    def for_preprocessing(self, language: str) -> list[str]:
        return [*self.for_language(language), *self.diagnostics, *self.preprocessor]


def parse_flags(flags: Iterable[str | os.PathLike[str]], arch: str, directory: str = "") -> Options:
    """Relative paths in the flags start from `directory`."""
    if arch not in ARCHITECTURES:
        raise CompileError(f"unknown architecture {arch!r}{suggestion(str(arch), ARCHITECTURES)}")
    level = Options.level
    preprocessor: list[str] = []
    folders = []
    dialect = []
    warnings = []
    standards = []
    llvm = []
    print_after: set[str] = set()
    verify_passes = False
    repeats_any_count = False
    has_variables = DEBUGGER_VARIABLE in os.environ
    for flag, value in _without_targets(_with_values(flags), arch):
        if flag in _FOLDER_FLAGS:
            folders.append(os.path.abspath(os.path.join(directory, value)))
            preprocessor += ["-idirafter" if _holds_host_headers(folders[-1]) else flag, folders[-1]]
        elif flag in ("-include", "-ivfsoverlay"):
            file = os.path.abspath(os.path.join(directory, value))
            preprocessor += [flag, file if os.path.isfile(file) else value]
        elif flag in ("-D", "-U"):
            preprocessor += [flag, value]
        elif flag == "-mllvm":
            llvm.append(value)
        elif flag == "--print-after":
            print_after.update(_passes_called(value))
        elif flag == "--verify-passes":
            verify_passes = True
        elif flag in (RPT_ANY_COUNT, "-fno-rpt-any-count"):
            repeats_any_count = flag == RPT_ANY_COUNT
        elif _VARIABLES.fullmatch(flag) or _ONLY_LINES.fullmatch(flag):
            has_variables = not _ONLY_LINES.fullmatch(flag)
        elif flag == "-msupervisor":
            preprocessor.append("-D__SUPERVISOR__=1")
        elif match := _LEVEL.fullmatch(flag):
            level = {"": "-O1", "fast": "-O3"}.get(match[1], flag)
        elif flag.startswith("-std="):
            standards.append(flag)
        elif _WARNING.fullmatch(flag):
            warnings.append(flag)
        elif flag.startswith("-ffp-model="):
            dialect += [flag, "-ffp-contract=off"]  # A model turns contraction on; the IPU has no fused form.
        elif _DIALECT.fullmatch(flag):
            dialect.append(flag)
        elif not _IGNORED.fullmatch(flag):
            raise CompileError(
                f"unknown flag {flag!r}; the flags are -O, -I, -D, -U, -include, -std=, -g, -W "
                "and clang's usual -f options"
            )
    return Options(
        arch,
        level,
        preprocessor=tuple(preprocessor),
        folders=tuple(folders),
        dialect=tuple(dialect),
        warnings=tuple(warnings),
        standards=tuple(standards),
        llvm=tuple(llvm),
        print_after=frozenset(print_after),
        verify_passes=verify_passes,
        repeats_any_count=repeats_any_count,
        has_variables=has_variables,
    )


def environment_flags() -> list[str]:
    """The folders of CPATH come last, or the SDK's host headers there would hide the device's."""
    folders = os.environ.get("CPATH", "").split(os.pathsep)
    return [word for folder in folders if folder for word in ("-idirafter", folder)]


def _holds_host_headers(folder: str) -> bool:
    """Builds give popc the SDK's own folder, where some host headers have the names of device headers."""
    return os.path.isfile(os.path.join(folder, "poplar", "Graph.hpp"))


def _passes_called(name: str) -> tuple[str, ...]:
    from ipusim.compiler.backend.pipeline import PASS_NAMES

    if name == "all":
        return PASS_NAMES
    if name not in PASS_NAMES:
        raise CompileError(f"unknown pass {name!r}; give `all` or one of {', '.join(PASS_NAMES)}")
    return (name,)


def _without_targets(pairs: list[tuple[str, str]], arch: str) -> Iterator[tuple[str, str]]:
    """A list of targets must name `arch`, and stands for the flags that it gives to that."""
    for flag, value in pairs:
        if flag not in ("--target", "-target"):
            yield flag, value
        elif (flags := flags_for(arch, parse_targets(value))) is None:
            raise CompileError(f"the flags say {flag}={value}, but the architecture is {arch}")
        else:
            yield from _with_values(flags)


def _with_values(flags: Iterable[str | os.PathLike[str]]) -> list[tuple[str, str]]:
    """Each flag and its value, whether that is joined to it or follows it. `-X` passes a flag through."""
    if isinstance(flags, str):
        raise CompileError(f"flags must be a list, such as {flags.split()!r}, not a string")
    pending = [str(flag) for flag in flags][::-1]
    pairs = []
    while pending:
        word = pending.pop()
        flag = next((flag for flag in _VALUE_FLAGS if word.startswith(flag)), word)
        value = word.removeprefix(flag).strip().removeprefix("=")
        if flag in _VALUE_FLAGS and not value:
            if not pending:
                raise CompileError(f"the flag {flag} needs a value")
            value = pending.pop()
            if value == "-X" and pending:  # As in `-X -mllvm -X -option`.
                value = pending.pop()
            elif value.startswith(("-X-", "-X=")):
                value = value[2:].removeprefix("=")
        if flag == "-X":
            pending.append(value)
        else:
            pairs.append((flag, value))
    return pairs
