// Vertices that set or move elements without looking at them.
#include "common.hpp"

namespace ipusim::ops {

template <typename Bits> class Fill : public MultiVertex {
public:
  Out<Bits> out;
  float pattern; // The value, repeated over 32 bits, in the type whose registers can store 64 at a time.

  void compute(unsigned worker) {
    constexpr unsigned lanes = 8 / sizeof(Bits);
    const Share share = shareOf<lanes>(out.size(), worker);
    Bits *to = &out[0] + share.begin, *const end = &out[0] + share.end;
    const float2 wide = {pattern, pattern};
    const Bits value = __builtin_bit_cast(unsigned, pattern);
    for (; end - to >= int(lanes); to += lanes)
      *reinterpret_cast<float2 *>(to) = wide;
    while (to != end)
      *to++ = value;
  }
};

// One digit of a dynamic slice: copies row (offset mod length) / unit mod radix of `rows`.
template <typename Bits> class ChooseRow : public MultiVertex {
public:
  In<Bits> rows;
  poplar::Input<unsigned> offset;
  Out<Bits> out;
  unsigned length, unit, radix;
  bool isSigned;

  void compute(unsigned worker) {
    const Share share = shareOf<perWord<Bits>>(out.size(), worker);
    if (share.begin == share.end)
      return;
    const bool negative = isSigned && int(*offset) < 0;
    const unsigned start = negative ? length - 1 - ~*offset % length : *offset % length;
    const Bits *from = &rows[start / unit % radix * out.size() + share.begin];
    generate(&out[0], share, [&] { return *from++; });
  }
};

#define FOR_EACH_WIDTH(Vertex)                                                                               \
  template class Vertex<unsigned char>;                                                                      \
  template class Vertex<unsigned short>;                                                                     \
  template class Vertex<unsigned>;
FOR_EACH_WIDTH(Fill)
FOR_EACH_WIDTH(ChooseRow)

// From [planes][rows][columns] to [planes][columns][rows].
template <typename T> class Transpose : public MultiVertex {
public:
  In<T> in;
  Out<T> out;
  unsigned rows, columns;

  void compute(unsigned worker) {
    const Share share = shareOf<perWord<T>>(out.size(), worker);
    if (share.begin == share.end)
      return;
    const T *from = &in[0];
    Cursor at(share.begin, columns, rows);
    generate(&out[0], share, [&] {
      const T value = from[(at.plane * at.columns + at.column) * at.rows + at.row];
      at.advance();
      return value;
    });
  }
};

inline void transposeBlock(const float2 *from, unsigned fromPitch, float2 *to, unsigned toPitch) {
  const float2 a = from[0], b = from[fromPitch];
  to[0] = __builtin_shufflevector(a, b, 0, 2);
  to[toPitch] = __builtin_shufflevector(a, b, 1, 3);
}

inline void transposeBlock(const half4 *from, unsigned fromPitch, half4 *to, unsigned toPitch) {
  const half4 a = from[0], b = from[fromPitch], c = from[2 * fromPitch], d = from[3 * fromPitch];
#pragma unroll
  for (unsigned column = 0; column < 4; ++column)
    to[column * toPitch] = half4{a[column], b[column], c[column], d[column]};
}

// The same where rows and columns are both multiples of 64 bits, a square block at a time.
template <typename T> class TransposeBlocks : public MultiVertex {
public:
  In<T> in;
  Out<T> out;
  unsigned rows, columns;

  void compute(unsigned worker) {
    using Vector = typename Packed<T, 8>::Type;
    constexpr unsigned side = Packed<T, 8>::lanes;
    const unsigned down = rows / side, across = columns / side;
    const Vector *plane = reinterpret_cast<const Vector *>(&in[0]);
    Vector *to = reinterpret_cast<Vector *>(&out[0]), *const end = to + out.size() / side;

    // Workers take strips of `side` columns in turn, counting on from one plane to the next.
    unsigned strip = worker;
    for (; to != end; to += rows * across, plane += rows * across, strip -= across) {
      for (; strip < across; strip += numWorkers()) {
        const Vector *from = plane + strip;
        Vector *block = to + strip * rows, *const last = block + down;
        for (; block != last; ++block, from += columns)
          transposeBlock(from, across, block, down);
      }
    }
  }
};

template class Transpose<half>;
template class Transpose<float>;
template class TransposeBlocks<half>;
template class TransposeBlocks<float>;

} // namespace ipusim::ops
