"""Long runs, odd input, threads and processes."""

import gc
import io
import pickle
import weakref
import zipfile

import numpy as np
import pytest

import ipusim
from ipusim import Engine, GraphError, cache, program
from ipusim.cli import main
from ipusim.runtime import host_calls, transcript

HEAD = "#include <cstdio>\n#include <poplar/Vertex.hpp>\nusing namespace poplar;\n"


def compile_text(folder, text, *flags):
    (folder / "k.cpp").write_text(HEAD + text)
    return ipusim.compile(folder / "k.cpp", flags=flags)


@pytest.mark.parametrize("options", [{}, {"sanitize": True}, {"profile": True}])
def test_a_dropped_engine_frees_its_chip_without_the_collector(graph, options):
    step = graph.execute("Say", number=1)
    gc.disable()
    try:
        engine = Engine(graph, step, **options)
        run, storage = engine.run(), weakref.ref(engine.pod.tile(0).storage)
        del engine
        assert storage() is None and run.cycles
    finally:
        gc.enable()


def test_a_run_cannot_start_inside_another(graph):
    x = graph.variable("x", [1])
    copy = program.Copy(x, graph.add_device_to_host_fifo("out", np.int32, 1))
    engine = Engine(graph, [program.Sequence(graph.execute("Say", number=1), copy), program.Sync()])

    def run_again(_):
        with pytest.raises(GraphError, match="running already"):
            engine.run(1)

    engine.connect_stream("out", run_again)
    assert engine.run().stdout == "[tile 0] got 1\n"
    assert engine.run(1).cycles


def test_a_library_that_has_run_can_be_pickled(library):
    library.run("Bump", {"x": 1, "by": 1})
    assert pickle.loads(pickle.dumps(library)).run("Bump", {"x": 1, "by": 2})["x"] == 3


@pytest.mark.parametrize(("dtype", "largest"), [("f2", 65504), ("f4", np.finfo("f4").max)])
def test_finite_values_saturate_and_infinite_ones_stay(graph, dtype, largest):
    x = graph.variable("x", [-1e300, 0, 0, 0], dtype=dtype)
    engine = Engine(graph)
    engine.write(x[1:], [1e300, np.inf, 1])
    assert engine.read(x).tolist() == [-largest, largest, np.inf, 1]


def test_oversized_values_are_refused_before_they_are_converted(graph, library):
    huge = np.broadcast_to(np.uint8(1), 10**11)
    x, square = graph.variable("x", [1, 2]), graph.add_variable(np.float32, (10**5, 10**5), "square")
    for attempt in (
        lambda: library.run("AddTo<float>", {"in": huge, "amount": 1, "out": [0]}),
        lambda: library.run("SumRows", {"rows": huge[:, None], "sums": [0]}),
        lambda: library.run("AddTo<float>", {"in": range(10**11), "amount": 1, "out": [0]}),
        lambda: graph.add_constant(huge),
        lambda: graph.set_initial_value(x, huge),
        lambda: graph.map_linearly(square.T),
    ):
        with pytest.raises(GraphError, match="does not fit"):
            attempt()
    graph = type(graph)()
    x = graph.variable("x", [1, 2])
    with pytest.raises(GraphError, match="has the shape"):
        Engine(graph).write(x, huge)


def test_an_archive_that_declares_too_much_is_refused(tmp_path, capsys):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": (10**11,)})
    with zipfile.ZipFile(tmp_path / "big.npz", "w") as archive:
        archive.writestr("x.npy", header.getvalue())
    compile_text(tmp_path, "struct K : Vertex { InOut<Vector<float>> x; void compute() {} };")
    assert main(["run", str(tmp_path / "k.cpp"), f"x={tmp_path / 'big.npz'}"]) == 1
    assert "does not fit" in capsys.readouterr().err


