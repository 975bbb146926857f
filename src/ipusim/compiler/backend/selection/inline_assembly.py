"""Inline assembly: constraints, templates, and how freely a statement may move."""

import re

from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.llvm.model import Instruction, Value
from ipusim.compiler.backend.llvm.types import HALF, Type
from ipusim.compiler.backend.mir import arithmetic
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.mir.model import (
    AUX,
    BARRIER,
    FLOAT_STATE,
    READS,
    STATE,
    WRITES,
    ZEROS,
    Constraints,
    Operand,
    Reg,
    lanes_of_mnemonic,
    physical,
)
from ipusim.compiler.backend.selection import access, shapes
from ipusim.compiler.backend.selection.access import Place
from ipusim.compiler.backend.selection.selector import Selector, selected
from ipusim.compiler.backend.words import signed

_REFERENCE = re.compile(r"\$(?:(\d+)|\{(\d*):?(\w*)\}|(.))|([{}])", re.DOTALL)
# Clang knows the registers of its stand-in target, where r16 stands for $a0.
_REGISTER = re.compile(r"\{\$?([rma])(\d+)(?::(\d+))?\}")
_ONE_INSTRUCTION = re.compile(
    r"\s*(\w+)[ \t]*((?:\{\d+\}|[-+\w, \t]|:B[LU]?|\+=|\$\w*zeros?|\$m1[235])*)[\s;]*"
)
_ONLY_READS = re.compile(r"f(?:16|32)\w+ \$0(?:, \$[1-9])*")  # One instruction, and its inputs as sources.
_ARITHMETIC = re.compile(r"\bf(?:8|16|32)\w+\s")
# How the headers and the maths library spell these functions, which the supervisor has in software.
_FUNCTION = re.compile(r"f(?:32|16v2)(exp2?|ln|log2|tanh) \$0, \$1")
_ACCESS = re.compile(r"\b(?:ld(?!const)|st)\w*\s")


def _named_register(constraint: str) -> list[int]:
    """The registers that a constraint names, if it names any."""
    match = _REGISTER.search(constraint)
    if not match:
        return []
    first, last = sorted((int(match[2]), int(match[3] or match[2])))
    return [number + AUX * (match[1] == "a") for number in range(first, last + 1)]


def _shape(s: Selector, type: Type, constraint: str) -> tuple[str, int]:
    count, named = shapes.word_count(type), _named_register(constraint)
    file = ("a" if named[0] >= AUX else "m") if named else "a" if shapes.is_native_float(type) else "m"
    if type.is_aggregate or count not in ((1, 2, 4) if file == "a" else (1, 2)):
        raise Unsupported(f"an operand of {type.size} bytes does not fit the registers of inline assembly")
    if named and named[0] % count:
        raise Unsupported("a register pair must start at an even register")
    if file == "a":
        s.require_worker()
    return file, count


def _immediate(s: Selector, value: Value, constraint: str) -> Operand | None:
    """The constant that an operand is written as, if it is one."""
    if "{" in constraint or not set(constraint) & set("insFEX"):
        return None
    words = s.words(value)
    if type(words[0]) is int and value.type.kind == "int" and 1 < value.type.bits < 32:
        return s.op("sext", words[0], value.type.bits)
    if type(words[0]) is not Reg:
        return words[0] & 0xFFFF if type(words[0]) is int and value.type is HALF else words[0]
    if not set(constraint) & set("rmX"):
        raise Unsupported(f"the operand with the constraint {constraint!r} is not a constant")
    return None


def _template(s: Selector, text: str, positions: list[int], operands: list[Operand]) -> str:
    """LLVM's template as a Python format string."""
    unique = f"{s.function.number}_{s.block.number}_{len(s.block.body)}"

    def convert(match: re.Match[str]) -> str:
        bare, braced, modifier, escaped, brace = match.groups()
        if brace or escaped:
            return 2 * brace if brace else {"(": "{{", ")": "}}"}.get(escaped, escaped)
        if not (bare or braced):
            return {"uid": unique, "comment": "#", "private": ".L"}.get(modifier, "")
        position = positions[int(bare or braced)]
        if modifier == "n" and type(number := operands[position]) is int:
            return str(-signed(number))
        if modifier not in (None, "", "c", "a"):
            raise Unsupported(f"the operand modifier {modifier!r} is not supported in inline assembly")
        return f"{{{position}}}"

    return _REFERENCE.sub(convert, s.linkage.rename_symbols(text))


