"""The headers that programs include. Poplar's all bring one umbrella, as programs lean on what they bring."""

from ipusim.sdk.tree import SOURCES, File, Tree, copied

_PUBLIC = """
    ArrayRef CSRFunctions CodeletFileType CodeletTypes CycleCount DataStream DataStreamType DebugContext
    Device DeviceManager Engine EngineOptions Executable FunctionBufferMappingType GlobalExchangeConstraints
    Graph GraphElements HalfFloat HostFunctionCallback IPUModel IeeeHalf Interval MetadataCreation Module
    OptionFlags PerfEstimateFunc Preallocations PrintTensor ProfileValue Program Quarter RandomSeed
    ReplicatedStreamMode RuntimeOptions SerializationFormat StreamCallback StringRef SyncType Target
    TargetType Tensor TensorCloneMethod TensorRearranger Type TypeConversion TypeTraits VariableMappingMethod
    VariableRef VectorLayout VertexIntrospector exceptions replication_factor
"""
_DEVICE_HEADERS = SOURCES.parent / "device" / "include"
_UMBRELLA = "#include <ipusim/poplar.hpp>\n"


def _public_header(name: str) -> File:
    if not (_DEVICE_HEADERS / name).exists():
        return File(_UMBRELLA.encode())
    # A project may give popc the SDK's include folder, ahead of the device's.
    return File(f"#ifdef __POPC__\n#include_next <{name}>\n#else\n{_UMBRELLA}#endif\n".encode())


def generated() -> Tree:
    names = (f"poplar/{name}.hpp" for name in _PUBLIC.split())
    return {f"include/{name}": _public_header(name) for name in names}


def files() -> Tree:
    return generated() | copied(SOURCES / "include", "include")
