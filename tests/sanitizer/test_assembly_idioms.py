"""Habits of hand-written kernels that are no finding, and the near misses that are."""

import numpy as np
import pytest

import ipusim

DECLARATION = """#include <poplar/Vertex.hpp>
struct Kernel : poplar::MultiVertex {
  poplar::InOut<poplar::Vector<float, poplar::VectorLayout::ONE_PTR, 8>> data;
  static const bool isExternalCodelet = true;
  void compute(unsigned);
};
"""
START = """.globl __runCodelet_Kernel
__runCodelet_Kernel:
  ld32 $m0, $mvertex_base, 0; get $m1, $WSR; and $m1, $m1, 7
"""
# Each is correct with BUG = 0.
KERNELS = {
    "a load that only moves a pointer": (
        "race",
        """
        .if BUG
        ld64step $a0:1, $mzero, $m0+=, $m1
        .else
        ld64step $azeros, $mzero, $m0+=, $m1; zero $a0:1
        .endif
        f32v2add $a0:1, $a0:1, $azeros; st64 $a0:1, $m0, 0
        """,
    ),
    "a choice between equal values by an unset register": (
        "uninitialised",
        "setzi $m2, 4; setzi $m3, 4 + BUG; movnz $m2, $m7, $m3; stm32 $m2, $m0, $m1",
    ),
    "all clear the last word": (
        "race",
        """
        setzi $a0, 1
        .if BUG
        st32 $a0, $m0, 11
        .else
        st32 $azero, $m0, 11
        .endif
        shl $m1, $m1, 3; st64step $azeros, $m1, $m0+=, 6
        """,
    ),
    "a neighbour's words are replaced by the second half of a double load": (
        "race",
        """
        shl $m2, $m1, 3; cmpult $m3, $m1, 5; ld64 $a2:3, $m0, $m2, $m3
        add $m3, $m0, $m2; setzi $m4, 0x4C000; tapack $m4:5, $m4, $m3, $mzero
        .if !BUG
        ld2x64pace $azeros, $a2:3, $m4:5+=, $mzero, 0
        .endif
        st64 $a2:3, $m0, $m2, 0
        """,
    ),
    "a neighbour's word is dropped on a way out that leads backwards": (
        "race",
        """
        shl $m2, $m1, 2; cmpult $m3, $m1, 5; ld32 $a0, $m0, $m2, $m3; bri 2f
        1: .if !BUG
        zero $a0
        .endif
        st32 $a0, $m0, $m2, 0; exitz $mzero
        2: brpos $m1, 1b; st32 $a0, $m0, $m2, 0
        """,
    ),
    "a neighbour's sums enter the matrix unit and never leave": (
        "race",
        """
        setzi $a0, 8; uput $FP_CLR, $a0; zero $a2:3
        shl $m2, $m1, 3; cmpult $m3, $m1, 5; ld64 $a0:1, $m0, $m2, $m3
        .if BUG
        mov $a2:3, $a0:1
        .else
        f16v4sisoamp $a2:3, $azeros, $a0:1, TAMP_F16V4_E4_P1
        .endif
        st64 $a2:3, $m0, $m2, 0
        """,
    ),
}


@pytest.mark.parametrize("idiom", KERNELS)
def test_the_idiom_is_clean_and_its_near_miss_is_found(idiom, tmp_path):
    kind, body = KERNELS[idiom]
    (tmp_path / "kernel.cpp").write_text(DECLARATION)
    (tmp_path / "kernel.S").write_text(f'#include "poplar/TileConstants.hpp"\n{START}{body}\nexitz $mzero\n')

    def run(bug):
        library = ipusim.compile(tmp_path / "kernel.cpp", tmp_path / "kernel.S", flags=[f"-DBUG={bug}"])
        library.run("Kernel", {"data": np.arange(12)}, sanitize=True)

    run(0)
    with pytest.raises(ipusim.TileFault) as caught:
        run(1)
    assert caught.value.kind == kind


def test_an_excuse_serves_all_the_tiles_that_stopped_for_it_at_once(tmp_path):
    (tmp_path / "kernel.cpp").write_text(DECLARATION)
    (tmp_path / "kernel.S").write_text(f"{START}{KERNELS['all clear the last word'][1]}\nexitz $mzero\n")
    graph = ipusim.Graph(ipusim.Target("ipu21", 5))
    graph.add_codelets([tmp_path / "kernel.cpp", tmp_path / "kernel.S"], flags=["-DBUG=0"])
    data, compute_set = graph.add_variable(np.float32, (5, 12)), graph.add_compute_set()
    graph.map_linearly(data, grain_size=12)
    graph.add_vertices(compute_set, "Kernel", {"data": data}, tiles=np.arange(5))
    assert ipusim.Engine(graph, ipusim.program.Execute(compute_set), sanitize=True).run().excused
