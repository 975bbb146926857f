#include <poplar/Vertex.hpp>
#include <print.h>

using namespace poplar;

struct Say : Vertex {
  Input<unsigned> number;
  void compute() { printf("I am %u\n", *number); }
};

struct Draw : Vertex {
  Output<unsigned> out;
  void compute() { *out = __builtin_ipu_urand32(); }
};

// It reads beyond its field in replica 2, and far beyond memory in those after it if `isWild`.
struct Stray : Vertex {
  Input<unsigned> replica;
  Input<Vector<unsigned>> table;
  Output<unsigned> out;
  bool isWild;
  void compute() { *out = table[*replica >= 2 && isWild ? 1 << 20 : *replica == 2 ? table.size() : 0]; }
};

// Replica 0 faults, if it is told to, and the others never end.
struct Spin : Vertex {
  Input<unsigned> replica;
  bool mayFault;
  void compute() {
    printf("spinning\n");
    if (mayFault && *replica == 0)
      __builtin_trap();
    for (;;)
      asm volatile("");
  }
};
