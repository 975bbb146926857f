// Vertices that read the cycle counter and set $FP_ICTL. Their code is in supervisor.S.
#include <poplar/Vertex.hpp>

using namespace poplar;

namespace poplar_rt {

// Two words, the low one first.
using Cycles = Vector<unsigned, VectorLayout::ONE_PTR>;

class CycleStamp : public SupervisorVertex {
public:
  Output<Cycles> stamp;
  static const bool isExternalCodelet = true;
  void compute();
};

class CyclesSince : public SupervisorVertex {
public:
  Input<Cycles> start;
  Output<Cycles> cycles;
  static const bool isExternalCodelet = true;
  void compute();
};

// A bit that is in both masks ends up set.
class ModifyFloatingPoint : public SupervisorVertex {
public:
  unsigned clear, set;
  static const bool isExternalCodelet = true;
  void compute();
};

class SwapFloatingPoint : public SupervisorVertex {
public:
  unsigned clear, set;
  Output<unsigned> old;
  static const bool isExternalCodelet = true;
  void compute();
};

class RestoreFloatingPoint : public SupervisorVertex {
public:
  Input<unsigned> saved;
  static const bool isExternalCodelet = true;
  void compute();
};

} // namespace poplar_rt
