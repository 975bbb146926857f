#include <poplar/Vertex.hpp>
using namespace poplar;

__attribute__((noinline)) int bin_of(int value, int width) {
  int bin = value / width;
  return bin;
}

struct Histogram : Vertex {
  Input<Vector<int>> values;
  InOut<Vector<int>> bins, counts;
  int width;

  void compute() {
    for (unsigned i = 0; i < values.size(); ++i)
      bins[i] = bin_of(values[i], width);
    for (unsigned i = 0; i < values.size(); ++i)
      counts[bins[i]] += 1;
  }
};

struct Squares : MultiVertex {
  Input<Vector<float>> in;
  Output<Vector<float>> out;

  void compute(unsigned worker) {
    for (unsigned i = worker; i < in.size(); i += numWorkers())
      out[i] = in[i] * in[i];
  }
};
