// Reductions along one axis.
#include "common.hpp"

namespace ipusim::ops {

// From [planes][length][columns] to [planes][parts][columns]. Each part but the last covers `partLength` rows.
template <typename Operation, typename From, typename To> class Reduce : public MultiVertex {
public:
  In<From> in;
  Out<To> out;
  unsigned length, columns, parts, partLength;

  void compute(unsigned worker) {
    const Share share = shareOf<perWord<To>>(out.size(), worker);
    if (share.begin == share.end)
      return;
    const From *data = &in[0];
    const unsigned rows = length, most = partLength;
    Cursor at(share.begin, parts, columns);
    generate(&out[0], share, [&] {
      const unsigned first = at.row * most, left = rows - first;
      const From *from = data + (at.plane * rows + first) * at.columns + at.column;
      Wide<From> result = *from;
      for (unsigned more = (left < most ? left : most) - 1; more; --more) {
        from += at.columns;
        result = Operation::template apply<Wide<From>>(result, *from);
      }
      at.advance();
      return To(result);
    });
  }
};

#define FOR_FLOATS_AND_UNSIGNED(Operation)                                                                   \
  template class Reduce<Operation, half, half>;                                                              \
  template class Reduce<Operation, half, float>;                                                             \
  template class Reduce<Operation, float, half>;                                                             \
  template class Reduce<Operation, float, float>;                                                            \
  template class Reduce<Operation, unsigned, unsigned>;
FOR_FLOATS_AND_UNSIGNED(Add)
FOR_FLOATS_AND_UNSIGNED(Maximum)
FOR_FLOATS_AND_UNSIGNED(Minimum)
template class Reduce<Maximum, unsigned char, unsigned char>;
template class Reduce<Maximum, unsigned short, unsigned short>;
template class Reduce<Maximum, int, int>;
template class Reduce<Minimum, int, int>;

// Adds up the rows of [length][4 * quads] in the accumulators. The code is in reduce.S.
// An assembly MultiVertex would be simulated close to lock-step, which is slower and is not needed here.
template <typename From, typename To> class SumRows : public poplar::SupervisorVertex {
public:
  In<From> in;
  Out<To> out;
  unsigned length;

  static const bool isExternalCodelet = true;
  void compute();
};

template class SumRows<half, half>;
template class SumRows<float, half>;
template class SumRows<float, float>;

} // namespace ipusim::ops
