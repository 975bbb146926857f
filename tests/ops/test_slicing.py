import numpy as np
import pytest

import ipusim
from ipusim import ops

from .trial import NUMBERS, SEEDS, Trial


@pytest.mark.parametrize("seed", SEEDS)
def test_dynamic_slice_wraps_round(seed):
    trial = Trial(seed)
    for dtype in [*NUMBERS, np.int8, np.bool_]:
        rank = trial.choose([1, 2, 3])
        values = trial.values(trial.shape(rank, [0, 2000, 50, 12][rank]), dtype)
        axes = trial.rng.permutation(rank)[: trial.choose(range(rank)) + 1].tolist()
        sizes = [
            trial.choose([1, values.shape[axis], *trial.shape(2, values.shape[axis], 0)]) for axis in axes
        ]
        offsets = trial.values(len(axes), trial.choose([np.int32, np.uint32]))
        tensors = trial.tensor(values), trial.tensor(offsets)
        result = ops.dynamic_slice(trial.graph, *tensors, trial.prog, sizes=sizes, axes=axes)
        for axis, size, offset in zip(axes, sizes, offsets.tolist(), strict=True):
            values = values.take((offset + np.arange(size)) % values.shape[axis], axis)
        trial.expect(result, values, f"{sizes} from {offsets} along {axes}")
    trial.check()


def test_the_offset_is_read_on_the_device():
    trial = Trial(tiles=5)
    table = trial.values((37, 6), np.float16)
    offset = trial.tensor(np.int32(0))
    row = ops.dynamic_slice(trial.graph, trial.tensor(table), offset, trial.prog, sizes=1)
    engine = ipusim.Engine(trial.graph, trial.prog)
    for index in range(-37, 37):
        engine.write(offset, index)
        engine.run()
        np.testing.assert_array_equal(engine.read(row)[0], table[index])
