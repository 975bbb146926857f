"""The matrix unit against NumPy's matrix product and correlation."""

import ml_dtypes
import numpy as np
import pytest

from semantics.harness import DATA, INVALID, OVERFLOW, covers, each, evaluate, fault_kind

WEIGHTS = 0x80000
SHAPES = ["f16v4siso", "f16v4siho", "f16v4hiho", "f16v4hihov4", "f8v8hihov4", "f32siso", "f32sisov2"]
QUARTER_SETTINGS = "setzi $m0, 1; put $FP_INFMT, $m0; setzi $m0, 0xFF; put $FP_ISCL, $m0"


def load_weights(width=64, address=WEIGHTS):
    loads = [f"ld{width}putcs {index}" for index in range(0, 64, width // 64)]
    return "\n".join([f"setzi $m0, {address}; put $CCCSLOAD, $m0", *loads])


class Unit:
    """An instruction's operand types, and random weights of the matching type."""

    def __init__(self, mnemonic):
        self.mnemonic, self.rng = mnemonic, np.random.default_rng(0)
        self.sets = 2 if "ov" in mnemonic else 1
        self.scale = 0.5 if mnemonic.startswith("f8") else 1
        self.lanes, self.input_type, weight_type = {
            "f16": (4, np.float16, np.float16),
            "f32": (1, np.float32, np.float32),
            "f8v": (8, ml_dtypes.float8_e5m2fnuz, ml_dtypes.float8_e4m3fnuz),
        }[mnemonic[:3]]
        self.partial_type = np.float16 if "hi" in mnemonic else np.float32
        self.result_type = np.float16 if "ho" in mnemonic else np.float32
        self.weights = self.small(2, 8, 32 // np.dtype(weight_type).itemsize).astype(weight_type)

    def small(self, *shape):
        return self.rng.integers(-7, 8, shape).astype(np.float64)

    def run(self, flags, x, partials, supervisor=None):
        """`x` has a row for each instruction. Sums are indexed by step, set and lane of the pair."""
        if self.lanes == 1:
            partials = np.pad(partials, ((0, 0), (0, 2 - self.sets), (0, 0)))
        x, partials = x.astype(self.input_type), partials.astype(self.partial_type).reshape(len(x), -1)
        sizes = {4: partials[0].size * self.result_type().itemsize, 0: x[0].nbytes, 2: partials[0].nbytes}
        names = [f"a{first}:{first + 1}" if size == 8 else f"a{first}" for first, size in sizes.items()]
        steps = [f"{self.mnemonic} ${', $'.join(names)}, {flag}" for flag in flags]
        options = {"supervisor": supervisor or f"{load_weights()}\n{QUARTER_SETTINGS}"}
        memory = dict.fromkeys([WEIGHTS, DATA], self.weights.view(np.uint8).ravel())
        result = evaluate(steps, {names[1]: x, names[2]: partials}, names[0], memory=memory, **options)
        self.flags = result.flags
        return result.view(self.result_type).reshape(-1, 2 if self.lanes == 1 else self.sets, 2)[
            :, : self.sets
        ]


def check_product(unit, engines, supervisor=None):
    """Partial sums enter in the round before their inputs, and results leave in the round after."""
    phases, rounds = engines * (2 if unit.lanes == 1 else 1), 12
    x, partials = unit.small(rounds, phases * unit.lanes), unit.small(rounds, engines, unit.sets, 2)
    flags = [(engines - 1) * 16 + phase for phase in range(phases)]
    results = unit.run(flags, x.reshape(-1, unit.lanes), partials.reshape(-1, unit.sets, 2), supervisor)
    matrix = unit.weights.astype(np.float64)[: unit.sets, : 2 * engines, : x.shape[1]] * unit.scale
    products = np.einsum("seuk,rk->resu", matrix.reshape(unit.sets, engines, 2, -1), x)
    expected = (partials[:-2] + products[1:-1]).astype(unit.result_type)
    np.testing.assert_array_equal(results.reshape(partials.shape)[2:], expected)


@each([shape + "amp" for shape in SHAPES])
def test_matrix_product(mnemonic):
    check_product(Unit(mnemonic), 4)


@pytest.mark.parametrize(
    ("mnemonic", "engines"), [("f16v4hihov4amp", 1), ("f16v4sisoamp", 2), ("f32sisov2amp", 2)]
)
def test_fewer_engines_make_a_smaller_product(mnemonic, engines):
    check_product(Unit(mnemonic), engines)


@covers("ld64putcs ld128putcs")
@pytest.mark.parametrize(("width", "address"), [(64, DATA), (128, WEIGHTS)])
def test_weight_loads(width, address):
    check_product(Unit("f16v4hihov4amp"), 4, load_weights(width, address))


@pytest.mark.parametrize("mnemonic", ["f16v4sisoamp", "f32sisoamp"])
def test_the_control_register_zeroes_the_weights(mnemonic):
    unit = Unit(mnemonic)
    unit.scale = 0
    check_product(unit, 4, f"{load_weights()}\nsetzi $m0, 4; put $CR, $m0")


@pytest.mark.parametrize(
    ("address", "text", "kind"),
    [
        (DATA, "ld128putcs 0", "invalid-address"),
        (WEIGHTS + 8, "ld128putcs 0", "misaligned"),
        (WEIGHTS, "ld128putcs 1", "invalid-instruction"),
        (WEIGHTS, "ld64putcs 64", "invalid-instruction"),
    ],
)
def test_bad_weight_loads(address, text, kind):
    assert fault_kind("", f"setzi $m0, {address}; put $CCCSLOAD, $m0; {text}") == kind


@each([shape + "slic" for shape in SHAPES])
@pytest.mark.parametrize(("taps", "word"), [(4, 1), (3, 2)])
def test_sliding_convolution(mnemonic, taps, word):
    """The last active engine holds the first tap."""
    unit, length = Unit(mnemonic), 30
    phases, channels = ([2 * word, 2 * word + 1], 2) if unit.lanes == 1 else ([word], unit.lanes)
    x, partials = unit.small(length, channels), unit.small(length, unit.sets, 2)
    results = unit.run([(taps - 1) * 16 + phase for phase in phases], x.reshape(-1, unit.lanes), partials)
    weights = unit.weights.astype(np.float64).reshape(2, 4, 2, 4, channels)[: unit.sets, :taps, :, word]
    windows = np.lib.stride_tricks.sliding_window_view(x[:-1], taps, axis=0)
    expected = partials[:-taps] + np.einsum("stuc,nct->nsu", weights[:, ::-1] * unit.scale, windows)
    np.testing.assert_array_equal(results[taps:], expected.astype(unit.result_type))


def test_rounding_stays_near_the_exact_product():
    unit = Unit("f16v4sisoamp")
    unit.weights = unit.rng.normal(size=unit.weights.shape).astype(np.float16)
    x = unit.rng.normal(size=(50, 16)).astype(np.float16)
    results = unit.run(range(0x30, 0x34), x.reshape(-1, 4), np.zeros((200, 1, 2))).reshape(50, 8)
    np.testing.assert_allclose(results[1:], np.float64(x[:-1]) @ np.float64(unit.weights[0]).T, atol=3e-6)


def test_half_results_saturate_and_infinity_times_zero_is_invalid():
    unit = Unit("f16v4hihoamp")
    unit.weights[0, :2, :4] = [[300, 0, 0, 0], [-300, 0, 0, 0]]
    x = np.array([[300, 0, 0, 0], [0, 0, 0, 0], [0, np.inf, 0, 0], [0, 0, 0, 0]])
    results = unit.run([0], x, np.zeros((4, 1, 2)))
    np.testing.assert_array_equal(results[:, 0], [[0, 0], [65504, -65504], [0, 0], [np.nan, np.nan]])
    assert unit.flags.tolist() == [0, OVERFLOW, INVALID, 0]
