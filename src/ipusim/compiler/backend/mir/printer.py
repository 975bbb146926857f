"""Machine IR as text, for people and for tests of single passes. It prints broken functions too."""

from collections.abc import Iterable, Iterator

from ipusim.compiler.backend.mir.model import (
    BARRIER,
    FLOAT_STATE,
    READS,
    STATE,
    WRITES,
    Address,
    Block,
    Function,
    Instr,
    Operand,
    Slot,
)

_EFFECTS = {READS: "reads", WRITES: "writes", STATE: "state", FLOAT_STATE: "float_state"}
_LARGEST_DECIMAL = 0xFFFF


def block_name(block: Block) -> str:
    return f"b{block.number}"


def _names(blocks: Iterable[Block]) -> str:
    return ", ".join(map(block_name, blocks))


def _slot_name(slot: Slot) -> str:
    return slot.kind if slot.kind in ("incoming", "outgoing") else f"{slot.kind}{slot.number}"


def _operand(operand: Operand) -> str:
    if isinstance(operand, Address):
        base = f"&{_slot_name(operand.base)}" if isinstance(operand.base, Slot) else f"@{operand.base}"
        return f"{base}{operand.offset:+}" if operand.offset else base
    if isinstance(operand, int) and operand > _LARGEST_DECIMAL:
        return hex(operand)
    return str(operand)


def _notes(instr: Instr) -> list[str]:
    notes = [flag.value for flag in instr.flags]
    if instr.effect == BARRIER:
        return [*notes, "barrier"]
    return notes + [name for bit, name in _EFFECTS.items() if instr.effect & bit]


def instruction_text(instr: Instr) -> str:
    parts = [f"{', '.join(map(str, instr.defs))} ="] if instr.defs else []
    parts.append(instr.op)
    if instr.op == "asm":
        parts.append(repr(instr.text))
    if instr.uses:
        parts.append(", ".join(map(_operand, instr.uses)))
    if notes := _notes(instr):
        parts.append(f"[{', '.join(notes)}]")
    text = " ".join(parts)
    return f"{{ {text} ; {instruction_text(instr.partner)} }}" if instr.partner else text


def _block_lines(block: Block) -> Iterator[str]:
    notes = [f"from {_names(block.predecessors)}"] if block.predecessors else []
    if block.loop:
        notes.append(f"in the loop of {block_name(block.loop.header)}")
    yield f"{block_name(block)}:  # {'; '.join(notes)}" if notes else f"{block_name(block)}:"
    for instr in (*block.phis, *block.body):
        yield f"  {instruction_text(instr)}"
    targets = f" -> {_names(block.successors)}" if block.successors else ""
    yield f"  {instruction_text(block.terminator)}{targets}"


def function_text(function: Function) -> str:
    lines = [f"{function.mode} function {function.name}"]
    lines += [f"  {_slot_name(slot)}: {slot.size} bytes, aligned to {slot.align}" for slot in function.slots]
    for block in function.blocks:
        lines += _block_lines(block)
    return "\n".join(lines) + "\n"
