"""The directives, but for those that steer expansion."""

import re
import struct
from collections.abc import Callable

from ipusim.arch.registers import STACK_POINTER
from ipusim.assembler.builder import ObjectBuilder, pack_integer
from ipusim.assembler.expressions import Address, constant, evaluate
from ipusim.assembler.registers import parse_register
from ipusim.assembler.source import STRING, split_list, string_bytes, string_text, symbol_name
from ipusim.errors import CompileError
from ipusim.objects import leb128
from ipusim.objects.model import (
    NO_TRAITS,
    Frame,
    LocalRow,
    SectionKind,
    StackUsage,
    StatementRow,
    Traits,
    UnwindRow,
)
from ipusim.objects.stacks import stronger

Handler = Callable[[ObjectBuilder, str, str], None]
DIRECTIVES: dict[str, Handler] = {}

_INTEGER_SIZES = {
    **dict.fromkeys((".byte", ".1byte"), 1),
    **dict.fromkeys((".short", ".2byte", ".hword", ".half", ".value"), 2),
    **dict.fromkeys((".long", ".int", ".word", ".4byte"), 4),
    **dict.fromkeys((".quad", ".8byte"), 8),
}
_SECTION_KINDS: dict[str, SectionKind] = {
    ".text": "code",
    ".data": "data",
    ".rodata": "constant",
    ".bss": "zero",
}
_SWITCHES = {
    ".worker": ("mode", "worker"),
    ".supervisor": ("mode", "supervisor"),
    ".allow_optimizations": ("optimise", True),
    ".pad_repeats": ("pad_repeats", True),
    ".allow_invalid_repeat": ("any_repeat", True),
    ".warn_on_invalid_bundles": ("any_bundles", True),
    ".error_on_invalid_bundles": ("any_bundles", False),
    ".allow_invalid_operands": ("any_operands", True),
    ".error_on_invalid_operands": ("any_operands", False),
    ".allow_invalid_execution_mode": ("any_mode", True),
    ".error_on_invalid_execution_mode": ("any_mode", False),
}
_LOCATION = re.compile(rf"(\d{{1,9}})\s+(\d{{1,9}})(?:\s+({STRING})|\s[\w\s]*)?")
_FILE = re.compile(rf"(\d{{1,9}})\s+({STRING})(?:\s+({STRING}))?")


