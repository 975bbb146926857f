// Vertices that save and restore the random generators: four words for each worker.
#include <ipu_builtins.h>
#include <poplar/Vertex.hpp>

using namespace poplar;

namespace poplar_rt {

using Seeds = Vector<unsigned, VectorLayout::ONE_PTR>;
constexpr unsigned generatorWords = 4;
constexpr unsigned generator = 3; // $PRNG_0_0, among the upper registers.

class GetSeeds : public MultiVertex {
public:
  Output<Seeds> seeds;

  void compute(unsigned worker) {
    unsigned *own = &seeds[generatorWords * worker];
    own[0] = __builtin_ipu_uget(generator);
    own[1] = __builtin_ipu_uget(generator + 1);
    own[2] = __builtin_ipu_uget(generator + 2);
    own[3] = __builtin_ipu_uget(generator + 3);
  }
};

class SetSeeds : public MultiVertex {
public:
  Input<Seeds> seeds;

  void compute(unsigned worker) {
    const unsigned *own = &seeds[generatorWords * worker];
    __builtin_ipu_uput(own[0], generator);
    __builtin_ipu_uput(own[1], generator + 1);
    __builtin_ipu_uput(own[2], generator + 2);
    __builtin_ipu_uput(own[3], generator + 3);
  }
};

} // namespace poplar_rt
