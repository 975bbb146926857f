"""Random C++ programs without undefined behaviour, for `harness.Group`.

Integer arithmetic wraps in unsigned types, floating-point values are tamed before they can overflow or
vanish, expressions have no side effects, loops are counted, and functions call only earlier ones.
"""

import random
from dataclasses import dataclass

from programs.loop_generator import LoopGenerator

INTEGERS = ("i8", "u8", "i16", "u16", "i32", "u32", "i32", "u32", "i64", "u64")
REALS = {"half": "t.f16()", "float": "t.f32()", "double": "t.f64()"}
CONSTANTS = (0, 1, 2, 3, 7, 10, 31, 32, 255, 256, 4095, 4096, 0x7FFF, 0x8000, 0xFFFF, 2**20, 2**31, 2**32)
COMPARISONS = ("<", "<=", "==", "!=", ">=", ">")
ARRAY_LENGTH = 8


@dataclass(frozen=True)
class Variable:
    name: str
    type: str
    array: bool = False
    writable: bool = True


class Generator:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        # One program in three spends all its statements on integers.
        self.reals = ("float", "float", "half", "double") if seed % 3 else ()
        self.types = INTEGERS + self.reals
        self.scope, self.functions, self.names = [], [], 0

    def variable(self, type=None, **properties):
        self.names += 1
        return Variable(f"v{self.names}", type or self.rng.choice(self.types), **properties)

    def place(self, variable):
        if not variable.array:
            return variable.name
        index = self.rng.choice([v.name for v in self.scope if v.type not in REALS and not v.array])
        return f"{variable.name}[{index} & {ARRAY_LENGTH - 1}]"

    def constant(self, type):
        rng = self.rng
        if type in REALS:
            return f"{type}({rng.choice([-1, 1]) * rng.randint(4, 60) / 16})"
        value = rng.choice([rng.choice(CONSTANTS), -rng.choice(CONSTANTS), rng.getrandbits(64)])
        return f"{type}({value % 2**64:#x}ull)"

    def leaf(self, type):
        candidates = [v for v in self.scope if (v.type in REALS) == (type in REALS)]
        if not candidates or self.rng.random() < 0.2:
            return self.constant(type)
        variable = self.rng.choice(candidates)
        if variable.type == type and "." not in variable.name:  # A narrow bit field would become an int.
            return self.place(variable)
        if type in REALS:  # Through float, and in range of every type.
            return f"tame({type}(float({self.place(variable)})))"
        return f"{type}({self.place(variable)})"

    def condition(self, depth):
        rng = self.rng
        if depth > 0 and rng.random() < 0.25:
            return f"({self.condition(depth - 1)} {rng.choice(['&&', '||'])} {self.condition(depth - 1)})"
        type = rng.choice(self.types)
        return f"({self.expression(type, depth)} {rng.choice(COMPARISONS)} {self.expression(type, 0)})"

    def expression(self, type, depth):
        if depth <= 0:
            return self.leaf(type)
        if self.rng.random() < 0.12:
            choices = self.expression(type, depth - 1), self.expression(type, depth - 1)
            return f"({self.condition(depth - 1)} ? {choices[0]} : {choices[1]})"
        return self.real(type, depth) if type in REALS else self.integer(type, depth)

    def real(self, type, depth):
        rng = self.rng
        if rng.random() < 0.15:
            source = rng.choice(INTEGERS) if type != "half" else "i8"
            return f"tame({type}({self.integer(source, depth - 1)}))"
        a, b, c = self.expression(type, depth - 1), self.leaf(type), self.leaf(type)
        return f"tame({type}(({a} {rng.choice('+-*/')} {b}) {rng.choice('+-*')} {rng.choice(['', '-'])}{c}))"

    def integer(self, type, depth):
        rng, width = self.rng, int(type[1:])
        if depth <= 0:
            return self.leaf(type)
        unsigned = "u64" if width == 64 else "u32"
        a, b = (self.expression(type, rng.randrange(depth)) for _ in range(2))
        match rng.choices(["wrap", "shift", "divide", "unary", "convert", "test"], [8, 3, 2, 1, 2, 1])[0]:
            case "wrap":
                return f"{type}({unsigned}({a}) {rng.choice('++--*&|^^')} {unsigned}({b}))"
            case "shift":
                count = rng.choice([f"({b} & {width - 1})", rng.randrange(width)])
                return rng.choice([f"{type}({unsigned}({a}) << {count})", f"{type}({a} >> {count})"])
            case "divide":
                return f"{rng.choice(['quotient', 'modulo'])}<{type}>({a}, {b})"
            case "unary":
                return f"{type}({rng.choice(['-', '~', '!', '__builtin_popcountll'])}({unsigned}({a})))"
            case "convert":
                source = rng.choice(self.types)
                value = self.expression(source, depth - 1)
                return f"{type}(i32({value} * 64))" if source in REALS else f"{type}({value})"
        return f"{type}({self.condition(depth - 1)})"

    def declaration(self):
        variable = self.variable(array=self.rng.random() < 0.15)
        if variable.array:
            values = ", ".join(self.leaf(variable.type) for _ in range(ARRAY_LENGTH))
            line = f"{variable.type} {variable.name}[] = {{{values}}};"
        else:
            line = f"{variable.type} {variable.name} = {self.expression(variable.type, 2)};"
        self.scope.append(variable)
        return [line]

    def assignment(self):
        target = self.rng.choice([v for v in self.scope if v.writable])
        return [f"{self.place(target)} = {self.expression(target.type, 3)};"]

    def call(self, function):
        name, type, parameters = function
        result = self.variable(type)
        arguments = "".join(f", {self.expression(parameter.type, 1)}" for parameter in parameters)
        self.scope.append(result)
        return [f"{type} {result.name} = {name}(t{arguments});", f"t.put({result.name});"]

    def loop(self, depth):
        counter = self.variable(self.rng.choice(INTEGERS), writable=False)
        limit = self.rng.choice([self.rng.randint(1, 4), f"({self.leaf('u32')} & 3)"])
        name = counter.name
        self.scope.append(counter)
        body = self.block(depth, in_loop=True)
        self.scope.pop()
        return [f"for ({counter.type} {name} = 0; {name} < {limit}; ++{name}) {{", *body, "}"]

    def switch(self, depth, in_loop):
        lines = [f"switch ({self.expression('u32', 1)} % 7) {{"]
        for label in [*(f"case {case}" for case in self.rng.sample(range(7), 4)), "default"]:
            ending = self.rng.choice(["} break;", "} break;", "}"])
            lines += [f"{label}: {{", *self.block(depth, in_loop, count=1), ending]
        return [*lines, "}"]

    def statement(self, depth, in_loop):
        weights = {"assign": 6, "declare": 2, "leave": in_loop, "call": bool(self.functions) and depth > 1}
        weights |= {"if": 2, "loop": 2, "switch": 0.5} if depth else {}
        match self.rng.choices(list(weights), list(weights.values()))[0]:
            case "declare":
                return self.declaration()
            case "leave":
                return [f"if {self.condition(1)} {self.rng.choice(['break', 'continue'])};"]
            case "call":
                return self.call(self.rng.choice(self.functions))
            case "if":
                then, otherwise = self.block(depth - 1, in_loop), self.block(depth - 1, in_loop)
                return [f"if {self.condition(2)} {{", *then, "} else {", *otherwise, "}"]
            case "loop":
                return self.loop(depth - 1)
            case "switch":
                return self.switch(depth - 1, in_loop)
        return self.assignment()

    def report(self, variables):
        return [
            f"t.put_bytes({v.name}, sizeof {v.name});" if v.array else f"t.put({v.name});" for v in variables
        ]

    def block(self, depth, in_loop, count=None):
        outer = len(self.scope)
        count = count or self.rng.randint(1, 3)
        lines = [line for _ in range(count) for line in self.statement(depth, in_loop)]
        del self.scope[outer:]
        return [f"  {line}" for line in lines]

    def function(self):
        outer, name, type = len(self.scope), f"f{len(self.functions)}", self.rng.choice(self.types)
        parameters = [self.variable() for _ in range(self.rng.randint(1, 9))]
        self.scope += parameters
        body = [line for _ in range(self.rng.randint(1, 4)) for line in self.declaration()]
        body += [line for _ in range(self.rng.randint(3, 5)) for line in self.statement(2, in_loop=False)]
        body += [*self.report(self.scope[outer:]), f"return {self.expression(type, 2)};"]
        del self.scope[outer:]
        self.functions.append((name, type, parameters))
        signature = "".join(f", {parameter.type} {parameter.name}" for parameter in parameters)
        head = f"{self.rng.choice(['NOINLINE', 'static'])} {type} {name}(Test &t{signature}) {{"
        return [head, *(f"  {line}" for line in body), "}"]

    def program(self):
        rng = self.rng
        members = [self.variable(rng.choice(INTEGERS)) for _ in range(6)]
        widths = [rng.choice(["", f" : {rng.randint(1, int(member.type[1:]))}"]) for member in members]
        fields = " ".join(f"{m.type} {m.name}{width};" for m, width in zip(members, widths, strict=True))
        lines = [f"struct {rng.choice(['', '__attribute__((packed))'])} {{ {fields} }} s;"]
        self.scope = [self.variable(array=rng.random() < 0.4) for _ in range(6)]
        lines += [f"{v.type} {v.name}{f'[{ARRAY_LENGTH}]' if v.array else ''};" for v in self.scope]
        self.scope += [Variable(f"s.{member.name}", member.type) for member in members]

        setup = []
        for v in self.scope:
            value = REALS.get(v.type, "t.wide()")
            setup.append(f"for (auto &x : {v.name}) x = {value};" if v.array else f"{v.name} = {value};")
        reports = self.report(self.scope)
        for _ in range(3):
            lines += self.function()
        calls = [line for function in self.functions for line in self.call(function)]
        body = [*setup, "for (int pass = 0; pass < 3; ++pass) {", *calls, *reports, "}"]
        return "\n".join([*lines, "void program(Test &t) {", *(f"  {line}" for line in body), "}", ""])


def write_program(seed, folder):
    path = folder / f"seed_{seed}.cpp"
    path.write_text((LoopGenerator if seed % 4 == 3 else Generator)(seed).program())
    return path
