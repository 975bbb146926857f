"""Load one input file: source by its suffix, and anything else by its content."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from ipusim import cache, clang
from ipusim.compiler.dependencies import from_preprocessed
from ipusim.compiler.flags import Options
from ipusim.compiler.preprocessing import Source
from ipusim.compiler.unit import ASSEMBLER_SOURCES, Unit, pack
from ipusim.errors import CompileError, ObjectError
from ipusim.objects import archive, serial
from ipusim.objects.model import ObjectFile
from ipusim.objects.vertices import Vertex

Kind = Literal["c++", "c", "assembly", "plain assembly", "ir", "object"]

ASSEMBLY: clang.Language = "assembler-with-cpp"

_CXX_SUFFIXES = ".cpp .cc .cxx .c++ .cp .hpp .hh .hxx .h++ .h .ipp .tpp .inl .ii"
_LANGUAGES: dict[str, clang.Language] = {
    **dict.fromkeys([*_CXX_SUFFIXES.split(), ".C"], "c++"),
    **dict.fromkeys((".s", ".sx", ".asm"), ASSEMBLY),
    ".c": "c",
}
_PLAIN_ASSEMBLY = ".s"
_FRONT_END = tuple(
    f"compiler/{name}.py"
    for name in (
        *("alignment", "diagnostics", "discovery", "entries", "fields"),
        *("inputs", "metadata", "spellings", "translation"),
    )
)
_ELF_MAGIC = b"\x7fELF"
_BITCODE_MAGIC = b"BC\xc0\xde"

_DIRECTIVE = re.compile(r"^[ \t]*#(?:include|define|if|ifdef|ifndef)\b", re.MULTILINE)
_IR_TEXT = re.compile(rb"\s*(; ModuleID|source_filename|target (datalayout|triple)|define|declare) ")


class Contents(NamedTuple):
    objects: list[ObjectFile]
    units: list[Unit]
    vertices: list[Vertex]
    archived: archive.ArchivedCode | None = None


def language_of(path: Path) -> clang.Language | None:
    return _LANGUAGES.get(path.suffix) or _LANGUAGES.get(path.suffix.lower())


def is_preprocessed(path: Path) -> bool:
    """Whether a file of this name goes through the C preprocessor."""
    return language_of(path) is not None and path.suffix != _PLAIN_ASSEMBLY


def load(file: str | os.PathLike[str], options: Options, kind: Kind | None = None) -> Contents:
    path, data = _read(file)
    match kind or _kind_of(path, data):
        case "c++":
            return _load_source(path, "c++", options)
        case "c":
            return _load_source(path, "c", options)
        case "assembly":
            return _load_assembly(path, options)
        case "plain assembly":
            return _load_plain_assembly(path, clang.decode(data), options.arch)
        case "ir":
            return _load_ir(path, data, options)
        case "object":
            return _load_binary(path, data, options.arch)


def targets_in(file: str | os.PathLike[str]) -> list[str] | None:
    """The architectures that a compiled file was built for, well or not. None for a source file."""
    path, data = _read(file)
    if _kind_of(path, data) != "object":
        return None
    if data.startswith(archive.MAGIC):
        opened = archive.Archive(data, str(path))
        return [*opened.indexes, *opened.failures]
    from ipusim.objects import elf, gp

    if data.startswith(_ELF_MAGIC):
        return [elf.read_elf(data, str(path))[0].arch]
    return gp.targets_in(data, str(path))


def _read(file: str | os.PathLike[str]) -> tuple[Path, bytes]:
    if not isinstance(file, str | os.PathLike):
        raise CompileError(f"expected the path of a file, not {file!r}")
    path = Path(file).absolute()
    try:
        return path, path.read_bytes()
    except (OSError, ValueError) as error:
        failure = ObjectError if path.suffix in (".gp", ".o") else CompileError
        raise failure(f"cannot read the file: {getattr(error, 'strerror', error)}", str(file)) from None


def _kind_of(path: Path, data: bytes) -> Kind:
    language = language_of(path)
    if data.startswith((_ELF_MAGIC, archive.MAGIC)):
        return "object"
    if data.startswith(_BITCODE_MAGIC) or path.suffix == ".ll" or (not language and _IR_TEXT.match(data)):
        return "ir"
    if language == "assembler-with-cpp":
        return "plain assembly" if path.suffix == _PLAIN_ASSEMBLY else "assembly"
    if language:
        return language
    if data and b"\0" not in data and path.suffix != ".gp":
        found = f"the suffix {path.suffix!r}" if path.suffix else "a name with no suffix"
        advice = "use .cpp for C++, .c for C, .S or .s for assembly and .ll for LLVM IR"
        raise CompileError(f"cannot tell the language from {found}: {advice}", str(path))
    return "object"


def _warn(message: str) -> None:
    import logging

    logging.getLogger("ipusim").warning("%s", message)


def _load_source(path: Path, language: clang.Language, options: Options) -> Contents:
    def make(source: Source) -> bytes:
        from ipusim.compiler.translation import translate

        ir, vertices, warnings = translate(source)
        summary = [[serial.vertex_to_json(vertex) for vertex in vertices], warnings]
        return json.dumps(summary).encode() + b"\n" + pack(ir)

    version = cache.fingerprint(*_FRONT_END, "objects/vertices.py", "objects/serial.py")
    key, product = from_preprocessed(path, language, options, version, make)
    summary, _, packed = product.partition(b"\n")
    vertices, warnings = json.loads(summary)
    if warnings:
        _warn(warnings)
    return Contents([], [Unit(packed, key, str(path), options)], [*map(serial.vertex_from_json, vertices)])


def load_keeping(file: str, options: Options, symbol: str) -> Unit:
    """A C++ file compiled so that, if it has the function `symbol` at all, that stays."""

    def make(source: Source) -> bytes:
        from ipusim.compiler.translation import translate

        words = (symbol[digits.end() :][: int(digits[0])] for digits in re.finditer(r"\d+", symbol))
        if not any(re.search(rf"\b{word}\s*\(", source.text) for word in words if word.isidentifier()):
            return pack("")
        keep = (
            f'void __ipusim_kept() asm("{symbol}"); [[gnu::used]] static auto __ipusim_keep = __ipusim_kept;'
        )
        return pack(translate(replace(source, options=replace(options, warnings=("-w",))), keep).ir)

    version = cache.digest(cache.fingerprint(*_FRONT_END), symbol)
    key, packed = from_preprocessed(Path(file), "c++", options, version, make)
    return Unit(packed, key, str(Path(file)), options)


def _load_assembly(path: Path, options: Options) -> Contents:
    def make(source: Source) -> bytes:
        from ipusim.assembler.driver import assemble_object

        return serial.dump_object(assemble_object(source.text, name=str(path), arch=options.arch))

    _, product = from_preprocessed(path, ASSEMBLY, options, cache.fingerprint(*ASSEMBLER_SOURCES), make)
    return Contents([serial.load_object(product)], [], [])


def _load_plain_assembly(path: Path, text: str, arch: str) -> Contents:
    def make() -> bytes:
        from ipusim.assembler.driver import assemble_object

        return serial.dump_object(assemble_object(text, name=str(path), arch=arch))

    if directive := _DIRECTIVE.search(text):
        line = text.count("\n", 0, directive.end()) + 1
        _warn(f"{path}:{line}: warning: this line is a comment, as only .S files are preprocessed, not .s")
    key = cache.digest(text, str(path), arch, cache.fingerprint(*ASSEMBLER_SOURCES))
    return Contents([serial.load_object(cache.remember("products", key, make))], [], [])


def _load_ir(path: Path, data: bytes, options: Options) -> Contents:
    def make() -> bytes:
        from ipusim.compiler.foreign_ir import adopt

        return pack(adopt(data, str(path), options))

    version = clang.identity(), cache.fingerprint("clang.py", "compiler/foreign_ir.py", "device/include")
    key = cache.digest(data, str(path), options.arch, options.level, version)
    return Contents([], [Unit(cache.remember("products", key, make), key, str(path), options)], [])


def _load_binary(path: Path, data: bytes, arch: str) -> Contents:
    def make() -> bytes:
        from ipusim.objects.elf import read_elf
        from ipusim.objects.gp import read_gp

        if data.startswith(_ELF_MAGIC):
            obj, vertices = read_elf(data, str(path))
            objects = [obj]
        else:
            objects, vertices = read_gp(data, str(path), arch)
        declared = json.dumps([serial.vertex_to_json(vertex) for vertex in vertices]).encode()
        return b"\n".join([declared, *map(serial.dump_object, objects)])

    if data.startswith(archive.MAGIC):
        return Contents([], [], [], archive.Archive(data, str(path)).code_for(arch))
    key = cache.digest(data, str(path), arch, cache.fingerprint("objects", "compiler/inputs.py"))
    declared, *objects = cache.remember("products", key, make).split(b"\n")
    return Contents(
        [*map(serial.load_object, objects)], [], [*map(serial.vertex_from_json, json.loads(declared))]
    )
