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

struct Gather : Vertex {
  Input<Vector<unsigned>> in;
  Output<Vector<unsigned>> out;
  void compute() {
    for (unsigned i = 0; i < in.size(); ++i)
      out[i] = in[i] + 1;
  }
};
