"""Evaluates many C++ expressions on a tile, with one compiled file and one run."""

import numpy as np

import ipusim

SLOT = 32  # Bytes for each result.

FRAME = """
#include <poplar/Vertex.hpp>
// Keeps the optimiser from computing an answer itself.
template <typename T> T hide(T value) {
  asm volatile("" : : "r"(&value) : "memory");
  return value;
}
PREAMBLE
template <typename Function> __attribute__((noinline)) void keep(unsigned char *slot, Function function) {
  auto result = function();
  static_assert(sizeof result <= SLOT);
  __builtin_memcpy(__builtin_assume_aligned(slot, 8), &result, sizeof result);
}
struct Evaluate : poplar::Vertex {
  poplar::Output<poplar::Vector<unsigned char, poplar::VectorLayout::SPAN, 8>> out;
  void compute() {
STATEMENTS
  }
};
"""


class Results:
    def __init__(self, folder, preamble, expressions, flags=()):
        statements = "\n".join(
            f"keep(&out[{i * SLOT}], [] {{ return {text}; }});" for i, text in enumerate(expressions)
        )
        source = FRAME.replace("SLOT", str(SLOT)).replace("PREAMBLE", preamble)
        path = folder / "expressions.cpp"
        path.write_text(source.replace("STATEMENTS", statements))
        out = np.zeros(SLOT * len(expressions), np.uint8)
        run = ipusim.compile(path, flags=list(flags)).run("Evaluate", {"out": out}, max_cycles=10**8)
        self.slots = dict(zip(expressions, run["out"].reshape(-1, SLOT), strict=True))
        self.stdout = run.stdout

    def value(self, expression, like):
        """The result, read as the type of `like`. Python's int and float stand for C's."""
        slot = self.slots[expression]
        if isinstance(like, str):
            return slot.tobytes().partition(b"\0")[0].decode()
        dtype = {int: np.int32, float: np.float32}.get(type(like), np.asarray(like).dtype)
        return slot.view(dtype)[: np.size(like)].reshape(np.shape(like))

    def check(self, expression, expected):
        np.testing.assert_array_equal(self.value(expression, expected), expected)
