"""The entry function that is written for each vertex, and errors in it told without its text."""

import re

from ipusim import clang
from ipusim.compiler.diagnostics import Diagnostic
from ipusim.compiler.discovery import Declaration

_QUOTED_ENTRY = re.compile(r'\n *\d+ \| extern "C" .*"ipusim\.vertex".* bool (\w+)\(class ::.*(?:\n +\| .*)*')
_STRICT_PRAGMA = re.compile(r"#\s*pragma\s+(?:clang\s+fp\b.*\bexceptions|STDC\s+FENV_ACCESS|float_control)")
_METHODS = {
    "worker": "a Vertex needs a method `void compute()` or `bool compute()`",
    "multi": "a MultiVertex needs a method `void compute(unsigned id)` or `bool compute(unsigned id)`",
    "supervisor": "a SupervisorVertex needs a method `void compute()` or `bool compute()`",
}


def entry_functions(declarations: list[Declaration], level: str, text: str) -> str:
    # Forced into a plain entry, a strict `compute` would lose its strictness.
    inlines = level != "-O0" and not _STRICT_PRAGMA.search(text)
    entries = [_entry(found, inlines) for found in declarations if not found.vertex.external]
    return "\n".join(['#pragma clang diagnostic ignored "-Weverything"', *entries])


def _entry(declaration: Declaration, inlines: bool) -> str:
    """All on the line of the class, where errors and backtraces then point."""
    vertex, type = declaration
    mode = "supervisor" if vertex.kind == "supervisor" else "worker"
    argument = "::poplar::__ipusim::worker_id()" if vertex.kind == "multi" else ""
    inline = "[[clang::always_inline]] " if inlines else ""
    return (
        f"{clang.line_marker(vertex.file, vertex.line)}"
        f'extern "C" __attribute__((annotate("ipusim.vertex"), annotate("ipusim.{mode}"))) '
        f"bool {vertex.entry}(class ::{type} *__restrict vertex) "
        f"{{ {inline}return (vertex->compute({argument}), ::poplar::__ipusim::Status()).value; }}"
    )


def explain(diagnostic: Diagnostic, declarations: list[Declaration]) -> Diagnostic:
    """An error in an entry function itself means that `compute` is missing or cannot be called."""
    text = diagnostic.text
    quoted = _QUOTED_ENTRY.match(text, text.find(diagnostic.message) + len(diagnostic.message))
    for vertex, _ in declarations:
        if quoted and quoted[1] == vertex.entry:
            advice = f"cannot call {vertex.name}::compute ({diagnostic.message}): {_METHODS[vertex.kind]}"
            text = text.replace(diagnostic.message, advice, 1)
    return diagnostic._replace(text=_QUOTED_ENTRY.sub("", text))
