// What the operators' vertices share: field types, and loops in which no two workers write one word.
#pragma once

#include <poplar/HalfFloat.hpp>
#include <poplar/Vertex.hpp>

namespace ipusim::ops {

using poplar::MultiVertex;
using Layout = poplar::VectorLayout;

template <typename T> using In = poplar::Input<poplar::Vector<T, Layout::ONE_PTR, 8>>;
template <typename T> using Out = poplar::Output<poplar::Vector<T, Layout::SPAN, 8>>;

// Elements of T that fill `Bytes` bytes.
template <typename T, unsigned Bytes> struct Packed {
  static constexpr unsigned lanes = Bytes / sizeof(T);
  typedef T Type __attribute__((vector_size(Bytes)));
};

// Halves are summed and compared as floats.
template <typename T> using Wide = std::conditional_t<std::is_same<T, half>::value, float, T>;

template <unsigned Part> inline float2 widened(half4 x) {
  return __builtin_convertvector(__builtin_shufflevector(x, x, 2 * Part, 2 * Part + 1), float2);
}

inline half4 narrowed(float2 low, float2 high) {
  return __builtin_shufflevector(__builtin_convertvector(low, half2), __builtin_convertvector(high, half2), 0,
                                 1, 2, 3);
}

struct Share {
  unsigned begin, end;
};

// One worker's part of `count` items, in whole grains.
template <unsigned Grain = 1> inline Share shareOf(unsigned count, unsigned worker) {
  // Dividing by six, rounded up, without a division: a slightly larger share is harmless.
  const unsigned grains = (count + Grain - 1) / Grain;
  const unsigned each = ((grains + 5) * 2731 >> 14) * Grain;
  const unsigned begin = each * worker, end = begin + each;
  return {begin < count ? begin : count, end < count ? end : count};
}

template <typename T> constexpr unsigned perWord = sizeof(T) < 4 ? 4 / sizeof(T) : 1;

// Writes `next()` to each element of a share that starts on a word. Narrow elements go a word at a time,
// since the chip stores nothing smaller.
template <typename T, typename Next>
inline __attribute__((always_inline)) void generate(T *out, Share share, Next next) {
  T *to = out + share.begin, *const end = out + share.end;
  if constexpr (std::is_same<T, half>::value) {
    for (; end - to >= 2; to += 2) {
      const half low = next(), high = next();
      *reinterpret_cast<half2 *>(to) = half2{low, high};
    }
  } else if constexpr (sizeof(T) < 4) {
    typedef unsigned Word __attribute__((may_alias));
    constexpr unsigned bits = 8 * sizeof(T);
    for (; end - to >= int(perWord<T>); to += perWord<T>) {
      unsigned word = 0;
#pragma unroll
      for (unsigned lane = 0; lane < perWord<T>; ++lane)
        word |= (unsigned(T(next())) & ((1u << bits) - 1)) << lane * bits;
      *reinterpret_cast<Word *>(to) = word;
    }
  }
  for (; to != end; ++to)
    *to = next();
}

// A place in an array of shape [any][rows][columns], which moves on in row-major order.
struct Cursor {
  unsigned rows, columns, plane = 0, row = 0, column = 0;

  Cursor(unsigned index, unsigned rows, unsigned columns) : rows(rows), columns(columns) {
    const unsigned line = index / columns;
    column = index - line * columns;
    plane = line / rows;
    row = line - plane * rows;
  }

  void advance() {
    if (++column != columns)
      return;
    column = 0;
    if (++row != rows)
      return;
    row = 0;
    ++plane;
  }
};

// Each works on scalars and on vectors. As in NumPy, a NaN wins a comparison.
struct Add {
  template <typename T> static T apply(T a, T b) { return a + b; }
};
struct Maximum {
  template <typename T> static T apply(T a, T b) { return ((a > b) | (a != a)) ? a : b; }
};
struct Minimum {
  template <typename T> static T apply(T a, T b) { return ((a < b) | (a != a)) ? a : b; }
};

} // namespace ipusim::ops
