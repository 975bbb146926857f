"""From preprocessed C or C++ to LLVM IR with an entry function for each vertex.

A vertex class emits nothing by itself. So a first run of clang finds the classes in the debug metadata, and a
second compiles the file with their entry functions appended.
"""

import re
from typing import NamedTuple

from ipusim import clang
from ipusim.compiler.discovery import Declaration, discover
from ipusim.compiler.flags import Options
from ipusim.compiler.spellings import line_ends, rewrite
from ipusim.errors import CompileError
from ipusim.objects.vertices import Vertex

MANY_VERTICES = 32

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
_INSTANTIATION = re.compile(r"(extern\s+)?template\s+(?:class|struct)\s+(?:\w*\s*::\s*)*(\w+)\s*<[^;{]*;")


class Translation(NamedTuple):
    ir: str
    vertices: list[Vertex]
    warnings: str


def translate(text: str, name: str, language: clang.Language, options: Options) -> Translation:
    source, constraints = rewrite(text)
    common = [*clang.language_flags(language), *options.for_language(language)]
    reading = ["-x", _PREPROCESSED[language], "-"]
    declarations = []
    if language == "c++" and "class SupervisorVertex" in source:
        described = clang.run([*common, *_DISCOVERY_FLAGS, *reading], source, name=name).text
        declarations = discover(described, constraints)
    if len(declarations) > MANY_VERTICES:
        source = _without_instantiations(source, declarations)
    entries = [_entry(found, options) for found in declarations if not found.vertex.external]
    access = ["-fno-access-control"] if entries else []
    flags = [*clang.CODE_FLAGS, *common, *access, *options.diagnostics, *reading]
    text = "\n".join([source, '#pragma clang diagnostic ignored "-Weverything"', *entries])
    ir, warnings = _compile(flags, text, name)
    return Translation(ir, [found.vertex for found in declarations], warnings)


def _compile(flags: list[str], text: str, name: str) -> clang.Output:
    """Code for older SDKs takes plain pointers into an Input; code for newer ones relies on `const`."""
    try:
        return clang.run(flags, text, name=name)
    except CompileError as error:
        if _READ_ONLY not in text or not _LOSES_CONST.search(error.message):
            raise
    return clang.run(flags, text.replace(_READ_ONLY, _READ_ONLY.replace("const ", ""), 1), name=name)


def _without_instantiations(source: str, declarations: list[Declaration]) -> str:
    """Entry functions instantiate what they need. Explicit instantiations would optimise it all again."""
    templates = {found.type.partition("<")[0].rpartition("::")[2] for found in declarations}
    return _INSTANTIATION.sub(
        lambda match: line_ends(match[0]) if match[2] in templates and not match[1] else match[0], source
    )


def _entry(declaration: Declaration, options: Options) -> str:
    """All on the line of the class, where errors and backtraces then point."""
    vertex, type = declaration
    mode = "supervisor" if vertex.kind == "supervisor" else "worker"
    argument = "::poplar::__ipusim::worker_id()" if vertex.kind == "multi" else ""
    inline = "" if options.level == "-O0" else "[[clang::always_inline]] "
    return (
        f"{clang.line_marker(vertex.file, vertex.line)}"
        f'extern "C" __attribute__((annotate("ipusim.vertex"), annotate("ipusim.{mode}"))) '
        f"bool {vertex.entry}(class ::{type} *__restrict vertex) "
        f"{{ {inline}return (vertex->compute({argument}), ::poplar::__ipusim::Status()).value; }}"
    )
