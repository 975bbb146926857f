"""Random kernels whose workers share words, and a plain model that runs them cycle by cycle.

The model knows only this: a worker issues every sixth cycle, and `runall` starts worker n in the nth of them.
"""

import random

WORKERS = 6
WORDS = 512
REGISTERS = 8
_MASK = 2**32 - 1
_ARITHMETIC = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "xor": lambda a, b: a ^ b,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "shl": lambda a, b: a << b % 32,
    "cmpeq": lambda a, b: int(a == b),
}
# The worker's number, the first of its own 64 words, two loop counts, an index, and values.
ME, OWN, OUTER, INNER, INDEX, *VALUES = (f"$m{number}" for number in range(REGISTERS))
_FIRST_SHARED = WORKERS * 64


class Kernel:
    """Instructions are tuples of a mnemonic and operands. A label is a string."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self._sharing = self._random.choice([0.02, 0.1, 0.5])
        self._labels = 0
        self.code = [("shl", OWN, ME, 6), *(("add", value, ME, 1) for value in VALUES)]
        for _ in range(self._random.randint(2, 6)):
            self._piece([OUTER, INNER])
        for index, value in enumerate(VALUES):
            self.code.append(("st32", value, OWN, index))

    def _label(self):
        self._labels += 1
        return f"place{self._labels}"

    def _piece(self, counters):
        choose = self._random.choice
        kind = choose(["loop", "loop", "some", "straight"] if counters else ["some", "straight", "straight"])
        label = self._label()
        if kind == "loop":
            count = choose([1, 5, 40, 400] if counters[1:] else [0, 3, 9])
            self.code += [("add", counters[0], choose([ME, "$mzero"]), count), label]
            for _ in range(choose([1, 2])):
                self._piece(counters[1:])
            self.code.append(("brnzdec", counters[0], label))
        elif kind == "some":
            subject, mask = choose([(ME, 7), (ME, 1), (choose(VALUES), 3), (choose(VALUES), 255)])
            self.code += [("and", INDEX, subject, mask), ("cmpeq", INDEX, INDEX, choose(range(6)) & mask)]
            self.code.append(("brz", INDEX, label))
            self._straight()
            self.code.append(label)
        else:
            self._straight()

    def _straight(self):
        choose = self._random.choice
        for _ in range(self._random.randint(1, 5)):
            value, other = choose(VALUES), choose(VALUES)
            is_shared = self._random.random() < self._sharing
            if is_shared:
                self.code.append(("and", INDEX, choose([ME, other]), choose([0, 1, 7, 127])))
                self.code.append(("add", INDEX, INDEX, choose([0, _FIRST_SHARED])))
            else:
                self.code += [("and", INDEX, other, 63), ("add", INDEX, INDEX, OWN)]
            load, store = ("ld32", value, INDEX, 0), ("st32", value, INDEX, 0)
            change = (choose(["add", "sub", "xor"]), value, value, choose([ME, *VALUES]))
            self.code += choose([[load, change], [store], [load, ("add", value, value, 1), store], [change]])

    @property
    def text(self):
        lines = [f"get {ME}, $WSR", f"and {ME}, {ME}, 7"]
        for each in self.code:
            if isinstance(each, str):
                lines.append(f"{each}:")
            elif each[0] in ("ld32", "st32"):
                mnemonic, value, index, offset = each
                lines += [
                    f"add $m8, {index}, {offset}",
                    f"{mnemonic.replace('st', 'stm')} {value}, $m13, $m8",
                ]
            else:
                lines.append(f"{each[0]} {', '.join(map(str, each[1:]))}")
        return "\n".join(lines)


def _worker(code, number, words):
    """Yields after each instruction."""
    places = {each: index for index, each in enumerate(code) if isinstance(each, str)}
    registers = {ME: number, "$mzero": 0}
    position = 0
    while position < len(code):
        each = code[position]
        position += 1
        match each:
            case str():
                continue
            case "ld32", value, index, offset:
                yield  # The addition that makes the index.
                registers[value] = words[registers[index] + offset]
            case "st32", value, index, offset:
                yield
                words[registers[index] + offset] = registers[value]
            case "brz", subject, label:
                position = position if registers[subject] else places[label]
            case "brnzdec", counter, label:
                if registers[counter]:
                    registers[counter] -= 1
                    position = places[label]
            case mnemonic, result, first, second:
                operand = registers[second] if isinstance(second, str) else second
                registers[result] = _ARITHMETIC[mnemonic](registers[first], operand) & _MASK
        yield


def run(kernel, words):
    """The words afterwards, and the cycles from the first issue to the last."""
    words = list(words)
    workers = {number: _worker(kernel.code, number, words) for number in range(WORKERS)}
    cycle = 0
    while workers:
        number = cycle % WORKERS
        if number in workers and next(workers[number], "ended"):
            del workers[number]
        cycle += 1
    return words, cycle
