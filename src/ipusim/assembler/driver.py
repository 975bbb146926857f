"""Assemble a whole text, into an object or into bytes for one address."""

import numbers
import re

from ipusim import clang
from ipusim.arch import memory
from ipusim.assembler import expansion
from ipusim.assembler.builder import ObjectBuilder
from ipusim.assembler.directives import DIRECTIVES
from ipusim.assembler.instructions import MNEMONICS
from ipusim.assembler.source import symbol_name
from ipusim.assembler.symbols import Settings
from ipusim.assembler.targets import check_target
from ipusim.errors import CompileError, suggestion
from ipusim.objects.linker import select_all
from ipusim.objects.model import ObjectFile

_TEXT_NAME = "<assembly>"
# After `# `, a definition must name something macro-like, unlike the comment `# define the entry`.
_PREPROCESSOR_LINE = re.compile(
    r"^\ufeff?[ \t]*#(?:(?:if|ifdef|ifndef|undef|error|define)\b"
    r"|[ \t]*(?:define[ \t]+(?:\w*[A-Z_\d]\w|[A-Z]\b|\w+\()|include[ \t]*[<\"]))",
    re.MULTILINE,
)


def _label(builder: ObjectBuilder, written: str) -> None:
    if written.isdigit():
        builder.symbols.define_numeric_label(written)
        return
    name = symbol_name(written)
    builder.symbols.define_label(name)
    if builder.symbols.is_function(name):
        builder.expander.function = name


def _unknown(builder: ObjectBuilder, head: str) -> CompileError:
    if head.startswith("."):
        return CompileError(
            f"unknown directive {head}{suggestion(head, [*DIRECTIVES, *expansion.DIRECTIVES])}"
        )
    if not re.fullmatch(r"[\w$.]+", head):
        return CompileError("expected an instruction, a directive or a label")
    hint = suggestion(head[:100], [*MNEMONICS, *builder.expander.macros])
    return CompileError(f"unknown instruction or macro {head!r}{hint}")


def _build(text: str, name: str, arch: str, mode: str, origin: int | None) -> ObjectFile:
    check_target(arch, mode)
    builder = ObjectBuilder(text, name, Settings(arch, mode), origin)
    try:
        for head, operands in builder.expander:
            keyword = head.lower()
            if keyword in MNEMONICS:
                builder.instruction(keyword, operands)
            elif keyword in DIRECTIVES:
                DIRECTIVES[keyword](builder, keyword, operands)
            elif head == "{":
                builder.open_bundle()
            elif head == "}":
                builder.close_bundle()
            elif head == ":":
                _label(builder, operands)
            else:
                raise _unknown(builder, head)
    except CompileError as error:
        raise (error if error.file else builder.site().error(error.message)) from None
    try:
        return builder.finish()
    except CompileError as error:
        raise (error if error.file else CompileError(error.message, name)) from None


def assemble_object(text: str, *, name: str, arch: str, mode: str = "worker") -> ObjectFile:
    """Assemble text that needs no preprocessing, or has had it. `name` stands in messages and line rows."""
    return _build(text, name, arch, mode, None)


def assemble(text: str, arch: str = "ipu21", mode: str = "worker", address: int = memory.BASE) -> bytes:
    """Machine code to be written at `address`. Sections follow each other in the order of their first use."""
    if not isinstance(text, str):
        raise CompileError(f"expected assembly text, not {type(text).__name__}")
    if not isinstance(address, numbers.Integral) or address < 0 or address % 4:
        raise CompileError(f"expected an address that is a multiple of 4, not {address!r}")
    check_target(arch, mode)
    if _PREPROCESSOR_LINE.search(text):
        text = clang.preprocess_assembly(text, arch=arch, name=_TEXT_NAME)
    start = int(address)
    obj = _build(text, _TEXT_NAME, arch, mode, start)
    addresses = [start]
    end = start + len(obj.sections[0].data)
    for section in obj.sections[1:]:
        if section.data:
            end += -end % section.alignment
        addresses.append(end)
        end += len(section.data)
    code = bytearray()
    for first, data in select_all(obj).link(addresses, {}).segments:
        code += bytes(first - start - len(code)) + data
    return bytes(code)
