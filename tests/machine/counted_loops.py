"""Seeded random loops with a known count, over streams that may overlap, clash or overrun."""

from ipusim.isa import FORMS, Kind
from machine.bare import INTERLEAVED
from machine.sequences import Writer

# $m0 to $m2 are streams, $m3 a step, $m4:5 packed addresses, $m6 their strides, $m7 and $m8 scratch.
_STREAMS = ("$m0", "$m1", "$m2")
_SCRATCH = ("$m7", "$m8")
_ELEMENTWISE = ("add", "sub", "mul", "max", "min", "cmpgt", "clamp", "absadd", "and", "or", "not", "tof16")
_LAST_WORD = 0xE8000 - 4


class LoopWriter(Writer):
    def __init__(self, seed):
        super().__init__(seed, "worker")
        self.simple = [form for form in self.aux if form.mnemonic.removesuffix("64").endswith(_ELEMENTWISE)]
        self.paced = [form for form in FORMS if Kind.PACED in form.kinds and form.exists("ipu21", "worker")]

    def _stream(self, stores):
        choose = self.random.choice
        pointer = _STREAMS[self.random.choice((2, 2, 2, 0)) if stores else self.random.randrange(2)]
        pair = choose(("$a0:1", "$a2:3", "$a4:5"))
        word = choose((f"$a{self.random.randrange(6)}", choose(_SCRATCH)))
        if self.is_wide:
            name, register = "64", pair
        elif stores or self.random.random() < 0.8:
            name, register = "32", word
        else:
            name, register = choose((("z16", "$m7"), ("s8", "$m8"), ("b16", "$a1")))
        kind = "st" if stores else "ld"
        if self.random.random() < 0.2:
            return f"{kind}{name} {register}, {pointer}, $mzero, {self.random.randrange(4)}"
        step = choose((1, 1, 1, 1, 2, -1, 6, "$m3" if register[1] == "a" else 1))
        step = 4 if name in ("z16", "s8", "b16") else step
        return f"{kind}{name}step {register}, $mzero, {pointer}+=, {step}"

    def _paced(self):
        form = self.random.choice(self.paced)
        fixed = {"m2+=": 4, "m": 6}
        values = [fixed.get(each.kind) or self._value(form, each) for each in form.operands]
        if form.operands[1].file == "a" and form.mnemonic.startswith("ld"):
            values[:2] = 0, self.random.choice((4, 6))
        if self.random.random() < 0.6:
            values[-1] = 0
        return self._text(form, values)

    def _main(self, is_last):
        kind = self.random.random()
        if kind < self.paced_share:
            return self._paced()
        if kind < 0.85 or is_last:
            return self._stream(stores=is_last or self.random.random() < 0.15)
        operation = self.random.choice(("add", "xor", "mul", "shr", "max", "cmpult"))
        operands = (*_SCRATCH, "$m3", "$m0")
        return f"{operation} {self.random.choice(_SCRATCH)}, {', '.join(self.random.choices(operands, k=2))}"

    def _issue(self, is_last):
        main = self._main(is_last)
        forms = self.simple if self.random.random() < 0.9 else self.aux
        for _ in range(20):
            aux = self.compute(forms) if self.random.random() < 0.7 else "fnop"
            if not _written(main) & _written(aux):
                return f"{{ {main}; {aux} }}"
        return f"{{ {main}; fnop }}"

    def _place(self, base):
        kind = self.random.random()
        if kind < 0.02:
            return _LAST_WORD - 4 - 8 * self.random.randrange(100)
        if kind < 0.03:
            return base + 2
        if kind < 0.35:
            return base + 8 * self.random.randrange(-10, 10)
        return INTERLEAVED + 8 * self.random.randrange(0x200, 0x1C00)

    def loop(self):
        self.labels += 1
        self.is_wide = self.random.random() < 0.5
        self.paced_share = self.random.choice((0, 0, 0, 0.6))
        base = INTERLEAVED + 8 * self.random.randrange(0x400, 0x1800)
        lines = [f"setzi {pointer}, {self._place(base)}" for pointer in _STREAMS]
        if self.paced_share:
            lines += [f"setzi $m0, {base}", f"setzi $m1, {base + 0x10008}", f"setzi $m2, {base + 0x20000}"]
        lines += [f"add {pointer}, {pointer}, $m10" for pointer in _STREAMS]
        lines += ["tapack $m4:5, $m0, $m1, $m2", f"setzi $m3, {self.random.choice((1, 1, 2, 0))}"]
        first, second, third = self.random.choices((1, 1, 2, 1023), k=3)
        lines += [f"setzi $m6, {first | second << 10}", f"or $m6, $m6, {third << 20}"]
        count = self.random.randint(1, 4)
        body = [self._issue(is_last=index == count - 1) for index in range(count)]
        lines.append(f"setzi $m9, {self.random.choice((3, 7, 40, 61, 130))}")
        if self.random.random() < 0.6:
            return "\n".join([*lines, ".align 8", f"{{ rpt $m9, {count - 1}; fnop }}", *body])
        return "\n".join([*lines, f"loop{self.labels}:", *body, f"brnzdec $m9, loop{self.labels}"])

    def body(self):
        apart = self.random.choice((0, 8, 0x800))
        start = [
            ".warn_on_invalid_bundles",
            "get $m10, $WSR",
            "and $m10, $m10, 7",
            f"mul $m10, $m10, {apart}",
        ]
        start += [f"setzi $m7, {INTERLEAVED}", *(f"ld32 $a{number}, $m7, {number}" for number in range(8))]
        if self.random.random() < 0.15:
            start.append("setzi $a0, 7\nuput $FP_CTL, $a0")
        return "\n".join([*start, *(self.loop() for _ in range(4))])


def _written(text):
    """The aux registers that its first two operands name: more than it writes."""
    names = [each.strip() for each in text.partition(" ")[2].split(",")[: 2 if "pace" in text else 1]]
    bounds = [
        [int(part) for part in name[2:].split(":")]
        for name in names
        if name[:2] == "$a" and name[2].isdigit()
    ]
    return {number for ends in bounds for number in range(ends[0], ends[-1] + 1)}
