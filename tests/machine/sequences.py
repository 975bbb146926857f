"""Seeded random programs: any instruction of the table, in loops, bundles, `rpt` bodies and calls."""

import random

import ipusim
from ipusim.isa import FORMS, Kind, Lane
from machine.bare import DATA, INTERLEAVED

SCRATCH = range(7)  # $m7 and $m9 point at data, and $m8 counts the passes.
_SPECIAL = ("put", "uput", "get", "uget", "ld64putcs", "ld128putcs")
_FLAGGED = ("amp", "slic", "gina", "stacc", "aop", "f32int")


class Writer:
    def __init__(self, seed, mode):
        self.random, self.mode, self.labels = random.Random(seed), mode, 0
        forms = [f for f in FORMS if f.exists("ipu21", mode) and f.may_repeat and f.mnemonic not in _SPECIAL]
        accesses = [form for form in forms if form.kinds & (Kind.LOAD | Kind.STORE)]
        self.accesses = [form for form in accesses if self._is_plain(form)]
        self.main = [form for form in forms if form.lane is Lane.MAIN and form not in accesses]
        self.aux = [form for form in forms if form.lane is Lane.AUX]

    @staticmethod
    def _is_plain(form):
        return (
            len(form.operands) == 4 and form.operands[1].kind == "m" and form.operands[2].kind in ("m", "m+=")
        )

    def _value(self, form, operand):
        if operand.file:
            registers = range(0, 8 if operand.file == "a" else 7 - operand.count + 1, operand.count)
            return self.random.choice(registers)
        return 0 if form.mnemonic.endswith(_FLAGGED) else self.random.choice(operand.values)

    def _text(self, form, values):
        word = form.encode(values).to_bytes(4, "little")
        return ipusim.disassemble(word, mode=self.mode)[0]

    def compute(self, forms):
        form = self.random.choice(forms)
        return self._text(form, [self._value(form, operand) for operand in form.operands])

    def access(self):
        form = self.random.choice(self.accesses)
        register, _, delta, offset = form.operands
        # A step of 16 bytes keeps $m9 aligned for every size.
        digits = "".join(filter(str.isdigit, form.mnemonic))
        step = 128 // int(digits) * self.random.choice((-1, 1)) if delta.suffix else self.random.randrange(8)
        place = [7, 9] if self.random.random() < 0.7 or delta.suffix else [7, 15]
        return self._text(form, [self._value(form, register), *place, 15 if offset.file else step])

    def main_half(self):
        return self.access() if self.random.random() < 0.4 else self.compute(self.main)

    def bundle(self):
        return f"{{ {self.main_half()}; {self.compute(self.aux)} }}"

    def plain(self):
        if self.mode == "supervisor":
            return self.main_half()
        return self.random.choice((self.main_half, self.bundle, lambda: self.compute(self.aux)))()

    def several(self, write, most):
        return "\n".join(write() for _ in range(self.random.randint(1, most)))

    def statement(self):
        kind, register = self.random.random(), f"$m{self.random.choice(SCRATCH)}"
        self.labels += 1
        if kind < 0.12:
            branch, label = self.random.choice(("brz", "brnz", "brneg", "brpos")), f"skip{self.labels}"
            return f"{branch} {register}, {label}\n{self.several(self.plain, 3)}\n{label}:"
        if kind < 0.17:
            return "call $lr, leaf"
        if kind < 0.2:
            return f"get {register}, 96"
        if kind < 0.26 and self.mode == "worker":
            body = [self.bundle() for _ in range(self.random.randint(1, 3))]
            start = f"and {register}, $m8, 3\n.align 8\n{{ rpt {register}, {len(body) - 1}; fnop }}"
            return "\n".join([start, *body])
        if kind < 0.28 and self.mode == "worker":
            return f"setzi $a0, {self.random.choice((0, 1 << 16, 1 << 19))}\nuput $FP_CTL, $a0"
        return self.plain()

    def body(self):
        loads = [f"ld32 $m{number}, $m7, {number}" for number in SCRATCH]
        if self.mode == "worker":
            loads += [f"ld32 $a{number}, $m7, {8 + number}" for number in range(8)]
        return "\n".join(
            [
                ".warn_on_invalid_bundles",
                f"setzi $m7, {INTERLEAVED + 0x8000}\nsetzi $m8, 20\nzero $m9\nbri start",
                f"leaf:\n{self.several(self.plain, 4)}\nbr $lr",
                "start:",
                *loads,
                "again:",
                *(self.statement() for _ in range(25)),
                "brnzdec $m8, again",
            ]
        )


def supervisor_program(seed):
    body = Writer(seed, "supervisor").body()
    return f"setzi $m0, {DATA}\nst32 $lr, $m0, 0\n{body}\nsetzi $m7, {DATA}\nld32 $lr, $m7, 0\nbr $lr"
