import numpy as np
import pytest

import ipusim
from ipusim.program import Copy, Repeat, Sequence


@pytest.fixture
def engine(graph):
    """Reverses three transfers of four numbers, and adds one."""
    x, y = graph.variable("x", np.zeros((2, 2))), graph.variable("y", np.zeros(4))
    body = Sequence(
        Copy(graph.add_host_to_device_fifo("in", np.int32, 4), x),
        graph.execute("AddTo<int>", in_=x, amount=1, out=y),
        Copy(y[::-1], graph.add_device_to_host_fifo("out", np.int32, 4)),
    )
    engine = ipusim.Engine(graph, Repeat(3, body))
    engine.connect_stream("out", lambda values: None)
    return engine


def test_arrays_are_used_in_place_and_start_again_with_each_run(engine):
    source, results = np.arange(12).reshape(3, 4), np.zeros((4, 3), np.int32).T
    engine.connect_stream("in", source)
    engine.connect_stream("out", results)
    for _ in range(2):
        assert engine.run().exchange_cycles > 0
        np.testing.assert_array_equal(results, source[:, ::-1] + 1)
        source *= 3


def test_a_long_array_feeds_several_runs(engine):
    results = np.zeros((6, 4), np.int32)
    engine.connect_stream("in", [[n] * 4 for n in range(6)])
    engine.connect_stream("out", results)
    engine.run(), engine.run()
    assert results[:, 0].tolist() == [1, 2, 3, 4, 5, 6]


def test_callbacks_run_in_turn_and_may_keep_their_arrays(engine):
    results = []
    engine.connect_stream("in", lambda: results[-1] if results else [0, 10, 20, 30])
    engine.connect_stream("out", results.append)
    engine.run()
    assert np.array(results).tolist() == [[31, 21, 11, 1], [2, 12, 22, 32], [33, 23, 13, 3]]


@pytest.mark.parametrize(
    ("name", "end", "message"),
    [
        ("in", np.arange(8), "'in' ran dry after 2 transfers"),
        ("in", iter([[1, 2, 3, 4]]).__next__, "'in' ran dry"),
        ("in", lambda: None, "'in' ran dry"),
        ("in", lambda: [1, 2], "'in' takes 4 elements"),
        ("in", lambda: [0.5] * 4, "0.5 does not fit"),
        ("in", np.arange(7), "'in' moves 4 elements at a time"),
        ("in", "data.npy", "'in' takes int32 values"),
        ("out", np.zeros(8, np.int32), "'out' has filled its array"),
        ("out", np.zeros(12), "writable array of int32"),
        ("out", [], "writable array of int32"),
        ("ou", print, "did you mean 'out'"),
    ],
)
def test_a_bad_end_is_named(engine, name, end, message):
    engine.connect_stream("in", np.arange(12))
    with pytest.raises(ipusim.GraphError, match=message):
        engine.connect_stream(name, end)
        engine.run()


def test_a_stream_must_be_connected(engine):
    with pytest.raises(ipusim.GraphError, match="'in' is not connected"):
        engine.run()


def test_a_callback_that_raises_is_the_cause_and_the_engine_runs_again(engine):
    engine.connect_stream("in", lambda: 1 / 0)
    with pytest.raises(ipusim.GraphError, match="stream 'in' raised ZeroDivisionError") as caught:
        engine.run()
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    engine.connect_stream("in", np.arange(12))
    assert engine.run().cycles > 0
