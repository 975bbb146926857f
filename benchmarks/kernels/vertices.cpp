// The kernels as vertices, and kernels that only the IPU has.
#include <poplar/HalfFloat.hpp>
#include <poplar/Vertex.hpp>

#include "kernels.hpp"

using namespace poplar;

#define VERTEX(name)                                                                                         \
  struct Run_##name : Vertex {                                                                               \
    Output<Data> data;                                                                                       \
    Output<u32> sum;                                                                                         \
    u32 passes;                                                                                              \
    void compute() { *sum = run(name, *data, passes); }                                                      \
  };
KERNELS(VERTEX)

// The first `workers` workers each do the same work on data of their own.
struct Workers : MultiVertex {
  InOut<Vector<u32>> words;
  u32 workers, passes;

  void compute(unsigned worker) {
    u32 *own = &words[worker * 1024];
    for (u32 pass = 0; worker < workers && pass < passes; ++pass)
      for (u32 i = 0; i < 1024; ++i)
        own[i] = own[i] * 5 + (own[i] >> 7) + 1;
  }
};

struct Halves : Vertex {
  Input<Vector<half, VectorLayout::SPAN, 8>> x;
  InOut<Vector<half, VectorLayout::ONE_PTR, 8>> y;
  u32 passes;

  void compute() {
    auto *in = reinterpret_cast<const half4 *>(&x[0]);
    auto *out = reinterpret_cast<half4 *>(&y[0]);
    for (u32 pass = 0, count = x.size() / 4; pass < passes; ++pass)
      for (u32 i = 0; i < count; ++i)
        out[i] = out[i] * half(0.5f) + in[i];
  }
};
