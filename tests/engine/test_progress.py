import io
import time

import numpy as np
import pytest

import ipusim
from ipusim import progress


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_long_run_shows_its_step_only_on_a_terminal(graph, monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    stream = graph.add_host_to_device_fifo("[slow]", np.int32, 1)
    engine = ipusim.Engine(graph, ipusim.program.Copy(stream, graph.variable("x", 0)))

    def wait_for_a_line():
        deadline = time.monotonic() + (20 if is_terminal else 0.3)
        while "slow" not in screen.getvalue() and time.monotonic() < deadline:
            time.sleep(0.02)
        return 1

    engine.connect_stream(stream, wait_for_a_line)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "DELAY", 0)
    monkeypatch.setattr("sys.stderr", screen)
    engine.run()
    assert "running stream [slow]" in screen.getvalue() if is_terminal else not screen.getvalue()
