"""From preprocessed C or C++ to LLVM IR with an entry function for each vertex.

A vertex class emits nothing by itself. So a first run of clang finds the classes in the debug metadata, and a
second compiles the file with their entry functions appended.
"""

from ipusim import clang
from ipusim.compiler.discovery import Declaration, discover
from ipusim.compiler.flags import Options
from ipusim.compiler.spellings import rewrite
from ipusim.objects.vertices import Vertex

_PREPROCESSED = {"c": "cpp-output", "c++": "c++-cpp-output"}
_DISCOVERY_FLAGS = (
    *("-S", "-emit-llvm", "-O0", "-w"),
    *("-g", "-fstandalone-debug", "-fno-eliminate-unused-debug-types", "-fdebug-compilation-dir=."),
    *("-Xclang", "-disable-llvm-passes"),
)
# popc knows more attributes and pragmas than the stand-in, whose own warnings must not fail a -Werror build.
_QUIET = ("-Wno-unknown-pragmas", "-Wno-unknown-warning-option", "-Wno-gnu-line-marker")


def translate(text: str, name: str, language: clang.Language, options: Options) -> tuple[str, list[Vertex]]:
    source, constraints = rewrite(text)
    common = [*clang.language_flags(language), *options.for_language(language)]
    reading = ["-x", _PREPROCESSED[language], "-"]
    declarations = []
    if language == "c++" and "class SupervisorVertex" in source:
        described = clang.run([*common, *_DISCOVERY_FLAGS, *reading], source, name=name).text
        declarations = discover(described, constraints)
    entries = [_entry(found, options) for found in declarations if not found.vertex.external]
    access = ["-fno-access-control"] if entries else []
    flags = [*clang.CODE_FLAGS, *common, *access, *options.warnings, *_QUIET, *reading]
    ir = clang.run(flags, "\n".join([source, *entries]), name=name).text
    return ir, [found.vertex for found in declarations]


def _entry(declaration: Declaration, options: Options) -> str:
    """All on the line of the class, where errors and backtraces then point."""
    vertex, type = declaration
    mode = "supervisor" if vertex.kind == "supervisor" else "worker"
    argument = "::poplar::__ipusim::worker_id()" if vertex.kind == "multi" else ""
    inline = "" if options.level == "-O0" else "[[clang::always_inline]] "
    return (
        '#pragma clang diagnostic ignored "-Weverything"\n'
        f"{clang.line_marker(vertex.file, vertex.line)}"
        f'extern "C" __attribute__((annotate("ipusim.vertex"), annotate("ipusim.{mode}"))) '
        f"bool {vertex.entry}(class ::{type} *__restrict vertex) "
        f"{{ {inline}return (vertex->compute({argument}), ::poplar::__ipusim::Status()).value; }}\n"
    )
