"""Random assembly vertices: any instruction, in the shapes that leave regions partly cold."""

import re

from machine.sequences import SCRATCH, Writer

from fuzz.fields import DATA_WORDS, FAULT_BIT, STATE_WORDS, gate

# Words of the frame.
_MODE = 0
_STATE = 1
_COUNTERS = 2
_SAVED = 4
_FRAME_BYTES = 40
_KEPT = ("$m7", "$m8", "$m9", "$lr")  # By a supervisor vertex.


class _Body(Writer):
    """The code of one context. A worker's frame is its scratch space, and the supervisor's its stack."""

    def __init__(self, rng, mode):
        super().__init__(rng.getrandbits(32), mode)
        self.frame = "$mworker_base" if mode == "worker" else "$sp"
        self.out_of_line = []

    def label(self):
        self.labels += 1
        return f"skip{self.labels}"

    def register(self):
        return f"$m{self.random.choice(SCRATCH)}"

    def test(self, register, bits):
        return f"ld32 {register}, {self.frame}, {_MODE}\nand {register}, {register}, {bits}"

    def jump(self, label):
        register = self.register()
        indirect = f"setzi {register}, {label}\nbr {register}"
        ways = [f"bri {label}", f"bri {label}", f"brz $mzero, {label}", f"call $lr, {label}", indirect]
        return self.random.choice(ways)

    def gated(self, depth):
        register, end = self.register(), self.label()
        branch = self.random.choice(["brz", "brz", "brnz"])
        body = self.shapes(depth - 1, self.random.choice([1, 2, 4]))
        return f"{self.test(register, gate(self.random))}\n{branch} {register}, {end}\n{body}\n{end}:"

    def far(self, depth):
        """Code behind the exit, which may be longer than the cold code that a region takes in."""
        register, start, back = self.register(), self.label(), self.label()
        straight = self.several(self.plain, self.random.choice([3, 60]))
        self.out_of_line.append(f"{start}:\n{straight}\n{self.shapes(depth - 1, 1)}\n{self.jump(back)}")
        return f"{self.test(register, gate(self.random))}\nbrnz {register}, {start}\n{back}:"

    def loop(self, depth):
        register, top = self.register(), self.label()
        counter = f"{register}, {self.frame}, {_COUNTERS + depth - 1}"
        start = f"setzi {register}, {self.random.choice([0, 1, 3, 7])}"
        entry = self.random.choice(["", self.jump(top)]).replace(register, "$lr")
        body = self.shapes(depth - 1, 3)
        return f"{start}\n{entry}\n{top}:\nst32 {counter}\n{body}\nld32 {counter}\nbrnzdec {register}, {top}"

    def repeat(self, depth):
        register = self.register()
        count = self.random.choice(
            [self.test(register, self.random.choice([1, 2, 4, 6])), f"zero {register}"]
        )
        body = [self.bundle() for _ in range(self.random.choice([1, 2, 5, 20, 24, 30]))]
        return "\n".join(
            [count, ".align 8", f"{{ rpt {register}, {len(body) - 1}; fnop }}", *body, "zero $m9"]
        )

    def leave(self, depth):
        register = self.register()
        return f"{self.test(register, gate(self.random))}\nbrnz {register}, finish"

    def hop(self, depth):
        label = self.label()
        return f"{self.jump(label)}\n{self.several(self.plain, 2)}\n{label}:"

    def shapes(self, depth, most):
        weights = {lambda depth: self.statement(): 10, self.hop: 1, self.leave: 0.2}
        if self.mode == "worker":
            weights[self.repeat] = 1.5
        if depth:
            weights |= {self.gated: 2, self.far: 1.5, self.loop: 2}
        chosen = self.random.choices(list(weights), list(weights.values()), k=self.random.randint(1, most))
        return "\n".join(shape(depth) for shape in chosen)

    def fault(self):
        register, end = self.register(), self.label()
        ways = ["ld32 $m0, $mzero, 8", "add $m0, $m7, 2\nst32 $m1, $m0, 0", "br $mzero", "trap 0"]
        return f"{self.test(register, FAULT_BIT)}\nbrz {register}, {end}\n{self.random.choice(ways)}\n{end}:"

    def routine(self, name, state, ending):
        loads = [f"ld32 $m{number}, $m7, {number}" for number in SCRATCH]
        if self.mode == "worker":
            loads += [f"ld32 $a{number}, $m7, {8 + number}" for number in range(8)]
        lines = [
            f"ld32 $m7, {state}, {STATE_WORDS['data']}\nadd $m7, $m7, {2 * DATA_WORDS}",
            f"ld32 $m8, {state}, {STATE_WORDS['passes']}",
            f"ld32 $m9, {state}, {STATE_WORDS['mode']}\nld32 $m9, $m9, 0\nst32 $m9, {self.frame}, {_MODE}",
            *loads,
            "again:\nzero $m9",
            self.shapes(2, 4),
            self.fault(),
            self.shapes(1, 4),
            "brnzdec $m8, again\nfinish:",
            *(load.replace("ld32", "st32") for load in loads),
            ending,
            f"leaf:\n{self.several(self.plain, 4)}\nbr $lr",
            *self.out_of_line,
        ]
        return re.sub(r"\b(again|finish|leaf|skip\d+)\b", rf".L{name}_{self.mode}_\1", "\n".join(lines))


def _worker(rng, name):
    return _Body(rng, "worker").routine(name, "$mvertex_base", "exitz $mzero")


def _supervisor(rng, name):
    saves = [f"st32 {register}, $sp, {_SAVED + index}" for index, register in enumerate(_KEPT)]
    ending = [save.replace("st32", "ld32") for save in saves] + [f"add $sp, $sp, {_FRAME_BYTES}", "br $lr"]
    opening = [f"add $sp, $sp, -{_FRAME_BYTES}", *saves, f"st32 $m0, $sp, {_STATE}"]
    workers = []
    if rng.random() < 0.7:
        launch = f"ld32 $m1, $sp, {_STATE}\nsetzi $m2, .L{name}_work\nrunall $m2, $m1, 0"
        # Workers that start first run beside the supervisor, on the same data.
        if rng.random() < 0.5:
            opening.append(launch)
        else:
            ending.insert(0, launch + "\nsync 2")
        workers = [f".worker\n.L{name}_work:", _worker(rng, name)]
    body = _Body(rng, "supervisor").routine(name, "$m0", "\n".join(["sync 2", *ending]))
    return "\n".join([*opening, body, *workers])


def declaration(name, kind):
    parameters = "unsigned worker" if kind == "MultiVertex" else ""
    attribute = "SUPERVISOR" if kind == "SupervisorVertex" else ""
    members = f"FIELDS static const bool isExternalCodelet = true; {attribute} void compute({parameters});"
    return f"struct {name} : poplar::{kind} {{ {members} }};\n"


def source(rng, name, kind):
    entry = f"__runCodelet_{name}"
    mode, write = ("supervisor", _supervisor) if kind == "SupervisorVertex" else ("worker", _worker)
    return (
        f'DEF_STACK_USAGE {_FRAME_BYTES} {entry}\n.section .text.{entry}, "ax"\n.warn_on_invalid_bundles\n'
        f".globl {entry}\n.type {entry}, @function\n.align 8\n.{mode}\n{entry}:\n{write(rng, name)}\n"
        f".size {entry}, . - {entry}\n"
    )
