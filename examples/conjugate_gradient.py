"""Poisson's equation by conjugate gradients, on a grid with one row for each tile.

The whole solve is one run: the loop and its test of convergence are on the chip.
"""

import argparse
from pathlib import Path

import numpy as np

import ipusim
from ipusim import program

TOLERANCE = 1e-5  # Of the residual's length, against that of the right-hand side.
MAX_ITERATIONS = 1000


def solver(b, level, **options):
    """An engine that solves A x = b, and the tensors of x and of the number of iterations."""
    rows, width = b.shape
    graph = ipusim.Graph(ipusim.Target("ipu21", tiles=rows))
    graph.add_codelets(Path(__file__).with_suffix(".cpp"), flags=[f"-O{level}"])

    def on_every_tile(name, values):
        tensor = graph.add_variable(np.float32, values.shape, name)
        graph.set_initial_value(tensor, values)
        for tile in range(rows):
            graph.set_tile_mapping(tensor[tile], tile)
        return tensor

    def scalar(name, dtype=np.float32):
        tensor = graph.add_variable(dtype, (), name)
        graph.set_initial_value(tensor, 0)
        graph.set_tile_mapping(tensor, 0)
        return tensor

    def step(vertex, fields_of, tiles=None):
        compute_set = graph.add_compute_set(vertex)
        for tile in tiles or range(rows):
            graph.add_vertex(compute_set, vertex, fields_of(tile), tile=tile)
        return program.Execute(compute_set)

    x, p, q = (on_every_tile(name, np.zeros(b.shape)) for name in "xpq")
    r = on_every_tile("r", b)  # The residual of x = 0.
    parts = on_every_tile("parts", np.zeros(rows))  # Of a dot product.
    alpha, beta, norm = (scalar(name) for name in ("alpha", "beta", "norm"))
    iterations = scalar("iterations", np.uint32)
    unfinished = scalar("unfinished", bool)

    def p_row(row):
        return p[row] if 0 <= row < rows else np.zeros(width, np.float32)

    # Whatever a vertex reads from other tiles, the engine brings to it.
    shared = {"parts": parts, "norm": norm, "iterations": iterations}
    limits = {"goal": TOLERANCE**2 * np.square(b).sum(), "maxIterations": MAX_ITERATIONS}
    test = program.Sequence(
        step("SquaredNorm", lambda t: {"r": r[t], "part": parts[t]}),
        step("Test", lambda t: shared | limits | {"beta": beta, "unfinished": unfinished}, tiles=[0]),
    )
    iteration = program.Sequence(
        step("Turn", lambda t: {"beta": beta, "r": r[t], "p": p[t]}),
        step(
            "Multiply",
            lambda t: {"above": p_row(t - 1), "p": p[t], "below": p_row(t + 1), "q": q[t], "part": parts[t]},
        ),
        step("StepLength", lambda t: shared | {"alpha": alpha}, tiles=[0]),
        step("Advance", lambda t: {"alpha": alpha, "p": p[t], "q": q[t], "x": x[t], "r": r[t]}),
    )
    loop = program.RepeatWhileTrue(test, unfinished, iteration)
    return ipusim.Engine(graph, loop, **options), x, iterations


def numpy_solution(b):
    """A is a second difference along each axis, so their eigenvectors make it diagonal."""
    differences = [2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1) for n in b.shape]
    (down, u), (across, v) = map(np.linalg.eigh, differences)
    return u @ (u.T @ b @ v / np.add.outer(down, across)) @ v.T


def main(words=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-O", dest="level", choices="0123", default="3", help="how far to optimise")
    parser.add_argument("--tiles", type=int, default=1472, help="the grid's rows")
    parser.add_argument("--width", type=int, default=32, help="its columns")
    arguments = parser.parse_args(words)

    b = np.random.default_rng(0).standard_normal((arguments.tiles, arguments.width), np.float32)
    engine, x, iterations = solver(b, arguments.level)
    run = engine.run()

    expected = numpy_solution(b)
    error = np.linalg.norm(engine.read(x) - expected) / np.linalg.norm(expected)
    assert error < 10 * TOLERANCE, f"the solution is off by {error:.1e}"
    print(f"{b.size:,} unknowns on {len(b)} tiles, within {error:.0e} of NumPy's solution")
    print(f"{engine.read(iterations)} iterations in {run.cycles:,} cycles")
    return engine


if __name__ == "__main__":
    main()
