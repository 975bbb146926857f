#include <poplar/Vertex.hpp>

struct Sweep : poplar::MultiVertex {
  poplar::Input<poplar::Vector<float>> above, row, below;
  poplar::Output<poplar::Vector<float>> out;

  void compute(unsigned worker) {
    const unsigned last = out.size() - 1;
    for (unsigned i = 1 + worker; i < last; i += numWorkers())
      out[i] = (above[i] + below[i] + row[i - 1] + row[i + 1]) / 4;
    if (worker == 0) {
      out[0] = row[0];
      out[last] = row[last];
    }
  }
};
