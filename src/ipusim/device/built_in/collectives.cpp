// The vertices of collectives. A row is a whole number of 64-bit words, which the workers take in turn.
#include <poplar/Vertex.hpp>

namespace poplar_rt {

using poplar::InOut;
using poplar::Input;
using poplar::Output;
template <class T> using Words = poplar::Vector<T, poplar::VectorLayout::ONE_PTR, 8>;

// This replica's entry of a table.
class OwnEntry : public poplar::Vertex {
public:
  Input<poplar::Vector<unsigned, poplar::VectorLayout::ONE_PTR>> table;
  Input<unsigned> replica;
  Output<unsigned> entry;

  void compute() { *entry = table[*replica]; }
};

// Row k of `out` is row k + shift of `in`, counting round. With `isUndone` it is the other way about.
template <class T> class RotateRows : public poplar::MultiVertex {
public:
  Input<Words<T>> in;
  Output<Words<T>> out;
  Input<unsigned> shift;
  unsigned rows, words;
  bool isUndone;

  void compute(unsigned worker) {
    const unsigned moved = (isUndone ? rows - *shift : *shift) * words, kept = rows * words - moved;
    const float2 *from = reinterpret_cast<const float2 *>(&in[0]);
    float2 *to = reinterpret_cast<float2 *>(&out[0]);
    for (unsigned word = worker; word < kept; word += numWorkers())
      to[word] = from[moved + word];
    for (unsigned word = worker; word < moved; word += numWorkers())
      to[kept + word] = from[word];
  }
};

// ops/collectives.py and sdk/gcl number these alike.
enum Operation { add, multiply, minimum, maximum, square, divide };

// Each word of `own` becomes `other` combined with it.
template <class T> class CombineRows : public poplar::MultiVertex {
public:
  Input<Words<T>> other;
  InOut<Words<T>> own;
  unsigned words, operation, divisor;

  void compute(unsigned worker) {
    switch (operation) {
    case add:
      return eachWord(worker, [](Word a, Word b) { return a + b; });
    case multiply:
      return eachWord(worker, [](Word a, Word b) { return a * b; });
    case square:
      return eachWord(worker, [](Word, Word b) { return b * b; });
    case minimum:
      return eachElement(worker, [](T a, T b) { return a < b || a != a ? a : b; });
    case maximum:
      return eachElement(worker, [](T a, T b) { return a > b || a != a ? a : b; });
    default:
      return eachElement(worker, [by = T(divisor)](T, T b) { return T(b / by); });
    }
  }

private:
  typedef T Word __attribute__((vector_size(8)));
  static constexpr unsigned lanes = 8 / sizeof(T);

  template <class Combine> void eachWord(unsigned worker, Combine combine) {
    const Word *from = reinterpret_cast<const Word *>(&other[0]);
    Word *to = reinterpret_cast<Word *>(&own[0]);
    for (unsigned word = worker, end = words; word < end; word += numWorkers())
      to[word] = combine(from[word], to[word]);
  }

  template <class Combine> void eachElement(unsigned worker, Combine combine) {
    eachWord(worker, [=](Word a, Word b) {
      for (unsigned lane = 0; lane < lanes; ++lane)
        b[lane] = combine(a[lane], b[lane]);
      return b;
    });
  }
};

#define INSTANTIATE(T)                                                                                       \
  template class RotateRows<T>;                                                                              \
  template class CombineRows<T>;
INSTANTIATE(half)
INSTANTIATE(float)
INSTANTIATE(signed char)
INSTANTIATE(unsigned char)
INSTANTIATE(short)
INSTANTIATE(unsigned short)
INSTANTIATE(int)
INSTANTIATE(unsigned)
INSTANTIATE(long long)
INSTANTIATE(unsigned long long)

} // namespace poplar_rt
