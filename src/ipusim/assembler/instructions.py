"""One written instruction to its words."""

import functools
from typing import NamedTuple

from ipusim.assembler import aliases
from ipusim.assembler.aliases import Argument
from ipusim.assembler.expressions import Value, evaluate, integer, not_constant, symbols_in
from ipusim.assembler.registers import ZERO, Register, format_register, parse_register
from ipusim.assembler.source import split_list
from ipusim.assembler.symbols import Settings, SymbolTable
from ipusim.errors import CompileError
from ipusim.isa import FORMS, Form, Operand, forms_of
from ipusim.objects import relocations

MNEMONICS = frozenset(form.mnemonic for form in FORMS) | aliases.NAMES
_IMMEDIATE = "#"
# The only operands whose value may come later, by mnemonic and operand kind.
_RELOCATIONS = {
    **{
        (form.mnemonic, op.kind): relocations.ABS_19_S2
        for form in FORMS
        for op in form.operands
        if op.shift == 2
    },
    ("setzi", "zimm20"): relocations.ABS_20,
    ("cmpult", "zimm16"): relocations.ABS_16,
    ("rpt", "zimm8"): relocations.ABS_8,
    ("run", "zimm16"): relocations.RUN,
    ("runall", "zimm16"): relocations.RUN,
}
_CACHE_LIMIT = 1 << 16


class Encoded(NamedTuple):
    form: Form
    word: int
    fixup: tuple[int, Value] | None = None  # A relocation type, and the value that is not known yet.


@functools.cache
def _known(arch: str, mode: str) -> dict[tuple[str, str], list[Encoded]]:
    """Lines that name no symbol mean the same in every file, and compiled code repeats them often."""
    return {}


def encode(mnemonic: str, text: str, settings: Settings, symbols: SymbolTable) -> list[Encoded]:
    known = _known(settings.arch, settings.mode)
    if words := known.get((mnemonic, text)):
        return words
    reusable = not (settings.any_mode or settings.any_operands)
    arguments: list[Argument] = []
    for item in split_list(text):
        argument: Argument | None = parse_register(item) if item[:1] == "$" else _literal(item)
        if argument is None:
            argument = evaluate(item, symbols)
            reusable = False
        arguments.append(argument)
    if mnemonic == "ldconst" and len(arguments) == 2 and not isinstance(arguments[1], int | Register):
        raise not_constant(arguments[1])
    words = [_encode(name, operands, settings) for name, operands in aliases.lower(mnemonic, arguments)]
    if reusable:
        if len(known) >= _CACHE_LIMIT:
            known.clear()
        known[mnemonic, text] = words
    return words


def _literal(text: str) -> int | None:
    value = integer(text.removeprefix("-"))
    return -value if value and text[0] == "-" else value


def _accepts(operand: Operand, kind: str) -> bool:
    if not operand.file:
        return kind == _IMMEDIATE
    # `:B` and `:BL` have one encoding. The zero register cannot be updated, so it needs no suffix.
    written = kind.replace(":BL", ":B")
    if kind == "zero":
        return operand.file == "m" and operand.count == 1
    return written == operand.kind.replace(":BL", ":B")


@functools.lru_cache(maxsize=4096)
def _matching(mnemonic: str, kinds: tuple[str, ...]) -> tuple[Form, ...]:
    mnemonic, immediate = aliases.SUFFIXED.get(mnemonic, (mnemonic, ""))
    return tuple(
        form
        for form in forms_of(mnemonic)
        if len(form.operands) == len(kinds)
        and all(map(_accepts, form.operands, kinds))
        and (not immediate or any(operand.kind == immediate for operand in form.operands))
    )


def _kind(argument: Argument) -> str:
    if not isinstance(argument, Register):
        return _IMMEDIATE
    return "zero" if argument.number == ZERO and argument.kind == "m" else argument.kind


@functools.cache
def _written_range(operand: Operand) -> range:
    """A number as a branch target is the field itself, not a byte address."""
    return range(1 << operand.width) if operand.shift == 2 else operand.values


@functools.cache
def _ranges(form: Form) -> tuple[range, ...]:
    return tuple(map(_written_range, form.operands))


def _encode(mnemonic: str, arguments: list[Argument], settings: Settings) -> Encoded:
    forms = _matching(mnemonic, tuple([_kind(argument) for argument in arguments]))
    if not forms:
        raise _no_such_form(mnemonic, arguments)
    for form in forms:
        word = form.match
        fixup = None
        for operand, allowed, argument in zip(form.operands, _ranges(form), arguments, strict=True):
            if isinstance(argument, Register):
                if argument.number % argument.size and not settings.any_operands:
                    written = format_register(operand, argument.number)
                    raise CompileError(
                        f"expected a group that starts at a multiple of {argument.size}, not {written}"
                    )
                word |= operand.insert(argument.number)
            elif not isinstance(argument, int):
                if (form.mnemonic, operand.kind) not in _RELOCATIONS:
                    raise not_constant(argument)
                fixup = _RELOCATIONS[form.mnemonic, operand.kind], argument
            elif operand.shift == 2 and (argument in allowed or settings.any_operands):
                word |= operand.insert(argument << 2)
            elif argument in allowed or (
                operand.kind == "immz12" and -(1 << 31) <= argument < 0 and argument + (1 << 32) in allowed
            ):
                word |= operand.insert(argument)
            else:
                break
        else:
            if not form.exists(settings.arch, settings.mode):
                _check_available(form, settings)
            return Encoded(form, word, fixup)
    raise _out_of_range(forms, arguments)


def _check_available(form: Form, settings: Settings) -> None:
    if not form.exists(settings.arch, form.mode):
        raise CompileError(f"`{describe(form)}` needs {form.arch}, and the target is {settings.arch}")
    if not settings.any_mode:
        raise CompileError(f"`{describe(form)}` is for {form.mode} code, and this is {settings.mode} code")


def describe(form: Form) -> str:
    """A form as a user would write it: `ld32step $m, $m, $m+=, simm8`."""
    return f"{form.mnemonic} {', '.join(map(_describe_operand, form.operands))}"


def _describe_operand(operand: Operand) -> str:
    if not operand.file:
        return operand.kind
    group = f"N:N+{operand.count - 1}" if operand.count > 1 else ""
    broadcast = f":{operand.broadcast}" if operand.broadcast else ""
    return f"${operand.file}{group}{broadcast}{operand.suffix}"


def _no_such_form(mnemonic: str, arguments: list[Argument]) -> CompileError:
    for argument in arguments:
        if not isinstance(argument, int | Register) and symbols_in(argument)[0].startswith("$"):
            return not_constant(argument)
    forms = forms_of(aliases.SUFFIXED.get(mnemonic, (mnemonic,))[0])
    expected = " or ".join(f"`{describe(form)}`" for form in forms)
    return CompileError(f"wrong operands for {mnemonic}: expected {expected}")


def _out_of_range(forms: tuple[Form, ...], arguments: list[Argument]) -> CompileError:
    position = next(
        position
        for position, argument in enumerate(arguments)
        if isinstance(argument, int) and argument not in _ranges(forms[0])[position]
    )
    choices = []
    for form in forms:
        allowed = _ranges(form)[position]
        steps = f"a multiple of {allowed.step:#x} up to {allowed[-1]:#x}"
        choices.append(steps if allowed.step > 1 else f"{allowed[0]} to {allowed[-1]}")
    return CompileError(f"{arguments[position]} is out of range: expected {' or '.join(choices)}")
