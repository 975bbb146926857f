"""Writes docs/instructions.md from the instruction table and the docstrings of the definitions."""

import inspect
from pathlib import Path

from ipusim.arch import timing
from ipusim.isa import FORMS, forms_of
from ipusim.machine.semantics.catalogue import definition_of

PAGE = Path(__file__).parents[2] / "docs" / "instructions.md"

FAMILIES = {
    "integer": "Integers and bits",
    "control": "Control",
    "csrs": "Control and status registers",
    "loads_stores": "Loads and stores",
    "paced": "Paced and sparse access",
    "arithmetic": "Floating-point arithmetic",
    "conversions": "Conversions",
    "transcendentals": "Transcendental functions",
    "quarters": "Eight-bit floats",
    "accumulators": "Accumulators",
    "weights": "Weight loads",
    "matrix": "The matrix unit",
    "randomness": "Random numbers",
    "exchange": "Sync and exchange",
}

INTRODUCTION = """\
# Instruction reference

All {forms} forms of the {mnemonics} Colossus Mk2 mnemonics that ipusim assembles and runs. [The assembler's
page](assembler.md) has aliases, bundles and directives, and [fidelity](fidelity.md) lists the behaviour that
is inferred. `python tests/semantics/reference.py` writes this page from the instruction table and the
simulator's definitions.

Each operand is shown as a name and a kind. Where kinds are separated by `/`, the instruction has a form for
each.

| Kind | Meaning |
|---|---|
| `m`, `a` | A main register, such as `$m3`; an aux register, such as `$a3` |
| `m2`, `a2`, `a4` | An aligned pair, such as `$a4:5`, or four aux registers, such as `$a0:3` |
| `a:B`, `a:BL`, `a:BU` | An aux register whose word, low half or high half goes to every lane |
| `+=`, `++`, `>>`, `@` | Written after a register that the instruction updates |
| `zimmN`, `simmN` | An unsigned or signed immediate of N bits |
| `immz12` | A 32-bit immediate whose low 20 bits are zero |
| `addr19`, `addr20` | A label |

In a mnemonic, `f32`, `f16` and `f8` give the type of a lane and `vN` the number of lanes. The *running sums*
are a worker's even `$AACC` registers, and the *queue* its odd ones.

*Lane* is the half of a bundle that an instruction can fill; `solo` ones cannot be bundled. *Runs on* is W for
the workers and S for the supervisor. An instruction takes a worker one slot of six cycles, unless its row
gives more; see [accuracy](fidelity.md#accuracy-of-cycle-counts).

Every form runs. Only `sync` can raise `unsupported`, when it would wait for the host or another chip.
"""


def signatures(mnemonic):
    """The forms of a mnemonic, with those that differ only in the last operand's kind on one line."""
    names = list(inspect.signature(definition_of(mnemonic).define).parameters)[1:]
    lines = {}
    for form in forms_of(mnemonic):
        kinds = [operand.kind for operand in form.operands]
        mode = {"worker": "W", "supervisor": "S", "both": "W, S"}[form.mode]
        if form.arch == "ipu21":
            mode += " (ipu21)"
        lines.setdefault((*kinds[:-1], form.lane, mode), []).append(kinds[-1])
    for (*kinds, lane, mode), last in lines.items():
        operands = [f"{name}:{kind}" for name, kind in zip(names, [*kinds, "/".join(last)], strict=False)]
        yield f"`{mnemonic} {', '.join(operands)}`", lane, mode


def row(mnemonic):
    meaning = " ".join(definition_of(mnemonic).define.__doc__.split()).replace("|", r"\|")
    if mnemonic in timing.SLOTS:
        meaning += f" Takes {timing.SLOTS[mnemonic]} slots."
    forms, lanes, modes = zip(*signatures(mnemonic), strict=True)
    cells = ["<br>".join(column if len(set(column)) > 1 else column[:1]) for column in (forms, lanes, modes)]
    return f"| {' | '.join(cells)} | {meaning} |"


def page():
    rows = {family: [] for family in FAMILIES}
    mnemonics = sorted({form.mnemonic for form in FORMS})
    for mnemonic in mnemonics:
        rows[definition_of(mnemonic).define.__module__.rpartition(".")[2]].append(row(mnemonic))
    parts = [INTRODUCTION.format(forms=len(FORMS), mnemonics=len(mnemonics))]
    for family, title in FAMILIES.items():
        parts += [
            f"## {title}",
            "",
            "| Forms | Lane | Runs on | Meaning |",
            "|---|---|---|---|",
            *rows[family],
            "",
        ]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
