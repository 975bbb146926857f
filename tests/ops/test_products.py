import itertools

import numpy as np
import pytest

from ipusim import ops, program

from .trial import FLOATS, SEEDS, Trial

MODES = [(np.float16, np.float16), (np.float16, np.float32), (np.float32, np.float32)]


def convolved(x, w, stride=(1, 1), padding=(0, 0), dilation=(1, 1)):
    padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0), *((pad, pad) for pad in padding)])
    spans = [(taps - 1) * gap + 1 for taps, gap in zip(w.shape[2:], dilation, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(padded, spans, axis=(2, 3))
    windows = windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    return np.einsum("nchwij,ocij->nohw", windows, w.astype(np.float64), optimize=True).astype(x.dtype)


def multiply(trial, rows, inner, columns, dtype, partials, plain=False):
    a, b = trial.small_integers((rows, inner), dtype), trial.small_integers((inner, columns), dtype)
    result = ops.matmul(trial.graph, trial.tensor(a, plain), trial.tensor(b, plain), trial.prog, partials)
    expected = (a.astype(np.float32) @ b.astype(np.float32)).astype(dtype)
    trial.expect(result, expected, f"{a.shape} by {b.shape} with {partials.__name__} partials")


@pytest.mark.parametrize("seed", SEEDS)
def test_matmul_is_exact_on_small_integers(seed):
    trial = Trial(seed)
    for mode, longest in itertools.product(MODES, [5, 40, 110]):
        multiply(trial, *trial.shape(3, longest), *mode)
    trial.check()


def test_every_short_run_of_the_kernel():
    """One tile gives its workers from zero to five rows each."""
    trial = Trial(tiles=1)
    for mode, rows in itertools.product(MODES, [1, 9, 15, 21, 27]):
        multiply(trial, rows, 33, 17, *mode)
    trial.check()


@pytest.mark.parametrize(
    ("shape", "tiles"),
    [((1, 3000, 1), 16), ((2000, 1, 3), 5), ((3, 2, 5000), 2), ((400, 250, 300), 2), ((5, 9000, 9), 1)],
)
def test_matmul_of_awkward_shapes_and_in_little_memory(shape, tiles):
    trial = Trial(tiles=tiles)
    multiply(trial, *shape, np.float16, np.float32, plain=True)
    trial.check()


@pytest.mark.parametrize(("mode", "tolerance"), list(zip(MODES, [5e-2, 1e-2, 2e-5], strict=True)))
def test_accuracy_on_real_numbers(mode, tolerance):
    trial, (dtype, partials) = Trial(tiles=4, ipus=2, arch="ipu2"), mode
    a, b = trial.values((50, 70), dtype), trial.values((70, 30), dtype)
    result = ops.matmul(trial.graph, trial.tensor(a), trial.tensor(b), trial.prog, partials=partials)
    trial.expect(
        result, (a.astype(np.float64) @ b).astype(dtype), rtol=1e-3 * (dtype is np.float16), atol=tolerance
    )
    trial.check()


@pytest.mark.parametrize("seed", SEEDS)
def test_conv2d_is_exact_on_small_integers(seed):
    trial = Trial(seed)
    for (dtype, partials), channels in itertools.product(MODES, [4, 20, 36]):
        options = {
            "stride": trial.shape(2, 3),
            "padding": trial.shape(2, 3, 0),
            "dilation": trial.shape(2, 2),
        }
        options = {name: value for name, value in options.items() if trial.rng.random() < 0.6}
        (inputs, outputs), taps = trial.shape(2, channels), trial.shape(2, 4)
        sides = (2 * length + extra for length, extra in zip(taps, trial.shape(2, 9, -1), strict=True))
        x = trial.small_integers((*trial.shape(1, 3), inputs, *sides), dtype)
        w = trial.small_integers((outputs, inputs, *taps), dtype)
        tensors = trial.tensor(x), trial.tensor(w)
        result = ops.conv2d(trial.graph, *tensors, trial.prog, partials=partials, **options)
        trial.expect(result, convolved(x, w, **options), f"{x.shape} by {w.shape}, {options}")
    trial.check()


@pytest.mark.parametrize(
    ("x_shape", "w_shape", "options"),
    [
        ((1, 3, 40, 40), (10, 3, 7, 7), {"stride": (2, 2), "padding": (3, 3)}),
        ((2, 17, 2, 2), (5, 17, 2, 2), {}),
        ((1, 2, 1, 1), (3, 2, 3, 3), {"padding": (9, 9), "dilation": (4, 4)}),
        ((1, 1, 3, 900), (1, 1, 1, 2), {"stride": (5, 300)}),
        ((1, 1, 700, 1), (2, 1, 3, 1), {"dilation": (300, 1)}),
        ((1, 2, 2, 3), (1, 2, 1, 1), {"stride": (2000, 2000), "padding": (5000, 1)}),
    ],
)
def test_conv2d_at_the_extremes(x_shape, w_shape, options):
    trial = Trial(tiles=3)
    x, w = trial.small_integers(x_shape, np.float16), trial.small_integers(w_shape, np.float16)
    result = ops.conv2d(trial.graph, trial.tensor(x), trial.tensor(w), trial.prog, **options)
    trial.expect(result, convolved(x, w, **options))
    trial.check()


@pytest.mark.parametrize("seed", [1, 3])
def test_passes_of_one_shape_share_a_compute_set(seed):
    """In little memory there are many passes, with ragged edges and padding."""
    trial = Trial(seed, tiles=2)
    trial.tensor(np.zeros(2 * 535_000, np.uint8), plain=True)
    x = trial.small_integers((2, 37, 13, 11), np.float16)
    w = trial.small_integers((21, 37, 3, 3), np.float16)
    result = ops.conv2d(trial.graph, trial.tensor(x, True), trial.tensor(w, True), trial.prog, padding=1)
    trial.expect(result, convolved(x, w, padding=(1, 1)))
    (steps,) = trial.prog.programs
    assert len(trial.graph.compute_sets) < sum(isinstance(step, program.Execute) for step in steps.programs)
    trial.check()


def test_empty_products():
    trial = Trial(tiles=3)
    for dtype in FLOATS:
        for shape in [(0, 3, 2), (3, 0, 5), (3, 2, 0)]:
            multiply(trial, *shape, dtype, np.float32)
        for images, inputs, outputs, rows in [(0, 2, 2, 3), (2, 0, 2, 3), (2, 2, 0, 3), (1, 1, 1, 0)]:
            x, w = np.ones((images, inputs, rows, 3), dtype), np.ones((outputs, inputs, 2, 2), dtype)
            result = ops.conv2d(trial.graph, trial.tensor(x), trial.tensor(w), trial.prog, padding=1)
            trial.expect(result, np.zeros((images, outputs, rows + 1, 4), dtype))
    trial.check()
