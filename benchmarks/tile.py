"""One tile on one core: the interpreter, six workers, halves, and the cost of the sanitizer and the profiler.

python benchmarks/tile.py
"""

import functools
from pathlib import Path
from unittest import mock

import numpy as np
from measure import geometric_mean, instructions, per_pass, seconds
from qemu import DATA_BYTES, NAMES

import ipusim

LIBRARY = ipusim.compile(Path(__file__).with_name("kernels") / "vertices.cpp")


def rate(run, **options):
    """Instructions a second of `run(passes, **options)`."""
    more, fewer = (instructions(run(passes, profile=True).profile) for passes in (2, 1))
    return (more - fewer) / per_pass(functools.partial(run, **options))


def kernel(name, passes, **options):
    fields = {"data": np.zeros(DATA_BYTES, np.uint8), "sum": 0, "passes": passes}
    return LIBRARY.run(f"Run_{name}", fields, **options)


def interpreter():
    run = functools.partial(kernel, "hash")
    translated = run(300)
    with mock.patch("ipusim.engine.chips.Chip", functools.partial(ipusim.Chip, translate="never")):
        interpreted = run(300)
        assert (interpreted["sum"], interpreted.cycles) == (translated["sum"], translated.cycles)
        print(f"the interpreter, on `hash`: {rate(run) / 1e6:.0f} M instructions a second")


def six_workers():
    expected = words = np.arange(6 * 1024, dtype=np.uint32)

    def run(workers, passes, **options):
        return LIBRARY.run("Workers", {"words": words, "workers": workers, "passes": passes}, **options)

    one, six = (rate(functools.partial(run, workers)) for workers in (1, 6))
    for _ in range(100):
        expected = expected * 5 + (expected >> 7) + 1
    np.testing.assert_array_equal(run(6, 100)["words"], expected)
    print(f"six workers: {six / 1e9:.2f} G instructions a second, {six / one:.0%} of one worker's rate")


def halves(passes=100):
    x = np.random.default_rng(0).random(16384).astype(np.float16)

    def run(passes, **options):
        return LIBRARY.run("Halves", {"x": x, "y": x, "passes": passes}, **options)

    def peer():
        return functools.reduce(lambda y, _: y * np.float16(0.5) + x, range(passes), x)

    np.testing.assert_array_equal(run(passes)["y"], peer())
    ratio = seconds(peer) / passes / per_pass(run)
    print(f"half4: {rate(run) / 1e9:.2f} G instructions a second, {ratio:.1f} times NumPy's float16")


def probes():
    rates = {option: [] for option in ("plain", "sanitize", "profile")}
    for name in NAMES:
        run, answers = functools.partial(kernel, name), set()
        for option, found in rates.items():
            options = {} if option == "plain" else {option: True}
            found.append(rate(run, **options))
            answers.add((int((result := run(30, **options))["sum"]), result.cycles))
        assert len(answers) == 1, f"{name}: a probe changed the answer or the cycles"
    plain = np.array(rates.pop("plain"))
    for option, found in rates.items():
        slowdowns = plain / found
        print(
            f"{option}=True, over {len(NAMES)} kernels:",
            f"{geometric_mean(found) / 1e6:.0f} M instructions a second",
            f"(least {min(found) / 1e6:.0f}), {geometric_mean(slowdowns):.2f} times a plain run",
            f"(most {max(slowdowns):.2f})",
        )


if __name__ == "__main__":
    for measure in (interpreter, six_workers, halves, probes):
        measure()
