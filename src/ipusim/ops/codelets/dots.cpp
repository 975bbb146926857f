// Products of a few rows with many columns. The matrix unit would spend its time loading weights.
#include <poplar/TileConstants.hpp>

#include "common.hpp"

namespace ipusim::ops {

inline float dot(const float2 *a, const float2 *b, unsigned words) {
  float2 sums = {0, 0};
  for (; words; --words)
    sums += *a++ * *b++;
  return sums[0] + sums[1];
}

inline float dot(const half4 *a, const half4 *b, unsigned words) {
  __builtin_ipu_uput(1u << CSR_W_FP_CLR__ZAACC__SHIFT, CSR_W_FP_CLR__INDEX);
  for (; words; --words)
    __builtin_ipu_f16v4cmac(*a++, *b++);
  const float2 sums = __builtin_ipu_f32v2gina(float2{0, 0}, 0);
  return sums[0] + sums[1];
}

// Workers take in turn the parts of each column's product with each row.
template <typename T> class Dots : public MultiVertex {
public:
  In<T> rows, columns;
  Out<float> partials; // [columns][rows][parts]
  unsigned rowCount, parts;
  unsigned words, partWords; // Of 64 bits, in a row or a column and in a part of one.

  void compute(unsigned worker) {
    using Vector = typename Packed<T, 8>::Type;
    const Vector *const left = reinterpret_cast<const Vector *>(&rows[0]);
    const Vector *right = reinterpret_cast<const Vector *>(&columns[0]);
    for (unsigned index = worker, part = worker, row = 0; index < partials.size(); index += 6, part += 6) {
      for (; part >= parts; part -= parts)
        if (++row == rowCount) {
          row = 0;
          right += words;
        }
      const unsigned first = part * partWords;
      partials[index] = dot(left + row * words + first, right + first,
                            words - first < partWords ? words - first : partWords);
    }
  }
};

template class Dots<half>;
template class Dots<float>;

} // namespace ipusim::ops