def _lane(text: str, operands: list[Operand]) -> str | None:
    """The half of a bundle that a statement can be, if it is one plain instruction on its own operands."""
    match = _ONE_INSTRUCTION.fullmatch(text)
    lanes = lanes_of_mnemonic(match[1]) if match else ()
    if match and len(lanes) == 2:
        first = re.match(r"\{(\d+)\}", match[2])
        result = operands[int(first[1])] if first else None
        return ("main" if result.file == "m" else "aux") if type(result) is Reg else None
    return lanes[0] if lanes else None


def select(s: Selector, instruction: Instruction) -> Words:
    assert instruction.assembly
    text, written = instruction.assembly
    if s.function.supervisor and written == "=r,r" and (function := _FUNCTION.fullmatch(text)):
        return s.words(s.compute(function[1].replace("ln", "log"), instruction.type, *instruction.operands))
    entries = [entry.partition("|")[0] for entry in written.split(",") if entry]
    clobbers = [entry for entry in entries if entry[0] == "~"]
    entries = [entry for entry in entries if entry[0] != "~"]
    results = [entry for entry in entries if entry[0] == "=" and "*" not in entry]
    result_types = iter(instruction.type.members if len(results) > 1 else [instruction.type])
    arguments = iter(instruction.operands)

    constraints = Constraints(clobbers=tuple(id for entry in clobbers for id in _named_register(entry)))
    defs: list[Reg] = []
    uses: list[Operand] = []
    outputs: list[tuple[Type, Value | None]] = []  # With the pointer, for an output that goes through one.
    places: list[tuple[bool, int]] = []  # For each operand: whether it is among the uses, and where.
    touches_memory = "~{memory}" in clobbers
    for entry in entries:
        in_memory = "*" in entry and ("m" in entry or "o" in entry) and "{" not in entry
        touches_memory |= in_memory
        named = _named_register(entry)
        if entry[0] == "=" and not in_memory:
            pointer = next(arguments) if "*" in entry else None
            type = pointer.pointee if pointer and pointer.pointee else next(result_types)
            file, width = _shape(s, type, entry)
            places.append((False, len(defs)))
            constraints.early += (len(defs),) * ("&" in entry)
            if named:
                constraints.fixed_defs[len(defs)] = physical(named[0], width)
            defs.append(s.function.new_reg(file, width))
            outputs.append((type, pointer))
            continue
        value = next(arguments)
        places.append((True, len(uses)))
        if "*" in entry and not in_memory and value.pointee:
            value = selected(
                value.pointee, access.load(s, Place(s.word(value), value.pointee.align), value.pointee)
            )
        if (constant := _immediate(s, value, entry)) is not None and not in_memory:
            constraints.immediates += (len(uses),)
            uses.append(constant)
            continue
        if entry.isdigit():
            tied = places[int(entry)][1]
            constraints.ties[tied] = len(uses)
            file, width = defs[tied].file, defs[tied].width
        else:
            file, width = _shape(s, value.type, entry)
            if named:
                constraints.fixed_uses[len(uses)] = physical(named[0], width)
        operand = s.group([*s.words(value), 0, 0, 0][:width], file)
        if operand == 0 and entry == "r" and (file, width) in ZEROS and _ONLY_READS.fullmatch(text):
            operand = ZEROS[file, width]
        if not isinstance(operand, Reg):
            operand = s.constant_register(operand, file, width)
        uses.append(operand)

    operands = [*defs, *uses]
    text = _template(s, text, [index + len(defs) * is_use for is_use, index in places], operands)
    lane = None if constraints.clobbers or constraints.fixed_defs else _lane(text, operands)
    effect = STATE if "sideeffect" in instruction.flags else 0
    if touches_memory or (effect and lane is None):
        effect = BARRIER
    elif _ACCESS.search(text):
        effect |= READS | (WRITES if effect or "st" in text else 0)
    elif lane is None:
        effect |= READS  # Enough to keep it from being copied or merged with another.
    if s.function.strict_float and _ARITHMETIC.search(text):
        effect |= FLOAT_STATE
    statement = s.emit("asm", defs, uses, effect, constraints)
    statement.text, statement.flags = text.strip(" \t\n;") if lane else text, (lane,) if lane else ()

    result: Words = []
    for reg, (type, pointer) in zip(defs, outputs, strict=True):
        words = s.ungroup(reg, reg.width)
        if type is HALF:
            words = [s.permute("sort4x16lo", *words, *words)]
        elif type.bits % 32:
            words = arithmetic.resize(s, [s.to_main(word) for word in words], type.bits)
        if pointer:
            access.store(s, Place(s.word(pointer), type.align), selected(type, words))
        else:
            result += words
    return result
