// The declarations for planted.S. Every vector has 12 elements.
#include <poplar/Vertex.hpp>
using namespace poplar;

template <class Base> struct External : Base {
  Input<Vector<float, VectorLayout::ONE_PTR, 8>> in, other;
  Output<Vector<float, VectorLayout::ONE_PTR, 8, true>> out;
  InOut<Vector<float, VectorLayout::ONE_PTR, 8>> both;
  static const bool isExternalCodelet = true;
};
#define ONE(name) struct name : External<Vertex> { void compute(); };
#define SIX(name) struct name : External<MultiVertex> { void compute(unsigned); };

ONE(OnePassTooMany) ONE(UsedReadAhead) ONE(PacedStore) ONE(PacedLoad) ONE(StoreToInput) ONE(UnsetRegister)
ONE(UnsetCount) ONE(UnsetScratch) ONE(UnmaskedLane) ONE(SmallStack) SIX(ForgottenWorkerId) SIX(OverlappingShares)
struct MissingSync : External<SupervisorVertex> { void compute(); };
