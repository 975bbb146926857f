// Vertices that count on their workers issuing in turn.
#include <poplar/Vertex.hpp>
#include <print.h>

using namespace poplar;

// Every worker takes the same path up to its store, so all have stored before `gatherer` loads.
struct Gather : MultiVertex {
  Input<Vector<unsigned>> in;
  InOut<Vector<unsigned>> partials;
  Output<unsigned> total;
  unsigned gatherer;

  void compute(unsigned worker) {
    unsigned sum = 0;
    for (unsigned i = 0, each = in.size() / 6; i < each; ++i)
      sum += in[6 * i + worker];
    volatile unsigned *shared = &partials[0];
    shared[worker] = sum;
    if (worker == gatherer)
      *total = shared[0] + shared[1] + shared[2] + shared[3] + shared[4] + shared[5];
  }
};

// The chip stores only whole words, so the later of two neighbours writes the earlier one's old value back.
struct Neighbours : MultiVertex {
  InOut<Vector<unsigned short, VectorLayout::SPAN, 4>> out;
  void compute(unsigned worker) { out[worker] = worker + 1; }
};

// The workers print in the order in which they get there, and only what they really saw.
struct Report : MultiVertex {
  InOut<Vector<unsigned>> words;

  void compute(unsigned worker) {
    volatile unsigned *shared = &words[0];
    shared[worker] = worker + 1;
    unsigned seen = shared[5 - worker];
    for (volatile unsigned wait = 0; wait < 300 * (5 - worker); wait = wait + 1)
      ;
    printf("%u saw %u\n", worker, seen);
  }
};
