"""Code from other tools calls the memory routines by their plain names, from either kind of context."""

import numpy as np
import pytest

import ipusim

SOURCE = """#include <poplar/Vertex.hpp>
using namespace poplar;
struct Move : BASE {
  InOut<Vector<char, VectorLayout::ONE_PTR>> to;
  Input<Vector<char, VectorLayout::ONE_PTR>> from;
  static const bool isExternalCodelet = true;
  bool compute();
};"""
ASSEMBLY = """
.globl __runCodelet_Move
.MODE
__runCodelet_Move:
  add $sp, STACK, -8
  st32 $lr, $sp, 0
  ld32 $m1, STATE, 1
  ld32 $m0, STATE, 0
  setzi $m2, 27
  call $lr, ROUTINE
  ld32 $lr, $sp, 0
  add $sp, $sp, 8
  END
"""
CONTEXTS = {
    "supervisor": {"BASE": "SupervisorVertex", "STACK": "$sp", "STATE": "$m0", "END": "br $lr"},
    "worker": {"BASE": "Vertex", "STACK": "$mworker_base", "STATE": "$mvertex_base", "END": "exitz $mzero"},
}


@pytest.mark.parametrize("routine", ["memcpy", "memmove"])
@pytest.mark.parametrize("mode", CONTEXTS)
def test_assembly_calls_a_memory_routine(tmp_path, mode, routine):
    for name, text in {"move.cpp": SOURCE, "move.S": ASSEMBLY}.items():
        for word, meaning in (CONTEXTS[mode] | {"MODE": mode, "ROUTINE": routine}).items():
            text = text.replace(word, meaning)
        (tmp_path / name).write_text(text)
    run = ipusim.compile(*tmp_path.iterdir()).run("Move", {"to": np.zeros(30), "from": np.arange(1, 31)})
    assert run["to"].tolist() == [*range(1, 28), 0, 0, 0]
