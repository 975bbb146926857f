"""Each mistake is a `GraphError` that names the vertex, field or variable."""

import numpy as np
import pytest

import ipusim
from ipusim import Engine, concat
from ipusim.program import Call, Copy, Execute, If, PrintTensor, Repeat, Sequence, Switch


def adding(graph, *outputs, tile=0):
    step = graph.add_compute_set("adding")
    for out in outputs:
        graph.add_vertex(step, "AddTo<int>", {"in": [0] * 8, "amount": 1, "out": out}, tile)
    return Engine(graph, Execute(step))


def half_mapped(graph):
    graph.set_tile_mapping(graph.add_variable(np.int8, (2, 3), "y")[0], 0)
    Engine(graph)


def endless(graph):
    main = Sequence()
    Engine(graph, main.add(Call(graph.add_function(main))))


def foreign():
    return ipusim.Graph().add_variable(np.int32, 8, "foreign")


MISTAKES = {
    "'y' has no tile mapping:": lambda g, x: (g.add_variable(np.int8, 3, "y"), Engine(g)),
    r"3 elements, from y\[1, 0\]": lambda g, x: half_mapped(g),
    "field 'by' of Bump .* not connected": lambda g, x: Engine(g, g.execute("Bump", x=x[0])),
    "AddTo<int> .* is on no tile": lambda g, x: adding(g, x, tile=None),
    "AddTo<int> on tile 4": lambda g, x: adding(g, x, tile=4),
    "'x'.* on tile -1": lambda g, x: g.set_tile_mapping(x, -1),
    "'x'.* on tile 1.5": lambda g, x: g.set_tile_mapping(x, 1.5),
    "'x'.* on tile 7": lambda g, x: g.set_tile_mapping(x, np.arange(8)),
    "'out' of AddTo<int> holds int .* 'x' is float32": lambda g, x: adding(g, x.reinterpret(np.float32)),
    "'x' of Bump is a single int": lambda g, x: g.execute("Bump", x=x),
    "'by' of Bump is a plain member": lambda g, x: g.execute("Bump", by=x[0]),
    "'rows' of SumRows is nested": lambda g, x: g.execute("SumRows", rows=x),
    "'in' of AddTo<int> takes one view.*concat": lambda g, x: g.execute("AddTo<int>", in_=[x[0], x[1]]),
    "no field 'y'": lambda g, x: g.execute("Bump", y=x[0]),
    "did you mean 'AddTo<int>'": lambda g, x: g.execute("AddTo<in>"),
    "fields of Bump are given as a dict": lambda g, x: g.add_vertex(g.add_compute_set(), "Bump", [x], 0),
    r"vertex\[.in.\]": lambda g, x: g.connect("in", x),
    "'out' of AddTo<int> is written": lambda g, x: adding(g, np.zeros(8)),
    "would write the constant 'c'": lambda g, x: adding(g, g.add_constant([1], "c")),
    "writes the constant 'c'": lambda g, x: adding(g, concat([x, g.add_constant([1], "c")])),
    r"vertex 0 .*vertex 1 .* both write x\[3\] to x\[4\]": lambda g, x: adding(g, x[:5], x[3:]),
    r"both write x\[6\]": lambda g, x: adding(g, x[::2], x[1:6:2], x[6:]),
    "writes an element of 'x' twice": lambda g, x: adding(g, x[0].broadcast_to(2)),
    "'foreign'.* of another graph": lambda g, x: adding(g, foreign()),
    "'foreign'.* belongs to another graph": lambda g, x: Engine(g, Copy(foreign(), x)),
    "they have 8 and 7 elements": lambda g, x: Copy(x, x[1:]),
    "the types are int32 and uint32": lambda g, x: Copy(x, x.reinterpret(np.uint32)),
    "more than once": lambda g, x: Engine(g, Copy(x[:2], x[[3, 3]])),
    "to the constant 'c'": lambda g, x: Engine(g, Copy(x[0], g.add_constant(1, "c"))),
    "'out' cannot be the source": lambda g, x: Copy(g.add_device_to_host_fifo("out", np.int32, 8), x),
    "already a stream named 's'": lambda g, x: [g.add_host_to_device_fifo("s", "int", 1) for _ in x],
    "single integer or bool, not <Tensor 'x' int32": lambda g, x: If(x, Sequence()),
    "single integer or bool, not <Tensor 'x' float32": lambda g, x: If(x[0].reinterpret("f4"), Sequence()),
    "need different integers": lambda g, x: Switch(x[0], [(1, Sequence()), (1, Sequence())]),
    "cases of a Switch are": lambda g, x: Switch(x[0], Sequence()),
    "each case of a Switch": lambda g, x: Switch(x[0], [(1, 2, Sequence())]),
    "count of a Repeat": lambda g, x: Repeat(-1, Sequence()),
    "wrap it in Execute": lambda g, x: Sequence(g.add_compute_set()),
    "must be a Tensor": lambda g, x: PrintTensor(x, "title"),
    "contains itself": lambda g, x: endless(g),
    r"shape \(-1,\)": lambda g, x: g.add_variable(np.int8, -1),
    "not a type": lambda g, x: g.add_variable("real", 1),
    "grains of": lambda g, x: g.map_linearly(x, grain_size=1.5),
    "tile memory is 0x4c000 to 0xe8000": lambda g, x: g.place(x, within=range(0x1000)),
    "give a range": lambda g, x: g.place(x, within=0x50000),
    r"'x'.*values have the shape \(3,\)": lambda g, x: Engine(g).write(x, [1, 2, 3]),
    "'x'.*0.5 does not fit": lambda g, x: g.set_initial_value(x, 0.5),
    "newer than the engine": lambda g, x: Engine(g).read(g.variable("late", 0)),
    "no program 1": lambda g, x: Engine(g, Sequence()).run(1),
    "threads": lambda g, x: Engine(g, threads=0),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistake(graph, message):
    with pytest.raises(ipusim.GraphError, match=message):
        MISTAKES[message](graph, graph.variable("x", np.arange(8)))


def test_flags_with_an_open_quote_are_refused(graph):
    with pytest.raises(ipusim.CompileError, match="cannot read the flags"):
        graph.add_codelets("any.cpp", flags="-DNAME='a")


def test_a_refused_vertex_leaves_the_graph_usable(graph):
    x, step = graph.variable("x", np.zeros(2)), graph.add_compute_set()
    with pytest.raises(ipusim.GraphError):
        graph.add_vertex(step, "AddTo<int>", {"in": [1, 2], "amount": 0.5, "out": x}, 0)
    graph.add_vertex(step, "AddTo<int>", {"in": [1, 2], "amount": 5, "out": x}, 0)
    engine = Engine(graph, Execute(step))
    engine.run()
    assert engine.read(x).tolist() == [6, 7]
