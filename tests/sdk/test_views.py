"""Random chains of C++ views, against NumPy and against the Python views."""

import collections
import json
import math
import subprocess
from pathlib import Path

import numpy as np
import pytest

import ipusim

pytestmark = pytest.mark.xdist_group("sdk views")
PITCH = 1_000_000  # An element is known by its variable's id times this, plus its index.
KEEPS_ALIASES, ROW_MAJOR, UNLESS_ALIASES, GATHERED = range(4)


@pytest.fixture(scope="module")
def start_machine(any_sdk, tmp_path_factory):
    program = any_sdk.compile(
        Path(__file__).with_name("view_machine.cpp"), cwd=tmp_path_factory.mktemp("views")
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return lambda: subprocess.Popen([program], env=any_sdk.environment, text=True, **pipes)


def along(axis, key):
    return (slice(None),) * axis + (key,)


def factors(rng, size):
    shape = []
    for _ in range(rng.integers(4)):
        shape.append(int(rng.choice([n for n in range(1, size + 1) if size % n == 0] or [2])))
        size //= shape[-1]
    return rng.permutation([*shape, size]).tolist()


def random_call(rng, shape):
    """Its name, its arguments, and what it does to an array or a Python tensor, given how to join those."""
    axis, other = rng.integers(len(shape), size=2).tolist()
    length, times = shape[axis], int(rng.integers(1, 4))
    low, high = sorted(rng.integers(length + 1, size=2).tolist())
    order, fresh = rng.permutation(len(shape)).tolist(), factors(rng, math.prod(shape))
    rolled = [each for each in range(len(shape)) if each != axis]
    rolled.insert(other, axis)
    first, last = min(axis, other), max(axis, other) + 1
    merged = (*shape[:first], math.prod(shape[first:last]), *shape[last:])
    calls = [
        ("slice", [low, high, axis], lambda t, _: t[along(axis, slice(low, high))]),
        ("subSample", [times, axis], lambda t, _: t[along(axis, slice(None, None, times))]),
        ("reverse", [axis], lambda t, _: t[along(axis, slice(None, None, -1))]),
        ("broadcast", [times, axis], lambda t, join: join([t] * times, axis)),
        ("upsample", [times, axis], lambda t, _: t[along(axis, np.arange(length).repeat(times))]),
        ("reshape", fresh, lambda t, _: t.reshape(fresh)),
        ("flatten", [first, last], lambda t, _: t.reshape(merged)),
        ("expand", [axis], lambda t, _: t[along(axis, None)]),
        ("dimShuffle", order, lambda t, _: t.transpose(order)),
        ("dimRoll", [axis, other], lambda t, _: t.transpose(rolled)),
    ]
    if shape[0] and len(shape) > 1:
        calls.append(("index", [shape[0] // 2], lambda t, _: t[shape[0] // 2]))
    return calls[rng.integers(len(calls))]


def positions_of(intervals):
    return [position for begin, end in intervals for position in range(begin, end)]


class Mirror:
    """Each tensor of the machine as an array of element numbers, and as a Python tensor if it has one."""

    def __init__(self, process):
        self.process, self.arrays, self.tensors = process, [], []
        self.tiles = collections.defaultdict(int)
        self.graph = ipusim.Graph(ipusim.Target(tiles=4))
        self.variables = []

    def ask(self, call, subject, arguments):
        print(call, subject, *arguments, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def add(self, report, array, tensor=None):
        self.arrays.append(array)
        self.tensors.append(tensor)
        flat = array.ravel()
        assert (tuple(report["shape"]), report["elements"]) == (array.shape, flat.tolist())
        if tensor is not None and flat.size:
            numbers = np.concatenate([a + np.arange(n) * s for a, n, s in zip(*tensor.runs(), strict=True)])
            bases = np.array([each.offset for each in self.variables])
            assert np.array_equal(numbers, bases[flat // PITCH] + flat % PITCH)
        mapped = {p: tile for tile, each in enumerate(report["mapping"]) for p in positions_of(each)}
        assert mapped == {position: self.tiles[element] for position, element in enumerate(flat.tolist())}
        check_layout(report, flat)

    def add_variable(self, shape):
        array = len(self.variables) * PITCH + np.arange(math.prod(shape)).reshape(shape)
        self.variables.append(self.graph.add_variable(np.int32, shape))
        self.add(self.ask("variable", 0, shape), array, self.variables[-1])

    def add_view(self, rng, subject):
        array, tensor = self.arrays[subject], self.tensors[subject]
        call, arguments, apply = random_call(rng, array.shape)
        view = None if tensor is None or not array.size else apply(tensor, ipusim.concat)
        self.add(self.ask(call, subject, arguments), apply(array, np.concatenate), view)

    def add_concat(self, rng, subject):
        array = self.arrays[subject]
        axis = int(rng.integers(array.ndim))
        rest = [(*each.shape[:axis], *each.shape[axis + 1 :], each.ndim) for each in self.arrays]
        other = int(rng.choice([n for n, each in enumerate(rest) if each == rest[subject]]))
        pair = self.tensors[subject], self.tensors[other]
        view = None if any(each is None for each in pair) else ipusim.concat(pair, axis)
        self.add(
            self.ask("concat", subject, [other, axis]),
            np.concatenate([array, self.arrays[other]], axis),
            view,
        )

    def add_mapping(self, subject, tile):
        self.tiles.update(dict.fromkeys(self.arrays[subject].ravel().tolist(), tile))
        self.add(self.ask("map", subject, [tile]), self.arrays[subject], self.tensors[subject])

    def add_clone(self, subject, method, count, by_region):
        array = self.arrays[subject]
        flat = array.ravel().tolist()
        is_row_major = method == ROW_MAJOR or (method == UNLESS_ALIASES and len(set(flat)) < len(flat))
        keys = list(enumerate(flat)) if is_row_major else [(element, element) for element in flat]
        order = sorted(set(keys), key=lambda key: (self.tiles[key[1]] * (method == GATHERED), key))
        # A region is consecutive elements on one tile, or all of them once they are gathered.
        cuts = [
            (self.tiles[element], (rank - place) * (method != GATHERED))
            for place, (rank, element) in enumerate(order)
        ]
        regions = np.cumsum(
            [by_region and a != b for a, b in zip([None, *cuts], cuts, strict=False)]
        ).tolist()
        layout = sorted((regions[p], copy, p, key) for copy in range(count) for p, key in enumerate(order))
        base = len(self.variables) * PITCH
        places = {(copy, key): base + place for place, (_, copy, _, key) in enumerate(layout)}
        self.tiles.update({place: self.tiles[key[1]] for (_, key), place in places.items()})
        self.variables.append(self.variables[0])
        clones = np.array([places[copy, key] for copy in range(count) for key in keys], np.int64)
        call = (
            ("clone", subject, [method])
            if count == 1
            else ("cloneN", subject, [count, method, int(by_region)])
        )
        self.add(self.ask(*call), clones.reshape(count * len(array), *array.shape[1:]))


def check_layout(report, flat):
    assert report["is_contiguous"] == bool((np.diff(flat) == 1).all())
    assert report["has_aliases"] == (len(set(flat.tolist())) < flat.size)
    seen = collections.Counter()
    repeats = [seen.update([element]) or seen[element] for element in flat.tolist()]
    order = np.lexsort((flat, repeats))
    assert (report["simple"], report["partner"]) == (flat[order].tolist(), flat[::-1][order].tolist())

    distinct, firsts = np.unique(flat, return_index=True)
    for name, expected in ("regions", order), ("distinct_regions", firsts):
        lists = [positions_of(each) for each in report[name]]
        assert [position for each in lists for position in each] == expected.tolist()
        assert all((np.diff(flat[each]) == 1).all() for each in lists)
    assert len(report["distinct_regions"]) == (np.diff(distinct, prepend=-2) != 1).sum()
    starts = [begin for each in report["regions"] for begin, _ in each]
    assert report["aliases"] == firsts[np.searchsorted(distinct, flat[starts])].tolist()


@pytest.mark.parametrize("seed", range(6))
def test_views_mappings_and_clones_agree_with_numpy_and_python(start_machine, seed):
    rng = np.random.default_rng(seed)
    with start_machine() as process:
        mirror = Mirror(process)
        for _ in range(3):
            mirror.add_variable(rng.integers(2, 7, rng.integers(1, 4)).tolist())
        for _ in range(500):
            fit = [n for n, each in enumerate(mirror.arrays) if each.size < 200 and each.ndim < 6]
            rich = [n for n in fit if mirror.arrays[n].size > 5]
            subject, chance = int(rng.choice(rich[-4:] if rng.random() < 0.85 else fit)), rng.random()
            if chance < 0.1:
                mirror.add_concat(rng, subject)
            elif chance < 0.2:
                mirror.add_mapping(subject, int(rng.integers(4)))
            elif chance < 0.26:
                mirror.add_clone(subject, int(rng.integers(4)), int(rng.integers(1, 3)), rng.random() < 0.5)
            else:
                mirror.add_view(rng, subject)
    assert process.returncode == 0
