"""Aliases and pseudo-instructions (`ColossusInstrInfo.td` in graphcore/llvm-project-fork)."""

from typing import Any

from ipusim.assembler.expressions import Value
from ipusim.assembler.registers import ZERO, Register
from ipusim.errors import CompileError

Argument = Register | Value
Call = tuple[str, list[Argument]]

# A suffix that picks the signed or the unsigned immediate form.
SUFFIXED = {
    mnemonic + suffix: (mnemonic, kind)
    for mnemonic in ("add", "cmpeq", "max", "min", "sub")
    for suffix, kind in (("s", "simm16"), ("z", "zimm16"))
}
_RENAMED = {"movnz": "movz", "f16v4sisov2amp": "f16v4sisoamp", "f16v4sisov2slic": "f16v4sisoslic"}
_FIXED: dict[str, Call] = {
    "nop": ("setzi", [Register("m", 14), 0]),
    "fnop": ("setzi", [Register("a", 13), 0]),
    "strap": ("put", [255, Register("m", ZERO)]),
}
_SHORT_ACCESSES = frozenset(
    ("ld32", "ld64", "ld128", "ldb8", "ldb16", "lds8", "lds16", "ldz8", "ldz16", "st32", "st64")
)
_ZEROS = {"m": Register("m", ZERO), "a": Register("a", ZERO), "a2": Register("a2", ZERO - 1, 2)}
_USAGE = {
    "mov": "two main registers, two aux registers, two aux pairs, or a main and then an aux register",
    "zero": "a register or an aux pair",
    "ldconst": "a register and a 32-bit constant",
    "swap16": "two registers of one file",
    **dict.fromkeys(_FIXED, "no operands"),
}
NAMES = frozenset({*SUFFIXED, *_RENAMED, *_USAGE})


def lower(mnemonic: str, arguments: list[Argument]) -> list[Call]:
    """The real instructions that a written one stands for."""
    if mnemonic in _SHORT_ACCESSES and arguments[2:3] == [_ZEROS["a"]]:
        # LLVM looks only at this register's number, and PopLibs writes $azero for $mzero.
        arguments = [*arguments[:2], _ZEROS["m"], *arguments[3:]]
    statement: tuple[Any, ...] = (mnemonic, *arguments)
    match statement:
        case [name] if name in _FIXED:
            return [_FIXED[mnemonic]]
        case "mov", Register("m") as target, Register("a") as source:
            return [("atom", [target, source])]
        case "mov", Register("m" | "a") as target, Register() as source if source.kind == target.kind:
            return [("or", [target, source, 0])]
        case "mov", Register("a2") as target, Register("a2") as source:
            return [("or64", [target, source, _ZEROS["a2"]])]
        case "zero", Register("m" | "a" | "a2" as kind) as target:
            return [("or64" if kind == "a2" else "or", [target, _ZEROS[kind], _ZEROS[kind]])]
        case "ldconst", Register("m" | "a") as target, int(value) if -(1 << 31) <= value < 1 << 32:
            low: Call = ("setzi", [target, value & 0xFFFFF])
            return [low, ("or", [target, target, value & 0xFFF00000])] if value >> 20 else [low]
        case "swap16", target, source:
            return [("roll16", [target, source, source])]
        case "sub", target, Register() as source, int(value):
            if abs(value) > 32767:
                raise CompileError(f"expected a value from -32767 to 32767, not {value}")
            return [("adds", [target, source, -value])]
        case ("get", Register("a"), _) | ("put", _, Register("a")):
            return [("u" + mnemonic, arguments)]
        case name, data, base, offset if name in _SHORT_ACCESSES:
            return [(mnemonic, [data, base, _ZEROS["m"], offset])]
        case "stm32step", data, Register("m+=", number), stride:
            return [(mnemonic, [data, Register("m", number), stride])]
    if mnemonic in _USAGE:
        raise CompileError(f"{mnemonic} expects {_USAGE[mnemonic]}")
    return [(_RENAMED.get(mnemonic, mnemonic), arguments)]
