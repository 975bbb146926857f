// The fields of every random vertex. Each bit of `mode` opens some code, which is cold until it is set.
#include "prelude.hpp"

#define FIELDS                                                                                               \
  poplar::Input<poplar::Vector<u32, poplar::VectorLayout::ONE_PTR, 8>> inputs;                               \
  poplar::InOut<poplar::Vector<u32, poplar::VectorLayout::ONE_PTR, 16, true>> data;                          \
  poplar::Input<u32> mode;                                                                                   \
  u32 passes;

#define SUPERVISOR __attribute__((target("supervisor")))

// `data` starts with a page of results for each worker. Arrays to work on follow.
constexpr u32 PAGE = 2 * RESULT_ROWS;
constexpr u32 ARRAYS = 6 * PAGE;

template <class T> NOINLINE T hidden(T x) {
  volatile T copy = x;
  return copy;
}

inline float plain(float x) { return x; }

// Fold a page's results into its spare word, to make room for those of the next pass.
inline void fold(u32 *page) {
  for (u32 row = 1; row <= page[0] && row < RESULT_ROWS; ++row)
    page[1] = page[1] * 31 + page[2 * row + 1];
  page[0] = 0;
}
