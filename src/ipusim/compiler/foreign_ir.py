"""Bring LLVM IR from other compilers, such as Julia's, into the form that our own front end gives."""

import os
import re
import tempfile

from ipusim import clang
from ipusim.compiler.flags import Options
from ipusim.errors import CompileError

_FOREIGN_TARGET = re.compile(
    r'^target (?:datalayout|triple) = .*|"(?:target|tune)-(?:cpu|features)"="[^"]*"', re.M
)
_INTRINSIC = re.compile(r"^declare (?:\w+ )*?(\w+|<[^>]+>) @llvm\.colossus\.([\w.]+)\(([^)]*)\).*", re.M)
_WRAPPER_PREFIX = "__ipusim_intrinsic_"
_C_TYPES = {"i8": "char", "i16": "short", "i32": "unsigned", "i64": "unsigned long long", "ptr": "void *"}
_VECTOR_MATHS = ("rsqrt", "sigmoid")  # These have no builtin, but <ipu_vector_math> has them for every type.
_OVERLOAD_SUFFIX = re.compile(r"\.(?:v\d)?[fi]\d+$")


def adopt(data: bytes, name: str, options: Options) -> str:
    """Text or bitcode, checked, optimised for the IPU's data layout, and with its intrinsics defined."""
    text = clang.decode(data).removeprefix("\ufeff")
    if data.startswith(b"BC"):
        text = _run(text, name, ["-Xclang", "-disable-llvm-passes"])
    text = _FOREIGN_TARGET.sub("", text.replace("\r\n", "\n"))
    intrinsics = _INTRINSIC.findall(text)
    text = text.replace("@llvm.colossus.", f"@{_WRAPPER_PREFIX}")
    if not intrinsics:
        return _run(text, name, [options.level])
    with tempfile.TemporaryDirectory() as folder:
        library = os.path.join(folder, "intrinsics.bc")
        with open(library, "wb") as file:
            file.write(_wrappers(intrinsics, name, options.arch))
        return _run(text, name, [options.level, "-Xclang", "-mlink-builtin-bitcode", "-Xclang", library])


def _run(text: str, name: str, flags: list[str]) -> str:
    arguments = [*clang.TARGET_FLAGS, *clang.CODE_FLAGS, *flags, "-w", "-x", "ir", "-"]
    try:
        return clang.run(arguments, text, name="<stdin>").text
    except CompileError as error:
        raise CompileError(error.message, name, error.line) from None


def _c_type(ir_type: str) -> str:
    if vector := re.fullmatch(r"<(\d+) x (\w+)>", ir_type):
        lane = _c_type(vector[2])
        return f"{lane} __attribute__((vector_size({vector[1]} * sizeof({lane}))))"
    return _C_TYPES.get(ir_type, ir_type)


def _wrappers(intrinsics: list[tuple[str, str, str]], name: str, arch: str) -> bytes:
    """Bitcode that defines each `llvm.colossus.a.b` by `__builtin_ipu_a_b` or a generic `__builtin_ipu_a`."""
    flags = [*clang.language_flags("c++"), *clang.preprocessor_flags("c++", arch), "-x", "c++", "-"]
    builtins = set(re.findall(r"__builtin_ipu_(\w+)", clang.run(["-E", "-dD", *flags], name=name).text))
    functions = {builtin: f"__builtin_ipu_{builtin}" for builtin in builtins}
    functions |= {function: f"ipu::{function}" for function in _VECTOR_MATHS}
    source = []
    for number, (result, intrinsic, parameters) in enumerate(intrinsics):
        spellings = (
            spelling.replace(".", "_") for spelling in (intrinsic, _OVERLOAD_SUFFIX.sub("", intrinsic))
        )
        function = next((functions[spelling] for spelling in spellings if spelling in functions), None)
        if function is None:
            raise CompileError(f"the intrinsic llvm.colossus.{intrinsic} is not supported", name)
        types = re.findall(r"(?:^|,)\s*(<[^>]+>|\w+)", parameters)
        call = f"{function}({', '.join(f'x{index}' for index in range(len(types)))})"
        declared = ", ".join(f"{_c_type(type)} x{index}" for index, type in enumerate(types))
        head = f"Result{number} wrapper{number}({declared})"
        source += [
            f"typedef {_c_type(result)} Result{number};",
            f'__attribute__((always_inline)) {head} asm("{_WRAPPER_PREFIX}{intrinsic}");',
            f"{head} {{ return {call if result == 'void' else f'same_bits<Result{number}>({call})'}; }}",
        ]
    conversion = (
        "#include <ipu_vector_math>\n"
        "template <class To, class From> __attribute__((always_inline)) static To same_bits(From x) {"
        "if constexpr (sizeof(To) == sizeof x) return __builtin_bit_cast(To, x); else return To(x); }"
    )
    output = clang.run(["-c", "-emit-llvm", "-O1", "-w", *flags], "\n".join([conversion, *source]), name=name)
    return clang.encode(output.text)
