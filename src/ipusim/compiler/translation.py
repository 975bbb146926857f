"""From preprocessed C or C++ to LLVM IR with an entry function for each vertex.

A vertex class emits nothing by itself. So a first run of clang finds the classes in the debug metadata, and a
second compiles the file with their entry functions appended.
"""

import re
from dataclasses import replace
from typing import NamedTuple

from ipusim import clang
from ipusim.compiler import diagnostics
from ipusim.compiler.diagnostics import Diagnostic
from ipusim.compiler.discovery import Declaration, discover
from ipusim.compiler.entries import entry_functions, explain
from ipusim.compiler.flags import Options
from ipusim.compiler.preprocessing import Source, preprocess
from ipusim.compiler.spellings import line_ends, rewrite
from ipusim.errors import CompileError
from ipusim.objects.vertices import Vertex

MANY_VERTICES = 32
WRITABLE_INPUTS = "-DIPUSIM_WRITABLE_INPUTS"

_PREPROCESSED = {"c": "cpp-output", "c++": "c++-cpp-output"}
_DISCOVERY_FLAGS = (
    *("-S", "-emit-llvm", "-O0", "-w"),
    *("-g", "-fstandalone-debug", "-fno-eliminate-unused-debug-types", "-fdebug-compilation-dir=."),
    *("-Xclang", "-disable-llvm-passes", "-Xclang", "-skip-function-bodies"),
)
_READ_ONLY = "using ReadOnly = const T;"
_LOSES_CONST = re.compile(
    r"(?:casts away|discards|drops 'const'|lose const) qualifier"
    r"|(?:cannot initialize .* of|incompatible) type '.*(?:const|ReadOnly)"
)
_WIDE_VECTOR = re.compile(r"(?:half|short)8\b|(?:float|int|long)4\b|longlong2\b|vector_size|ext_vector_type")
_INSTANTIATION = re.compile(r"(extern\s+)?template\s+(?:class|struct)\s+(?:\w*\s*::\s*)*(\w+)\s*<[^;{]*;")
# The head of a function template outside a class. Objects keep its instances, for assembly to call.
_EXPORTED_TEMPLATE = re.compile(
    r"^template\s*<(?:[^;{}()<>]|<[^;{}()<>]*>)*>\s+"
    r"(?=(?:(?!(?:inline|static|constexpr|consteval|class|struct|concept|requires)\b|__)[\w:*&]+\s+)+"
    r"[*&]*[a-zA-Z]\w*\s*\([^;{}]*\)\s*\{)",
    re.MULTILINE,
)

# The optimiser takes the end of a function with no `return` for unreachable, and drops what leads there.
_NO_RETURN = re.compile(r"non-void (?:function|lambda) does not return a value")
_RETURN_CHECK_FLAGS = ("-Xclang", "-fsanitize=return", "-Xclang", "-fsanitize-minimal-runtime")
_RETURN_CHECK = """
extern "C" [[noreturn]] void __ipusim_fail(const char *, int, int, int) asm("__ipusim_assert_fail");
extern "C" inline __attribute__((used, always_inline, nodebug)) void __ubsan_handle_missing_return_minimal() {
  __ipusim_fail("a function that must return a value reached its end with no `return`", 0, 0, 0);
}"""


class Translation(NamedTuple):
    ir: str
    vertices: list[Vertex]
    warnings: str


def translate(source: Source, appendix: str = "") -> Translation:
    """Code for older SDKs takes plain pointers into an Input; code for newer ones relies on `const`."""
    try:
        return _Translator(source, appendix).run()
    except CompileError as error:
        if _READ_ONLY not in source.text or not _LOSES_CONST.search(error.message):
            raise
        warning = (
            f"{error.file}:{error.line}: warning: only older SDKs allow a plain pointer or reference into an"
            f" Input, so the file is compiled with {WRITABLE_INPUTS}; pass that flag to accept this"
        )
    options = replace(source.options, preprocessor=(*source.options.preprocessor, WRITABLE_INPUTS))
    ir, vertices, warnings = _Translator(preprocess(source.path, source.language, options), appendix).run()
    return Translation(ir, vertices, f"{warning}\n{warnings}".rstrip())


