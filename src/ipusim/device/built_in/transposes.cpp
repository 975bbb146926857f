// Vertices that turn row-major matrices over, with the names and fields that PopLibs expects of Poplar.
//
// PopLibs also says how to share the work out. These vertices know the length of `dst` and do that
// themselves, so they only accept those fields.
#include <poplar/HalfFloat.hpp>
#include <poplar/Vertex.hpp>

using namespace poplar;

namespace poplar_rt {
namespace {

// Elements travel as bits in the auxiliary registers, whose shuffles issue beside loads and stores.
// Bytes go through the main ones, since only ipu21 can shuffle them elsewhere.
typedef unsigned MainWord __attribute__((may_alias));
typedef float Word __attribute__((may_alias));
typedef float Pair __attribute__((vector_size(8), may_alias));

#define SHUFFLE(name, Type)                                                                                  \
  inline Type name(Type x, Type y) {                                                                         \
    Type result;                                                                                             \
    asm(#name " %0, %1, %2" : "=r"(result) : "r"(x), "r"(y));                                                \
    return result;                                                                                           \
  }
SHUFFLE(shuf8x8lo, unsigned)
SHUFFLE(shuf8x8hi, unsigned)
SHUFFLE(sort4x16lo, unsigned)
SHUFFLE(sort4x16hi, unsigned)
SHUFFLE(sort4x16lo, float)
SHUFFLE(sort4x16hi, float)
SHUFFLE(sort4x32lo, Pair)
SHUFFLE(sort4x32hi, Pair)

// A square of elements with this many bytes. Each of its rows is one load or store of whole words, so
// workers that turn different squares never write the same word.
template <unsigned Bytes> struct Square;

template <> struct Square<1> {
  using Row = MainWord;
  static constexpr unsigned side = 4;

  static void turn(const Row *from, unsigned fromPitch, Row *to, unsigned toPitch) {
    const unsigned a = from[0], b = from[fromPitch], c = from[2 * fromPitch], d = from[3 * fromPitch];
    const unsigned upperLeft = shuf8x8lo(a, b), upperRight = shuf8x8hi(a, b);
    const unsigned lowerLeft = shuf8x8lo(c, d), lowerRight = shuf8x8hi(c, d);
    to[0] = sort4x16lo(upperLeft, lowerLeft);
    to[toPitch] = sort4x16hi(upperLeft, lowerLeft);
    to[2 * toPitch] = sort4x16lo(upperRight, lowerRight);
    to[3 * toPitch] = sort4x16hi(upperRight, lowerRight);
  }
};

template <> struct Square<2> {
  using Row = Pair;
  static constexpr unsigned side = 4;

  // Two columns at a time, since a whole square would leave no register free.
  static void turn(const Row *from, unsigned fromPitch, Row *to, unsigned toPitch) {
#pragma unroll
    for (unsigned part = 0; part < 2; ++part) {
      const Word *words = reinterpret_cast<const Word *>(from) + part;
      const float a = words[0], b = words[2 * fromPitch], c = words[4 * fromPitch], d = words[6 * fromPitch];
      to[2 * part * toPitch] = Pair{sort4x16lo(a, b), sort4x16lo(c, d)};
      to[(2 * part + 1) * toPitch] = Pair{sort4x16hi(a, b), sort4x16hi(c, d)};
    }
  }
};

template <> struct Square<4> {
  using Row = Pair;
  static constexpr unsigned side = 2;

  static void turn(const Row *from, unsigned fromPitch, Row *to, unsigned toPitch) {
    const Pair a = from[0], b = from[fromPitch];
    to[0] = sort4x32lo(a, b);
    to[toPitch] = sort4x32hi(a, b);
  }
};

// Turns matrices that lie end to end, each of `down` by `across` squares, as one of `Workers` workers.
template <unsigned Bytes, unsigned Workers>
void turnSquares(const void *source, void *destination, unsigned elements, unsigned down, unsigned across,
                 unsigned worker) {
  using Row = typename Square<Bytes>::Row;
  constexpr unsigned side = Square<Bytes>::side;
  const Row *from = static_cast<const Row *>(source);
  Row *to = static_cast<Row *>(destination);
  // All distances are in rows of squares. A strip is a column of squares in the source.
  const unsigned matrix = down * across * side, total = elements / side;
  if (!matrix)
    return;
  const auto turnStrip = [=](unsigned start, unsigned strip, unsigned first, unsigned stride) {
    const Row *square = from + start + strip + first * across * side;
    Row *line = to + start + strip * down * side;
    for (unsigned at = first; at < down; at += stride, square += stride * across * side)
      Square<Bytes>::turn(square, across, line + at, down);
  };

  // Workers take whole matrices while there is one for each, and then the strips or squares of the rest.
  unsigned start = 0;
  for (; start + Workers * matrix <= total; start += Workers * matrix)
    for (unsigned strip = 0; strip < across; ++strip)
      turnStrip(start + worker * matrix, strip, 0, 1);
  if constexpr (Workers > 1) {
    const bool byStrips = across >= down;
    for (unsigned next = worker; start < total; start += matrix) {
      if (byStrips) {
        for (; next < across; next += Workers)
          turnStrip(start, next, 0, 1);
        next -= across;
      } else {
        for (unsigned strip = 0; strip < across; ++strip, next = next ? next - 1 : Workers - 1)
          turnStrip(start, strip, next, Workers);
      }
    }
  }
}

// Any size and alignment. The chip stores nothing smaller than a word, so narrow elements are gathered.
template <typename Bits> void turnElements(const Bits *from, Bits *to, unsigned rows, unsigned columns) {
  constexpr unsigned lanes = 4 / sizeof(Bits);
  for (unsigned column = 0; column < columns; ++column) {
    const Bits *next = from + column;
    Bits *const end = to + rows;
    for (; lanes > 1 && to != end && reinterpret_cast<unsigned>(to) % 4; next += columns)
      *to++ = *next;
    for (; end - to >= int(lanes); to += lanes) {
      unsigned word = 0;
#pragma unroll
      for (unsigned lane = 0; lane < lanes; ++lane, next += columns)
        word |= unsigned(*next) << 8 * sizeof(Bits) * lane;
      *reinterpret_cast<MainWord *>(to) = word;
    }
    for (; to != end; next += columns)
      *to++ = *next;
  }
}

template <typename T>
using BitsOf = std::conditional_t<sizeof(T) == 1, unsigned char,
                                  std::conditional_t<sizeof(T) == 2, unsigned short, unsigned>>;

// For the vertices whose sizes count in fours, or in eights for bytes.
template <typename T, unsigned Workers, typename Fields> void turnAll(Fields &vertex, unsigned worker) {
  constexpr unsigned squares = (sizeof(T) == 1 ? 8 : 4) / Square<sizeof(T)>::side;
  turnSquares<sizeof(T), Workers>(&vertex.src[0], &vertex.dst[0], vertex.dst.size(),
                                  vertex.numSrcRowsD4Or8 * squares, vertex.numSrcColumnsD4Or8 * squares,
                                  worker);
}

} // namespace

template <typename T> using Source = Input<Vector<T, VectorLayout::ONE_PTR, 8>>;
template <typename T> using Destination = Output<Vector<T, VectorLayout::SPAN, 8>>;

template <typename T> class Transpose1D : public MultiVertex {
public:
  Source<T> src;
  Destination<T> dst;
  unsigned numSrcRowsD4Or8, numSrcColumnsD4Or8;
  unsigned short numTranspositions, workerCount;

  void compute(unsigned worker) { turnAll<T, numWorkers()>(*this, worker); }
};

template <typename T> class SplitTranspose1D : public MultiVertex {
public:
  Source<T> src;
  Destination<T> dst;
  unsigned numSrcRowsD4Or8, numSrcColumnsD4Or8;
  Input<Vector<unsigned short, VectorLayout::ONE_PTR>> workList;

  void compute(unsigned worker) { turnAll<T, numWorkers()>(*this, worker); }
};

template <typename T> class Transpose1DSingleWorker : public Vertex {
public:
  Source<T> src;
  Destination<T> dst;
  unsigned numSrcRowsD4Or8, numSrcColumnsD4Or8;
  unsigned short numTranspositionsM1;

  void compute() { turnAll<T, 1>(*this, 0); }
};

// A matrix to a row.
template <typename T> class Transpose2D : public Vertex {
public:
  Vector<Input<Vector<T, VectorLayout::ONE_PTR>>> src;
  Vector<Output<Vector<T, VectorLayout::ONE_PTR>>, VectorLayout::ONE_PTR> dst;
  unsigned numSrcRows, numSrcColumns;

  void compute() {
    using Bits = BitsOf<T>;
    constexpr unsigned side = Square<sizeof(T)>::side;
    const unsigned rows = numSrcRows, columns = numSrcColumns;
    for (unsigned matrix = 0; matrix < src.size(); ++matrix) {
      const Bits *from = reinterpret_cast<const Bits *>(&src[matrix][0]);
      Bits *to = reinterpret_cast<Bits *>(&dst[matrix][0]);
      const unsigned addresses = reinterpret_cast<unsigned>(from) | reinterpret_cast<unsigned>(to);
      if ((rows | columns) % side || addresses % (side * sizeof(T)))
        turnElements(from, to, rows, columns);
      else
        turnSquares<sizeof(T), 1>(from, to, rows * columns, rows / side, columns / side, 0);
    }
  }
};

#define FOR_EACH_TYPE(Name)                                                                                  \
  template class Name<half>;                                                                                 \
  template class Name<float>;                                                                                \
  template class Name<int>;                                                                                  \
  template class Name<unsigned>;                                                                             \
  template class Name<short>;                                                                                \
  template class Name<unsigned short>;                                                                       \
  template class Name<unsigned char>;
FOR_EACH_TYPE(Transpose1D)
FOR_EACH_TYPE(SplitTranspose1D)
FOR_EACH_TYPE(Transpose1DSingleWorker)
FOR_EACH_TYPE(Transpose2D)

} // namespace poplar_rt
