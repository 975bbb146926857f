// The vertices of graphs.py.
#include <poplar/Vertex.hpp>

using namespace poplar;

struct Scale : Vertex {
  InOut<Vector<float>> x;
  Input<float> factor;
  void compute() {
    for (float &each : x)
      each *= *factor;
  }
};

struct Count : Vertex {
  InOut<unsigned> n;
  void compute() { ++*n; }
};

struct Nothing : Vertex {
  void compute() {}
};

struct Scramble : MultiVertex {
  InOut<Vector<unsigned>> states;
  unsigned passes;
  void compute(unsigned worker) {
    unsigned state = states[worker];
    for (unsigned pass = 0; pass < passes; ++pass)
      state = (state ^ state >> 7) * 1664525 + 1013904223;
    states[worker] = state;
  }
};

template <unsigned Kind> struct Mix : Vertex {
  InOut<unsigned> state;
  unsigned passes;
  void compute() {
    unsigned mixed = *state;
    for (unsigned pass = 0; pass < passes; ++pass)
      mixed = (mixed ^ mixed >> 7) * (2 * Kind + 3) + 1;
    *state = mixed;
  }
};
#define FOUR(first)                                                                                          \
  template struct Mix<first>;                                                                                \
  template struct Mix<first + 1>;                                                                            \
  template struct Mix<first + 2>;                                                                            \
  template struct Mix<first + 3>;
FOUR(0) FOUR(4) FOUR(8) FOUR(12) FOUR(16) FOUR(20)

struct Gather : Vertex {
  Input<Vector<unsigned>> in;
  Output<Vector<unsigned>> out;
  void compute() {
    for (unsigned i = 0; i < in.size(); ++i)
      out[i] = in[i] + 1;
  }
};

struct AddTo : Vertex {
  Input<Vector<float>> in;
  Input<float> amount;
  Output<Vector<float>> out;
  void compute() {
    for (unsigned i = 0; i < out.size(); ++i)
      out[i] = in[i] + *amount;
  }
};
