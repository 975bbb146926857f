"""What stands in for PopLibs until the user installs it. Every part gives way to the real one.

Our poputil is all headers, so each library here is empty, and a program linked with it needs nothing at run
time.
"""

from ipusim.sdk.tree import SOURCES, File, Tree, copied

# The public headers of PopLibs 3.4.
_HEADERS = {
    "popfloat": """
        experimental/CastToGfloat experimental/CastToHalf experimental/GfloatExpr
        experimental/GfloatExprUtil experimental/codelets
    """,
    "poplin": """
        Cholesky ConvParams ConvPreplan ConvUtil Convolution FullyConnected MatMul MeshGrid MultiConvolution
        Norms TriangularSolve codelets experimental/LuFactorization experimental/QRFactorization
    """,
    "popnn": """
        BatchNorm CTCInference CTCLoss CTCPlan GroupNorm Gru GruDef InstanceNorm LayerNorm LogSoftmax Loss
        Lstm LstmDef NonLinearity NonLinearityDef NonLinearityDefUtil Norms Pooling PoolingDef Recurrent Rnn
        SpatialSoftMax codelets experimental/ROIAlign
    """,
    "popops": """
        AllTrue Cast CircBuf DynamicSlice ElementWise ElementWiseUtil Encoding EncodingConstants Expr ExprOp
        ExprOpUtils Fill Gather GatherStatistics HostSliceTensor Loop NaN NormaliseImage Operation
        OperationDef OperationDefUtil Pad PerformanceEstimation Rearrange Reduce ScaledAdd Scatter
        SelectScalarFromRows SequenceSlice Sort SortOrder SplineBasis SplineWeighting TopK
        UpdateScalarInRows Zero codelets
    """,
    "poprand": "RandomGen codelets",
    "popsparse": """
        Embedding FullyConnected FullyConnectedParams MatMul MatMulParams PlanningCache SparsePartitioner
        SparseStorageFormats SparseTensor SparsityParams codelets experimental/BlockSparse
        experimental/BlockSparseMatMul
    """,
    "poputil": """
        Broadcast DebugInfo GraphFunction OptionParsing TensorMetaData TileMapping Util VarStructure
        VertexTemplates cyclesTables exceptions
    """,
}
_OURS = SOURCES / "standins"
_EMPTY_ARCHIVE = File(b"!<arch>\n")
# CPATH comes before `-isystem` and the system's folders, so being last on it is not enough.
_HEADER = """\
#pragma GCC system_header
#if __has_include_next(<{name}>)
#include_next <{name}>
#else
{fallback}
#endif
"""
_MISSING = (
    '#error "<{name}> is part of PopLibs, which is not installed. Build branch sdk-release-3.4 of '
    "https://github.com/graphcore/poplibs with this SDK enabled, as its README says, install it, "
    'and source its enable.sh."\n'
    # A missing file ends the compilation, before the errors that would follow bury the message.
    "#include <PopLibs is not installed>"
)


def _header(name: str) -> File:
    fallback = f"#include <ipusim/{name}>" if (_OURS / name).exists() else _MISSING.format(name=name)
    return File(_HEADER.format(name=name, fallback=fallback).encode())


def files() -> Tree:
    tree = copied(_OURS / "poputil", "standins/include/ipusim/poputil")
    tree |= copied(_OURS / "cmake", "standins/find/lib/cmake")
    for library, headers in _HEADERS.items():
        names = (f"{library}/{header}.hpp" for header in headers.split())
        tree |= {f"standins/include/{name}": _header(name) for name in names}
    for library in _HEADERS:
        tree[f"standins/lib/lib{library}.a"] = _EMPTY_ARCHIVE
        # CMake's `find_library` ignores LIBRARY_PATH, and keeps its first answer. It finds this linker
        # script, which leaves the choice to the linker.
        tree[f"standins/find/lib/lib{library}.a"] = File(f"INPUT(-l{library})\n".encode())
    return tree | {f"lib/lib{library}.a": _EMPTY_ARCHIVE for library in ("pva", "pvti")}