class _Translator:
    def __init__(self, source: Source, appendix: str) -> None:
        self._source = source
        self._name = str(source.path)
        self._options = source.options
        text, self._constraints = rewrite(source.text + appendix)
        self._text = _EXPORTED_TEMPLATE.sub(
            r"\g<0>__attribute__((used)) ", _with_vectors_capped(text, source.options)
        )
        self._declarations: list[Declaration] = []
        self._entries = ""
        self._access: list[str] = []

    def run(self) -> Translation:
        if self._source.language == "c++" and "class SupervisorVertex" in self._text:
            self._discover()
        known, warnings = _sort_llvm_options(self._options.llvm)
        is_quiet = "-w" in self._options.warnings
        flags = [*clang.CODE_FLAGS, *known, *(flag for flag in self._options.diagnostics if flag != "-w")]
        flags += clang.VARIABLE_FLAGS if self._options.has_variables else ()
        # A warning about expanded text may not hold for the source, so it cannot fail the build yet.
        outcome = self._clang([*flags, "-Wno-error"])
        found = diagnostics.parse(outcome.messages)
        if outcome.failed and any(each.is_error and each.is_warning_by_nature for each in found):
            outcome = self._clang([*flags, "-w"])
            found += diagnostics.parse(outcome.messages)
        if outcome.failed or ((found or self._source.warnings) and not is_quiet):
            warnings.append(diagnostics.join(self._judge(outcome, found)))
        if self._source.language == "c++" and any(_NO_RETURN.match(each.message) for each in found):
            outcome = self._clang([*flags, "-w", *_RETURN_CHECK_FLAGS], _RETURN_CHECK)
        if outcome.failed:
            raise clang.failure(outcome.messages, self._name)
        vertices = [declaration.vertex for declaration in self._declarations]
        return Translation(outcome.text, vertices, "\n".join(filter(None, warnings)))

    def _discover(self) -> None:
        outcome = self._clang(list(_DISCOVERY_FLAGS))
        if outcome.failed:
            self._judge(outcome, diagnostics.parse(outcome.messages))
        self._declarations = discover(outcome.text, self._constraints)
        if len(self._declarations) > MANY_VERTICES:
            self._text = _without_instantiations(self._text, self._declarations)
        if any(not vertex.external for vertex, _ in self._declarations):
            self._entries = entry_functions(self._declarations, self._options.level, self._text)
            self._access = ["-fno-access-control"]

    def _clang(self, flags: list[str], appendix: str = "") -> clang.Outcome:
        language = self._source.language
        common = [*clang.language_flags(language), *self._options.for_language(language), *self._access]
        arguments = [*common, *flags, "-x", _PREPROCESSED[language], "-"]
        return clang.attempt(arguments, f"{self._text}\n{self._entries}{appendix}", name=self._name)

    def _judge(self, outcome: clang.Outcome, found: list[Diagnostic]) -> list[Diagnostic]:
        """The warnings that hold for the source as it was written. Its errors are raised."""
        if outcome.failed and not any(each.is_error for each in found):
            raise clang.failure(outcome.messages, self._name)
        written = diagnostics.as_written(self._source, found, self._entries, self._access)
        written = [explain(each, self._declarations) for each in written]
        if errors := [each for each in written if each.is_error]:
            raise clang.failure(diagnostics.join(errors[: clang.MAX_ERRORS]), self._name)
        if outcome.failed:
            raise clang.failure(outcome.messages, self._name)
        return written


def _with_vectors_capped(text: str, options: Options) -> str:
    if not _WIDE_VECTOR.search(clang.own_text(text)):
        return text
    from ipusim.compiler.alignment import cap_vectors  # Its patterns take a while to compile.

    return cap_vectors(text, aggregates_deduce=any("++2" in flag for flag in options.standards))


def _sort_llvm_options(options: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The flags for those that our LLVM knows, and a warning for each other, such as Graphcore's own."""
    flags = []
    warnings = []
    for option in options:
        probe = [*clang.TARGET_FLAGS, "-fsyntax-only", "-mllvm", option, "-x", "c", "-"]
        if "Unknown command line argument" in clang.attempt(probe, name=option).messages:
            warnings.append(f"warning: -mllvm {option} is ignored: our LLVM has no such option")
        else:
            flags += ["-mllvm", option]
    return flags, warnings


def _without_instantiations(source: str, declarations: list[Declaration]) -> str:
    """Entry functions instantiate what they need. Explicit instantiations would optimise it all again."""
    templates = {found.type.partition("<")[0].rpartition("::")[2] for found in declarations}
    return _INSTANTIATION.sub(
        lambda match: line_ends(match[0]) if match[2] in templates and not match[1] else match[0], source
    )
