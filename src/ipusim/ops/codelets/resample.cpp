// Weighted sums along one axis: bilinear resizing, and its gradient, are two of these.
#include "common.hpp"

namespace ipusim::ops {

// From [planes][inRows][columns] to [planes][outRows][columns].
template <typename From, typename To> class Resample : public MultiVertex {
public:
  In<From> in;
  Out<To> out;
  poplar::Input<poplar::Vector<unsigned, Layout::ONE_PTR>> spans; // For each output row: first input, count.
  poplar::Input<poplar::Vector<float, Layout::ONE_PTR>> weights;  // [outRows][mostTaps]
  unsigned inRows, outRows, columns, mostTaps;
  unsigned origin; // The number that `spans` gives to the first row of `in`.

  void compute(unsigned worker) {
    const Share share = shareOf<perWord<To>>(out.size(), worker);
    if (share.begin == share.end)
      return;
    Cursor at(share.begin, outRows, columns);
    generate(&out[0], share, [&] {
      unsigned index = (at.plane * inRows + spans[2 * at.row] - origin) * at.columns + at.column;
      const float *weight = &weights[at.row * mostTaps], *const end = weight + spans[2 * at.row + 1];
      float sum = 0;
      for (; weight != end; ++weight, index += at.columns)
        sum += *weight * float(in[index]);
      at.advance();
      return To(sum);
    });
  }
};

template class Resample<half, float>;
template class Resample<float, half>;
template class Resample<float, float>;

} // namespace ipusim::ops
