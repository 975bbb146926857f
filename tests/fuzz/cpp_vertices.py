"""Small random C++ vertices, parts of which run only while a bit of their `mode` is set."""

from programs.generator import Generator, Variable
from programs.loop_generator import ELEMENTS, LoopGenerator

from fuzz.fields import FAULT_BIT, gate

_ELEMENTWISE = ("X += 1;", "X = X * Y + Y;", "X = Y > X ? Y : X;", "s += X * Y;", "X -= s;", "X = -Y;")
_FAULTS = (
    "t.put(*hidden(reinterpret_cast<const u32 *>(0x100)));",
    "*hidden(reinterpret_cast<u32 *>(reinterpret_cast<char *>(arrays) + 2)) = 1;",
    "__builtin_trap();",
    "for (u32 *p = arrays;; p += 512) t.put(*hidden(p));",
)


class _GatedStatements(Generator):
    """The compiler's own random statements, fewer of them, and some behind gates."""

    def statement(self, depth, in_loop):
        if depth and self.rng.random() < 0.35:
            return [f"if (mode & {gate(self.rng)}) {{", *self.block(depth - 1, in_loop), "}"]
        return super().statement(depth, in_loop)

    def expression(self, type, depth):
        return super().expression(type, min(depth, 1))


def _statements(rng, has_floats):
    generator = _GatedStatements(rng.getrandbits(32))
    generator.reals = ("float", "half") if has_floats else ()
    generator.types = ("i8", "u16", "i32", "u32", "u32", "u64", *generator.reals)
    generator.scope = [Variable(f"x{index}", type) for index, type in enumerate(generator.types)]
    sources = {"float": "t.f32()", "half": "t.f16()"}
    lines = [f"{v.type} {v.name} = {sources.get(v.type, 't.word()')};" for v in generator.scope]
    lines += [line for _ in range(rng.randint(2, 3)) for line in generator.statement(2, in_loop=False)]
    return [], [*lines, *generator.report(rng.sample(generator.scope, 4))]


def _counted_loops(rng, has_floats):
    generator = LoopGenerator(rng.getrandbits(32))
    generator.reals = has_floats
    element = rng.choice(ELEMENTS)
    arrays = f"({element} *)arrays, ({element} *)(arrays + {rng.choice([0, 2, 256])})"
    arrays += ", (float *)arrays + 128, (float *)arrays + 320" if has_floats else ""
    functions = []
    body = []
    for number in range(rng.randint(1, 3)):
        function, calls = generator.loop(f"loop{number}", element)
        functions += function
        for index, arguments in enumerate(calls[:2]):
            condition = f"mode & {gate(rng)}" if number or index else "true"
            body.append(f"if ({condition}) loop{number}(t, {arguments}, {arrays});")
    return functions, body


def _rows(rng, has_floats):
    """Nests that clang unrolls into long `rpt` bodies, with copies for cases that never come."""
    type = rng.choice(["float", "float", "half", "float2", "half4"] if has_floats else ["u32", "i16", "u8"])
    work = _ELEMENTWISE if type[-1] not in "24" else [w for w in _ELEMENTWISE if "?" not in w]
    lines = [f"{type} *x = ({type} *)arrays, s = {{}}; const {type} *y = (const {type} *)inputs;"]
    for number in range(rng.randint(1, 3)):
        statements = " ".join(rng.sample(work, rng.randint(1, 2)))
        statements = statements.replace("X", "x[i * width + j]").replace("Y", "y[j]")
        rows = rng.choice([f"(mode & {gate(rng)} ? 6 : 0)", "7"]) if number else "5"
        width = rng.choice(["8", "1", f"mode & {gate(rng)} ? 1 : 8"])
        lines += [
            f"for (u32 i = 0, rows = hidden({rows}), width = hidden({width}); i < rows; ++i)",
            f"  for (u32 j = 0; j < {rng.choice([1, 2, 8, 8, 16])}; ++j) {{ {statements} }}",
        ]
    return [], [*lines, "x[100] = s;"]


def source(rng, name, kind):
    has_floats = kind != "SupervisorVertex" and rng.random() < 0.8
    functions, body = rng.choice([_statements, _counted_loops, _rows])(rng, has_floats)
    worker = "worker" if kind == "MultiVertex" else "0"
    signature = {
        "Vertex": "void compute()",
        "MultiVertex": "void compute(unsigned worker)",
        "SupervisorVertex": "SUPERVISOR void compute()",
    }[kind]
    lines = [
        f"namespace of_{name} {{",
        *functions,
        rng.choice(["NOINLINE", "inline"]),
        "void pass(Test &t, u32 mode, const u32 *inputs, u32 *arrays) {",
        *body,
        f"if (mode & {FAULT_BIT}) {{ {rng.choice(_FAULTS)} }}",
        "} }",
        f"struct {name} : poplar::{kind} {{ FIELDS {signature} {{",
        f"  u32 *page = &data[{worker} * PAGE]; page[0] = 0; Test t(&inputs[0], page);",
        "  for (u32 i = 0; i < passes; ++i)",
        f"    of_{name}::pass(t, mode, &inputs[0], &data[ARRAYS]), fold(page);",
        "} };",
    ]
    return "\n".join(lines) + "\n"
