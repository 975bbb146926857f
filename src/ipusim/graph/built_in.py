"""The vertices that Poplar itself supplies. Each file of them is compiled when one of its names is used."""

from ipusim.device import BUILT_IN
from ipusim.errors import UnknownVertex, suggestion
from ipusim.objects.codelets import Codelets
from ipusim.objects.vertices import Vertex

NAMESPACE = "poplar_rt::"
_CLASSES = {
    ("supervisor.cpp", "supervisor.S"): (
        "CycleStamp",
        "CyclesSince",
        "ModifyFloatingPoint",
        "SwapFloatingPoint",
        "RestoreFloatingPoint",
    ),
    ("collectives.cpp",): ("OwnEntry", "RotateRows", "CombineRows"),
    ("copies.cpp", "copies.S"): ("CopyPieces",),
    ("metadata.cpp",): ("MakeMetadata",),
    ("seeds.cpp",): ("GetSeeds", "SetSeeds"),
    ("transposes.cpp",): ("Transpose1D", "Transpose1DSingleWorker", "SplitTranspose1D", "Transpose2D"),
}
_SOURCES = {NAMESPACE + name: files for files, names in _CLASSES.items() for name in names}


def find_vertex(codelets: Codelets, name: str) -> Vertex:
    """As `Codelets.find_vertex`, but a built-in vertex joins the codelets first if they lack it."""
    if name.startswith(NAMESPACE) and name not in codelets.vertices:
        template = _template_of(name)
        if not any(_template_of(known) == template for known in codelets.vertices):
            if template not in _SOURCES:
                raise UnknownVertex(f"unknown vertex {name!r}{suggestion(template, _SOURCES)}")
            from ipusim.compiler import compile_files

            files = [BUILT_IN / file for file in _SOURCES[template]]
            codelets.merge(compile_files(files, arch=codelets.arch, flags=["-frpt-any-count"]))
    return codelets.find_vertex(name)


def is_built_in(codelets: Codelets, name: str) -> bool:
    try:
        return name.startswith(NAMESPACE) and bool(find_vertex(codelets, name))
    except UnknownVertex:
        return False


def _template_of(name: str) -> str:
    return name.partition("<")[0].strip()
