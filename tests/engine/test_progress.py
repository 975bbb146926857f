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


CELL = """
import ipusim, ipusim.progress
ipusim.progress.DELAY = 0
library = ipusim.compile('''
#include <poplar/Vertex.hpp>
struct Spin : poplar::Vertex { void compute() { for (;;) asm volatile("nop"); } };
''')
library.run("Spin")
"""


def test_a_notebook_shows_how_far_a_long_vertex_is(tmp_path, monkeypatch):
    from jupyter_client import KernelManager

    monkeypatch.chdir(tmp_path)  # Its sockets are files there.
    manager = KernelManager(transport="ipc")
    manager.start_kernel()
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(120)
        client.execute(CELL)
        shown = [""]
        while len({each.partition(" (")[0] for each in shown if "now near" in each}) < 2:
            content = client.get_iopub_msg(timeout=120)["content"]
            assert "traceback" not in content
            shown.append(content.get("data", {}).get("text/plain", ""))
        assert shown[-1].startswith("running Spin, from cycle 0, now near")
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_source_in_place_of_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "seven.h").write_text("#include <poplar/Vertex.hpp>\nenum { SEVEN = 7 };")
    text = """#include "seven.h"
    struct V : poplar::Vertex { poplar::Output<int> x; void compute() { *x = SEVEN; } };"""
    for library in ipusim.compile(text), ipusim.compile(source=text):
        assert library.run("V", {"x": 0})["x"] == 7
    with pytest.raises(ipusim.CompileError, match="SEVEN") as caught:
        ipusim.Graph(ipusim.Target(tiles=1)).add_codelets("int f() { return SEVEN; }")
    assert caught.value.line == 1
    with pytest.raises(ipusim.CompileError, match="frobnicate"):
        ipusim.compile(source="frobnicate $m0", language="assembly")
