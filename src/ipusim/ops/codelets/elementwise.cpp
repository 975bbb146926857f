// Arithmetic and selection, element by element.
#include "common.hpp"

namespace ipusim::ops {

// Walks a broadcast operand. With the stretch {repeat, phase}, result i uses element (i + phase) / repeat.
template <typename T> struct Reader {
  const T *at;
  unsigned repeat, left;

  Reader(const T *data, const unsigned (&stretch)[2], unsigned index)
      : at(data + index), repeat(stretch[0]), left(1) {
    if (repeat != 1) {
      const unsigned position = index + stretch[1], element = position / repeat;
      at = data + element;
      left = (element + 1) * repeat - position;
    }
  }

  const T *next() {
    const T *element = at;
    if (--left == 0) {
      left = repeat;
      ++at;
    }
    return element;
  }
};

template <typename Operation, typename T> class Binary : public MultiVertex {
public:
  In<T> a, b;
  Out<T> out;
  unsigned aStretch[2], bStretch[2];

  void compute(unsigned worker) {
    constexpr unsigned lanes = Packed<T, 8>::lanes;
    Share share = shareOf<lanes>(out.size(), worker);
    if (share.begin == share.end)
      return;
    Reader<T> left(&a[0], aStretch, share.begin), right(&b[0], bStretch, share.begin);

    // Only floating-point registers take 64 bits at a time.
    if constexpr (!std::is_integral<T>::value) {
      using Vector = typename Packed<T, 8>::Type;
      const unsigned count = (share.end - share.begin) / lanes, done = count * lanes;
      const bool constant = right.left >= share.end - share.begin;
      if (left.repeat == 1 && (right.repeat == 1 || constant)) {
        auto *to = reinterpret_cast<Vector *>(&out[share.begin]), *const end = to + count;
        auto *x = reinterpret_cast<const Vector *>(left.at);
        if (constant) {
          Vector y;
#pragma unroll
          for (unsigned lane = 0; lane < lanes; ++lane)
            y[lane] = *right.at;
          while (to != end)
            *to++ = Operation::apply(*x++, y);
        } else {
          auto *y = reinterpret_cast<const Vector *>(right.at);
          while (to != end)
            *to++ = Operation::apply(*x++, *y++);
          right.at += done;
        }
        left.at += done;
        share.begin += done;
      }
    }
    generate(&out[0], share, [&] { return Operation::template apply<T>(*left.next(), *right.next()); });
  }
};

// Signed sums and products use the unsigned vertices, which wrap.
#define FOR_FLOATS_AND_UNSIGNED(Operation)                                                                   \
  template class Binary<Operation, half>;                                                                    \
  template class Binary<Operation, float>;                                                                   \
  template class Binary<Operation, unsigned>;
FOR_FLOATS_AND_UNSIGNED(Add)
FOR_FLOATS_AND_UNSIGNED(Subtract)
FOR_FLOATS_AND_UNSIGNED(Multiply)
FOR_FLOATS_AND_UNSIGNED(Maximum)
FOR_FLOATS_AND_UNSIGNED(Minimum)
template class Binary<Maximum, int>;
template class Binary<Minimum, int>;

template <typename Bits> class Select : public MultiVertex {
public:
  In<Bits> a, b;
  In<bool> mask;
  Out<Bits> out;
  unsigned aStretch[2], bStretch[2], maskStretch[2];

  void compute(unsigned worker) {
    const Share share = shareOf<perWord<Bits>>(out.size(), worker);
    Reader<Bits> yes(&a[0], aStretch, share.begin), no(&b[0], bStretch, share.begin);
    Reader<bool> choice(&mask[0], maskStretch, share.begin);
    generate(&out[0], share, [&] {
      const Bits *first = yes.next(), *second = no.next();
      return *(*choice.next() ? first : second);
    });
  }
};

template class Select<unsigned char>;
template class Select<unsigned short>;
template class Select<unsigned>;

} // namespace ipusim::ops
