import itertools

import numpy as np
import pytest

from ipusim import ops

from .trial import FLOATS, NUMBERS, SEEDS, Trial

BINARY = ["add", "subtract", "multiply", "maximum", "minimum"]
TYPES = [*NUMBERS, np.bool_, np.int8, np.uint8, np.int16, np.uint16]


def broadcasting_shapes(trial, count):
    shape = trial.shape(trial.choose([0, 1, 2, 2, 3, 4]), trial.choose([3, 9, 12]))
    if len(shape) == 1:
        shape = trial.shape(1, 3000)
    for _ in range(count):
        kept = [length if trial.rng.random() < 0.75 else 1 for length in shape]
        yield tuple(kept[trial.choose([0, 0, 0, 1, 2]) :])


@pytest.mark.parametrize("seed", SEEDS)
def test_arithmetic_broadcasts_and_rounds_as_numpy_does(seed):
    trial = Trial(seed)
    for name, dtype in itertools.product(BINARY, NUMBERS):
        a, b = (trial.values(shape, dtype) for shape in broadcasting_shapes(trial, 2))
        result = getattr(ops, name)(trial.graph, trial.tensor(a), trial.tensor(b), trial.prog)
        with np.errstate(over="ignore"):
            trial.expect(result, np.asarray(getattr(np, name)(a, b)), f"{a.shape} and {b.shape}")
    trial.check()


def test_either_operand_may_be_a_number():
    trial = Trial(tiles=3)
    for dtype in NUMBERS:
        values = trial.values((7, 31), dtype)
        x = trial.tensor(values)
        trial.expect(ops.subtract(trial.graph, 3, x, trial.prog), 3 - values)
        trial.expect(ops.multiply(trial.graph, x, 3, trial.prog), values * 3)
        trial.expect(ops.relu(trial.graph, x, trial.prog), np.maximum(values, 0))
    trial.check()


def test_nan_wins_a_comparison():
    trial = Trial(tiles=2)
    for dtype, name in itertools.product(FLOATS, ["maximum", "minimum"]):
        a, b = np.array(list(itertools.product([np.nan, -1, 2], repeat=2)) * 7, dtype).T
        result = getattr(ops, name)(trial.graph, trial.tensor(a), trial.tensor(b), trial.prog)
        trial.expect(result, getattr(np, name)(a, b))
    trial.check()


@pytest.mark.parametrize("seed", SEEDS)
def test_select(seed):
    trial = Trial(seed)
    for dtype in TYPES:
        a, b, mask = map(trial.values, broadcasting_shapes(trial, 3), [dtype, dtype, np.bool_])
        result = ops.select(trial.graph, *map(trial.tensor, (a, b, mask)), trial.prog)
        trial.expect(result, np.where(mask, a, b), f"{a.shape}, {b.shape} and {mask.shape}")
    trial.check()


def test_select_keeps_every_bit():
    trial = Trial(tiles=4)
    a, b = trial.values((2, 501), np.uint16)
    a[:3] = 0x7C01, 0xFC00, 0x8000
    mask = trial.values(501, np.bool_) | (np.arange(501) < 3)
    halves = (trial.tensor(bits).reinterpret(np.float16) for bits in (a, b))
    result = ops.select(trial.graph, *halves, trial.tensor(mask), trial.prog)
    trial.expect(result.reinterpret(np.uint16), np.where(mask, a, b))
    trial.check()


def test_cast_between_all_types():
    trial = Trial(tiles=3)
    for source, wanted in itertools.product(TYPES, TYPES):
        values = trial.values(trial.shape(2, 12), source)
        if source in FLOATS:
            values = np.clip(values * 50, 0 if np.dtype(wanted).kind == "u" else -127, 127)
        elif wanted is np.float16 and source is not np.bool_:
            values = np.fmod(values.astype(np.int64), 65000).astype(source)
        result = ops.cast(trial.graph, trial.tensor(values), wanted, trial.prog)
        trial.expect(result, values.astype(wanted), f"from {values.dtype}")
    trial.check()


@pytest.mark.parametrize("seed", SEEDS)
def test_fill_sets_a_view_and_nothing_else(seed):
    trial = Trial(seed)
    for dtype in TYPES:
        values = trial.values(trial.shape(2, 40), dtype)
        x = trial.graph.add_variable(dtype, values.shape)
        trial.graph.map_linearly(x)
        trial.graph.set_initial_value(x, values)
        part = trial.choose([np.s_[:], np.s_[1:], np.s_[:, 1::2], np.s_[::-2, :-1]])
        values[part] = number = trial.values((), dtype)
        ops.fill(trial.graph, x[part], number.item(), trial.prog)
        trial.expect(x, values)
    trial.check()


def test_a_large_share_of_a_tile_takes_several_steps():
    trial = Trial(tiles=2)
    a, b = trial.values((2, 301, 250), np.float32)
    total = ops.add(trial.graph, trial.tensor(a, plain=True), trial.tensor(b.T, plain=True).T, trial.prog)
    trial.expect(total, a + b)
    assert len(trial.graph.compute_sets) > 1
    trial.check()


def test_operands_that_need_no_copy_take_one_step():
    trial = Trial(seed=3, tiles=2)
    a, b = trial.values((2, 60_001), np.float32)
    total = ops.add(trial.graph, trial.tensor(a, plain=True), trial.tensor(b, plain=True), trial.prog)
    trial.expect(total, a + b)
    assert len(trial.graph.compute_sets) == 1
    assert trial.check().exchange_cycles == 0


def test_chunks_follow_an_uneven_mapping():
    trial = Trial(seed=1, tiles=16)
    lengths = trial.rng.permutation(np.arange(40, 56))
    tiles = np.repeat(trial.rng.permutation(16), lengths)
    values = trial.values(len(tiles), np.float16)
    x = trial.tensor(values, plain=True)
    trial.graph.set_tile_mapping(x, tiles)
    result = ops.relu(trial.graph, x, trial.prog)
    np.testing.assert_array_equal(trial.graph.tiles_of(result), tiles)
    trial.expect(result, np.maximum(values, 0))
    trial.check()


def test_empty_tensors():
    trial = Trial(tiles=2)
    graph, prog = trial.graph, trial.prog
    for dtype in FLOATS:
        nothing = np.zeros((3, 0), dtype)
        x, column = trial.tensor(nothing), trial.tensor(np.ones((3, 1), dtype))
        trial.expect(ops.add(graph, x, column, prog), nothing)
        trial.expect(ops.select(graph, column, x, trial.tensor(True), prog), nothing)
        trial.expect(ops.cast(graph, x, np.int32, prog), nothing.astype(np.int32))
        trial.expect(ops.fill(graph, x, 1, prog), nothing)
    assert trial.check().cycles == 0
