// Softmax and layer normalisation, in place. A row is cut into segments, which the workers take in turn.
// One vertex sums each segment up in two floats, and a second joins those of a row and applies them.
#include <ipu_vector_math>

#include "common.hpp"

namespace ipusim::ops {

template <typename T> using Vector = typename Packed<T, 8>::Type;

template <typename T> class Segments : public MultiVertex {
public:
  poplar::InOut<poplar::Vector<T, Layout::ONE_PTR, 8>> data; // [rows][segments][pitch]
  unsigned rows, segments, first, pitch; // `first` is the first segment's place in its row.
  unsigned parts, lastCount;             // Segments of a whole row, and elements of its last.

protected:
  static constexpr unsigned lanes = Packed<T, 8>::lanes;

  struct Segment {
    T *at;
    unsigned count, number, row, place;

    Vector<T> *vectors() const { return reinterpret_cast<Vector<T> *>(at); }
  };

  unsigned countOf(unsigned place) const { return place + 1 == parts ? lastCount : pitch; }

  template <typename Work> __attribute__((always_inline)) void forEach(unsigned worker, Work work) {
    for (unsigned number = worker, row = 0, own = worker; number < rows * segments; number += 6, own += 6) {
      for (; own >= segments; own -= segments)
        ++row;
      work(Segment{&data[number * pitch], countOf(first + own), number, row, first + own});
    }
  }
};

inline float2 pairSums(half4 x) { return __builtin_ipu_f16v4sum(x); }
inline float2 pairSums(float2 x) { return x; }

template <typename V, typename T> inline V filledWith(T value) {
  if constexpr (sizeof(V) / sizeof(T) == 4)
    return V{value, value, value, value};
  else
    return V{value, value};
}

// Each element becomes exp(x - m), where m is its segment's greatest. The summary is m and their sum.
template <typename T> class Exponentiate : public Segments<T> {
public:
  poplar::Output<poplar::Vector<float, Layout::ONE_PTR, 8>> summaries;

  void compute(unsigned worker) {
    this->forEach(worker, [&](auto segment) {
      constexpr unsigned lanes = Packed<T, 8>::lanes;
      constexpr float largest = sizeof(T) == 2 ? 65504.f : __FLT_MAX__;
      Vector<T> *const vectors = segment.vectors();
      unsigned whole = segment.count / lanes;
      Vector<T> highs = filledWith<Vector<T>>(segment.at[0]), lows = highs;
      for (unsigned index = 0; index < whole; ++index) {
        highs = ipu::fmax(highs, vectors[index]);
        lows = ipu::fmin(lows, vectors[index]);
      }
      float high = -largest, low = largest;
#pragma unroll
      for (unsigned lane = 0; lane < lanes; ++lane) {
        high = ipu::fmax(high, float(highs[lane]));
        low = ipu::fmin(low, float(lows[lane]));
      }
      for (unsigned index = whole * lanes; index < segment.count; ++index)
        high = ipu::fmax(high, float(segment.at[index]));

      if (sizeof(T) == 2 && high - low > largest) // Halves could not hold the differences.
        whole = 0;
      const Vector<T> shift = filledWith<Vector<T>>(T(high));
      float2 sums = {0, 0};
      for (unsigned index = 0; index < whole; ++index) {
        const Vector<T> powers = ipu::exp(vectors[index] - shift);
        vectors[index] = powers;
        sums += pairSums(powers);
      }
      float sum = sums[0] + sums[1];
      for (unsigned index = whole * lanes; index < segment.count; ++index)
        sum += segment.at[index] = T(ipu::exp(float(segment.at[index]) - high));
      reinterpret_cast<float2 *>(&summaries[0])[segment.number] = float2{high, sum};
    });
  }
};

template <typename T> class DivideBySum : public Segments<T> {
public:
  In<float> summaries; // [rows][parts][2]

  void compute(unsigned worker) {
    this->forEach(worker, [&](auto segment) {
      constexpr unsigned lanes = Packed<T, 8>::lanes;
      const unsigned parts = this->parts;
      const float2 *const row = reinterpret_cast<const float2 *>(&summaries[0]) + segment.row * parts;
      float high = row[0][0], sum = 0;
      for (unsigned part = 1; part < parts; ++part)
        high = ipu::fmax(high, row[part][0]);
      for (unsigned part = 0; part < parts; ++part)
        sum += row[part][1] * ipu::exp(row[part][0] - high);
      const float factor = ipu::exp(row[segment.place][0] - high) / sum;

      Vector<T> *const vectors = segment.vectors();
      const unsigned whole = segment.count / lanes;
      const Vector<T> factors = filledWith<Vector<T>>(T(factor));
      for (unsigned index = 0; index < whole; ++index)
        vectors[index] *= factors;
      for (unsigned index = whole * lanes; index < segment.count; ++index)
        segment.at[index] *= factor;
    });
  }
};

// The summary is a segment's mean, and the sum of the squares about it. Counting from the first element keeps
// a large mean from drowning the spread.
template <typename T> class Moments : public Segments<T> {
public:
  poplar::Output<poplar::Vector<float, Layout::ONE_PTR, 8>> summaries;

  void compute(unsigned worker) {
    this->forEach(worker, [&](auto segment) {
      constexpr unsigned lanes = Packed<T, 8>::lanes;
      const float origin = segment.at[0];
      const Vector<T> *const vectors = segment.vectors();
      const unsigned whole = segment.count / lanes;
      float2 sums = {0, 0}, squares = {0, 0};
      const auto take = [&](float2 pair) {
        sums += pair;
        squares += pair * pair;
      };
      for (unsigned index = 0; index < whole; ++index) {
        if constexpr (sizeof(T) == 2) {
          take(widened<0>(vectors[index]) - origin);
          take(widened<1>(vectors[index]) - origin);
        } else {
          take(vectors[index] - origin);
        }
      }
      for (unsigned index = whole * lanes; index < segment.count; ++index)
        take(float2{segment.at[index] - origin, 0});
      const float sum = sums[0] + sums[1], offset = sum / float(segment.count);
      reinterpret_cast<float2 *>(&summaries[0])[segment.number] =
          float2{origin + offset, squares[0] + squares[1] - sum * offset};
    });
  }
};

template <typename T> class Normalise : public Segments<T> {
public:
  In<float> summaries; // [rows][parts][2]
  In<T> weight, bias;  // From the first segment's first column.
  float epsilon;

  void compute(unsigned worker) {
    this->forEach(worker, [&](auto segment) {
      constexpr unsigned lanes = Packed<T, 8>::lanes;
      const unsigned parts = this->parts, start = (segment.place - this->first) * this->pitch;
      const float2 *const row = reinterpret_cast<const float2 *>(&summaries[0]) + segment.row * parts;
      float total = 0, offsets = 0, squares = 0;
      for (unsigned part = 0; part < parts; ++part) {
        total += float(this->countOf(part));
        offsets += float(this->countOf(part)) * (row[part][0] - row[0][0]);
      }
      const float mean = row[0][0] + offsets / total;
      for (unsigned part = 0; part < parts; ++part)
        squares += row[part][1] + float(this->countOf(part)) * (row[part][0] - mean) * (row[part][0] - mean);
      const float scale = ipu::rsqrt((squares < 0 ? 0 : squares) / total + epsilon);

      Vector<T> *const vectors = segment.vectors();
      const T *const weights = &weight[0] + start, *const biases = &bias[0] + start;
      const unsigned whole = segment.count / lanes;
      for (unsigned index = 0; index < whole; ++index) {
        Vector<T> x = vectors[index];
        if constexpr (sizeof(T) == 2)
          x = narrowed((widened<0>(x) - mean) * scale, (widened<1>(x) - mean) * scale);
        else
          x = (x - mean) * scale;
        vectors[index] = x * reinterpret_cast<const Vector<T> *>(weights)[index] +
                         reinterpret_cast<const Vector<T> *>(biases)[index];
      }
      for (unsigned index = whole * lanes; index < segment.count; ++index)
        segment.at[index] = (segment.at[index] - mean) * scale * weights[index] + biases[index];
    });
  }
};

#define FOR_FLOATS(Vertex)                                                                                   \
  template class Vertex<half>;                                                                               \
  template class Vertex<float>;
FOR_FLOATS(Exponentiate)
FOR_FLOATS(DivideBySum)
FOR_FLOATS(Moments)
FOR_FLOATS(Normalise)

} // namespace ipusim::ops