def test_output_is_bounded(tmp_path, monkeypatch):
    for module in (transcript, host_calls):
        monkeypatch.setattr(module, "MAX_CHARACTERS", 5000)
    library = compile_text(
        tmp_path, 'struct K : Vertex { void compute() { for (int i = 0; i < 99; ++i) printf("%600d", i); } };'
    )
    stdout = library.run("K").stdout
    assert len(stdout) < 5200 and "was dropped" in stdout


@pytest.mark.parametrize("free", [lambda x: program.PrintTensor("x", x), program.WriteUndef])
def test_a_loop_of_steps_that_take_no_cycles_times_out(graph, free):
    with pytest.raises(ipusim.TileFault, match="timeout"):
        Engine(graph, program.Repeat(10**30, free(graph.variable("x", 1)))).run(max_cycles=500)


def test_names_cannot_steer_the_terminal_from_an_error(graph):
    graph.add_variable(np.int32, 2, "x\x1b[2J")
    graph.set_tile_mapping(graph.variables.whole(graph.variables[-1])[0], 0)
    with pytest.raises(GraphError) as caught:
        Engine(graph)
    assert "\x1b" not in str(caught.value) and r"x\x1b[2J[1]" in str(caught.value)


def test_a_tilde_in_the_cache_folder_means_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("IPUSIM_CACHE_DIR", "~/here")
    assert cache.directory() == tmp_path / "here"


def test_a_compute_set_that_no_program_runs_is_pointed_out(graph):
    graph.execute("Say", number=1)
    with pytest.warns(ipusim.GraphWarning, match="'say'") as warned:
        Engine(graph, program.Sync())
    assert warned[0].filename == __file__


def test_a_scalar_tensor_says_how_to_branch_on_it(graph):
    with pytest.raises(TypeError, match=r"program\.If"):
        bool(graph.variable("x", 1))


@pytest.mark.parametrize(
    ("flags", "is_mentioned"),
    [(["-O2"], True), (["-O2", "-ffp-exception-behavior=maytrap"], False), (["-O0"], False)],
)
@pytest.mark.parametrize("expression", ["1 / *x", "__builtin_ipu_ln(*x)"])
def test_a_trap_in_code_that_may_speculate_mentions_the_flag(tmp_path, flags, is_mentioned, expression):
    library = compile_text(
        tmp_path, f"struct K : Vertex {{ InOut<float> x; void compute() {{ *x = {expression}; }} }};", *flags
    )
    with pytest.raises(ipusim.TileFault, match="floating-point") as caught:
        library.run("K", {"x": 0}, floating_point=ipusim.FloatingPoint(divide=True, invalid=True))
    assert ("-ffp-exception-behavior=maytrap" in str(caught.value)) == is_mentioned


OVERLAPS = {
    "the same view is the same memory": (slice(0, 6), slice(0, 6), [1, 3, 6, 10, 15, 21, 7, 8]),
    "a shifted input has the old values": (slice(0, 6), slice(1, 7), [1, 1, 3, 5, 7, 9, 11, 8]),
    "so has a reversed one": (slice(5, None, -1), slice(0, 6), [6, 11, 9, 7, 5, 3, 7, 8]),
}


@pytest.mark.parametrize("tiles", [[0] * 8, [1] * 8, [0, 1] * 4, [0] * 6 + [1] * 2, [1] + [0] * 7])
@pytest.mark.parametrize("case", OVERLAPS)
def test_fields_that_overlap_give_one_answer_for_every_mapping(graph, case, tiles):
    read, written, expected = OVERLAPS[case]
    x = graph.variable("x", np.arange(1, 9))
    graph.set_tile_mapping(x, np.array(tiles))
    engine = Engine(
        graph, graph.execute("Smear", in_=ipusim.concat(list(x[read])), out=x[written]), sanitize=True
    )
    engine.run()
    assert engine.read(x).tolist() == expected


def test_rows_of_one_vertex_may_not_write_parts_of_each_other(graph):
    x = graph.variable("x", np.arange(8), tile=0)
    with pytest.raises(GraphError, match=r"both write x\[3\] to x\[4\]"):
        Engine(graph, graph.execute("NegateList", rows=[x[:5], x[3:]]))
