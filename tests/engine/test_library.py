import numpy as np
import pytest

import ipusim

TYPES = {
    "flag": True,
    "tiny": -128,
    "huge": 2**40,
    "halves": [1, 0.1, 3],
    "plain": np.arange(3.0),
    "pair": (0, 7),
    "total": 0,
}


def test_values_are_converted_to_the_fields_types(library):
    run = library.run("Types", TYPES)
    assert run["total"] == 2**40 + 1 - 128 + 1 + 7
    assert (run["total"].dtype, run["total"].shape, run["tiny"].dtype) == (np.float64, (), np.int8)
    np.testing.assert_array_equal(run["halves"], np.float16([0.1, 0.1, 3]), strict=True)
    assert set(run) == set(TYPES) and run["pair"].tolist() == [0, 7]


def test_the_callers_arrays_are_never_changed(library):
    x, out = np.arange(12, dtype=">i4").reshape(3, 4).T, np.zeros((4, 3), np.int32)
    first, second = (library.run("AddTo< int >", {"in": x, "amount": n, "out": out}) for n in (1, 2))
    np.testing.assert_array_equal(first["out"], x + 1)
    np.testing.assert_array_equal(second["out"], x + 2)
    assert not out.any() and first.cycles == second.cycles


def test_nested_fields_come_back_as_lists(library):
    run = library.run("NegateList", {"rows": [[1, 2], [], np.arange(3)]})
    assert [row.tolist() for row in run["rows"]] == [[-1, -2], [], [0, -1, -2]]
    assert library.run("SumRows", {"rows": np.ones((7, 2)), "sums": [9] * 8})["sums"].tolist() == [2] * 7 + [
        9
    ]


def test_false_is_a_status_and_not_a_failure(library):
    assert [library.run("Bump", {"x": 1, "by": by}).status for by in (-1, 1)] == [False, True]


def test_options_reach_the_tile(library):
    assert library.run("Divide", {"x": 1, "by": 0})["x"] == np.inf
    with pytest.raises(ipusim.TileFault, match="floating-point"):
        library.run("Divide", {"x": 1, "by": 0}, floating_point=ipusim.FloatingPoint(divide=True))
    with pytest.raises(ipusim.TileFault, match="stack-overflow"):
        library.run("Recurse", {"n": 500})
    assert library.run("Recurse", {"n": 500}, stack_size=40_000)["n"] == 500
    with pytest.raises(ipusim.TileFault, match="timeout"):
        library.run("Spin", {"passes": 10**9, "out": 0, "worker": 0}, max_cycles=1e5)
    first, again, other = (library.run("Random", {"out": 0}, seed=seed)["out"] for seed in (1, 1, 2))
    assert first == again != other


def test_tight_alignment(library):
    run = library.run("Elements", {"a": [1], "b": [2], "report": [0] * 3}, tight_alignment=True)
    assert (run["report"] % [16, 8, 4]).tolist() == [8, 4, 3]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tiny": 128}, "'tiny'.*128 does not fit"),
        ({"tiny": 1.5}, "'tiny'.*1.5 does not fit"),
        ({"tiny": np.nan}, "'tiny'.*nan does not fit"),
        ({"huge": -1}, "'huge'.*-1 does not fit"),
        ({"huge": 2**64}, "'huge'.*does not fit"),
        ({"huge": 10**400}, "'huge'.*does not fit"),
        ({"plain": [1, 70000]}, "'plain'.*70000 does not fit"),
        ({"flag": "yes"}, "'flag'.*takes bool"),
        ({"flag": None}, "'flag'.*takes bool"),
        ({"halves": [1j]}, "'halves'.*takes float16"),
        ({"halves": [[1], [2, 3]]}, "'halves'.*regular array"),
        ({"halves": 3}, "'halves'.*takes an array"),
        ({"halves": np.zeros(400_000)}, "(?s)does not fit.*halves"),
        ({"total": [1, 2]}, "'total'.*single double"),
        ({"pair": [1, 2, 3]}, "'pair'.*takes 2 values"),
        ({"totl": 0}, "no field 'totl'; did you mean 'total'"),
    ],
)
def test_a_bad_value_names_its_field(library, change, message):
    with pytest.raises(ipusim.GraphError, match=message):
        library.run("Types", TYPES | change)


def test_64_bit_integers_are_exact(library):
    assert library.run("Types", TYPES | {"huge": 2**64 - 1})["huge"].item() == 2**64 - 1
    graph = ipusim.Graph()
    constant = graph.add_constant([1, 2**63 + 1], dtype=np.uint64)
    assert ipusim.Engine(graph).read(constant).tolist() == [1, 2**63 + 1]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda library: library.run("Bumps", {}), "did you mean 'Bump'"),
        (lambda library: library.run(None, {}), "None"),
        (lambda library: library.run("Bump", {"x": 1}), "missing a value for field 'by'"),
        (lambda library: library.run("Bump", [1, 2]), "dict"),
        (lambda library: library.run("SumRows", {"rows": [1, 2], "sums": [0]}), "'rows'.*list of rows"),
        (lambda library: library.run("Random", {"out": 0})["in"], "no field 'in'"),
        (lambda library: library.run("Random", {"out": 0}, seed=-1), "seed"),
        (lambda library: library.run("Random", {"out": 0}, max_cycles="many"), "max_cycles"),
    ],
)
def test_bad_calls(library, attempt, message):
    with pytest.raises(ipusim.GraphError, match=message):
        attempt(library)
