// Vertices that find or follow indices.
#include "common.hpp"

namespace ipusim::ops {

// An index wraps round its axis, so a negative one counts from the end.
inline unsigned wrapped(unsigned index, unsigned length, bool isSigned) {
  if (index < length)
    return index;
  return isSigned && int(index) < 0 ? length - 1 - ~index % length : index % length;
}

// For each index, the row that it names, or zeros if that is not among this vertex's.
template <typename Bits> class TakeRows : public MultiVertex {
public:
  In<Bits> rows;
  In<unsigned> indices;
  Out<Bits> out;
  unsigned first, count, columns, length;
  bool isSigned;

  void compute(unsigned worker) {
    const Share share = shareOf<perWord<Bits>>(out.size(), worker);
    if (share.begin == share.end)
      return;
    unsigned index = share.begin / columns, skipped = share.begin - index * columns, left = 0;
    const Bits *from = nullptr;
    generate(&out[0], share, [&] {
      if (left == 0) {
        const unsigned row = wrapped(indices[index++], length, isSigned) - first;
        from = row < count ? &rows[row * columns + skipped] : nullptr;
        left = columns - skipped;
        skipped = 0;
      }
      --left;
      return from ? *from++ : Bits(0);
    });
  }
};

// `data` is [planes][count][columns], from row `first` of an axis. Row i of `values`, which is
// [planes][size][columns], replaces row offset + skipped + i of the axis.
template <typename Bits> class UpdateRows : public MultiVertex {
public:
  poplar::InOut<poplar::Vector<Bits, Layout::SPAN, 8>> data;
  In<Bits> values;
  poplar::Input<unsigned> offset;
  unsigned first, count, columns, length, size, skipped;
  bool isSigned;

  void compute(unsigned worker) {
    const Share share = shareOf<perWord<Bits>>(data.size(), worker);
    if (share.begin == share.end)
      return;
    const unsigned start = wrapped(wrapped(*offset, length, isSigned) + skipped, length, false);
    Cursor at(share.begin, count, columns);
    for (unsigned index = share.begin; index != share.end; ++index, at.advance()) {
      const unsigned row = first + at.row, own = row - start + (row < start ? length : 0);
      if (own < size)
        data[index] = values[(at.plane * size + own) * columns + at.column];
    }
  }
};

#define FOR_EACH_WIDTH(Vertex)                                                                               \
  template class Vertex<unsigned char>;                                                                      \
  template class Vertex<unsigned short>;                                                                     \
  template class Vertex<unsigned>;
FOR_EACH_WIDTH(TakeRows)
FOR_EACH_WIDTH(UpdateRows)

// As `Reduce`, but it also gives where each first maximum is. A NaN is greater than any number.
template <typename T> class Maxima : public MultiVertex {
public:
  In<T> in;
  Out<Wide<T>> out;
  Out<int> places;
  unsigned length, columns, parts, partLength;

protected:
  // `placeOf` takes a row, and its element's index in `in`.
  template <typename PlaceOf> void search(unsigned worker, PlaceOf placeOf) {
    const Share share = shareOf(out.size(), worker);
    if (share.begin == share.end)
      return;
    Cursor at(share.begin, parts, columns);
    for (unsigned index = share.begin; index != share.end; ++index, at.advance()) {
      const unsigned first = at.row * partLength,
                     end = length - first < partLength ? length : first + partLength;
      const unsigned origin = at.plane * length * columns + at.column, step = columns;
      const T *from = &in[origin + first * step];
      Wide<T> best = *from;
      unsigned bestRow = first;
      for (unsigned row = first + 1; row < end && best == best; ++row) {
        const Wide<T> value = *(from += step);
        if (!(value <= best)) {
          best = value;
          bestRow = row;
        }
      }
      out[index] = best;
      places[index] = placeOf(bestRow, origin + bestRow * step);
    }
  }
};

template <typename T> class FirstMaxima : public Maxima<T> {
public:
  unsigned firstRow;

  void compute(unsigned worker) {
    this->search(worker, [&](unsigned row, unsigned) { return firstRow + row; });
  }
};

template <typename T> class LaterMaxima : public Maxima<T> {
public:
  In<int> earlierPlaces;

  void compute(unsigned worker) {
    this->search(worker, [&](unsigned, unsigned index) { return earlierPlaces[index]; });
  }
};

template class FirstMaxima<half>;
template class FirstMaxima<float>;
template class FirstMaxima<int>;
template class FirstMaxima<unsigned>;
template class LaterMaxima<float>;
template class LaterMaxima<int>;
template class LaterMaxima<unsigned>;

} // namespace ipusim::ops
