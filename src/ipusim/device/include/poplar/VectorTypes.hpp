// Vector and VectorList. The front end reads their template arguments and `__alignment`.
#pragma once

#include <ipusim/descriptors.hpp>

namespace poplar {

template <typename T> class Input;
template <typename T> class Output;
template <typename T> class InOut;

// `MinAlign` and `Interleaved` constrain where the data is placed.
template <typename T, VectorLayout Layout = VectorLayout::SPAN, unsigned MinAlign = 1, bool Interleaved = false>
class Vector;

namespace __ipusim {

// What a vector of T stores. Rows of quarters share the metadata of their field, so they hold none.
template <typename T> struct Stored {
  using type = T;
  static const bool is_quarter = __is_same(const T, const quarter);
};
template <template <typename> class Edge, VectorLayout L, unsigned A, bool I>
struct Stored<Edge<Vector<quarter, L, A, I>>> {
  using type = View<__remove_pointer(typename Edge<Vector<quarter, L, A, I>>::iterator), L>;
  static const bool is_quarter = true;
};

}  // namespace __ipusim

template <typename T, VectorLayout Layout, unsigned MinAlign, bool Interleaved>
class Vector : public __ipusim::View<typename __ipusim::Stored<T>::type, Layout>,
               public __ipusim::Metadata<__ipusim::Stored<T>::is_quarter> {
  using Element = typename __ipusim::Stored<T>::type;
  static const unsigned __alignment = __ipusim::data_alignment<T, MinAlign>();
  static_assert(Layout != VectorLayout::NOT_A_VECTOR, "NOT_A_VECTOR is not a layout that a Vector can have");

public:
  __IPUSIM_POINTS_TO_ITSELF(Vector)

  // The optimiser is told the declared alignment, so that neighbouring elements can share an access.
  __IPUSIM_ACCESSOR Element &operator[](std::size_t index) const {
    if constexpr (MinAlign > alignof(Element))
      return static_cast<Element *>(__builtin_assume_aligned(this->data(), MinAlign))[index];
    else return this->data()[index];
  }
};

template <typename T, VectorListLayout Layout = VectorListLayout::DELTANELEMENTS, unsigned MinAlign = 1,
          bool Interleaved = false>
class VectorList : public __ipusim::Rows<T, __ipusim::data_alignment<T, MinAlign>()>,
                   public __ipusim::Metadata<__ipusim::Stored<T>::is_quarter> {
  static_assert(Layout != VectorListLayout::DELTAN, "DELTAN cannot address a Mk2 tile: use DELTANELEMENTS");

public:
  __IPUSIM_POINTS_TO_ITSELF(VectorList)
};

}  // namespace poplar
