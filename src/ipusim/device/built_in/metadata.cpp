// The byte that describes quarters, from a format and a scale that are known only at run time.
#include <poplar/Vertex.hpp>

namespace poplar_rt {

class MakeMetadata : public poplar::Vertex {
public:
  poplar::Input<unsigned char> format;
  poplar::Input<signed char> scale;
  poplar::Output<unsigned char> metadata;

  void compute() { *metadata = *format << 7 | (*scale & 0x3f); }
};

} // namespace poplar_rt
