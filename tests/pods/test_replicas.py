import numpy as np
import pytest

import ipusim
from ipusim import Engine, Executable, GraphError, Target
from ipusim.program import CrossReplicaCopy
from ipusim.runtime import footprint

from . import scenes


def test_each_replica_has_its_own_branch_streams_and_buffers():
    seen = scenes.hosts()
    x = np.array([np.full(12, 0.5), 8 * np.arange(24, 36), np.arange(60, 72), np.full(12, 300)])
    y = np.roll(x[:, ::-1], 1, axis=0)
    assert seen["drained"] == y.tolist() == np.array(seen["table"])[:, 0].tolist()
    assert seen["total"] == [y.sum(0).tolist()] * 4 and seen["shared"] == [list(range(12, 24))] * 4
    assert seen["called"] == [2] and len(set(seen["drawn"])) == 4
    assert seen["stdout"].splitlines()[3:5] == ["[replica 3, tile 1] I am 3", "[replica 0] first: 300."]
    assert ["fetch from table" in each for each in seen["summaries"]] == [False, False, False, True]


def test_faults_and_deadlocks_name_their_replicas():
    seen = scenes.faults()
    assert (
        seen["wild"][0] == ["invalid-address", 2, 4, 1] and "tile 1 of replica 2 (chip 4)" in seen["wild"][1]
    )
    assert [each[:2] for each in seen["findings"]] == [[2, 4]]
    assert seen["stuck"][0][0] == "deadlock" and seen["abort"][1] == "replica 1 aborted: no"
    for words in (
        "replicas 0 and 2 are at 'first/send'",
        "replica 1 is at 'second/send'",
        "replica 3 is at the end",
    ):
        assert words in seen["stuck"][1]


def test_replicas_share_one_saved_executable(tmp_path):
    graph = ipusim.Graph(Target(tiles=1, ipus=256), replicas=256)
    index, got = graph.add_replication_index_constant(), graph.add_variable(np.uint32, ())
    graph.set_tile_mapping(got, 0)
    graph.create_host_read("got", got)
    shifts = [CrossReplicaCopy(index, got, {each: each ^ bit for each in range(256)}) for bit in (1, 32, 64)]
    ipusim.compile_graph(graph, shifts).save(tmp_path / "pod.ipuexe")
    engine = Engine(Executable.load(tmp_path / "pod.ipuexe"))
    near, far, through_gateways = (engine.run(each).cycles for each in range(3))
    assert near < far < through_gateways and engine.read("got").tolist() == [each ^ 64 for each in range(256)]


def test_mistakes_are_named():
    with pytest.raises(GraphError, match="3 replicas cannot share 4 chips"):
        ipusim.Graph(Target(ipus=4), replicas=3)
    graph = scenes.Graph()
    x = graph.variable("x", 2)
    for wrong in {0: 0, 1: 2, 2: 3, 3: 1}, {0: 1, 1: 0, 2: 0, 3: 2}, {0: 1, 1: 0}:
        with pytest.raises(GraphError, match="must send to another and receive once"):
            Engine(graph, CrossReplicaCopy(x, x, wrong))
    engine = Engine(graph, ipusim.program.Copy(graph.add_host_to_device_fifo("in", x.dtype, 2), x))
    with pytest.raises(GraphError, match="first axis of 4 replicas"):
        engine.connect_stream("in", np.zeros(2))
    with pytest.raises(GraphError, match="replica of stream 'in'"):
        engine.connect_stream("in", np.zeros(2), replica=4)
    engine.connect_stream("in", np.zeros(2), replica=0)
    with pytest.raises(GraphError, match="'in' of replica 1 is not connected"):
        engine.run()


def test_a_pod_too_large_for_the_host_says_how_many_ranks_would_hold_it(monkeypatch):
    monkeypatch.setattr(footprint, "host_bytes", lambda: 16 * 10**9)
    graph = ipusim.Graph(Target(ipus=64), replicas=64)
    graph.map_linearly(graph.add_variable(np.uint8, 1472 * 600_000))
    with pytest.raises(GraphError, match=r"64 chips need about 58\.\d GB.* mpiexec -n 4 ipusim pod"):
        Engine(graph)
