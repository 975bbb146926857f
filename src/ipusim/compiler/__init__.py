"""From source and object files to `Codelets`."""

import os
from collections.abc import Iterable, Sequence

from ipusim.compiler import inputs
from ipusim.compiler.flags import parse_flags
from ipusim.compiler.runtime_library import runtime_for
from ipusim.errors import CompileError
from ipusim.objects.codelets import Codelets

__all__ = ["compile_files", "compile_to_assembly", "compile_to_object", "runtime"]

Paths = Iterable[str | os.PathLike[str]]


def runtime(arch: str) -> Codelets:
    """Codelets with nothing but the runtime."""
    return compile_files([], arch=arch)


def compile_files(paths: Paths, *, arch: str = "ipu21", flags: Sequence[str] = ()) -> Codelets:
    """Load C++, C, assembly, LLVM IR, ELF and `.gp` files. A function is lowered when a link reaches it."""
    options = parse_flags(flags, arch)
    codelets = Codelets(arch)
    for path in paths:
        objects, units, vertices = inputs.load(path, options)
        for vertex in vertices:
            codelets.add_vertex(vertex)
        for obj in objects:
            codelets.add_object(obj)
        for unit in units:
            codelets.add_provider(unit)
    codelets.add_provider(runtime_for(arch), fallback=True)
    return codelets


def compile_to_object(paths: Paths, *, arch: str = "ipu21", flags: Sequence[str] = ()) -> bytes:
    """One ELF object with all that the files define and declare. The runtime joins it when it is loaded."""
    from ipusim.compiler.output import lower_all
    from ipusim.compiler.unit import Unit
    from ipusim.objects.elf import write_elf
    from ipusim.objects.model import ObjectFile

    codelets = compile_files(paths, arch=arch, flags=flags)
    units = [unit for unit in codelets.providers if isinstance(unit, Unit)]
    lowered = [obj for unit in units for _, obj in lower_all(unit)]
    constructors = ObjectFile("", arch, initializers=codelets.initializers())
    return write_elf([*codelets.objects, *lowered, constructors], codelets.vertices.values(), arch)


def compile_to_assembly(paths: Paths, *, arch: str = "ipu21", flags: Sequence[str] = ()) -> str:
    """The assembly text of all that C++, C and LLVM IR files define."""
    from ipusim.compiler.output import lower_all

    options = parse_flags(flags, arch)
    texts = []
    for path in paths:
        units = inputs.load(path, options).units
        if not units:
            raise CompileError("only C++, C and LLVM IR can be compiled to assembly", os.fspath(path))
        texts += [unit.assembly(symbol) for unit in units for symbol, _ in lower_all(unit)]
    return "\n".join(texts)
