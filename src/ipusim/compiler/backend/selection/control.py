"""Branches and switches."""

from collections.abc import Sequence
from typing import NamedTuple

from ipusim.compiler.backend.llvm.model import Instruction
from ipusim.compiler.backend.mir import arithmetic
from ipusim.compiler.backend.mir.model import READS, Address, Block, Operand
from ipusim.compiler.backend.selection.selector import Selector, rule
from ipusim.compiler.backend.words import MASK

MIN_TABLE_CASES = 5
MAX_TABLE_ENTRIES_PER_CASE = 4
MAX_CHAINED_CASES = 3


class Case(NamedTuple):
    first: int
    last: int
    target: Block


@rule("br")
def br(s: Selector, instruction: Instruction) -> None:
    targets = [s.edge_to(label) for label in dict.fromkeys(instruction.labels)]
    if len(targets) == 1:
        s.jump(targets[0])
    else:
        s.branch(s.word(instruction.operands[0]), *targets)


@rule("unreachable")
def unreachable(s: Selector, instruction: Instruction) -> None:
    s.terminate("trap", [0])


@rule("switch")
def switch(s: Selector, instruction: Instruction) -> None:
    subject, *constants = instruction.operands
    edges = {label: s.edge_to(label) for label in dict.fromkeys(instruction.labels)}
    default, *targets = (edges[label] for label in instruction.labels)
    words = s.in_main(subject)
    if len(words) > 1:
        for constant, target in zip(constants, targets, strict=True):
            _branch_away(s, s.logical_not(arithmetic.differ(s, words, s.in_main(constant))), target)
        s.jump(default)
    else:
        numbers = [constant.number for constant in constants]
        _dispatch(s, words[0], _ranges(dict(zip(numbers, targets, strict=True))), default)


@rule("indirectbr")
def indirectbr(s: Selector, instruction: Instruction) -> None:
    numbers = s.linkage.index.label_numbers
    labels = [(s.definition.name, label) for label in dict.fromkeys(instruction.labels)]
    cases = {numbers[label]: s.edge_to(label[1]) for label in labels if label in numbers}
    _dispatch(s, s.word(instruction.operands[0]), _ranges(cases), s.function.new_block())


def _ranges(targets: dict[int, Block]) -> list[Case]:
    cases: list[Case] = []
    for number, target in sorted(targets.items(), key=lambda item: item[0]):
        if cases and cases[-1].target is target and cases[-1].last == number - 1:
            cases[-1] = cases[-1]._replace(last=number)
        else:
            cases.append(Case(number, number, target))
    return cases


def _branch_away(s: Selector, condition: Operand, target: Block) -> None:
    """Go to `target` if the condition holds, and otherwise carry on in a new block."""
    rest = s.function.new_block()
    s.branch(condition, target, rest)
    s.block = rest


def _suit_table(cases: Sequence[Case]) -> bool:
    if len(cases) < MIN_TABLE_CASES:
        return False
    return cases[-1].last - cases[0].first < MAX_TABLE_ENTRIES_PER_CASE * len(cases)


def _dispatch(s: Selector, subject: Operand, cases: Sequence[Case], default: Block) -> None:
    """A table where cases are dense, a chain of tests where they are few, and a binary search above."""
    if _suit_table(cases):
        _jump_table(s, subject, cases, default)
    elif len(cases) <= MAX_CHAINED_CASES:
        for first, last, target in cases:
            if first == last:
                _branch_away(s, s.op("cmpeq", subject, first), target)
            else:
                _branch_away(s, s.op("cmpult", s.op("sub", subject, first), last - first + 1), target)
        s.jump(default)
    else:
        middle = len(cases) // 2
        lower = s.function.new_block()
        _branch_away(s, s.op("cmpult", subject, cases[middle].first), lower)
        _dispatch(s, subject, cases[middle:], default)
        s.block = lower
        _dispatch(s, subject, cases[:middle], default)


def _jump_table(s: Selector, subject: Operand, cases: Sequence[Case], default: Block) -> None:
    start = cases[0].first if cases[0].first > MAX_TABLE_ENTRIES_PER_CASE else 0
    entries = [default] * (cases[-1].last - start + 1)
    for first, last, target in cases:
        entries[first - start : last - start + 1] = [target] * (last - first + 1)
    index = s.op("add", subject, -start & MASK)
    _branch_away(s, s.logical_not(s.op("cmpult", index, len(entries))), default)
    positions = {target: position for position, target in enumerate(dict.fromkeys(entries))}
    table = Address(s.function.label(s.block, "_table"))
    s.terminate("table", [s.main("ld32", table, 0, index, effect=READS)], list(positions))
    s.block.terminator.text = str(table.base)
    s.block.table = [positions[entry] for entry in entries]
