"""Generated races: a random loop is silent, and with a late store from another worker it is reported.

`python -m sanitizer.race_fuzz --count 500`, with the folder `tests` on the path.
"""

import argparse
import random
import tempfile
from pathlib import Path

import numpy as np

import ipusim

LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os")
TYPES = {"unsigned": "u4", "int": "i4", "float": "f4", "short": "i2", "unsigned char": "u1", "half": "f2"}
SIZE = 48
BATCH = 25  # Vertices in a file.

# Each reads x[i] for every i that the walk visits.
BODIES = (
    "o[i] = s; s += x[i];",
    "s += x[i];",
    "s += x[i] * x[i];",
    "o[i] = last; last = x[i];",
    "o[i] = older; older = last; last = x[i];",
    "if (x[i] > s) s = x[i];",
    "if (x[i] > last) ++count;",
    "if (x[i] == 0) break; ++count;",
    "T v = x[i]; if (keep[1]) o[i] = v; s += v;",
    "o[i] = x[i] + x[0];",
    "o[i] = x[i] > last ? x[i] : last; last = x[i];",
    "s = twice(x[i]) - s;",
    "o[(unsigned)x[i] % n] = s; s += 1;",
)
WALKS = (
    "for (unsigned i = 0; i < n; ++i) { BODY }",
    "for (unsigned i = n; i-- > 0;) { BODY }",
    "for (unsigned i = 0; i < n; i += 3) { BODY }",
    f"for (unsigned i = 0; i < {SIZE}; ++i) {{ BODY }}",
    "unsigned i = 0; while (i != n) { BODY ++i; }",
    "unsigned i = 0; do { BODY } while (++i < n);",
    "for (unsigned r = 0; r < n; r += 12) for (unsigned i = r; i < r + 12; ++i) { BODY }",
    "for (volatile unsigned k = 0; k < n; k = k + 1) { unsigned i = k; BODY }",
)
ENDINGS = (
    "o[0] = s + last + older + count;",
    "if (keep[0]) o[0] = s + last + older + count;",
    "if (s + last + older + count != 0) o[1] = 1;",
)
# The walks all visit the multiples of 3. Nothing need use the last values that a delay line reads.
STORES = (
    "for (unsigned i = 0; i < n; ++i) x[i] = 7;",
    "x[INDEX] = 7;",
    "x[INDEX] += 1;",
    "for (unsigned i = INDEX; i < n; i += 5) x[i] = keep[0];",
)


def vertex(name, generator):
    """Its text and its element type. The field `keep[2]` turns the store on."""
    element = generator.choice(list(TYPES))
    reader, writer = generator.sample(range(6), 2)
    loop = generator.choice(WALKS).replace("BODY", generator.choice(BODIES))
    store = generator.choice(STORES).replace("INDEX", str(3 * generator.randrange(1, SIZE // 3 - 1)))
    # Being volatile excuses a load only if it waits.
    qualifier = generator.choice(["", "", "", "volatile"]) if "x[0]" not in loop and "r +" not in loop else ""
    delay = generator.choice([3000, 3000, 3000, 40, 0])
    text = f"""
    struct {name} : MultiVertex {{
      using T = {element};
      InOut<Vector<T, VectorLayout::SPAN, 8>> data;
      Input<Vector<unsigned>> keep;
      Output<Vector<T, VectorLayout::SPAN, 8>> o;
      static T twice(T v) {{ return v + v; }}
      void compute(unsigned w) {{
        {qualifier} T *x = &data[0];
        unsigned n = data.size(), count = 0;
        T s = 0, last = 0, older = 0;
        if (w == {reader}) {{ {loop} {generator.choice(ENDINGS)} }}
        if (w == {writer} && keep[2]) {{ for (volatile int d = 0; d < {delay}; d = d + 1); {store} }}
      }}
    }};"""
    return text, TYPES[element]


def mistakes(seed, count, folder):
    """Of one file of vertices: what was missed, or was reported though it is clean."""
    generator = random.Random(seed)
    level = LEVELS[seed % len(LEVELS)]
    vertices = {f"Race{number}": vertex(f"Race{number}", generator) for number in range(count)}
    path = Path(folder) / f"races_{seed}.cpp"
    head = "#include <poplar/HalfFloat.hpp>\n#include <poplar/Vertex.hpp>\nusing namespace poplar;\n"
    path.write_text(head + "".join(text for text, _ in vertices.values()))
    library = ipusim.compile(path, flags=[level, "-Wno-deprecated-volatile"])
    for name, (text, dtype) in vertices.items():
        for racy in (False, True):
            data = np.arange(1, SIZE + 1).astype(dtype)
            fields = {"data": data, "keep": [1, 1, int(racy)], "o": np.zeros(SIZE, dtype)}
            run = library.run(name, fields, sanitize=ipusim.Sanitizer(collect=True), max_cycles=10**7)
            kinds = {finding.kind for finding in run.findings}
            if kinds != ({"race"} if racy else set()) or run.excused:
                yield f"seed {seed}, {level}, racy={racy}: {kinds}, {run.excused} excused, in{text}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--seed", type=int, default=random.randrange(10**9))
    arguments = parser.parse_args()
    print(f"races from seed {arguments.seed}", flush=True)
    found = []
    with tempfile.TemporaryDirectory() as folder:
        for batch, done in enumerate(range(0, arguments.count, BATCH)):
            found += mistakes(arguments.seed + batch, min(BATCH, arguments.count - done), folder)
    print(*found, f"{arguments.count} races and their twins: {len(found)} mistakes", sep="\n")
    return bool(found)


if __name__ == "__main__":
    raise SystemExit(main())
