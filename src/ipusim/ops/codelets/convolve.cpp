// The matrix unit's kernel. The code is in convolve.S.
#include "common.hpp"

namespace ipusim::ops {

// Channels come last in `in` and `partials`, in groups of the size that the matrix unit takes. A tap is one
// group of input channels at one position of the filter. For each tap, and each group of output channels,
// the supervisor loads a block of weights and the workers stream their output positions through it.
template <typename T, typename Partial>
class [[poplar::constraint("elem(*in) != elem(*partials)")]] Convolve : public poplar::SupervisorVertex {
public:
  In<T> in;
  // [taps][output channels][input channels of a group]. Interleaved, for 128-bit loads.
  poplar::Input<poplar::Vector<T, Layout::ONE_PTR, 16, true>> weights;
  // Interleaved, so that one instruction can load a word and store another.
  poplar::InOut<poplar::Vector<Partial, Layout::ONE_PTR, 16, true>> partials;
  // The byte offset of each tap in `in`.
  poplar::Input<poplar::Vector<unsigned, Layout::ONE_PTR>> taps;
  // For each worker, the byte offset here of its first run and its number of runs less one. Then the runs:
  // byte offsets in `in` and `partials`, and the number of positions less three.
  poplar::Input<poplar::Vector<int, Layout::ONE_PTR>> work;
  unsigned tapsLessOne, groupsLessOne;
  unsigned strides;    // From the last word of a position to the next position: of `in`, of `partials`, zero.
  unsigned accumulate; // Whether the first tap adds to `partials` or replaces them.

  static const bool isExternalCodelet = true;
  void compute() {}
};

template class Convolve<half, half>;
template class Convolve<half, float>;
template class Convolve<float, float>;

} // namespace ipusim::ops
