"""A graph that gathers operator calls with their expected results, and then runs them all at once."""

import os

import numpy as np

import ipusim
from ipusim import program

FLOATS = [np.float16, np.float32]
NUMBERS = [*FLOATS, np.int32, np.uint32]
# IPUSIM_TEST_SEEDS=100 searches further than an ordinary run. Any four seeds in a row have each combination
# of the sanitizer and memory reuse.
SEEDS = range(int(os.environ.get("IPUSIM_TEST_SEEDS", 4)))


class Trial:
    def __init__(self, seed=0, tiles=None, ipus=1, arch="ipu21"):
        self.rng = np.random.default_rng(seed)
        tiles = tiles or self.choose([1, 2, 3, 5, 8, 13, 32, 64])
        self.graph = ipusim.Graph(ipusim.Target(arch, tiles, ipus), reuse_memory=seed % 4 in (1, 2))
        self.prog = program.Sequence()
        self.sanitize = seed % 2 == 1
        self._expected = []

    def choose(self, options):
        return options[self.rng.integers(len(options))]

    def shape(self, rank, longest, shortest=1):
        return tuple(self.rng.integers(shortest, longest + 1, rank).tolist())

    def values(self, shape, dtype):
        if np.dtype(dtype).kind == "f":
            return self.rng.standard_normal(shape).astype(dtype)
        return self.rng.integers(0, 2 if dtype is np.bool_ else 2**32, shape).astype(dtype)

    def small_integers(self, shape, dtype):
        """Their products sum exactly, in any order."""
        return self.rng.integers(-2, 3, shape).astype(dtype)

    def tensor(self, values, plain=False, changes=False):
        """Unless `plain`, its axes are stored in any order, perhaps with gaps, and are mapped in any way."""
        graph, values = self.graph, np.asarray(values)
        order = np.arange(values.ndim)
        if not plain and self.rng.random() < 0.4:
            order = self.rng.permutation(order)
        steps = [1 if plain else self.choose([1, 1, 1, 1, 1, 2, -1]) for _ in order]
        shape = [values.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
        stored = graph.add_variable(values.dtype, shape, f"input {len(graph.variables)}")
        view = stored[tuple(slice(None, None, step) for step in steps)].transpose(np.argsort(order))
        graph.map_linearly(stored, grain_size=8 if plain else self.choose([1, 3, 8]))
        if not plain and stored.nbytes < 20_000 and self.rng.random() < 0.3:
            scattered = self.rng.integers(graph.target.num_tiles, size=self.choose([stored.shape, ()]))
            graph.set_tile_mapping(stored, scattered if scattered.ndim else int(scattered))
        graph.set_initial_value(view, values)
        if not changes:
            self.expect(view, values, "an input")
        return view

    def expect(self, tensor, values, label="", rtol=0, atol=0):
        assert (tensor.shape, tensor.dtype) == (values.shape, values.dtype), label
        self.graph.create_host_read(f"expected {len(self._expected)}", tensor)
        self._expected.append((tensor, values, f"{tensor.name}: {label}", rtol, atol))

    def check(self):
        """Twice, because no operator may count on finding zeros."""
        engine = ipusim.Engine(self.graph, self.prog, sanitize=self.sanitize)
        for _ in range(2):
            run = engine.run(max_cycles=10**9)
            for tensor, values, label, rtol, atol in self._expected:
                if rtol or atol:
                    np.testing.assert_allclose(engine.read(tensor), values, rtol, atol, err_msg=label)
                else:
                    np.testing.assert_array_equal(engine.read(tensor), values, label)
        return run
