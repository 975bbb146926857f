#include <poplar/Vertex.hpp>
using namespace poplar;

// Each kind of vertex appends its mark to a log, so that the order and number of launches show.
static void append(InOut<Vector<unsigned>> &log, unsigned mark) { log[++log[0]] = mark; }

struct OnWorker : Vertex {
  InOut<Vector<unsigned>> log;
  unsigned mark;
  void compute() { append(log, mark); }
};

struct OnAll : MultiVertex {
  InOut<Vector<unsigned>> log;
  unsigned mark;
  void compute(unsigned worker) {
    if (worker == 5)
      append(log, mark);
  }
};

struct OnSupervisor : SupervisorVertex {
  InOut<Vector<unsigned>> log;
  unsigned mark;
  __attribute__((target("supervisor"))) void compute() { log[++log[0]] = mark; }
};

struct Clock : SupervisorVertex {
  Output<Vector<unsigned, VectorLayout::ONE_PTR>> words;
  __attribute__((target("supervisor"))) bool compute() {
    words[0] = __builtin_ipu_get_scount_l();
    words[1] = __builtin_ipu_get_scount_u();
    return true;
  }
};

struct EmptyOnAll : MultiVertex {
  static const bool isExternalCodelet = true;
  void compute(unsigned);
};

struct InLockStep : MultiVertex {
  static const bool isExternalCodelet = true;
  InOut<Vector<unsigned, VectorLayout::ONE_PTR>> words;
  unsigned share;
  void compute(unsigned);
};

struct Copy : Vertex {
  static const bool isExternalCodelet = true;
  Input<Vector<unsigned char, VectorLayout::ONE_PTR, 8>> from;
  InOut<Vector<unsigned char, VectorLayout::ONE_PTR, 8>> to;
  unsigned fromOffset, toOffset, bytes;
  void compute();
};
