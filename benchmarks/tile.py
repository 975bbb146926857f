"""One tile on one core: the interpreter, six workers, halves, and the cost of the sanitizer and the profiler.

python benchmarks/tile.py
"""

import functools

import numpy as np
from measure import geometric_mean, instructions_per_pass, per_pass, seconds
from peers import LIBRARY, NAMES, kernel


def rates(*runs):
    """The instructions a second of each `run(passes)`."""
    return [instructions_per_pass(run) for run in runs] / per_pass(*runs)


def interpreter():
    run = functools.partial(kernel, "hash", translate=False)
    translated = kernel("hash", 300)
    interpreted = run(300)
    assert (interpreted["sum"], interpreted.cycles) == (translated["sum"], translated.cycles)
    print(f"the interpreter, on `hash`: {rates(run)[0] / 1e6:.0f} M instructions a second")


def six_workers():
    expected = words = np.arange(6 * 1024, dtype=np.uint32)

    def run(workers, passes, **options):
        return LIBRARY.run("Workers", {"words": words, "workers": workers, "passes": passes}, **options)

    one, six = rates(functools.partial(run, 1), functools.partial(run, 6))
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
    (ours,) = per_pass(run)
    rate, ratio = instructions_per_pass(run) / ours, seconds(peer) / passes / ours
    print(f"half4: {rate / 1e9:.2f} G instructions a second, {ratio:.1f} times NumPy's float16")


def probes():
    options, table = ("sanitize", "profile"), []
    for name in NAMES:
        runs = [functools.partial(kernel, name, **each) for each in ({}, *({key: True} for key in options))]
        answers = {(int(result["sum"]), result.cycles) for result in (run(30) for run in runs)}
        assert len(answers) == 1, f"{name}: a probe changed the answer or the cycles"
        table.append(rates(*runs))
    plain, *probed = np.transpose(table)
    for option, found in zip(options, probed, strict=True):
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
