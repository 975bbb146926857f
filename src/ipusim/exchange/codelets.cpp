// Vertices that run a planned row. Its addresses count from the start of `source` and of `destination`.
#include <poplar/Vertex.hpp>

#define SUPERVISOR __attribute__((target("supervisor")))

namespace ipusim::exchange {

// A field of structs takes the bits of a tensor of any type.
struct Word {
  unsigned bits;
};

// Interleaved data lies in region 1. That leaves region 0, the only executable one, to the row, and keeps
// instruction fetch away from the elements that the exchange uses.
using Data = poplar::Vector<Word, poplar::VectorLayout::ONE_PTR, 4, true>;
using Row = poplar::Input<poplar::Vector<unsigned, poplar::VectorLayout::ONE_PTR, 8>>;

SUPERVISOR static inline void run(const Row &row, const Word *source, Word *destination) {
  asm volatile("put $OUTGOING_BASE, %[source]\n"
               "put $INCOMING_BASE, %[destination]\n"
               "setzi $m10, 1f\n"
               "br %[row]\n"
               "1:\n"
               "put $OUTGOING_BASE, $mzero\n"
               "put $INCOMING_BASE, $mzero\n"
               :
               : [row] "r"(&row[0]), [source] "r"(source), [destination] "r"(destination)
               : "$m10", "memory");
}

struct [[poplar::constraint("region(*row) != region(*source)")]] Send : poplar::SupervisorVertex {
  Row row;
  poplar::Input<Data> source;

  SUPERVISOR void compute() { run(row, &source[0], nullptr); }
};

struct [[poplar::constraint("region(*row) != region(*destination)")]] Receive : poplar::SupervisorVertex {
  Row row;
  poplar::InOut<Data> destination;

  SUPERVISOR void compute() { run(row, nullptr, &destination[0]); }
};

struct [[poplar::constraint("region(*row) != region(*source)", "elem(*source) != elem(*destination)")]]
SendAndReceive : poplar::SupervisorVertex {
  Row row;
  poplar::Input<Data> source;
  poplar::InOut<Data> destination;

  SUPERVISOR void compute() { run(row, &source[0], &destination[0]); }
};

struct SitOut : poplar::SupervisorVertex {
  SUPERVISOR void compute() { asm volatile("sans 0\nsync 1"); }
};

} // namespace ipusim::exchange
