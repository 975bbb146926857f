"""Compiles generated IR for this host, keeps the object code on disk, and loads it."""

import functools
import os
import platform
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import llvmlite.binding as llvm

from ipusim import cache
from ipusim.errors import Error
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I32, I64

_ARCHITECTURES = {"x86_64": "x86-64", "amd64": "x86-64", "aarch64": "aarch64", "arm64": "aarch64"}
IS_X86 = _ARCHITECTURES.get(platform.machine().lower()) == "x86-64"
_X86_FLUSH_DENORMALS = 0x9FC0  # MXCSR with FTZ and DAZ, all exceptions masked.
_ARM_FLUSH_DENORMALS = 1 << 24  # FPCR.FZ
_ARM_FULL_SYSTEM = 15

_lock = threading.RLock()
_loaded: set[str] = set()


def architecture() -> str:
    """Generated code sets the host's floating-point mode, and shares 64-bit pointers with NumPy."""
    name = platform.machine()
    is_64_bit = sys.maxsize > 2**32
    if name.lower() not in _ARCHITECTURES or not is_64_bit:
        host = name if is_64_bit else f"{name} with a 32-bit Python"
        raise Error(f"ipusim can run code only on 64-bit x86-64 and aarch64 hosts, and this one is {host}")
    return _ARCHITECTURES[name.lower()]


@functools.cache
def _cpu() -> tuple[str, str]:
    """The name and features to generate code for. `IPUSIM_HOST_CPU` asks for a lesser one, like x86-64."""
    if name := os.environ.get("IPUSIM_HOST_CPU"):
        return name, ""
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def converts_halves() -> bool:
    """Whether the host has instructions that convert between half and float."""
    return not IS_X86 or "+f16c" in _cpu()[1].split(",")


@functools.cache
def _target_machine(level: int) -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # Strength reduction takes most of the compile time and gains nothing on code that a compiler has made.
    llvm.set_option("ipusim", "-disable-lsr")
    name, features = _cpu()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu=name, features=features, opt=level, jit=True)


@functools.cache
def _engine() -> llvm.ExecutionEngine:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine(0))


def _compile(module: Module) -> bytes:
    machine = _target_machine(2)
    parsed = llvm.parse_assembly(str(module))
    parsed.triple = machine.triple
    parsed.data_layout = str(machine.target_data)
    parsed.verify()
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    passes.run(parsed, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    code: bytes = machine.emit_object(parsed)
    return code


def key_for(*parts: object) -> str:
    """A name for generated code that depends on `parts`, on the machine's source and on the host."""
    sources = cache.fingerprint("arch", "isa", "machine")
    host = architecture(), llvm.get_process_triple(), _cpu()
    return "f" + cache.digest(sources, llvm.llvm_version_info, host, *parts)


def _object_file(key: str, code: bytes | None) -> llvm.ObjectFileRef | None:
    """None unless `code` is an object that names `key`. LLVM ends the process if asked to load another."""
    if code is None or key.encode() not in code:
        return None
    return llvm.ObjectFileRef.from_data(code) or None


def is_compiled(key: str) -> bool:
    return key in _loaded or _object_file(key, cache.load("host", key)) is not None


def load(key: str, generate: Callable[[Module], object], suffix: str = "") -> int:
    """The address of function `key + suffix`. `generate` fills its module unless that is already compiled."""

    def build() -> llvm.ObjectFileRef:
        module = Module()
        generate(module)
        code = _compile(module)
        if not (built := _object_file(key, code)):
            raise Error("LLVM made no usable object")
        cache.store("host", key, code)
        return built

    with _lock:
        if key not in _loaded:
            _engine().add_object_file(_object_file(key, cache.load("host", key)) or build())
            _engine().finalize_object()
            _loaded.add(key)
        address: int = _engine().get_function_address(key + suffix)
    if not address and not suffix:
        raise Error(f"generated code has no function {key}")
    return address


def pause(b: Builder) -> None:
    """In a loop that waits for another thread."""
    if IS_X86:
        b.intrinsic("x86.sse2.pause", None, [])
    else:
        b.intrinsic("aarch64.isb", None, [b.constant(I32, _ARM_FULL_SYSTEM)])


@contextmanager
def flushing_denormals(b: Builder) -> Iterator[None]:
    """The host treats denormal floats as zero in the body, as the chip does. The body must not return."""
    if IS_X86:
        saved = b.allocate(I32)
        wanted = b.variable(b.constant(I32, _X86_FLUSH_DENORMALS))
        b.intrinsic("x86.sse.stmxcsr", None, [saved])
        b.intrinsic("x86.sse.ldmxcsr", None, [wanted.pointer])
        yield
        b.intrinsic("x86.sse.ldmxcsr", None, [saved])
    else:
        saved = b.intrinsic("aarch64.get.fpcr", I64, [])
        b.intrinsic("aarch64.set.fpcr", None, [b.constant(I64, _ARM_FLUSH_DENORMALS)])
        yield
        b.intrinsic("aarch64.set.fpcr", None, [saved])