def directive(*names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        DIRECTIVES.update(dict.fromkeys(names, handler))
        return handler

    return register


def _items(name: str, text: str, usage: str) -> list[str]:
    """One item for each word of `usage`; those in brackets are empty if they are left out."""
    words = usage.split()
    items = split_list(text)
    if not sum(word[0] != "[" for word in words) <= len(items) <= len(words):
        raise CompileError(f"expected `{name} {', '.join(words)}`" if words else f"{name} takes no operands")
    return items + [""] * (len(words) - len(items))


def _optional(builder: ObjectBuilder, text: str, default: int) -> int:
    return constant(text, builder.symbols) if text else default


@directive(*_SWITCHES)
def _switch(builder: ObjectBuilder, name: str, text: str) -> None:
    _items(name, text, "")
    setattr(builder.settings, *_SWITCHES[name])


@directive(".extern", ".hidden", ".protected", ".internal", ".ident", ".addrsig", ".addrsig_sym")
@directive(".cfi_sections", ".noaltmacro")
def _ignored(builder: ObjectBuilder, name: str, text: str) -> None:
    """These change nothing in a statically linked program."""


@directive(".include", ".incbin")
def _include(builder: ObjectBuilder, name: str, text: str) -> None:
    raise CompileError(f"{name} is not supported: use #include in a .S file")


@directive(".error", ".err", ".abort", ".warning", ".print")
def _report(builder: ObjectBuilder, name: str, text: str) -> None:
    message = string_text(text) if text.startswith('"') else text or f"{name} directive"
    if name not in (".warning", ".print"):
        raise CompileError(message)
    builder.warn(message)


# Sections


@directive(*_SECTION_KINDS)
def _standard_section(builder: ObjectBuilder, name: str, text: str) -> None:
    _items(name, text, "")
    builder.switch(name, _SECTION_KINDS[name])


@directive(".section", ".pushsection")
def _section(builder: ObjectBuilder, name: str, text: str) -> None:
    title, *options = split_list(text) or [""]
    if not title:
        raise CompileError("expected the name of a section")
    title = string_text(title) if title.startswith('"') else title
    flags = string_text(options[0]) if options else ""
    kind = _SECTION_KINDS.get(".".join(title.split(".")[:2]))
    if "x" in flags:
        kind = "code"
    elif options[1:2] in (["@nobits"], ["%nobits"]):
        kind = "zero"
    elif "w" in flags and kind in (None, "constant"):
        kind = "data"
    if name == ".pushsection":
        builder.pushed.append((builder.section, builder.previous))
    builder.switch(title, kind)


@directive(".popsection")
def _pop_section(builder: ObjectBuilder, name: str, text: str) -> None:
    if not builder.pushed:
        raise CompileError(".popsection without .pushsection")
    section, previous = builder.pushed.pop()
    builder.switch(section.name, section.kind)
    builder.previous = previous


@directive(".previous")
def _previous_section(builder: ObjectBuilder, name: str, text: str) -> None:
    builder.switch(builder.previous.name, builder.previous.kind)


# Symbols


@directive(".globl", ".global", ".weak", ".local")
def _binding(builder: ObjectBuilder, name: str, text: str) -> None:
    for item in split_list(text) or [""]:
        if item.startswith("@"):
            continue  # LLVM takes `.globl f, @function` for two names, so such lines exist.
        symbol = builder.symbols.attributes(symbol_name(item))
        if name == ".weak":
            symbol.binding = "weak"
        elif name == ".local":
            symbol.binding = "local"
        elif symbol.binding != "weak":
            symbol.binding = "global"


@directive(".type")
def _type(builder: ObjectBuilder, name: str, text: str) -> None:
    match = re.fullmatch(rf"""({STRING}|[^\s,]+)[\s,]+[@%"]?(\w+)"?""", text)
    if not match or match[2] not in ("function", "STT_FUNC", "object", "STT_OBJECT", "notype", "STT_NOTYPE"):
        raise CompileError("expected `.type symbol, @function` or `.type symbol, @object`")
    word = match[2].lower()
    symbol = builder.symbols.attributes(symbol_name(match[1]))
    symbol.kind = "function" if "func" in word else "object" if "object" in word else "none"


@directive(".size")
def _size(builder: ObjectBuilder, name: str, text: str) -> None:
    symbol, size = _items(name, text, "symbol size")
    builder.sizes.append((symbol_name(symbol), evaluate(size, builder.symbols), builder.site()))


@directive(".set", ".equ", ".equiv")
def _set(builder: ObjectBuilder, name: str, text: str) -> None:
    symbol, value = _items(name, text, "symbol value")
    if symbol == ".":
        _origin(builder, ".org", value)
        return
    symbol = symbol_name(symbol)
    if name == ".equiv" and builder.symbols.is_defined(symbol):
        raise CompileError(f"symbol {symbol!r} is already defined")
    builder.symbols.assign(symbol, evaluate(value, builder.symbols))


@directive(".comm", ".lcomm")
def _common(builder: ObjectBuilder, name: str, text: str) -> None:
    title, size, alignment = _items(name, text, "symbol size [alignment]")
    symbol = builder.symbols.attributes(symbol_name(title))
    symbol.kind = "object"
    symbol.size = constant(size, builder.symbols)
    if name == ".comm":
        symbol.binding = "weak"  # Several files may ask for it, and share one.
    sections = builder.section, builder.previous
    builder.switch(f".bss.{symbol.name}", "zero")
    builder.align(_optional(builder, alignment, 8))
    builder.symbols.define_label(symbol.name)
    builder.reserve(symbol.size, b"\0")
    builder.section, builder.previous = sections


# Data


@directive(*_INTEGER_SIZES)
def _integers(builder: ObjectBuilder, name: str, text: str) -> None:
    for item in split_list(text):
        builder.emit_value(evaluate(item, builder.symbols), _INTEGER_SIZES[name])


@directive(".float", ".single", ".double")
def _floats(builder: ObjectBuilder, name: str, text: str) -> None:
    for item in split_list(text):
        try:
            value = float.fromhex(item) if "0x" in item.lower() else float(item)
            builder.emit_bytes(struct.pack("<d" if name == ".double" else "<f", value))
        except (ValueError, OverflowError):
            raise CompileError(f"expected a number that fits {name}, not {item!r}") from None


@directive(".ascii", ".asciz", ".string")
def _strings(builder: ObjectBuilder, name: str, text: str) -> None:
    for item in split_list(text):
        builder.emit_bytes(string_bytes(item) + (b"" if name == ".ascii" else b"\0"))


@directive(".uleb128", ".sleb128")
def _leb128(builder: ObjectBuilder, name: str, text: str) -> None:
    for item in split_list(text):
        value = constant(item, builder.symbols)
        signed = name == ".sleb128"
        builder.emit_bytes(leb128.encode(value if signed else value % (1 << 64), signed))


@directive(".space", ".skip", ".zero")
def _space(builder: ObjectBuilder, name: str, text: str) -> None:
    size, fill = _items(name, text, "size [fill]")
    builder.reserve(constant(size, builder.symbols), pack_integer(_optional(builder, fill, 0), 1))


@directive(".fill")
def _fill(builder: ObjectBuilder, name: str, text: str) -> None:
    count, size, value = _items(name, text, "count [size] [value]")
    width = _optional(builder, size, 1)
    if not 1 <= width <= 8:
        raise CompileError(f"expected a size from 1 to 8, not {width}")
    pattern = (_optional(builder, value, 0) & 0xFFFFFFFF).to_bytes(8, "little")[:width]
    builder.reserve(constant(count, builder.symbols), pattern)


@directive(".org")
def _origin(builder: ObjectBuilder, name: str, text: str) -> None:
    place, fill = _items(name, text, "offset [fill]")
    offset = evaluate(place, builder.symbols)
    section = builder.section
    if isinstance(offset, Address):
        number, start = builder.symbols.labels.get(offset.symbol, (None, 0))
        offset = start + offset.addend if number == section.number else offset
    if not isinstance(offset, int) or offset < len(section.data):
        raise CompileError(f"expected a place in this section, at offset {len(section.data)} or later")
    builder.reserve(offset - len(section.data), pack_integer(_optional(builder, fill, 0), 1))


@directive(".align", ".balign", ".p2align")
def _align(builder: ObjectBuilder, name: str, text: str) -> None:
    amount, fill, at_most = _items(name, text, "alignment [fill] [most]")
    alignment = constant(amount, builder.symbols)
    if name == ".p2align":
        if not 0 <= alignment < 32:
            raise CompileError(f"expected a power from 0 to 31, not {alignment}")
        alignment = 1 << alignment
    pattern = pack_integer(constant(fill, builder.symbols), 1) if fill else None
    builder.align(alignment or 1, pattern, _optional(builder, at_most, 0))


# Source lines, frames and stacks


@directive(".file")
def _file(builder: ObjectBuilder, name: str, text: str) -> None:
    if match := _FILE.match(text):
        folder, path = ("", match[2]) if match[3] is None else (string_text(match[2]), match[3])
        path = string_text(path)
        builder.files[int(match[1])] = f"{folder}/{path}" if folder and not path.startswith("/") else path
    else:
        string_bytes(text)


@directive(".loc", ".inlined_at")
def _location(builder: ObjectBuilder, name: str, text: str) -> None:
    match = _LOCATION.fullmatch(text)
    if not match or int(match[1]) not in builder.files:
        raise CompileError(f'expected `{name} file line ["function"]`, with a file number from .file')
    frame = Frame(builder.files[int(match[1])], int(match[2]), string_text(match[3]) if match[3] else "")
    builder.section.location = (frame,) if name == ".loc" else (*builder.section.location, frame)


@directive(".traits")
def _traits(builder: ObjectBuilder, name: str, text: str) -> None:
    traits = NO_TRAITS
    for item in split_list(text):
        if item.upper() not in Traits.__members__:
            raise CompileError(f"expected any of {', '.join(Traits.__members__).lower()}, not {item!r}")
        traits |= Traits[item.upper()]
    builder.section.traits = traits


@directive(".view")
def _view(builder: ObjectBuilder, name: str, text: str) -> None:
    builder.section.view = constant(text, builder.symbols)


@directive(".variables")
def _variables(builder: ObjectBuilder, name: str, text: str) -> None:
    builder.section.variables.append(string_text(text))


@directive(".local_variable")
def _local_variable(builder: ObjectBuilder, name: str, text: str) -> None:
    *numbers, title = _items(name, text, "offset size item name")
    start, size, item = (constant(each, builder.symbols) for each in numbers)
    builder.section.locals.append(LocalRow(len(builder.section.data), start, size, item, string_text(title)))


@directive(".asm_begin")
def _begin_statement(builder: ObjectBuilder, name: str, text: str) -> None:
    here = len(builder.section.data)
    builder.section.statements.append(StatementRow(here, here, constant(text, builder.symbols)))


@directive(".asm_end")
def _end_statement(builder: ObjectBuilder, name: str, text: str) -> None:
    """A statement that leaves its section open elsewhere stays empty."""
    if rows := builder.section.statements:
        rows[-1] = rows[-1]._replace(end=len(builder.section.data))


@directive(".stack_usage")
def _stack_usage(builder: ObjectBuilder, name: str, text: str) -> None:
    match split_list(text):
        case [title, "unknown"]:
            usage = StackUsage(None, False)
        case [title, size, "own" | "total" as extent]:
            usage = StackUsage(constant(size, builder.symbols), extent == "total")
        case _:
            raise CompileError(
                "expected `.stack_usage name, size, own`, the same with `total`, or `name, unknown`"
            )
    if usage.size is not None and usage.size < 0:
        raise CompileError(f"expected a stack size of 0 or more, not {usage.size}")
    title = string_text(title) if title.startswith('"') else title
    builder.stack_sites.setdefault(title, builder.site())
    builder.stack_usage[title] = stronger(usage, builder.stack_usage.get(title, usage))


def _main_register(builder: ObjectBuilder, text: str) -> int | None:
    """None for an aux register: a backtrace needs none."""
    if register := parse_register(text):
        return register.number if register.kind == "m" else None
    number = constant(text, builder.symbols)
    return number if 0 <= number < 16 else None


@directive(".cfi_startproc", ".cfi_endproc", ".cfi_remember_state", ".cfi_restore_state")
@directive(".cfi_def_cfa", ".cfi_def_cfa_register", ".cfi_def_cfa_offset", ".cfi_adjust_cfa_offset")
@directive(".cfi_offset", ".cfi_restore", ".cfi_same_value", ".cfi_undefined")
def _call_frame(builder: ObjectBuilder, name: str, text: str) -> None:
    section = builder.section
    leaf = UnwindRow(0, STACK_POINTER, 0, ())
    row = section.unwind[-1] if section.unwind else leaf
    if name in (".cfi_startproc", ".cfi_endproc"):
        row = leaf
    elif name == ".cfi_remember_state":
        section.remembered.append(row)
    elif name == ".cfi_restore_state":
        if not section.remembered:
            raise CompileError(".cfi_restore_state without .cfi_remember_state")
        row = section.remembered.pop()
    elif name.endswith("cfa_offset"):
        start = row.cfa_offset if name == ".cfi_adjust_cfa_offset" else 0
        row = row._replace(cfa_offset=start + constant(text, builder.symbols))
    else:
        has_offset = name in (".cfi_def_cfa", ".cfi_offset")
        written, *offset = _items(name, text, "register offset" if has_offset else "register")
        register = _main_register(builder, written)
        if name.startswith(".cfi_def_cfa"):
            if register is None:
                raise CompileError(f"expected a main register, not {written}")
            distance = constant(offset[0], builder.symbols) if offset else row.cfa_offset
            row = row._replace(cfa_register=register, cfa_offset=distance)
        elif register is not None:
            saved = [entry for entry in row.saved if entry[0] != register]
            saved += [(register, constant(item, builder.symbols)) for item in offset]
            row = row._replace(saved=tuple(saved))
    if section.unwind and section.unwind[-1].offset == len(section.data):
        section.unwind.pop()
    section.unwind.append(row._replace(offset=len(section.data)))
