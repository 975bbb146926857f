// y += a * x, three times over. `ipusim demo` runs them all.
#include <poplar/Vertex.hpp>

using namespace poplar;

// One worker, which gets every sixth cycle of the tile.
class Axpy : public Vertex {
public:
  Input<Vector<float>> x;
  InOut<Vector<float>> y;
  float a;

  void compute() {
    for (unsigned i = 0; i < y.size(); ++i)
      y[i] += a * x[i];
  }
};

// All six workers, each with every sixth element.
class AxpyShared : public MultiVertex {
public:
  Input<Vector<float>> x;
  InOut<Vector<float>> y;
  float a;

  void compute(unsigned worker) {
    for (unsigned i = worker; i < y.size(); i += numWorkers())
      y[i] += a * x[i];
  }
};

// Only the fields: axpy.S has the code. It moves two floats at a time, so the data is aligned to 8 bytes.
class AxpyAssembly : public MultiVertex {
public:
  Input<Vector<float, VectorLayout::ONE_PTR, 8>> x;
  InOut<Vector<float, VectorLayout::SPAN, 8>> y;
  float a;

  static const bool isExternalCodelet = true;
  void compute(unsigned worker);
};
