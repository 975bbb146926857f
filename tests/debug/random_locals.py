"""Seeded functions with locals of many types, for the host's compiler too. Each statement has a line."""

import random

PRELUDE = """struct Pair { short low; unsigned char bytes[3]; int bits : 5; unsigned more : 9; };
struct Nest { Pair pair; float weight; long long wide; };
enum Colour { RED, GREEN = 4 };
"""
_SCALARS = ["int", "unsigned", "short", "unsigned char", "long long", "float", "bool"]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = PRELUDE.splitlines()
        self.names = 0
        self.visible = {}  # For each line, the scalars that have a value there, as expressions.
        self.function("helper", "int a, float b", ["a", "b"], calls=False)
        self.function("work", "unsigned n, short m", ["n", "m"], calls=True)

    @property
    def text(self):
        return "\n".join(self.lines) + "\n"

    def add(self, line, known):
        self.lines.append(line)
        self.visible[len(self.lines)] = list(known)

    def number(self, known):
        x, y = (f"(unsigned)(long long){self.random.choice(known)}" for _ in range(2))
        return f"(({x} {self.random.choice('+-^*')} {y} + {self.random.randrange(99)}u) % 1000u)"

    def declare(self, known):
        self.names += 1
        name, value, kind = f"v{self.names}", self.number(known), self.random.random()
        if kind < 0.6:
            self.add(f"{self.random.choice(_SCALARS)} {name} = {value};", known)
            return [name]
        if kind < 0.75:
            self.add(f"unsigned {name}[2][3] = {{{{1, {value}}}, {{4, 5, 6}}}};", known)
            return [f"{name}[0][1]", f"{name}[1][2]"]
        self.add(f"Nest {name} = {{{{(short){value}, {{1, 2, 3}}, -7, 300}}, 0.5f, 1LL << 40}};", known)
        return [
            f"{name}.{part}"
            for part in ("pair.low", "pair.bytes[1]", "pair.bits", "pair.more", "weight", "wide")
        ]

    def block(self, known, fixed, depth, calls):
        known = list(known)
        for _ in range(self.random.randint(3, 5)):
            kind, target = self.random.random(), self.random.choice([x for x in known if x not in fixed])
            if kind < 0.4:
                known += self.declare(known)
            elif kind < 0.55 and depth:
                self.names += 1
                index = f"i{self.names}"
                bound = f"2 + (int)({self.number(fixed or ['1'])} & 1)"
                self.lines.append(f"for (int {index} = 0; {index} < {bound}; ++{index}) {{")
                self.block([*known, index], [*fixed, index], depth - 1, calls)
                self.lines.append("}")
            elif kind < 0.65 and depth:
                self.add(f"if ({self.number(known)} & 2) {{", known)
                self.block(known, fixed, depth - 1, calls)
                self.lines.append("}")
            elif kind < 0.8 and calls:
                self.add(f"{target} = helper({self.number(known)}, {self.number(known)});", known)
            else:
                self.add(f"{target} = {self.number(known)};", known)
        self.add(f"sink = {self.number(known)} + {self.number(known)};", known)
        return known

    def function(self, name, parameters, known, calls):
        if name == "helper":
            self.lines.append("volatile unsigned sink;")
        self.lines.append(f"__attribute__((noinline)) unsigned {name}({parameters}) {{")
        known = self.block(known, [], 2, calls)
        self.add(f"return {self.number(known)};", known)
        self.lines.append("}")


VERTEX = """#include <poplar/Vertex.hpp>
struct V : poplar::Vertex { unsigned n; short m; void compute() { sink = work(n, m); } };
"""
