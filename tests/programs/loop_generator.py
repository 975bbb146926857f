"""Random loops, for the passes that count them, step their pointers and overlap their passes.

Python runs each loop's variable first, and keeps only the arguments with which it ends and stays in bounds.
"""

import operator
import random

TESTS = {"<": operator.lt, "<=": operator.le, "!=": operator.ne, ">": operator.gt, ">=": operator.ge}
COUNTERS = ("u8", "i8", "u16", "u16", "i16", "u32", "u32", "u32", "i32", "i32", "u64")
ELEMENTS = ("u32", "u32", "i8", "u8", "i16", "u16", "u64")
PLACES = 60  # A loop's variable moves among this many values.
INTEGER_WORK = (
    "s += x[I];",
    "s = s * 3 + x[I];",
    "u ^= s + y[I];",
    "y[I] = x[I] + u;",
    "y[I] += x[I];",
    "s += u32(i);",
    "s = x[I] < 7 ? u : s + 1;",
    "if (x[I] & 1) y[I] = s;",
    "{ u32 old = s; s = u; u += old; }",
    "s += *p++;",
    "*q++ = u++;",
)
REAL_WORK = (
    "r += f[I] * g[I];",
    "r += f[I];",
    "g[I] = f[I] * 0.5f + 1;",
    "w = f[I] > w ? f[I] : w;",
    "{ float old = r; r = w; w = old + g[I]; }",
    "w += float(u32(i) & 255) * 0.25f;",
    "g[I] = r;",
)


def wrapped(type, number):
    bits = int(type[1:])
    lowest = -(1 << bits - 1) if type[0] == "i" else 0
    return (number - lowest) % (1 << bits) + lowest


class LoopGenerator:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.reals = seed % 3 != 0

    def index(self):
        return self.rng.choice(["k", "k", "k + 1", "2 * k", f"{PLACES} - k", "u & 63"])

    def body(self):
        rng = self.rng
        work = rng.choice([REAL_WORK, REAL_WORK + INTEGER_WORK]) if self.reals else INTEGER_WORK
        text = " ".join(rng.sample(work, rng.choice([1, 1, 2, 3, 4, 7])))
        first, *rest = text.split("I")
        return first + "".join(self.index() + piece for piece in rest)

    def ends_in_bounds(self, type, origin, test, step, start, limit, stop, tests_first):
        i = start
        for passes in range(PLACES):
            if (passes or tests_first) and not TESTS[test](i, limit):
                return True
            if not 0 <= wrapped("u" + type[1:], i - origin) < PLACES:
                return False
            if i == stop:
                return True
            if type == "i32" and wrapped(type, i + step) != i + step:
                return False
            i = wrapped(type, i + step)
        return False

    def loop(self, name, element):
        rng = self.rng
        type, test = rng.choice(COUNTERS), rng.choice([*TESTS, "<", "<", "!="])
        step = rng.choice([1, 1, 1, 2, 3, 4, 6, 8]) * (-1 if test[0] == ">" or rng.random() < 0.1 else 1)
        bits = int(type[1:])
        origin = rng.choice([0, 0, 0, -30, (1 << bits - 1) - 30, 0xFFFF - 30, -PLACES])
        tests_first, breaks = rng.random() < 0.75, rng.random() < 0.2

        def value():
            return wrapped(type, origin + rng.choice([0, 1, rng.randrange(PLACES), rng.randrange(PLACES)]))

        fixed = [rng.choice([wrapped(type, origin), None]), value() if rng.random() < 0.15 else None]
        calls = []
        for _ in range(60):
            start, limit = (value() if number is None else number for number in fixed)
            stop = value() if breaks else None
            if self.ends_in_bounds(type, origin, test, step, start, limit, stop, tests_first):
                calls.append((start, limit, stop or 0))

        def constant(number):
            return f"{type}({number % 2**64:#x}ull)"

        start, limit = (
            given if number is None else constant(number)
            for given, number in zip(("start", "limit"), fixed, strict=True)
        )
        leaving = "if (i == stop) break;" * breaks
        body = f"{{ u32 k = u{bits}(u{bits}(i) - u{bits}({constant(origin)})); {self.body()} {leaving}"
        pragma = rng.choice(["", "", "", "", '_Pragma("unroll 2")', '_Pragma("nounroll")'])
        loop = (
            f"for (; i {test} {limit}; i += {step}) {body} }}"
            if tests_first
            else f"do {body} i += {step}; }} while (i {test} {limit});"
        )
        bounded = calls and max(call[1] for call in calls) < 100 and rng.random() < 0.4
        results = [*rng.sample(["i", "u", "u32(p - x)", "u32(q - y)"], rng.randrange(3)), "s"]
        arrays = f"{element} *x, {element} *y" + ", float *f, float *g" * self.reals
        lines = [
            f"NOINLINE void {name}(Test &t, {type} start, {type} limit, {type} stop, {arrays}) {{",
            f"  u32 s = 1, u = 2; auto *p = x, *q = y; {type} i = {start};",
            "  float r = 1, w = 0;" * self.reals,
            "  __builtin_assume(limit < 100);" * bool(bounded),
            f"  {pragma} {loop}",
            "  "
            + " ".join(f"t.put({result});" for result in results + ["plain(r)", "plain(w)"] * self.reals),
            "}",
        ]
        return lines, [", ".join(f"hidden({constant(number)})" for number in call) for call in calls[:4]]

    def program(self):
        rng = self.rng
        element = rng.choice(ELEMENTS)
        lines = ["template <class T> NOINLINE T hidden(T x) { volatile T copy = x; return copy; }"]
        lines += [f"{element} xs[256];", "float fs[256];" * self.reals]
        lines.append("float plain(float x) { return x == x ? x : 0; }" * self.reals)  # NaNs differ in sign.
        body = ["t.fill(xs, sizeof xs);"]
        refill = "for (u32 i = 0; i < 256; ++i) fs[i] = float(u8(xs[i]) & 15) - 4;" * self.reals
        for number in range(12):
            function, calls = self.loop(f"loop{number}", element)
            lines += function
            body.append(refill)
            for arguments in calls:
                gap = rng.choice([0, 1, 2, 128])  # The arrays often overlap.
                arrays = f"xs, hidden(xs + {gap})" + f", fs, hidden(fs + {gap})" * self.reals
                body.append(f"loop{number}(t, {arguments}, {arrays});")
            body += ["t.put_bytes(xs, sizeof xs);", "for (auto &x : fs) x = plain(x);" * self.reals]
            body.append("t.put_bytes(fs, sizeof fs);" * self.reals)
        return "\n".join([*lines, "void program(Test &t) {", *(f"  {line}" for line in body), "}", ""])
