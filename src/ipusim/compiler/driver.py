"""What can be made from a list of files: codelets, an object, or the text of an earlier step."""

import functools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from ipusim import clang
from ipusim.compiler import inputs
from ipusim.compiler.flags import Options, parse_flags
from ipusim.compiler.inlined import InlinedFunctions
from ipusim.compiler.preprocessing import preprocess
from ipusim.compiler.runtime_library import runtime_for
from ipusim.errors import CompileError
from ipusim.objects.codelets import Codelets
from ipusim.progress import progress

Paths = Iterable[str | os.PathLike[str]]


def runtime(arch: str) -> Codelets:
    """Codelets with nothing but the runtime."""
    return compile_files([], arch=arch)


def compile_files(paths: Paths, *, arch: str = "ipu21", flags: Sequence[str] = ()) -> Codelets:
    """Load C++, C, assembly, LLVM IR, ELF and `.gp` files. A function is lowered when a link reaches it."""
    return gather(paths, parse_flags(flags, arch))


def gather(paths: Paths, options: Options, kind: inputs.Kind | None = None) -> Codelets:
    codelets = Codelets(options.arch)
    codelets.add_provider(runtime_for(options.arch), fallback=True)
    for path in paths:
        with progress(functools.partial("compiling {}".format, path)):
            objects, units, vertices, archived = inputs.load(path, options, kind)
        if archived:
            codelets.add_archive(archived)
        if units and (kind or inputs.language_of(Path(path))) == "c++":
            codelets.add_provider(InlinedFunctions(path, options), fallback=True)
        for vertex in vertices:
            codelets.add_vertex(vertex)
        for obj in objects:
            codelets.add_object(obj)
        for unit in units:
            codelets.add_provider(unit)
    return codelets


def compile_to_object(paths: Paths, *, arch: str = "ipu21", flags: Sequence[str] = ()) -> bytes:
    """One ELF object with all that the files define and declare. The runtime joins it when it is loaded."""
    from ipusim.compiler.output import object_file

    return object_file(compile_files(paths, arch=arch, flags=flags))


def compile_to_assembly(paths: Paths, *, arch: str = "ipu21", flags: Sequence[str] = ()) -> str:
    """The assembly text of all that C++, C and LLVM IR files define."""
    from ipusim.compiler.output import assembly_text

    options = parse_flags(flags, arch)
    texts = []
    for path in paths:
        _, units, vertices, _ = inputs.load(path, options)
        if not units:
            raise CompileError("only C++, C and LLVM IR can be compiled to assembly", os.fspath(path))
        texts += [assembly_text(unit, vertices) for unit in units]
    return "\n".join(texts)


def compile_to_ir(paths: Paths, *, arch: str = "ipu21", flags: Sequence[str] = ()) -> str:
    """The optimised LLVM IR of one file, as the front end gives it for the stand-in target."""
    path, *more = paths
    if more:
        raise CompileError("LLVM IR is written for one file at a time", os.fspath(more[0]))
    units = inputs.load(path, parse_flags(flags, arch)).units
    if not units:
        raise CompileError("only C++, C and LLVM IR can be compiled to LLVM IR", os.fspath(path))
    return units[0].ir


def preprocess_files(paths: Paths, *, arch: str = "ipu21", flags: Sequence[str] = ()) -> str:
    options = parse_flags(flags, arch)
    return "".join(_preprocessed(Path(path), options) for path in paths)


def headers_of(paths: Paths, *, arch: str = "ipu21", flags: Sequence[str] = ()) -> list[str]:
    """Every file that preprocessing reads besides `paths`."""
    sources = filter(inputs.is_preprocessed, map(Path, paths))
    names = clang.included_files(preprocess_files(sources, arch=arch, flags=flags))
    return sorted(filter(os.path.isfile, names))


def _preprocessed(path: Path, options: Options) -> str:
    language = inputs.language_of(path)
    if language is None or not inputs.is_preprocessed(path):
        raise CompileError("only C++, C and .S files are preprocessed", str(path))
    return preprocess(path.absolute(), language, options).text
