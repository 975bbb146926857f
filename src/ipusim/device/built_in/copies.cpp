// The vertex that copies within a tile. Its code, and the format of its jobs, are in copies.S.
#include <poplar/Vertex.hpp>

namespace poplar_rt {

class CopyPieces : public poplar::MultiVertex {
public:
  poplar::Input<poplar::Vector<unsigned, poplar::VectorLayout::ONE_PTR>> jobs;
  static const bool isExternalCodelet = true;
  void compute(unsigned worker);
};

} // namespace poplar_rt
